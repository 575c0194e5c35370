"""One adapter for each kind of workload, to find its pods, say whether they are up to date, and say
how they restart after a failover."""

from typing import Any, NamedTuple

from respread.api import WorkloadKind, kind_name
from respread.meta import Kind, Kinds, Owner
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import ALWAYS_WATCHED, VMI
from respread.state.workloads import Template
from respread.workloads.adapter import Adapter
from respread.workloads.apps import DeploymentAdapter, ReplicaSetAdapter, StatefulSetAdapter
from respread.workloads.controllers import ControllerAdapter, infer_workload
from respread.workloads.kubevirt import VirtualMachineAdapter
from respread.workloads.owners import top_owner

_LISTED: tuple[Adapter, ...] = (
    DeploymentAdapter(),
    StatefulSetAdapter(),
    ReplicaSetAdapter(),
    VirtualMachineAdapter(),
)
_ANY_OTHER = ControllerAdapter()
_BY_KIND = {each.kind.name: each for each in _LISTED if each.kind}

KINDS = {each.kind.name: each.kind for each in _LISTED if each.kind}
WATCHED: Kinds = (*ALWAYS_WATCHED, *KINDS.values())
REQUIRED_WORKLOAD_KINDS: Kinds = tuple(kind for kind in KINDS.values() if not kind.optional)


class Member(NamedTuple):
    """A VM or stateful pod that cannot restart on another node until its old pod is deleted."""

    namespace: str
    kind: str
    name: str
    owner: Owner

    @property
    def key(self) -> tuple[str, str, str]:
        return self.namespace, self.kind, self.name


def adapter_for(kind: str) -> Adapter:
    return _BY_KIND.get(kind, _ANY_OTHER)


def workload_of(snapshot: Snapshot, uid: str | None) -> Workload | None:
    """The workload with this UID. For a custom controller, it is inferred from what that owns."""
    return (snapshot.workloads.get(uid) or infer_workload(snapshot, uid)) if uid else None


def kind_of(workload: Workload) -> Kind[Any] | None:
    """The kind to use in owner references and Events.

    None if the workload is not an API object, such as a group that `spread.groupBy` forms.
    """
    unread = Kind.unread(workload.api_version, workload.kind.partition(".")[0])
    return KINDS.get(workload.kind, unread) if workload.api_version else None


def replicas_of(snapshot: Snapshot, workload: Workload) -> list[Pod]:
    """The workload's pods that are neither terminating nor finished, including unscheduled ones."""
    pods = adapter_for(workload.kind).replicas(snapshot, workload.uid)
    return [pod for pod in pods if pod.live and pod.namespace == workload.namespace]


def template_of(snapshot: Snapshot, workload: Workload, pod: Pod) -> Template:
    return adapter_for(workload.kind).template(snapshot, workload, pod)


def member_of(snapshot: Snapshot, pod: Pod) -> Member | None:
    """The VM or stateful pod that would be stranded if this pod's node failed.

    None if Kubernetes would replace the pod by itself.
    """
    if pod.is_launcher and pod.owner and pod.owner.kind == VMI.name:
        return Member(pod.namespace, WorkloadKind.VIRTUAL_MACHINE.value, pod.owner.name, pod.owner)
    if pod.is_launcher or not (owner := top_owner(snapshot, pod)):
        return None
    kind = kind_name(owner)
    is_one = adapter_for(kind).holds_up_its_replacement(snapshot, pod)
    return Member(pod.namespace, kind, pod.name, owner) if is_one else None


def may_inherit(snapshot: Snapshot, pod: Pod, label: str) -> bool:
    """Whether the pod has this label from its owner's template, or it is too early to tell.

    Respread never removes such a label, even if it looks like its own.
    """
    if not (owner := pod.owner):
        return False
    if workload := snapshot.workloads.get(owner.uid):
        return label in workload.template.labels
    if vmi := snapshot.vmis.get(owner.uid):
        return label in vmi.labels
    # The watch of pods can be ahead of their owners'. If an owner is gone, its pods are deleted.
    is_watched = kind_name(owner) in KINDS or owner.kind == VMI.name
    return is_watched and not pod.deleting
