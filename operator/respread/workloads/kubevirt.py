"""The adapter for KubeVirt VMs. Each VM runs in a virt-launcher pod, which its VMI owns."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from respread.api import CaughtWorkload
from respread.api.v1alpha1.nodefailover import Restart
from respread.decisions import Evidence
from respread.meta import Kind, Record
from respread.state import Pod, Snapshot
from respread.state.kinds import VM, VMI
from respread.workloads.adapter import Disks
from respread.workloads.controllers import ControllerAdapter
from respread.workloads.launchers import launchers_beside, runs_its_vm, vmi_of

_MIGRATION_UID = "kubevirt.io/migrationJobUID"
"""The label on each launcher that a migration has created."""


class VirtualMachineAdapter(ControllerAdapter):
    kind = VM
    keeps_names = True

    def successors(
        self, snapshot: Snapshot, caught: CaughtWorkload, since: datetime
    ) -> Iterable[Pod]:
        launchers = snapshot.pods.index(_vmi_name)[caught.namespace, caught.name]
        return (pod for pod in launchers if runs_its_vm(snapshot, pod))

    def needs_proof(self, snapshot: Snapshot, pod: Pod) -> str | None:
        """A reason if the VM was being migrated, and otherwise None.

        Such a VM can be running on either node, whatever its VMI last said. So its pod may be
        force-deleted only with proof that the node is off.
        """
        vmi = vmi_of(snapshot, pod)
        may_be_elsewhere = vmi.node not in ("", pod.node) if vmi else _MIGRATION_UID in pod.labels
        in_doubt = may_be_elsewhere or any(each.node for each in launchers_beside(snapshot, pod))
        return "it was being migrated when the node failed" if in_doubt else None

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool:
        if not (vm := snapshot.vms.named(caught.name, caught.namespace)):
            return caught.restart == Restart.MANUAL  # A standalone VMI has no VirtualMachine.
        return not vm.deleting and vm.run_strategy != "Halted"

    def helper_pods(self, snapshot: Snapshot, pod: Pod) -> Iterable[Pod]:
        return (each for each in snapshot.pods_owned_by[pod.uid] if each.is_hotplug)

    def disks(self, snapshot: Snapshot, namespace: str, name: str) -> Disks:
        vmi = snapshot.vmis.named(name, namespace)
        evidence = (Evidence(VMI, name, namespace, vmi),)
        if not vmi:
            unseen = "its VirtualMachineInstance, which lists its disks, cannot be seen"
            return Disks((), unseen, evidence)
        shared = "it writes to a shared hostDisk" if vmi.shares_host_disk else None
        return Disks(vmi.written_claims, shared, evidence)

    def restart(self, snapshot: Snapshot, namespace: str, name: str) -> tuple[Restart, str]:
        vm, vmi = snapshot.vms.named(name, namespace), snapshot.vmis.named(name, namespace)
        if vmi and vmi.controller and vmi.controller.kind != "VirtualMachine":
            return Restart.REPLACED, ""
        if not vm or (vmi and not vmi.controller):
            why = "as it has no VirtualMachine: create the VMI again"
        elif vm.run_strategy in ("Always", "RerunOnFailure"):
            return Restart.AUTOMATIC, ""
        elif vm.run_strategy == "Once":
            why = "as its runStrategy is Once: set it to Always"
        else:
            why = f"as its runStrategy is {vm.run_strategy}: virtctl start -n {namespace} {name}"
        return Restart.MANUAL, f"it will not restart by itself, {why}"

    def running_since(
        self, snapshot: Snapshot, caught: CaughtWorkload, pod: Pod
    ) -> datetime | None:
        vmi = snapshot.vmis.named(caught.name, caught.namespace)
        if not vmi or not pod.ready_since:
            return pod.ready_since
        since = max(pod.ready_since, vmi.since or pod.ready_since)
        return since if vmi.running and vmi.node == pod.node else None

    def subject(self, snapshot: Snapshot, caught: CaughtWorkload) -> tuple[Kind[Any], Record]:
        vm = snapshot.vms.named(caught.name, caught.namespace)
        vmi = Record(uid=caught.owner.uid, name=caught.owner.name, namespace=caught.namespace)
        return (VM, vm) if vm else (VMI, vmi)


def _vmi_name(pod: Pod) -> list[tuple[str, str]]:
    return [(pod.namespace, pod.owner.name)] if pod.owner and pod.is_launcher else []
