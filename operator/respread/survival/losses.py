"""The replicas, quorums and PodDisruptionBudgets that a failure hits, before any rescheduling."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from respread.meta import Owner
from respread.state import Node, Pod, Snapshot
from respread.state.kinds import VM, VMI
from respread.state.pod_selectors import PodDisruptionBudget
from respread.workloads.census import is_replica
from respread.workloads.launchers import runs_its_vm
from respread.workloads.owners import pods_under, top_owner

_ETCD = Owner(kind="StaticPod", name="etcd")
_SMALLEST_QUORUM = 3
_INTERCHANGEABLE = ("ReplicaSet", "ReplicationController")
"""The kinds whose pods have no identity, and so cannot form a quorum."""


class Loss(NamedTuple):
    """A workload that is left with no Ready replica, or that loses the majority of its replicas and
    so may lose its quorum."""

    owner: Owner
    pod: Pod
    """One of the workload's pods on the failed nodes."""
    replicas: int
    left: int


class BrokenPdb(NamedTuple):
    budget: PodDisruptionBudget
    lost: int


def pods_hit(snapshot: Snapshot, nodes: Iterable[Node]) -> list[Pod]:
    """The pods on the failed nodes. A migrating VM counts on the node where it runs now."""
    bound = (pod for node in nodes for pod in snapshot.pods_on[node.name] if pod.node and pod.live)
    hit = (pod for pod in bound if not pod.is_launcher or runs_its_vm(snapshot, pod))
    return sorted(hit, key=lambda pod: (pod.namespace, pod.name))


def losses(snapshot: Snapshot, hit: Iterable[Pod], dead: Collection[str]) -> Iterator[Loss | None]:
    """Yields a Loss for each workload that loses all its Ready replicas or its quorum, and None for
    each other workload in `hit`. A VM that is not part of a pool is skipped."""
    serving = (pod for pod in hit if pod.ready_since and is_replica(snapshot, pod))
    owners = {_ETCD if _is_etcd(pod) else top_owner(snapshot, pod): pod for pod in serving}
    for owner, pod in owners.items():
        # A lone VM is no set of replicas; it is reported as stranded.
        is_a_set = owner and owner.kind not in (VM.name, VMI.name)
        if owner and is_a_set:
            yield _loss(snapshot, owner, pod, dead)


def broken_pdbs(snapshot: Snapshot, hit: Iterable[Pod]) -> Iterator[BrokenPdb]:
    lost = Counter(pdb for pod in hit if pod.ready_since for pdb in snapshot.pdbs_over(pod))
    for pdb, count in lost.items():
        if pdb.current and count > pdb.allowed and not pdb.guards_a_vm:
            yield BrokenPdb(pdb, count)


def _loss(snapshot: Snapshot, owner: Owner, pod: Pod, dead: Collection[str]) -> Loss | None:
    may_vote = pod.owner is not None and pod.owner.kind not in _INTERCHANGEABLE
    up = (p for p in _replicas(snapshot, owner, pod) if p.ready_since and _is_up(snapshot, p))
    if not may_vote and any(each.node not in dead for each in up):
        return None
    replicas = list(_replicas(snapshot, owner, pod))
    ready = [each for each in replicas if each.ready_since and _is_up(snapshot, each)]
    known = snapshot.workloads.get(owner.uid)
    size = max(known.wanted if known else 0, len(replicas) if may_vote or not known else 1)
    left = sum(each.node not in dead for each in ready)
    loses_majority = size >= _SMALLEST_QUORUM and left * 2 <= size < len(ready) * 2
    return Loss(owner, pod, size, left) if not left or loses_majority else None


def _replicas(snapshot: Snapshot, owner: Owner, pod: Pod) -> Iterator[Pod]:
    if owner is _ETCD:
        return filter(_is_etcd, snapshot.pods_in[pod.namespace])
    return (each for each in pods_under(snapshot, owner.uid) if is_replica(snapshot, each))


def _is_up(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod's node is Ready, or is not in the snapshot. The pod itself is not checked.

    A pod's own Ready condition lags behind the failure of its node, so callers check both.
    """
    node = snapshot.nodes.named(pod.node)
    return not node or node.ready


def _is_etcd(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind == "Node" and pod.name == f"etcd-{pod.node}"
