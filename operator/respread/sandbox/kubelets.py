"""Plays every node's kubelet: heartbeats, pod starts and pod deletions. Nothing is executed."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http import HTTPStatus

from respread.messages import RespreadError
from respread.sandbox.client import Client, Object, RequestError, unless_gone
from respread.sandbox.machines import Machine, ended_status, is_ready, running_status
from respread.sandbox.waiting import wait_for
from respread.state.nodes import NODE_LEASES

_ROOM = {"cpu": "8", "memory": "32Gi", "pods": "110"}


class Kubelets:
    def __init__(self, client: Client, stop: threading.Event) -> None:
        self._client = client
        self._stop = stop
        self._lock = threading.RLock()  # Once a switch returns, no request is still on its way.
        self._stalled: set[str] = set()
        self._ending: set[str] = set()
        self.machines: dict[str, Machine] = {}
        self.seconds_to_end = 0.0
        """How long a deleted pod runs on, unless its grace period is shorter."""
        self.overlaps: list[str] = []
        """Whatever was started while a copy of it still ran on another machine."""

    def start(self, heartbeat_seconds: float) -> None:
        follow = self._client.follow
        threading.Thread(target=follow, args=("Pod", self._tend, self._stop), daemon=True).start()
        threading.Thread(target=self._beat, args=(heartbeat_seconds,), daemon=True).start()

    def join(
        self,
        name: str,
        labels: dict[str, str] | None = None,
        allocatable: dict[str, str] | None = None,
        **spec: object,
    ) -> None:
        machine = Machine(name, _ROOM | (allocatable or {}))
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name} | (labels or {})}
        with self._lock:
            node = {"kind": "Node", "metadata": metadata, "spec": spec}
            self._client.create(node | {"status": machine.status({})})
            lease = {"kind": "Lease", "metadata": {"name": name, "namespace": NODE_LEASES}}
            self._client.create(lease | {"spec": _renewal(name)})
            self.machines[name] = machine

    def until_schedulable(self) -> None:
        def passing_taints() -> list[str]:
            nodes = self._client.all("Node")
            keys = (taint["key"] for node in nodes for taint in node["spec"].get("taints", ()))
            return [key for key in keys if key.endswith(("/not-ready", "/unreachable"))]

        wait_for("the nodes to take pods", lambda: not passing_taints())

    def remove(self, name: str) -> None:
        with self._lock:
            del self.machines[name]
            self._client.delete("Node", name)
            self._client.delete("Lease", name, NODE_LEASES)

    def power_off(self, name: str) -> None:
        with self.changing(name) as machine:
            machine.powered = False
            machine.running.clear()

    def power_on(self, name: str) -> None:
        with self.changing(name) as machine:
            if not machine.powered:
                machine.powered, machine.boot_id = True, str(uuid.uuid4())

    def reboot(self, name: str) -> None:
        """An orderly one, in which the kubelet ends its pods, so that they have to be made anew."""
        with self.changing(name) as machine:
            for pod in self._client.all("Pod", fieldSelector=f"spec.nodeName={name}"):
                metadata, ended = pod["metadata"], {"status": {"phase": "Failed"}}
                self._client.patch("Pod", metadata["name"], ended, metadata["namespace"], "status")
            machine.boot_id = str(uuid.uuid4())

    def disconnect(self, name: str) -> None:
        """Cut its network. Its pods run on, and it keeps its boot ID."""
        with self.changing(name) as machine:
            machine.connected = False

    def reconnect(self, name: str) -> None:
        with self.changing(name) as machine:
            machine.connected = True

    @contextmanager
    def changing(self, name: str) -> Iterator[Machine]:
        """Change a machine, whose kubelet then reports at once if it can."""
        with self._lock:
            if name not in self.machines:
                raise RespreadError(f"no node {name}; there are {', '.join(self.machines)}")
            machine = self.machines[name]
            yield machine
            if machine.reports:
                self._renew(machine)
                self._report(machine)

    @contextmanager
    def stalled(self, namespace: str) -> Iterator[None]:
        """Meanwhile no pod of the namespace starts, recovers or finishes terminating."""
        with self._lock:
            self._stalled.add(namespace)
        try:
            yield
        finally:
            with self._lock:
                self._stalled.discard(namespace)
            for pod in self._client.all("Pod", namespace):
                self._tend(pod)

    def hand_over(self, source: Object, target: Object) -> None:
        """What ran in one pod goes on in the other, as at the end of a live migration."""
        with self._lock:
            left, reached = (self.machines[pod["spec"]["nodeName"]] for pod in (source, target))
            uid = source["metadata"]["uid"]
            identity, left.running[uid] = left.running.get(uid, uid), uid
            self._run(reached, target["metadata"]["uid"], identity)

    def _beat(self, seconds: float) -> None:
        while not self._stop.wait(seconds):
            with self._lock, suppress(RequestError):
                nodes = {node["metadata"]["name"]: node for node in self._client.all("Node")}
                for name, machine in self.machines.items():
                    if machine.reports and name in nodes:
                        self._renew(machine)
                        if is_ready(nodes[name]) != machine.healthy:
                            self._report(machine)

    def _renew(self, machine: Machine) -> None:
        self._client.patch("Lease", machine.name, {"spec": _renewal(machine.name)}, NODE_LEASES)

    def _report(self, machine: Machine) -> None:
        pods = self._client.all("Pod", fieldSelector=f"spec.nodeName={machine.name}")
        for uid in machine.running.keys() - {pod["metadata"]["uid"] for pod in pods}:
            del machine.running[uid]
        with unless_gone():
            status = machine.status(self._client.get("Node", machine.name)["status"])
            self._client.patch("Node", machine.name, {"status": status}, part="status")
        for pod in pods:
            self._tend(pod)

    def _tend(self, pod: Object) -> None:
        metadata = pod["metadata"]
        name, namespace, uid = metadata["name"], metadata["namespace"], metadata["uid"]
        # A change that overtakes us comes through the watch.
        with self._lock, unless_gone(or_else=HTTPStatus.CONFLICT):
            machine = self.machines.get(pod["spec"].get("nodeName", ""))
            if (
                not machine
                or not machine.reports
                or not machine.healthy
                or namespace in self._stalled
            ):
                return
            if "deletionTimestamp" in metadata:
                self._end(machine, pod)
            elif pod["status"]["phase"] in ("Succeeded", "Failed"):
                machine.running.pop(uid, None)
            elif not is_ready(pod) or uid not in machine.running:
                version = {"resourceVersion": metadata["resourceVersion"]}
                patch = {"metadata": version, "status": running_status(pod)}
                self._client.patch("Pod", name, patch, namespace, part="status")
                self._run(machine, uid, machine.running.get(uid) or _identity(pod))

    def _end(self, machine: Machine, pod: Object) -> None:
        """A pod that takes time to end runs on, then gets a final phase, and then goes."""
        metadata = pod["metadata"]
        name, namespace, uid = metadata["name"], metadata["namespace"], metadata["uid"]
        seconds = min(self.seconds_to_end, metadata["deletionGracePeriodSeconds"])
        if uid in machine.running and seconds:
            if uid not in self._ending:
                self._ending.add(uid)
                timer = threading.Timer(seconds, self._stop_containers, (machine, pod))
                timer.daemon = True
                timer.start()
            return
        machine.running.pop(uid, None)
        if seconds and pod["status"]["phase"] == "Running":
            ended = {"metadata": {"uid": uid}, "status": ended_status()}
            self._client.patch("Pod", name, ended, namespace, part="status")
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
        self._client.delete("Pod", name, namespace, **options)

    def _stop_containers(self, machine: Machine, pod: Object) -> None:
        metadata = pod["metadata"]
        with self._lock, suppress(RequestError):
            self._ending.discard(metadata["uid"])
            machine.running.pop(metadata["uid"], None)
            self._tend(self._client.get("Pod", metadata["name"], metadata["namespace"]))

    def _run(self, machine: Machine, uid: str, identity: str) -> None:
        others = (
            each for each in self.machines.values() if each is not machine and each.has_power()
        )
        if any(identity in other.running.values() for other in others):
            self.overlaps.append(identity)
        machine.running[uid] = identity


def _identity(pod: Object) -> str:
    """A launcher runs its VM, but the target of a migration does so only from the hand-over."""
    metadata = pod["metadata"]
    is_target = "kubevirt.io/migrationJobUID" in metadata.get("labels", {})
    vm = None if is_target else metadata.get("annotations", {}).get("kubevirt.io/domain")
    return f"{metadata['namespace']}/{vm or metadata['name']}"


def _renewal(name: str) -> Object:
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": time}
