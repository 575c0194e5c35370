"""A stand-in for KubeVirt's controller. It runs no VM, and keeps only the habits that matter here.

A VMI stays Running for as long as its launcher pod exists. Once the pod is gone the VMI fails,
and only the run strategies Always and RerunOnFailure start another.
"""

import threading
from contextlib import suppress

from respread.sandbox import samples
from respread.sandbox.client import Object, RequestError, plural_of
from respread.sandbox.cluster import Sandbox
from respread.sandbox.machines import is_ready

_VM, _VMI = "VirtualMachine", "VirtualMachineInstance"


def definition(group: str, version: str, kind: str) -> Object:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural_of(kind)}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural_of(kind)},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


class KubeVirtStandIn:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._client = sandbox, sandbox.client
        self._definitions = [definition("kubevirt.io", "v1", kind) for kind in (_VM, _VMI)]
        self._thread: threading.Thread | None = None
        self._removed = threading.Event()

    def install(self) -> None:
        self._sandbox.install(self._definitions)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def uninstall(self) -> None:
        self._removed.set()
        if self._thread:
            self._thread.join()
        names = (each["metadata"]["name"] for each in self._definitions)
        self._sandbox.plane.kubectl("delete", "crd", *names)

    def _run(self) -> None:
        while not (self._removed.wait(0.25) or self._sandbox.stop.is_set()):
            for kind, tend in ((_VM, self._tend_vm), (_VMI, self._tend_instance)):
                with suppress(RequestError):
                    for each in self._client.all(kind):
                        with suppress(RequestError):
                            tend(each)

    def _tend_vm(self, vm: Object) -> None:
        name, namespace = vm["metadata"]["name"], vm["metadata"]["namespace"]
        strategy = vm["spec"].get(
            "runStrategy", "Always" if vm["spec"].get("running") else "Halted"
        )
        vmi = self._client.find(_VMI, name, namespace)
        if not vmi and strategy != "Halted":
            template = vm["spec"]["template"]
            metadata = template["metadata"] | {"name": name} | _owned_by(vm, _VM)
            self._client.create({"kind": _VMI, "metadata": metadata, "spec": template["spec"]})
        elif vmi and _phase(vmi) == "Failed" and strategy in ("Always", "RerunOnFailure"):
            self._client.delete(_VMI, name, namespace)

    def _tend_instance(self, vmi: Object) -> None:
        metadata = vmi["metadata"]
        own = f"kubevirt.io/created-by={metadata['uid']}"
        pods = self._client.all("Pod", metadata["namespace"], labelSelector=own)
        status: Object = {}
        if not _phase(vmi):
            if not pods:
                self._client.create(_launcher(vmi))
            status = {"phase": "Scheduling"}
        elif not pods and _phase(vmi) != "Failed":
            status = {"phase": "Failed"}
        elif _phase(vmi) == "Scheduling" and is_ready(pods[0]):
            status = {"phase": "Running", "nodeName": pods[0]["spec"]["nodeName"]}
        if status:
            self._client.patch(_VMI, metadata["name"], {"status": status}, metadata["namespace"])


def _phase(vmi: Object) -> str:
    return str(vmi.get("status", {}).get("phase", ""))


def _owned_by(owner: Object, kind: str) -> Object:
    metadata = owner["metadata"]
    reference = {"apiVersion": "kubevirt.io/v1", "kind": kind, "controller": True}
    identity = {"name": metadata["name"], "uid": metadata["uid"]}
    return {"namespace": metadata["namespace"], "ownerReferences": [reference | identity]}


def _launcher(vmi: Object) -> Object:
    name, uid = vmi["metadata"]["name"], vmi["metadata"]["uid"]
    labels = {"kubevirt.io": "virt-launcher", "kubevirt.io/created-by": uid}
    placing = {
        k: v for k, v in vmi["spec"].items() if k in ("nodeSelector", "tolerations", "volumes")
    }
    return {
        "kind": "Pod",
        "metadata": _owned_by(vmi, _VMI)
        | {
            "generateName": f"virt-launcher-{name}-",
            "labels": vmi["metadata"].get("labels", {}) | labels,
            "annotations": {"kubevirt.io/domain": name},
        },
        "spec": {"containers": [samples.container("compute")]} | placing,
    }
