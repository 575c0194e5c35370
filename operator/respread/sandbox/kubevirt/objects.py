"""KubeVirt's objects, read once for one round of the simulation."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from respread import clock
from respread.api import timestamp
from respread.sandbox.client import Client, Object, RequestError

VM, VMI = "VirtualMachine", "VirtualMachineInstance"
MIGRATION, REPLICA_SET = f"{VMI}Migration", f"{VMI}ReplicaSet"
KINDS = (VM, VMI, MIGRATION, REPLICA_SET, "KubeVirt")

CREATED_BY = "kubevirt.io/created-by"
MIGRATION_UID = "kubevirt.io/migrationJobUID"
VMI_FINALIZER = "kubevirt.io/foregroundDeleteVirtualMachine"
MIGRATION_FINALIZER = "kubevirt.io/migrationJobFinalize"
FINAL = ("Succeeded", "Failed")


class Objects:
    def __init__(self, client: Client) -> None:
        """Lists KubeVirt's objects, the launcher pods and the nodes.

        Owners are listed before the objects that they create. Otherwise an owner could seem to lack
        an object that it has just made.
        """
        self._client = client
        self.vms, self.replica_sets = client.all(VM), client.all(REPLICA_SET)
        self.migrations, self.vmis = client.all(MIGRATION), client.all(VMI)
        self._pods = client.all("Pod", labelSelector=CREATED_BY)
        self.nodes = {node["metadata"]["name"]: node for node in client.all("Node")}

    def vmi_named(self, name: str, beside: Object) -> Object | None:
        namespace = beside["metadata"]["namespace"]
        return next((each for each in self.vmis if _path(each) == (name, namespace)), None)

    def pods(self, label: str, owner: Object) -> list[Object]:
        uid = owner["metadata"]["uid"]
        return [pod for pod in self._pods if pod["metadata"]["labels"].get(label) == uid]

    def launcher_of(self, vmi: Object) -> Object | None:
        """The VMI's newest launcher pod on the VMI's node, or anywhere if the VMI has no node yet.

        None if there is no such pod.
        """
        node = vmi.get("status", {}).get("nodeName")
        there = (p for p in self.pods(CREATED_BY, vmi) if node in (None, p["spec"].get("nodeName")))
        return max(there, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)

    def edit(self, each: Object, patch: Object, part: str = "") -> None:
        """Patches the object. Raises RequestError if it has changed since it was read."""
        version = {"resourceVersion": each["metadata"]["resourceVersion"]}
        name, namespace = _path(each)
        if each.get("kind") == VMI and (phase := patch.get("status", {}).get("phase")):
            earlier = each.get("status", {}).get("phaseTransitionTimestamps", [])
            entry = {"phase": phase, "phaseTransitionTimestamp": timestamp(clock.now())}
            patch["status"]["phaseTransitionTimestamps"] = [*earlier, entry]
        guarded = patch | {"metadata": patch.get("metadata", {}) | version}
        self._client.patch(each.get("kind", "Pod"), name, guarded, namespace, part)

    def delete(self, each: Object) -> None:
        if not is_deleted(each):
            only = {"uid": each["metadata"]["uid"]}
            self._client.delete(each.get("kind", "Pod"), *_path(each), preconditions=only)


def for_each(objects: Iterable[Object], tend: Callable[[Object], None]) -> None:
    for each in objects:
        with suppress(RequestError):  # The next round tries again.
            tend(each)


def phase_of(each: Object) -> str:
    return str(each.get("status", {}).get("phase", ""))


def is_deleted(each: Object) -> bool:
    return "deletionTimestamp" in each["metadata"]


def _path(each: Object) -> tuple[str, str]:
    return each["metadata"]["name"], each["metadata"]["namespace"]
