"""The replicas, quorums and PodDisruptionBudgets that a failure hits, before any rescheduling."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from respread.meta import Owner
from respread.state import Node, Pod, Snapshot
from respread.state.kinds import PDB, VM, VMI
from respread.state.pod_selectors import PodDisruptionBudget
from respread.workloads.census import is_replica, lasts
from respread.workloads.launchers import runs_its_vm
from respread.workloads.owners import is_node_agent, pods_under, top_owner
from respread.workloads.quorums import Quorum

ETCD = Owner(kind="StaticPod", name="etcd", uid="etcd")
SMALLEST_QUORUM = 3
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
    """Yields a Loss for each workload that loses all its Ready replicas or its majority, and None
    for each other workload in `hit`. A VM that is not part of a pool is skipped."""
    ready = (p for p in hit if p.ready_since and is_replica(snapshot, p))
    owners = {_owner(snapshot, pod): pod for pod in ready}
    for owner, pod in owners.items():
        # A lone VM is no set of replicas; it is reported as stranded.
        if owner and owner.kind not in (VM.name, VMI.name):
            yield _loss(snapshot, owner, pod, dead)


def loss_of_quorum(quorum: Quorum, dead: Collection[str]) -> Loss | None:
    hit = [pod for pod in quorum.members if pod.node in dead]
    left = sum(bool(pod.ready_since) and pod.node not in dead for pod in quorum.members)
    size, owner = len(quorum.members), Owner(kind=PDB.name, name=quorum.pdb.name)
    is_lost = not left or (size >= SMALLEST_QUORUM and left * 2 <= size)
    return Loss(owner, hit[0], size, left) if is_lost and not quorum.can_lose(hit) else None


def replica_set_of(snapshot: Snapshot, pod: Pod) -> Owner | None:
    """The owner of the replicas that can stand in for this pod.

    None for a VM, a pod with no controller, and one that runs to an end.
    """
    return _owner(snapshot, pod) if lasts(pod) and not pod.is_launcher else None


def may_vote(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind not in _INTERCHANGEABLE


def serving(snapshot: Snapshot, owner: Owner, pod: Pod) -> Iterator[Pod]:
    """The Ready replicas of the owner of `pod`."""
    return (p for p in _replicas(snapshot, owner, pod) if p.ready_since and _is_up(snapshot, p))


def size_of(snapshot: Snapshot, owner: Owner, pod: Pod) -> int:
    known = snapshot.workloads.get(owner.uid)
    if known and not may_vote(pod):  # A rollout's extra pods do not count.
        return max(known.wanted, 1)
    return max(known.wanted if known else 0, sum(1 for _ in _replicas(snapshot, owner, pod)))


def broken_pdbs(snapshot: Snapshot, hit: Iterable[Pod]) -> Iterator[BrokenPdb]:
    missed = (pod for pod in hit if pod.ready_since and not is_node_agent(pod))
    lost = Counter(pdb for pod in missed for pdb in snapshot.pdbs_over(pod))
    for pdb, count in lost.items():
        disruptions = 1 if pdb.counts_failure_domains else count
        if pdb.current and disruptions > pdb.allowed and not pdb.guards_a_vm:
            yield BrokenPdb(pdb, count)


def _loss(snapshot: Snapshot, owner: Owner, pod: Pod, dead: Collection[str]) -> Loss | None:
    if not may_vote(pod) and any(each.node not in dead for each in serving(snapshot, owner, pod)):
        return None
    ready, size = list(serving(snapshot, owner, pod)), size_of(snapshot, owner, pod)
    left = sum(each.node not in dead for each in ready)
    loses_majority = size >= SMALLEST_QUORUM and left * 2 <= size < len(ready) * 2
    return Loss(owner, pod, size, left) if not left or loses_majority else None


def _owner(snapshot: Snapshot, pod: Pod) -> Owner | None:
    return ETCD if is_etcd(pod) else None if is_node_agent(pod) else top_owner(snapshot, pod)


def _replicas(snapshot: Snapshot, owner: Owner, pod: Pod) -> Iterator[Pod]:
    if owner is ETCD:
        return filter(is_etcd, snapshot.pods_in[pod.namespace])
    return (each for each in pods_under(snapshot, owner.uid) if is_replica(snapshot, each))


def _is_up(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod's node is Ready, or is not in the snapshot. The pod itself is not checked.

    A pod's own Ready condition lags behind the failure of its node, so callers check both.
    """
    node = snapshot.nodes.named(pod.node)
    return not node or node.ready


def is_etcd(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind == "Node" and pod.name == f"etcd-{pod.node}"
