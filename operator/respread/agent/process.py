"""The agent's three threads.

The main one feeds the watchdog device and exchanges UDP datagrams with other agents, so that no
request to the API server can hold up either. Another writes the agent's Lease, and the third
watches that Lease for new orders from the operator.
"""

import logging
import secrets
import socket
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import msgspec

from respread.agent.api import ApiError, OwnLease
from respread.agent.machine import Machine
from respread.messages import RespreadError
from respread.watchdog import protocol
from respread.watchdog.lease import AgentLease, Report
from respread.watchdog.protocol import Memory, State, Step

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_LONGEST_DATAGRAM = 1024


def listen(host: str, port: int) -> socket.socket:
    """Binds the agent's UDP port, which also keeps a second agent from starting on this node."""
    udp = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.bind((host, port))
    except OSError as error:
        raise RespreadError(f"cannot listen on UDP {host}:{port}: {error.strerror}") from error
    return udp


class Agent:
    def __init__(self, machine: Machine, api: OwnLease, udp: socket.socket, folder: Path) -> None:
        self._machine, self._api, self._udp = machine, api, udp
        self._file = folder / "memory.json"
        memory = Memory(machine.boot_id)
        with suppress(FileNotFoundError):
            saved = msgspec.json.decode(self._file.read_bytes(), type=Memory)
            memory = saved if saved.boot_id == machine.boot_id else memory
        address = "{}:{}".format(*udp.getsockname())
        self._state = State(memory, address, secrets.token_hex(8), time.monotonic())
        self._fed_at = self._state.started_at
        self._lock = threading.Lock()
        """Held while the state or the device changes, and never during a request."""
        self._has_new_orders, self._has_ended = threading.Event(), threading.Event()
        self.is_told_to_stop = False

    def run(self) -> None:
        """Runs the agent. Returns once it has been told to stop, has stopped its watchdog device,
        and no other node's agent needs it as a witness."""
        writer = threading.Thread(target=self._keep_writing, daemon=True)
        writer.start()
        threading.Thread(target=self._keep_watching, daemon=True).start()
        asked_at = 0.0
        try:
            while not protocol.may_exit(self._state, time.monotonic()):
                if not writer.is_alive():  # A restarted agent can disarm again.
                    raise RespreadError("the thread that writes the Lease has died")
                self._tick()
                if time.monotonic() >= asked_at + protocol.ASK_EVERY:
                    asked_at = time.monotonic()
                    self._ask()
                self._answer_until(time.monotonic() + _TICK_SECONDS)
        finally:
            with self._lock:  # Or the process could end while a check has the device running.
                self._has_ended.set()

    def _tick(self) -> None:
        with self._lock:
            if self.is_told_to_stop and not self._state.stopping:
                log.info("stopping, once disarmed and no longer needed as a witness")
                self._state = protocol.on_signal(self._state, time.monotonic())
            if protocol.may_feed(self._state, now := time.monotonic()):
                try:
                    self._machine.feed()
                    self._fed_at = now
                except OSError as error:
                    log.error("the watchdog device cannot be fed: %s", error)
            elif protocol.has_outlived_its_device(self._state, self._fed_at, now):
                log.error("the watchdog failed to reset the machine, so the agent reboots it now")
                self._machine.reset()
            elif self._state.memory.may_be_running:
                log.warning("not feeding the watchdog, as the node is cut off or being fenced")

    def _ask(self) -> None:
        for address, datagram in protocol.asks(self._state, time.monotonic()):
            host, _, port = address.rpartition(":")
            with suppress(OSError):
                self._udp.sendto(datagram, (host, int(port)))

    def _answer_until(self, end: float) -> None:
        while (left := end - time.monotonic()) > 0:
            with suppress(OSError):
                self._udp.settimeout(left)
                datagram, sender = self._udp.recvfrom(_LONGEST_DATAGRAM)
                with self._lock:
                    now = time.monotonic()
                    self._state, answer = protocol.on_datagram(self._state, datagram, now)
                if answer:
                    self._udp.sendto(answer, sender)

    def _keep_writing(self) -> None:
        lease, last_error = None, ""
        while not self._has_ended.is_set():
            try:
                if not lease or self._has_new_orders.is_set():
                    self._has_new_orders.clear()
                    lease = self._api.read()
                lease, last_error = self._write_if_due(lease), ""
                self._has_new_orders.wait(_TICK_SECONDS)
            except ApiError as error:
                lease = None
                if error.status != HTTPStatus.CONFLICT:
                    if str(error) != last_error:
                        log.warning("the Lease cannot be renewed: %s", error)
                    last_error = str(error)
                    self._has_ended.wait(_TICK_SECONDS)

    def _write_if_due(self, lease: AgentLease | None) -> AgentLease | None:
        with self._lock:
            self._update(protocol.on_lease(self._state, lease))
            report = protocol.next_report(self._state, lease, sent_at := time.monotonic())
        is_time = sent_at >= self._state.renewed_at + protocol.RENEW_EVERY
        if not report or not (is_time or protocol.has_news(report, lease)):
            return lease
        written = self._api.write(lease, report)
        if not (lease and lease.report) or _standing(lease.report) != _standing(report):
            log.info(_standing(report))
        with self._lock:
            state, step = protocol.on_written(self._state, report, sent_at, time.monotonic())
            self._update(state)
            if step and not self._has_ended.is_set():
                result = self._machine.start() if step is Step.START else self._machine.stop()
                self._fed_at = time.monotonic()
                self._update(protocol.on_device(self._state, step, result, self._fed_at))
        return written

    def _keep_watching(self) -> None:
        """Watches the Lease, and wakes the writing thread when the operator's orders change.

        A watch can lag, so that thread reads the Lease itself.
        """
        while not self._has_ended.is_set():
            with suppress(ApiError):
                for lease in self._api.watch():
                    if self._has_ended.is_set():
                        return
                    if lease.orders != self._state.memory.orders:
                        self._has_new_orders.set()
            self._has_ended.wait(_TICK_SECONDS)

    def _update(self, state: State) -> None:
        if state.memory != self._state.memory:
            draft = self._file.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(state.memory))
            draft.replace(self._file)
        self._state = state


def _standing(report: Report) -> str:
    if report.armed and report.terms:
        return f"armed; hold {report.terms.hold:g} s; witnesses {', '.join(report.terms.witnesses)}"
    return "; ".join(filter(None, ("disarmed", report.trouble)))
