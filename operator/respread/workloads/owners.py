"""Follows owner references from a pod to its workload, and back."""

from collections.abc import Iterator

from respread.api import PodMove, WorkloadKind, kind_name
from respread.api.workload_kinds import NEVER_MOVED
from respread.meta import Owner
from respread.state import Pod, Snapshot

# The pods of these belong to one node or to one other pod, or run to an end.
_NO_WORKLOADS = {*NEVER_MOVED, "Node", "Pod"}
_LONGHORN_AGENTS = ("InstanceManager.longhorn.io", "BackingImageManager.longhorn.io")
_ROOK_AGENTS = ("rook-ceph-crashcollector", "rook-ceph-exporter")


def keeps_replicas(owner: Owner | None) -> bool:
    return owner is not None and owner.kind not in _NO_WORKLOADS


def is_tied(pod: Pod) -> bool:
    """Whether the pod's owner is a DaemonSet, a Node (a static pod) or another pod.

    Such a pod is not rescheduled when its node fails or is drained.
    """
    return pod.owner is not None and pod.owner.kind in ("DaemonSet", "Node", "Pod")


def is_node_agent(pod: Pod) -> bool:
    """Whether the pod serves only its own node, so that nothing misses it when that node fails.

    Besides the tied pods, these are agents that Longhorn and Rook run without a DaemonSet.
    """
    is_longhorns = pod.owner is not None and kind_name(pod.owner) in _LONGHORN_AGENTS
    return is_tied(pod) or is_longhorns or pod.labels.get("app") in _ROOK_AGENTS


def top_owner(snapshot: Snapshot, pod: Pod) -> Owner | None:
    """The pod's top-level controller, found through ReplicaSets, VMIs and VMs.

    None if the pod has no controller, or belongs to a DaemonSet, Job, CronJob, Node or another pod.
    """
    if not (owner := pod.owner) or not keeps_replicas(owner):
        return None
    if known := snapshot.workloads.get(owner.uid):
        return (known.kind == WorkloadKind.REPLICA_SET and known.controller) or owner
    for table in (snapshot.vmis, snapshot.vms):
        part = table.get(owner.uid)
        owner = (part and part.controller) or owner
    return owner


def workload_uids(snapshot: Snapshot, pod: Pod) -> set[str]:
    """The UIDs of the workloads that the pod may belong to.

    There are two if a policy may list either its ReplicaSet or that ReplicaSet's owner.
    """
    top = top_owner(snapshot, pod)
    return {uid for uid in (snapshot.workload_uid(pod), top and top.uid) if uid}


def moves_about(snapshot: Snapshot, pod: Pod) -> list[PodMove]:
    """All PodMoves of the pod's workload, including finished ones and those of other replicas."""
    return [move for uid in workload_uids(snapshot, pod) for move in snapshot.moves_of(uid)]


def kinds_of(snapshot: Snapshot, pod: Pod) -> tuple[str, ...]:
    """The entries in a policy's `workloads` that would cover this pod, the preferred one first."""
    if not pod.owner or not (top := top_owner(snapshot, pod)):
        return ()
    if pod.is_launcher:
        return (WorkloadKind.VIRTUAL_MACHINE,)
    name = kind_name(top)
    if top is pod.owner or name == WorkloadKind.DEPLOYMENT:
        return (name,)
    return name, kind_name(pod.owner)


def pods_under(snapshot: Snapshot, uid: str) -> Iterator[Pod]:
    """The pods whose owner chain leads to this UID. It is the reverse of `top_owner`."""
    vms = [uid, *(vm.uid for vm in snapshot.vms_owned_by[uid])]
    vmis = (vmi.uid for vm in vms for vmi in snapshot.vmis_owned_by[vm])
    for owner in (uid, *(each.uid for each in snapshot.replica_sets_of[uid]), *vmis):
        yield from snapshot.pods_owned_by[owner]
