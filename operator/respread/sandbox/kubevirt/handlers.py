"""Simulates every node's virt-handler, and the finalizers that virt-api adds. No VM runs."""

from datetime import UTC, datetime
from functools import partial

from respread.api import timestamp
from respread.sandbox.client import Object
from respread.sandbox.cluster import Sandbox
from respread.sandbox.kubevirt.objects import (
    CREATED_BY,
    FINAL,
    MIGRATION_FINALIZER,
    VMI_FINALIZER,
    Objects,
    for_each,
    is_deleted,
    phase_of,
)

_SCHEDULABLE = "kubevirt.io/schedulable"
_HOST = {
    _SCHEDULABLE: "true",
    "kubernetes.io/arch": "amd64",
    "machine-type.node.kubevirt.io/q35": "true",
}
_DEVICES = {f"devices.kubevirt.io/{name}": "1k" for name in ("kvm", "tun", "vhost-net")}
_RESOURCES = _DEVICES | {"ephemeral-storage": "100Gi"}


def cpu_labels(vendor: str = "Intel", model: str = "Skylake", *older_models: str) -> dict[str, str]:
    keys = [f"cpu-vendor.node.kubevirt.io/{vendor}", f"host-model-cpu.node.kubevirt.io/{model}"]
    keys += [f"cpu-model-migration.node.kubevirt.io/{each}" for each in (model, *older_models)]
    return dict.fromkeys(keys, "true")


class Handlers:
    """The virt-handlers of all nodes."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._client, self._kubelets = sandbox.client, sandbox.kubelets
        self.unmigratable: set[str] = set()
        self.failing: set[str] = set()
        """Tests add the names of VMs here to make their migrations fail."""
        self.stalling: set[str] = set()
        """Tests add the names of VMs here to make their migrations hang until they are aborted."""

    def tend(self, objects: Objects) -> None:
        for_each(objects.nodes.values(), self._tend_node)
        for_each(objects.migrations, partial(_protect, objects, MIGRATION_FINALIZER))
        for_each(objects.vmis, partial(_protect, objects, VMI_FINALIZER))
        for_each(objects.vmis, partial(self._tend_vmi, objects))

    def _is_up(self, node: str) -> bool:
        machine = self._kubelets.machines.get(node)
        return machine is not None and machine.reports

    def _tend_node(self, node: Object) -> None:
        name, labels = node["metadata"]["name"], node["metadata"]["labels"]
        if _SCHEDULABLE not in labels and self._is_up(name):
            with self._kubelets.changing(name) as machine:
                machine.allocatable = _RESOURCES | machine.allocatable
            cpu = {} if any(key.startswith("cpu-vendor.") for key in labels) else cpu_labels()
            self._client.patch("Node", name, {"metadata": {"labels": _HOST | cpu}})

    def _tend_vmi(self, objects: Objects, vmi: Object) -> None:
        status = vmi.get("status", {})
        state = status.get("migrationState", {})
        if state and "endTimestamp" not in state:
            self._migrate(objects, vmi, state)
        elif phase_of(vmi) == "Scheduled" and self._is_up(status["nodeName"]):
            now = timestamp(datetime.now(UTC))
            times = {"lastProbeTime": now, "lastTransitionTime": now}
            condition = {"type": "LiveMigratable", "status": "True"} | times
            if vmi["metadata"]["name"] in self.unmigratable:
                condition |= {"status": "False", "message": "its disk is not shared"}
            conditions = [*status.get("conditions", ()), condition]
            started = {"phase": "Running", "selinuxContext": "none", "conditions": conditions}
            objects.edit(vmi, {"status": started})

    def _migrate(self, objects: Objects, vmi: Object, state: Object) -> None:
        name, now = vmi["metadata"]["name"], timestamp(datetime.now(UTC))
        source_is_up, target_is_up = map(self._is_up, (state["sourceNode"], state["targetNode"]))
        if "targetNodeAddress" not in state:
            change: Object = {"targetNodeAddress": "127.0.0.1"} if target_is_up else {}
        elif not source_is_up or phase_of(vmi) != "Running":
            change = {}
        elif "startTimestamp" not in state:
            change = {"startTimestamp": now}
        elif state.get("abortRequested") or name in self.failing:
            failure = {"failed": True, "failureReason": "the copy was broken off"}
            change = failure | {"completed": True, "endTimestamp": now}
        elif name in self.stalling or not target_is_up:
            change = {}
        else:
            change = {"completed": True, "endTimestamp": now, "targetNodeDomainReadyTimestamp": now}
        if change:
            self._report(objects, vmi, state, change)

    def _report(self, objects: Objects, vmi: Object, state: Object, change: Object) -> None:
        patch: Object = {"status": {"migrationState": change}}
        if has_arrived := "targetNodeDomainReadyTimestamp" in change:
            patch["status"]["nodeName"] = state["targetNode"]
            patch["metadata"] = {"labels": {"kubevirt.io/nodeName": state["targetNode"]}}
        objects.edit(vmi, patch)
        source, pods = objects.launcher_of(vmi), objects.pods(CREATED_BY, vmi)
        target = next((p for p in pods if p["metadata"]["name"] == state["targetPod"]), None)
        if has_arrived and source and target:
            self._kubelets.hand_over(source, target)
            self._end(source, "Succeeded")
        elif change.get("failed") and target and self._is_up(state["targetNode"]):
            self._end(target, "Failed")

    def _end(self, pod: Object, phase: str) -> None:
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        self._client.patch("Pod", name, {"status": {"phase": phase}}, namespace, "status")


def _protect(objects: Objects, finalizer: str, each: Object) -> None:
    finalizers = each["metadata"].get("finalizers", [])
    if finalizer not in finalizers and phase_of(each) not in FINAL and not is_deleted(each):
        objects.edit(each, {"metadata": {"finalizers": [*finalizers, finalizer]}})
