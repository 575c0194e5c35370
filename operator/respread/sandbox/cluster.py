"""Starts a sandbox (a real control plane with simulated kubelets), and puts workloads on it."""

import json
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from respread.api import crds
from respread.api.steering_policy import steering_documents
from respread.sandbox import binaries
from respread.sandbox.client import Client, Object, path_of
from respread.sandbox.control_plane import ControlPlane
from respread.sandbox.kubelets import Kubelets
from respread.sandbox.machines import is_ready
from respread.sandbox.processes import ProcessGroup
from respread.sandbox.timers import SHORT, Timers
from respread.sandbox.waiting import wait_for

NAMESPACE = "respread-system"
_ENDED = ("Succeeded", "Failed")


@dataclass(frozen=True)
class Sandbox:
    plane: ControlPlane
    client: Client
    kubelets: Kubelets
    stop: threading.Event

    def install(self, definitions: Sequence[Object]) -> None:
        for definition in definitions:
            self.client.create(definition)
        names = (f"crd/{definition['metadata']['name']}" for definition in definitions)
        self.plane.kubectl("wait", "--for=condition=Established", *names)

    def add_namespace(self, name: str) -> None:
        self.client.create({"kind": "Namespace", "metadata": {"name": name}})
        wait_for("its account", lambda: self.client.find("ServiceAccount", "default", name))

    def pods(self, namespace: str, app: str) -> list[Object]:
        """The app's pods that are neither terminating nor finished."""
        pods = self.client.all("Pod", namespace, labelSelector=f"app={app}")
        kept = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
        return [pod for pod in kept if pod["status"]["phase"] not in _ENDED]

    def placement(self, namespace: str, app: str) -> list[int]:
        """How many Ready pods the app has on each node, in the order in which the nodes joined."""
        nodes = [pod["spec"]["nodeName"] for pod in self.pods(namespace, app) if is_ready(pod)]
        return [nodes.count(name) for name in self.kubelets.machines]

    def place(self, workload: Object, placement: Sequence[int]) -> None:
        """Creates a workload, and binds `placement[i]` of its replicas to the i-th node."""
        self.place_all([(workload, placement)])

    def place_all(self, placements: Sequence[tuple[Object, Sequence[int]]]) -> None:
        with self.binding([(workload["metadata"], where) for workload, where in placements]):
            for workload, _ in placements:
                self.client.create(workload)

    @contextmanager
    def binding(self, placements: Sequence[tuple[Object, Sequence[int]]]) -> Iterator[None]:
        """Pauses the scheduler while the `with` block creates workloads, then binds their pods.

        Each of `placements` is a workload's metadata, and its number of replicas on each node.
        """
        with self.plane.scheduler_paused():
            yield
            for metadata, placement in placements:
                self._bind_all(metadata, placement)
        for metadata, placement in placements:
            self._until_placed(metadata, placement)

    def _bind_all(self, metadata: Object, placement: Sequence[int]) -> None:
        name, namespace = metadata["name"], metadata["namespace"]
        counts = zip(self.kubelets.machines, placement, strict=True)
        nodes = [node for node, count in counts for _ in range(count)]
        wait_for(f"the pods of {name}", lambda: len(self.pods(namespace, name)) >= len(nodes))
        for pod, node in zip(self.pods(namespace, name), nodes, strict=False):
            self.bind(pod, node)

    def _until_placed(self, metadata: Object, placement: Sequence[int]) -> None:
        name, namespace = metadata["name"], metadata["namespace"]
        wait_for(f"{name} to run", lambda: self.placement(namespace, name) == list(placement))

    def bind(self, pod: Object, node: str) -> None:
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        binding = {"metadata": {"name": name}, "target": {"name": node}}
        self.client.request("POST", path_of("Pod", namespace, name, "binding"), binding)


def install_steering(plane: ControlPlane) -> None:
    if version := plane.steering_version:
        file = plane.home / "steering.json"
        file.write_text("".join(map(json.dumps, steering_documents(version))))
        plane.kubectl("apply", "-f", file)


def install_account(plane: ControlPlane) -> Path:
    """Creates the operator's account with the shipped RBAC and admission policies.

    Returns its kubeconfig.
    """
    plane.kubectl("create", "namespace", NAMESPACE)
    plane.kubectl("apply", "-f", Path(__file__).with_name("account.yaml"))
    token = plane.kubectl("create", "token", "respread", "-n", NAMESPACE, "--duration=8760h")
    return plane.write_kubeconfig("respread", {"token": token.strip()}, NAMESPACE)


@contextmanager
def control_plane(
    version: str = binaries.KUBERNETES,
    timers: Timers = SHORT,
    address: tuple[str, int] | None = None,
) -> Iterator[ControlPlane]:
    """Only etcd and the API server, which by default listens on a free port of loopback."""
    programs = binaries.control_plane_programs(version)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="respread-")))
        group = ProcessGroup()
        stack.callback(group.close)
        plane = ControlPlane(programs, home, group, version, timers, address)
        plane.start_api()
        yield plane


@contextmanager
def running_sandbox(
    version: str = binaries.KUBERNETES, timers: Timers = SHORT
) -> Iterator[Sandbox]:
    """Starts a control plane with Respread's CRDs, and no nodes yet."""
    stop = threading.Event()
    with control_plane(version, timers) as plane:
        sandbox = Sandbox(plane, plane.client, Kubelets(plane.client, timers, stop), stop)
        try:
            sandbox.install(crds.definitions())
            plane.start_controllers()
            sandbox.kubelets.start()
            yield sandbox
        finally:
            stop.set()
