"""Reads and switches power through fence devices, in background tasks, so that a slow device blocks
no reconcile. Each node has at most one call running."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from respread import clock
from respread.failover.devices import Trouble
from respread.failover.events import Answer, Ask, DeviceCall, LastCheck, News, Refusal, Switch
from respread.failover.fence import adopted
from respread.fencing import levels_of, no_secret, read_secrets
from respread.fencing.device import FenceError, Level, Target
from respread.fencing.trust import read_trust
from respread.kube.errors import ApiError
from respread.runtime.client import CachedClient
from respread.runtime.queue import WorkQueue
from respread.state import Node

log = structlog.get_logger()

_POLL_SECONDS = 1.0


@dataclass
class _Line:
    """The call in progress on one node's fence devices, and its answer."""

    is_busy: bool = False
    news: News | None = None
    """What the state machine has yet to handle: a device's answer or refusal, or a LastCheck.

    It is kept until the state machine has handled it and the result is stored.
    """
    ask: Ask | None = None
    level: Level | None = None
    """The fence level, a group of devices, whose power state was last read. The next power command
    goes to it."""


class _Reading(NamedTuple):
    answer: Answer
    level: Level | None = None


class _Early(NamedTuple):
    """A device's state, read while `failover.after` still ran."""

    node: Node
    reading: asyncio.Task[_Reading | None]


class DeviceCalls:
    def __init__(self, client: CachedClient, queue: WorkQueue[str | None]) -> None:
        self._client, self._queue = client, queue
        self._lines: dict[str, _Line] = {}
        self._early: dict[str, _Early] = {}

    def news_of(self, name: str) -> News | None:
        return self._lines[name].news if name in self._lines else None

    def start(self, node: Node, call: DeviceCall) -> None:
        """Starts a call on the node's fence devices.

        Does nothing if a call is still running or its answer is unhandled. A LastCheck calls no
        device: it is only kept as news for the state machine.
        """
        line = self._lines.setdefault(node.name, _Line())
        if line.is_busy or line.news:
            return
        if isinstance(call, LastCheck):
            line.news = call
        elif isinstance(call, Ask):
            self._spawn(node, line, lambda: self._ask(node, line, call))
        elif isinstance(call, Switch):
            self._spawn(node, line, lambda: self._switch(line, call))

    def ask_early(self, node: Node, ask: Ask) -> None:
        """Reads the device's state once, for the fence that is about to start."""

        async def read() -> _Reading | None:
            try:
                return await self._read(node, ask)
            except Exception:
                log.exception("unexpected error in a call on a fence device", node=node.name)
                return None

        running = sum(not each.reading.done() for each in self._early.values())
        if node.name not in self._early and running < ask.fencing.max_concurrent:
            self._early[node.name] = _Early(node, self._queue.spawn(read()))

    def forget_early(self, name: str) -> None:
        if early := self._early.pop(name, None):
            early.reading.cancel()

    def drop_news(self, name: str) -> None:
        if name in self._lines:
            self._lines[name].news = None

    def hang_up(self, name: str) -> None:
        """Drops a poll that still waits. Forgets the node's entry, unless a call is still running
        or its answer is unhandled."""
        if line := self._lines.get(name):
            line.ask = None
            if not (line.is_busy or line.news):
                del self._lines[name]

    def _spawn(self, node: Node, line: _Line, call: Callable[[], Awaitable[News | None]]) -> None:
        async def run() -> None:
            try:
                line.news = await call()
            except Exception:
                log.exception("unexpected error in a call on a fence device", node=node.name)
            line.is_busy = False
            self._queue.enqueue(node.name, first=True)

        line.is_busy = True
        self._queue.spawn(run())

    async def _ask(self, node: Node, line: _Line, ask: Ask) -> Answer | None:
        is_repeat, line.ask = ask == line.ask, ask
        await asyncio.sleep(_POLL_SECONDS if is_repeat else 0)
        if not line.ask:  # Hung up meanwhile.
            return None
        answer, line.level = await self._early_reading(node, ask) or await self._read(node, ask)
        return answer

    async def _early_reading(self, node: Node, ask: Ask) -> _Reading | None:
        early = self._early.pop(node.name, None)
        if not early or early.node.uid != node.uid or not (reading := await early.reading):
            return None
        answer = adopted(reading.answer, ask, clock.now())
        return reading._replace(answer=answer) if answer else None

    async def _read(self, node: Node, ask: Ask) -> _Reading:
        api, drivers = self._client.api, ask.fencing.drivers
        try:
            secrets = await read_secrets(api, api.namespace, node, drivers)
            trust = (await read_trust(api, node.uid)).get(node.uid, {})
        except (FenceError, ApiError) as error:
            trouble = Trouble(str(error), isinstance(error, ApiError))
            return _Reading(Answer(ask, clock.now(), trouble))
        snapshot, seconds = self._client.informer.snapshot, ask.fencing.timeout.total_seconds()
        found = levels_of(Target(node, snapshot, secrets, seconds), drivers)
        if not (levels := {level.facts(trust): level for level in found}):
            trouble = no_secret(node, drivers, [api.namespace]).trouble
            return _Reading(Answer(ask, clock.now(), trouble))
        if isinstance(left := ask.choose(list(levels)), Trouble):
            return _Reading(Answer(ask, clock.now(), left))
        report = await (level := levels[left[0]]).read()
        return _Reading(Answer(ask, clock.now(), report, left[0], is_last=len(left) == 1), level)

    async def _switch(self, line: _Line, switch: Switch) -> Refusal | None:
        assert line.level
        line.ask = None  # An agent returns once the power has changed, so ask again at once.
        trouble = await line.level.switch(switch.power)
        return Refusal(switch, trouble) if trouble else None
