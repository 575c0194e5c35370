"""A stand-in for virt-controller, with only the behaviour that matters to Respread.

A VMI stays Running for as long as its launcher pod exists. Once the pod is gone the VMI fails.
Under the run strategies Always and RerunOnFailure a new VMI starts, once all launchers of the
failed one are gone.
"""

from functools import partial

from respread.sandbox.client import Client, Object
from respread.sandbox.kubevirt.launchers import launcher, owned_by, target_launcher
from respread.sandbox.kubevirt.objects import (
    CREATED_BY,
    FINAL,
    MIGRATION,
    MIGRATION_UID,
    VMI,
    Objects,
    for_each,
    is_deleted,
    phase_of,
)
from respread.sandbox.machines import is_ready


class StandInController:
    def __init__(self, client: Client) -> None:
        self._client = client

    def tend(self, objects: Objects) -> None:
        for_each(objects.vms, partial(self._tend_vm, objects))
        for_each(objects.replica_sets, partial(self._tend_replica_set, objects))
        for_each(objects.vmis, partial(self._tend_vmi, objects))
        for_each(objects.migrations, partial(self._tend_migration, objects))

    def _tend_vm(self, objects: Objects, vm: Object) -> None:
        name, spec = vm["metadata"]["name"], vm["spec"]
        strategy = spec.get("runStrategy", "Always" if spec.get("running") else "Halted")
        vmi = objects.vmi_named(name, vm)
        if not vmi and strategy != "Halted":
            self._start(vm, name=name)
        elif vmi and phase_of(vmi) == "Failed" and strategy in ("Always", "RerunOnFailure"):
            objects.delete(vmi)

    def _tend_replica_set(self, objects: Objects, replica_set: Object) -> None:
        owners = owned_by(replica_set)["ownerReferences"]
        own = [vmi for vmi in objects.vmis if vmi["metadata"].get("ownerReferences") == owners]
        running = sum(phase_of(vmi) not in FINAL for vmi in own)
        for _ in range(replica_set["spec"]["replicas"] - running):
            self._start(replica_set, generateName=replica_set["metadata"]["name"])

    def _start(self, owner: Object, **naming: str) -> None:
        template = owner["spec"]["template"]
        metadata = template["metadata"] | naming | owned_by(owner)
        self._client.create({"kind": VMI, "metadata": metadata, "spec": template["spec"]})

    def _tend_vmi(self, objects: Objects, vmi: Object) -> None:
        phase, pod, pods = phase_of(vmi), objects.launcher_of(vmi), objects.pods(CREATED_BY, vmi)
        if is_deleted(vmi):
            for_each(pods, objects.delete)
            if not pods:
                objects.edit(vmi, {"metadata": {"finalizers": None}})
        elif not phase and not pod:
            self._client.create(launcher(vmi))
        elif not phase:
            objects.edit(vmi, {"status": {"phase": "Scheduling"}})
        elif not pod and phase not in FINAL:
            objects.edit(vmi, {"status": {"phase": "Failed"}})
        elif pod and phase == "Scheduling" and is_ready(pod):
            node = pod["spec"]["nodeName"]
            objects.edit(vmi, {"status": {"phase": "Scheduled", "nodeName": node}})
        elif phase == "Running" and "evacuationNodeName" in vmi["status"]:
            self._evacuate(objects, vmi)

    def _evacuate(self, objects: Objects, vmi: Object) -> None:
        """Migrates a VM that an eviction has marked, unless it is being migrated already."""
        name, status = vmi["metadata"]["name"], vmi["status"]
        active = (each for each in objects.migrations if phase_of(each) not in FINAL)
        if status["evacuationNodeName"] != status["nodeName"]:
            objects.edit(vmi, {"status": {"evacuationNodeName": None}})
        elif not any(objects.vmi_named(each["spec"]["vmiName"], each) is vmi for each in active):
            metadata = {
                "generateName": "kubevirt-evacuation-",
                "namespace": vmi["metadata"]["namespace"],
            }
            self._client.create(
                {"kind": MIGRATION, "metadata": metadata, "spec": {"vmiName": name}}
            )

    def _tend_migration(self, objects: Objects, migration: Object) -> None:
        vmi = objects.vmi_named(migration["spec"]["vmiName"], migration)
        if phase_of(migration) in FINAL or not vmi:
            if migration["metadata"].get("finalizers"):
                objects.edit(migration, {"metadata": {"finalizers": None}})
        elif (phase := self._advance(objects, migration, vmi)) != phase_of(migration):
            state = _state_of(vmi, migration) if phase in FINAL else None
            objects.edit(migration, {"status": {"phase": phase, "migrationState": state}}, "status")

    def _advance(self, objects: Objects, migration: Object, vmi: Object) -> str:
        """Takes one step, and returns the phase that the migration is in."""
        phase, state = phase_of(migration), _state_of(vmi, migration) or {}
        target = next(iter(objects.pods(MIGRATION_UID, migration)), None)
        is_lost = phase_of(target) in FINAL if target else phase not in ("", "Pending")
        if phase_of(vmi) in FINAL or state.get("failed") or is_lost:
            return "Failed"
        if state.get("completed"):
            return "Succeeded"
        if state:
            if is_deleted(migration) and phase == "Running" and not state.get("abortRequested"):
                objects.edit(vmi, {"status": {"migrationState": {"abortRequested": True}}})
            return "Running" if "startTimestamp" in state else "PreparingTarget"
        if is_deleted(migration):
            for_each(filter(None, [target]), objects.delete)
            return "Failed"
        return self._prepare(objects, migration, vmi, target)

    def _prepare(
        self, objects: Objects, migration: Object, vmi: Object, target: Object | None
    ) -> str:
        node, source = vmi["status"]["nodeName"], objects.launcher_of(vmi)
        if not target:
            active = [pod for pod in objects.pods(CREATED_BY, vmi) if phase_of(pod) not in FINAL]
            if source and len(active) == 1:
                self._client.create(target_launcher(vmi, migration, source, objects.nodes[node]))
            return "Pending"
        if not is_ready(target):
            return "Scheduling"
        state = dict.fromkeys(vmi["status"].get("migrationState", ())) | {
            "migrationUid": migration["metadata"]["uid"],
            "sourceNode": node,
            "targetNode": target["spec"]["nodeName"],
            "targetPod": target["metadata"]["name"],
        }
        objects.edit(vmi, {"status": {"migrationState": state}})
        return "Scheduled"


def _state_of(vmi: Object, migration: Object) -> Object | None:
    state: Object = vmi.get("status", {}).get("migrationState", {})
    return state if state.get("migrationUid") == migration["metadata"]["uid"] else None
