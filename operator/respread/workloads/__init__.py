"""One adapter for each kind of workload: its members, their health, and how they restart."""

from collections.abc import Iterable
from typing import NamedTuple

from respread.meta import Kinds, Labels
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import ALWAYS_WATCHED
from respread.state.tables import Index
from respread.workloads.adapter import Adapter, StatefulAdapter
from respread.workloads.apps import DeploymentAdapter, ReplicaSetAdapter, StatefulSetAdapter
from respread.workloads.kubevirt import VirtualMachineAdapter

_LISTED: tuple[Adapter, ...] = (
    DeploymentAdapter(),
    StatefulSetAdapter(),
    ReplicaSetAdapter(),
    VirtualMachineAdapter(),
)
ADAPTERS = {each.kind.name: each for each in _LISTED}
STATEFUL = {each.kind.name: each for each in _LISTED if isinstance(each, StatefulAdapter)}
WATCHED: Kinds = (*ALWAYS_WATCHED, *(each.kind for each in _LISTED))
REQUIRED_WORKLOAD_KINDS: Kinds = tuple(each.kind for each in _LISTED if not each.kind.optional)


class MemberKey(NamedTuple):
    namespace: str
    kind: str
    name: str


def replicas_of(snapshot: Snapshot, workload: Workload) -> list[Pod]:
    """Its live pods, bound or not."""
    pods = ADAPTERS[workload.kind].replicas(snapshot, workload)
    return [pod for pod in pods if pod.live and pod.namespace == workload.namespace]


def member_of(pod: Pod) -> MemberKey | None:
    """The VM or StatefulSet member that cannot start elsewhere until this pod is gone."""
    for kind, adapter in STATEFUL.items():
        if name := adapter.member_name(pod):
            return MemberKey(pod.namespace, kind, name)
    return None


def pods_by_member(snapshot: Snapshot) -> Index[tuple[str, str, str], Pod]:
    return snapshot.pods.index(_member_keys)


def inherited_labels(snapshot: Snapshot, pod: Pod) -> Labels:
    """Those from its owner's template. One that looks like a mark of ours is none."""
    if not pod.owner:
        return {}
    if workload := snapshot.workloads.get(pod.owner.uid):
        return workload.template.labels
    vmi = snapshot.vmis.get(pod.owner.uid)
    return vmi.labels if vmi else {}


def _member_keys(pod: Pod) -> Iterable[tuple[str, str, str]]:
    return (key,) if (key := member_of(pod)) else ()
