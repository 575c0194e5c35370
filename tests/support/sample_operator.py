"""A small operator. It keeps the pods of a Ledger under fixed names, as a database's would."""

import threading
from contextlib import suppress

from respread.sandbox import samples
from respread.sandbox.client import RequestError
from respread.sandbox.kubevirt import definition
from tests.support.outage_helpers import PATIENT

LEDGER = "Ledger.example.com"


class Ledgers:
    def __init__(self, scene):
        self._scene, self._client = scene, scene.client
        self._path = f"/apis/example.com/v1/namespaces/{scene.namespace}/ledgers"
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self.is_idle = False

    def __enter__(self):
        if not self._client.find("CustomResourceDefinition", "ledgers.example.com"):
            self._scene.sandbox.install([definition("example.com", "v1", "Ledger")])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def start(self, name, placement, **pod_spec):
        scene = self._scene
        with scene.sandbox.binding([({"name": name, "namespace": scene.namespace}, placement)]):
            self.create(name, replicas=sum(placement), pod=pod_spec)

    def create(self, name, **spec):
        """Returns the reference by which it controls another object."""
        head = {"apiVersion": "example.com/v1", "kind": "Ledger", "metadata": {"name": name}}
        return _reference(self._client.request("POST", self._path, head | {"spec": spec}))

    def _run(self):
        while not self._stop.wait(0.1):
            for ledger in [] if self.is_idle else self._client.request("GET", self._path)["items"]:
                with suppress(RequestError):
                    self._tend(ledger)

    def _tend(self, ledger):
        name, spec = ledger["metadata"]["name"], ledger["spec"]
        present = {pod["metadata"]["name"] for pod in self._scene.all_pods()}
        metadata = {"labels": {"app": name}, "ownerReferences": [_reference(ledger)]}
        for pod in {f"{name}-{n}" for n in range(spec.get("replicas", 0))} - present:
            pod_spec = {"containers": [samples.container()], "tolerations": PATIENT} | spec["pod"]
            self._scene.create("Pod", pod, metadata, spec=pod_spec)


def _reference(ledger):
    identity = {key: ledger["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": "example.com/v1", "kind": "Ledger", "controller": True} | identity
