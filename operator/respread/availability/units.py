"""The things that are up or down as a whole: a workload with its replicas, or one VM."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from respread.api import WorkloadKind, kind_name
from respread.meta import Labels
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import VM, VMI
from respread.state.kubevirt import VirtualMachine, VirtualMachineInstance
from respread.state.pods import LAUNCHER
from respread.workloads.census import lasts
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import is_node_agent, pods_under, top_owner

_TRIES_TO_START = ("Starting", "CrashLoopBackOff", "DataVolumeError")
"""What KubeVirt says of a VM that should run, even while it has no VMI."""


class Unit(NamedTuple):
    kind: str
    namespace: str
    name: str
    uid: str
    wanted: int
    pods: Sequence[Pod]
    """All its pods, including those that are terminating or finished."""
    labels: Sequence[Labels] = ()
    """The labels by which a policy selects it."""

    @property
    def is_a_vm(self) -> bool:
        return self.kind in (VM.name, VMI.name)

    @property
    def caught_as(self) -> tuple[str, str]:
        """The `whole` of its entries in a NodeFailover."""
        return self.namespace, self.name if self.is_a_vm else self.uid


def unit_uid(snapshot: Snapshot, pod: Pod) -> str | None:
    """The UID of the pod's workload, or of its VM. None for a node's agent or a Job's pod."""
    if vmi := vmi_of(snapshot, pod):
        return uid_of(snapshot, vmi)
    owner = None if is_node_agent(pod) or pod.is_launcher else top_owner(snapshot, pod)
    return owner.uid if owner and lasts(pod) else pod.detached_from


def uid_of(snapshot: Snapshot, part: Workload | VirtualMachine | VirtualMachineInstance) -> str:
    """The UID of the unit that this object is, or is a part of."""
    if isinstance(part, VirtualMachineInstance):
        vm = snapshot.vms.named(part.name, part.namespace)
        return vm.uid if vm else part.uid
    is_part = isinstance(part, Workload) and part.kind == WorkloadKind.REPLICA_SET
    return part.controller.uid if is_part and part.controller else part.uid


def unit_uids(snapshot: Snapshot) -> Iterator[str]:
    parts = (*snapshot.workloads, *snapshot.vms, *snapshot.vmis)
    owned = (next(iter(snapshot.pods_owned_by[uid])) for uid in snapshot.pods_owned_by)
    uids = (*(uid_of(snapshot, each) for each in parts), *(unit_uid(snapshot, p) for p in owned))
    return filter(None, dict.fromkeys(uids))


def unit_of(snapshot: Snapshot, uid: str) -> Unit | None:
    if vm := snapshot.vms.get(uid):
        return _of_vm(snapshot, vm, snapshot.vmis.named(vm.name, vm.namespace))
    if vmi := snapshot.vmis.get(uid):
        return None if uid_of(snapshot, vmi) != uid else _of_vm(snapshot, vmi, vmi)
    pods = [pod for pod in pods_under(snapshot, uid) if unit_uid(snapshot, pod) == uid]
    labels = list({id(pod.labels): pod.labels for pod in pods}.values())
    if known := snapshot.workloads.get(uid):
        if uid_of(snapshot, known) != uid or any(map(is_node_agent, pods_under(snapshot, uid))):
            return None
        detached = (p for p in snapshot.surge_marked_in[known.namespace] if p.is_detached)
        pods += [pod for pod in detached if pod.detached_from == uid]
        wanted, labels = known.wanted * (not known.deleting), [known.template.labels, *labels]
        return Unit(known.kind, known.namespace, known.name, uid, wanted, pods, labels)
    replica_sets = list(snapshot.replica_sets_of[uid])
    owner = (
        top_owner(snapshot, pods[0]) if pods else next((r.controller for r in replica_sets), None)
    )
    if not owner or kind_name(owner) == WorkloadKind.DEPLOYMENT:  # It has just been deleted.
        return None
    wanted = sum(each.wanted for each in replica_sets) if replica_sets else counted(snapshot, pods)
    labels += [each.template.labels for each in replica_sets if each.wanted]
    namespace = (pods or replica_sets)[0].namespace
    return Unit(kind_name(owner), namespace, owner.name, uid, wanted, pods, labels)


def counted(snapshot: Snapshot, pods: Sequence[Pod]) -> int:
    """How many of these pods should run, where no object says so.

    A pod that is being deleted from a working node is not missed, but one on a dead node may be.
    """
    nodes = (snapshot.nodes.named(pod.node) for pod in pods if pod.deleting and not pod.finished)
    stuck = sum(node is not None and not node.ready for node in nodes)
    has_failed = any(pod.failure and not pod.deleting for pod in pods)
    return max(sum(pod.live for pod in pods), stuck, int(has_failed))


def _of_vm(
    snapshot: Snapshot,
    vm: VirtualMachine | VirtualMachineInstance,
    vmi: VirtualMachineInstance | None,
) -> Unit:
    strategy = vm.run_strategy if isinstance(vm, VirtualMachine) else "Once"
    has_not_ended = vmi is not None and vmi.phase != "Succeeded" and not vmi.deleting
    is_rerun = strategy == "RerunOnFailure" and vmi is not None and vmi.phase == "Failed"
    is_starting = isinstance(vm, VirtualMachine) and vm.printable_status in _TRIES_TO_START
    should_run = strategy == "Always" or has_not_ended or is_rerun or is_starting
    is_wanted = should_run and strategy != "Halted" and not vm.deleting
    pods = [pod for pod in snapshot.pods_owned_by[vmi.uid] if pod.is_launcher] if vmi else []
    labels = [{**(vmi or vm).labels, **LAUNCHER}, *(pod.labels for pod in pods)]
    kind = VM.name if isinstance(vm, VirtualMachine) else VMI.name
    return Unit(kind, vm.namespace, vm.name, vm.uid, int(is_wanted), pods, labels)
