"""Simulates every node's kubelet: heartbeats, pod starts and pod deletions. No container runs."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http import HTTPStatus

from respread.messages import RespreadError
from respread.sandbox.client import Client, Object, RequestError, unless_gone
from respread.sandbox.machines import Machine, Return, ended_status, is_ready, running_status
from respread.sandbox.timers import Timers
from respread.sandbox.waiting import wait_for
from respread.state.nodes import NODE_LEASES

_ROOM = {"cpu": "8", "memory": "32Gi", "pods": "110"}


class Kubelets:
    def __init__(self, client: Client, timers: Timers, stop: threading.Event) -> None:
        self._client = client
        self._timers = timers
        self._stop = stop
        self._lock = threading.RLock()  # Once a switch returns, no request is still on its way.
        self._lease_lock = threading.RLock()  # A rush of pods must not make a node look dead.
        self._stalled: set[str] = set()
        self._timers_by_subject: dict[str, threading.Timer] = {}
        self.machines: dict[str, Machine] = {}
        self.seconds_to_end = timers.kubelet_seconds
        """How long a deleted pod runs on, unless its grace period is shorter."""
        self.overlaps: list[str] = []
        """The names of the pods and VMs that were started while a copy still ran on another
        machine."""

    def start(self) -> None:
        follow = self._client.follow
        threading.Thread(target=follow, args=("Pod", self._tend, self._stop), daemon=True).start()
        threading.Thread(target=self._keep_leases, daemon=True).start()
        threading.Thread(target=self._keep_statuses, daemon=True).start()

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

        wait_for("the nodes to become schedulable", lambda: not passing_taints())

    def remove(self, name: str) -> None:
        with self._lock, self._lease_lock:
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
        """An orderly reboot.

        The kubelet ends its pods, so their controllers have to create new ones.
        """
        with self.changing(name) as machine:
            for pod in self._client.all("Pod", fieldSelector=f"spec.nodeName={name}"):
                metadata, ended = pod["metadata"], {"status": {"phase": "Failed"}}
                self._client.patch("Pod", metadata["name"], ended, metadata["namespace"], "status")
            machine.boot_id = str(uuid.uuid4())

    def disconnect(self, name: str) -> None:
        """Cuts the machine's network. Its pods run on, and it keeps its boot ID."""
        with self.changing(name) as machine:
            machine.connected = False

    def reconnect(self, name: str) -> None:
        with self.changing(name) as machine:
            machine.connected = True

    @contextmanager
    def changing(self, name: str) -> Iterator[Machine]:
        """Yields the machine for the `with` block to change. Then its kubelet reports at once, if
        it is up, powered and connected."""
        with self._lock:
            if name not in self.machines:
                raise RespreadError(f"no node {name}; there are {', '.join(self.machines)}")
            machine = self.machines[name]
            before = machine.reports, machine.boot_id
            with self._lease_lock:
                yield machine
            if machine.reports:
                if before != (True, machine.boot_id):
                    self._return(machine, Return.LEASE)
                self._renew(machine)
                self._report(machine)

    @contextmanager
    def stalled(self, namespace: str) -> Iterator[None]:
        """During the `with` block, no pod of the namespace starts, recovers or finishes
        terminating."""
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
        """Records that the VM now runs in the target pod and no longer in the source, as at the end
        of a live migration. No API object changes."""
        with self._lock:
            left, reached = (self.machines[pod["spec"]["nodeName"]] for pod in (source, target))
            uid = source["metadata"]["uid"]
            identity, left.running[uid] = left.running.get(uid, uid), uid
            self._run(reached, target["metadata"]["uid"], identity)

    def _later(self, subject: str, seconds: float, step: Callable[[], None]) -> None:
        """Runs `step` after `seconds`, instead of any step that is pending for that node or pod."""

        def run() -> None:
            with self._lock, suppress(RequestError):
                if self._timers_by_subject.get(subject) is timer:
                    del self._timers_by_subject[subject]
                    step()

        timer = self._timers_by_subject[subject] = threading.Timer(seconds, run)
        timer.daemon = True
        timer.start()

    def _return(self, machine: Machine, step: Return) -> None:
        def go_on() -> None:
            if machine.reports and self.machines.get(machine.name) is machine:
                self._return(machine, Return(step + 1))
                self._report(machine)

        machine.returned = step
        if step < Return.PODS:
            self._later(machine.name, self._timers.kubelet_seconds, go_on)

    def _keep_leases(self) -> None:
        while not self._stop.wait(self._timers.heartbeat_seconds):
            for machine in list(self.machines.values()):
                with self._lease_lock, suppress(RequestError):
                    if machine.reports and self.machines.get(machine.name) is machine:
                        self._renew(machine)

    def _keep_statuses(self) -> None:
        while not self._stop.wait(self._timers.heartbeat_seconds):
            with self._lock, suppress(RequestError):
                nodes = {node["metadata"]["name"]: node for node in self._client.all("Node")}
                for name, machine in self.machines.items():
                    is_outdated = name in nodes and is_ready(nodes[name]) != machine.is_ready
                    if machine.reports and is_outdated:
                        self._report(machine)

    def _renew(self, machine: Machine) -> None:
        self._client.patch("Lease", machine.name, {"spec": _renewal(machine.name)}, NODE_LEASES)

    def _report(self, machine: Machine) -> None:
        pods = self._client.all("Pod", fieldSelector=f"spec.nodeName={machine.name}")
        for uid in machine.running.keys() - {pod["metadata"]["uid"] for pod in pods}:
            del machine.running[uid]
        with unless_gone():
            reported = self._client.get("Node", machine.name)["status"]
            has_booted = reported["nodeInfo"]["bootID"] != machine.boot_id
            if has_booted or machine.returned >= Return.NODE:
                status = {"status": machine.status(reported)}
                self._client.patch("Node", machine.name, status, part="status")
        for pod in pods:
            self._tend(pod)

    def _tend(self, pod: Object) -> None:
        metadata = pod["metadata"]
        name, namespace, uid = metadata["name"], metadata["namespace"], metadata["uid"]
        # A change that overtakes us comes through the watch.
        with self._lock, unless_gone(or_else=HTTPStatus.CONFLICT):
            machine = self.machines.get(pod["spec"].get("nodeName", ""))
            if not (machine and machine.reports and machine.is_ready) or namespace in self._stalled:
                return
            if "deletionTimestamp" in metadata:
                self._end(machine, pod)
            elif pod["status"]["phase"] in ("Succeeded", "Failed"):
                machine.running.pop(uid, None)
            elif machine.returned < Return.PODS:
                self._run(machine, uid, machine.running.get(uid) or _identity(pod))
            elif not is_ready(pod) or uid not in machine.running:
                version = {"resourceVersion": metadata["resourceVersion"]}
                patch = {"metadata": version, "status": running_status(pod, machine.boot_id)}
                self._client.patch("Pod", name, patch, namespace, part="status")
                self._run(machine, uid, machine.running.get(uid) or _identity(pod))

    def _end(self, machine: Machine, pod: Object) -> None:
        """Terminates a deleted pod in steps.

        Its containers run on for a while, then its phase is Succeeded or Failed for a while, and
        then the pod is removed.
        """
        metadata = pod["metadata"]
        name, namespace, uid = metadata["name"], metadata["namespace"], metadata["uid"]
        seconds = min(self.seconds_to_end, metadata["deletionGracePeriodSeconds"])

        def tend_again() -> None:
            self._tend(self._client.get("Pod", name, namespace))

        def stop_containers() -> None:
            machine.running.pop(uid, None)
            tend_again()

        if uid in self._timers_by_subject:
            return
        if uid in machine.running and seconds:
            self._later(uid, seconds, stop_containers)
        elif pod["status"]["phase"] == "Running" and seconds:
            version = {"resourceVersion": metadata["resourceVersion"]}
            ended = {"metadata": version, "status": ended_status(pod)}
            self._client.patch("Pod", name, ended, namespace, part="status")
            self._later(uid, min(seconds / 2, 1), tend_again)
        else:
            machine.running.pop(uid, None)
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
            self._client.delete("Pod", name, namespace, **options)

    def _run(self, machine: Machine, uid: str, identity: str) -> None:
        others = (m for m in self.machines.values() if m is not machine and m.has_power())
        if any(identity in other.running.values() for other in others):
            self.overlaps.append(identity)
        machine.running[uid] = identity


def _identity(pod: Object) -> str:
    """The namespace and name of the VM that the pod runs, or else of the pod itself.

    Two running pods with one identity are an overlap. A migration's target pod goes by its own
    name, since it runs the VM only after the hand-over.
    """
    metadata = pod["metadata"]
    is_target = "kubevirt.io/migrationJobUID" in metadata.get("labels", {})
    vm = None if is_target else metadata.get("annotations", {}).get("kubevirt.io/domain")
    return f"{metadata['namespace']}/{vm or metadata['name']}"


def _renewal(name: str) -> Object:
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": time}
