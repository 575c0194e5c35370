"""KubeVirt's VMs. Each runs in a launcher pod, which its VMI owns."""

from collections.abc import Iterable
from typing import Any

from respread.api import CaughtWorkload
from respread.api.v1alpha1.nodefailover import Restart
from respread.decisions import Evidence
from respread.meta import Kind, Owner, Record
from respread.state import Pod, Snapshot
from respread.state.kinds import VM, VMI
from respread.workloads.adapter import Disks, StatefulAdapter


class VirtualMachineAdapter(StatefulAdapter):
    kind = VM

    def member_name(self, pod: Pod) -> str | None:
        match pod.owner:
            case Owner(kind="VirtualMachineInstance", name=name) if pod.is_launcher:
                return name
        return None

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool:
        if not (vm := snapshot.vms.named(caught.name, caught.namespace)):
            return caught.restart == Restart.MANUAL  # Then it may never have had one.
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
            why = "having no VirtualMachine: create it again"
        elif vm.run_strategy in ("Always", "RerunOnFailure"):
            return Restart.AUTOMATIC, ""
        elif vm.run_strategy == "Once":
            why = "with runStrategy Once: set it to Always"
        else:
            why = f"with runStrategy {vm.run_strategy}: virtctl start -n {namespace} {name}"
        return Restart.MANUAL, f"it will not restart by itself, {why}"

    def runs_in(self, snapshot: Snapshot, caught: CaughtWorkload, pod: Pod) -> bool:
        vmi = snapshot.vmis.named(caught.name, caught.namespace)
        return pod.ready_since is not None and (vmi is None or vmi.running)

    def subject(self, snapshot: Snapshot, caught: CaughtWorkload) -> tuple[Kind[Any], Record]:
        vm = snapshot.vms.named(caught.name, caught.namespace)
        return (VM, vm) if vm else (VMI, super().subject(snapshot, caught)[1])
