"""KubeVirt for the sandbox: its controller and handlers are simulated. No VM runs."""

import threading
from collections.abc import Callable
from contextlib import suppress

from respread.sandbox.client import Object, RequestError, plural_of
from respread.sandbox.cluster import Sandbox
from respread.sandbox.kubevirt.controller import StandInController
from respread.sandbox.kubevirt.handlers import Handlers
from respread.sandbox.kubevirt.objects import KINDS, MIGRATION, VM, VMI, Objects

NAMESPACE = "kubevirt"
_ROUND_SECONDS = 0.15
_STATUS_INLINE = (VMI, "KubeVirt")
_AS_KUBECTL_SHOWS = {
    VM: ("vm", {"RunStrategy": ".spec.runStrategy"}),
    VMI: ("vmi", {"Phase": ".status.phase", "NodeName": ".status.nodeName"}),
    MIGRATION: ("vmim", {"Phase": ".status.phase", "VMI": ".spec.vmiName"}),
}


def definition(
    group: str, version: str, kind: str, scope: str = "Namespaced", *, status: bool = False
) -> Object:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    parts: Object = {"subresources": {"status": {}} if status else {}}
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural_of(kind)}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural_of(kind)},
            "versions": [served | parts | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def definitions() -> list[Object]:
    found = {k: definition("kubevirt.io", "v1", k, status=k not in _STATUS_INLINE) for k in KINDS}
    for kind, (short, columns) in _AS_KUBECTL_SHOWS.items():
        spec = found[kind]["spec"]
        spec["names"]["shortNames"] = [short, f"{short}s"]
        spec["versions"][0]["additionalPrinterColumns"] = [
            {"name": name, "type": "string", "jsonPath": path} for name, path in columns.items()
        ]
    return list(found.values())


class KubeVirt:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._client = sandbox, sandbox.client
        self.handlers = Handlers(sandbox)
        self._removed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def definitions(self) -> list[Object]:
        return definitions()

    def players(self) -> list[Callable[[Objects], None]]:
        return [StandInController(self._client).tend, self.handlers.tend]

    def install(self) -> None:
        self._sandbox.install(self.definitions())
        self._thread.start()

    def configure(self, **configuration: object) -> None:
        """Creates or changes the KubeVirt resource."""
        client, spec = self._client, {"spec": {"configuration": configuration}}
        if not client.find("Namespace", NAMESPACE):
            self._sandbox.add_namespace(NAMESPACE)
        if client.find("KubeVirt", "kubevirt", NAMESPACE):
            client.patch("KubeVirt", "kubevirt", spec, NAMESPACE)
        else:
            metadata = {"name": "kubevirt", "namespace": NAMESPACE}
            status = {"phase": "Deployed", "defaultArchitecture": "amd64"}
            client.create({"kind": "KubeVirt", "metadata": metadata, "status": status} | spec)

    def uninstall(self) -> None:
        self._removed.set()
        self._thread.join()
        for kind in KINDS:
            for each in self._client.all(kind):
                name, namespace = each["metadata"]["name"], each["metadata"]["namespace"]
                with suppress(RequestError):
                    self._client.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)
        names = (each["metadata"]["name"] for each in self.definitions())
        self._sandbox.plane.kubectl("delete", "crd", *names)

    def _run(self) -> None:
        players = self.players()
        while not (self._removed.wait(_ROUND_SECONDS) or self._sandbox.stop.is_set()):
            with suppress(RequestError):
                objects = Objects(self._client)
                for play in players:
                    play(objects)
