"""The real watchdog agent on each simulated machine, in a thread, with a simulated device."""

import logging
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from respread.agent.api import ApiError, OwnLease
from respread.agent.process import Agent
from respread.messages import RespreadError
from respread.sandbox.client import path_of
from respread.sandbox.cluster import Sandbox
from respread.sandbox.machines import Machine
from respread.sandbox.waiting import wait_for
from respread.watchdog.lease import NAMESPACE, AgentLease, Device, Report

QUICK_DEVICE = Device("Simulated watchdog", timeout=5)


class Boot:
    """One simulated machine from one boot to the next: its agent, and its fake watchdog device."""

    def __init__(self, machine: Machine, device: Device | str, folder: Path) -> None:
        self.machine, self.boot_id, self.folder = machine, machine.boot_id, folder
        self.device = device
        """The simulated watchdog device's description, or a message that says why it is
        unusable."""
        self.resets_at: float | None = None
        self.agent: Agent | None = None
        self.udp: _Port | None = None

    @property
    def is_over(self) -> bool:
        return not self.machine.powered or self.machine.boot_id != self.boot_id

    def start(self) -> Device | str:
        self.feed()
        return self.device

    def stop(self) -> Device | str:
        self.resets_at = None
        return self.device

    def feed(self) -> None:
        if isinstance(self.device, Device):
            self.resets_at = time.monotonic() + self.device.timeout

    def reset(self) -> None:
        self.resets_at = 0


class Watchdogs:
    def __init__(self, sandbox: Sandbox, device: Device = QUICK_DEVICE) -> None:
        self._sandbox, self._device = sandbox, device
        self._ended = threading.Event()
        self.boots: dict[str, Boot] = {}
        self.resets: list[str] = []
        """The nodes whose machines have been reset by their watchdogs, in order."""
        self.on_reset: Callable[[str], None] = lambda name: None

    def install(self) -> None:
        self._sandbox.plane.kubectl("apply", "-f", Path(__file__).with_name("watchdog.yaml"))
        self.start()

    def start(self) -> None:
        """Starts an agent on each machine now, and again after each of its boots."""
        logging.getLogger("respread.agent").addHandler(logging.NullHandler())
        threading.Thread(target=self._run, daemon=True).start()
        machines = self._sandbox.kubelets.machines
        wait_for("the watchdog agents", lambda: self.boots.keys() == machines.keys())

    def end(self) -> None:
        self._ended.set()
        for name in self.boots:
            self.kill_agent(name)

    def start_agent(self, boot: Boot) -> None:
        """Starts the agent in a thread. Within one boot, a restart reuses the UDP port and the
        folder."""
        boot.udp = udp = _Port(boot, boot.udp.address if boot.udp else ("127.0.0.1", 0))
        api = _Cable(boot, udp, self._sandbox.plane.port)
        boot.agent = agent = Agent(boot, api, udp, boot.folder)

        def run() -> None:
            with udp, suppress(_KilledError):
                agent.run()

        threading.Thread(target=run, daemon=True).start()

    def kill_agent(self, name: str) -> None:
        if udp := self.boots[name].udp:
            udp.is_killed = True
            wait_for("the agent to end", lambda: udp.fileno() < 0)

    def token(self, node: str) -> str:
        """A ServiceAccount token for the agent. It is bound to the node, so it names the node as a
        pod's token would."""
        spec = {"boundObjectRef": {"kind": "Node", "apiVersion": "v1", "name": node}}
        request = {"spec": spec | {"expirationSeconds": 365 * 86400}}
        path = path_of("ServiceAccount", NAMESPACE, "agent", "token")
        return str(self._sandbox.client.request("POST", path, request)["status"]["token"])

    def _run(self) -> None:
        kubelets = self._sandbox.kubelets
        while not (self._ended.wait(0.1) or self._sandbox.stop.is_set()):
            for name, machine in list(kubelets.machines.items()):
                boot = self.boots.get(name)
                with suppress(RespreadError):  # The API server may be down.
                    if boot and not boot.is_over:
                        if boot.resets_at is not None and boot.resets_at <= time.monotonic():
                            self.resets.append(name)
                            self.on_reset(name)
                            kubelets.power_off(name)
                            kubelets.power_on(name)
                    elif machine.reports:  # A kubelet starts no pod until it reaches the API.
                        self._boot(machine)

    def _boot(self, machine: Machine) -> None:
        plane = self._sandbox.plane
        folder = Path(tempfile.mkdtemp(dir=plane.home))
        (folder / "token").write_text(self.token(machine.name))
        shutil.copy(plane.certificate, folder / "ca.crt")
        self.start_agent(boot := Boot(machine, self._device, folder))
        self.boots[machine.name] = boot


class _KilledError(Exception):
    """Ends an agent's main thread, as a kill or a reset ends its process."""


class _Port(socket.socket):
    """A UDP port that loses every datagram while its machine is cut off, or its port is blocked."""

    def __init__(self, boot: Boot, address: tuple[str, int]) -> None:
        super().__init__(type=socket.SOCK_DGRAM)
        self.bind(address)
        self._boot, self.address = boot, self.getsockname()
        self.is_killed = self.is_blocked = False

    @property
    def has_network(self) -> bool:
        return self._boot.machine.connected and not (self.is_killed or self._boot.is_over)

    def sendto(self, data: Any, *address: Any) -> int:
        return super().sendto(data, *address) if self.has_network and not self.is_blocked else 0

    def recvfrom(self, size: int, flags: int = 0) -> tuple[bytes, Any]:
        if self.is_killed or self._boot.is_over:
            raise _KilledError
        received = super().recvfrom(size, flags)
        if self.is_blocked or not self.has_network:
            raise TimeoutError
        return received


class _Cable(OwnLease):
    """The agent's way to the API server, which is gone while its machine is cut off."""

    def __init__(self, boot: Boot, port: _Port, api_port: int) -> None:
        super().__init__(boot.machine.name, ("127.0.0.1", api_port), boot.folder)
        self._port = port

    def read(self) -> AgentLease | None:
        self._require_network()
        return super().read()

    def write(self, lease: AgentLease | None, report: Report) -> AgentLease:
        self._require_network()
        return super().write(lease, report)

    def watch(self) -> Iterator[AgentLease]:
        self._require_network()
        for lease in super().watch():
            self._require_network()
            yield lease

    def _require_network(self) -> None:
        if not self._port.has_network:
            raise ApiError("the network is down")
