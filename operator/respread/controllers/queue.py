"""A work queue: each key is handled once, however often it was woken."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from typing import Generic, NoReturn, TypeVar

import structlog

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.kube.answers import ApiError
from respread.kube.backoff import backoff

log = structlog.get_logger()

K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """Handles one key at a time, and only while the gate is open.

    The handler returns when it wants the key again. If it raises, the key is tried again after a
    back-off that no waking cuts short, and the other keys go on.
    """

    def __init__(self, gate: Gate, handle: Callable[[K], Awaitable[datetime | None]]) -> None:
        self._gate = gate
        self._handle = handle
        self._due = OrderedDict[K | asyncio.Event, None]()
        self._has_work = asyncio.Event()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._failures = Counter[K]()

    def wake(self, key: K, *, first: bool = False) -> None:
        if key not in self._failures:
            self._enqueue(key, first)

    def wake_within(self, key: K, seconds: float) -> None:
        """Many calls in that time make one waking."""
        loop = asyncio.get_running_loop()
        timer = self._timers.get(key)
        if key not in self._failures and (not timer or timer.when() > loop.time() + seconds):
            self._set_timer(key, seconds)

    async def caught_up(self) -> None:
        """Return once all that is due now has been handled."""
        marker = asyncio.Event()
        self._enqueue(marker, first=False)
        await marker.wait()

    async def run(self) -> NoReturn:
        try:
            while True:
                await self._has_work.wait()
                await self._gate.until_open()
                key, _ = self._due.popitem(last=False)
                if not self._due:
                    self._has_work.clear()
                if isinstance(key, asyncio.Event):
                    key.set()
                else:
                    await self._attempt(key)
                await asyncio.sleep(0)  # Most handling awaits nothing, and would starve the rest.
        finally:
            for timer in self._timers.values():
                timer.cancel()

    async def _attempt(self, key: K) -> None:
        self._cancel_timer(key)
        failures = self._failures.pop(key, 0)
        try:
            again = await self._handle(key)
        except ApiError as error:
            log.warning("will try again", key=str(key), cause=str(error))
            self._back_off(key, failures, error.retry_after)
        except Exception:
            log.exception("unexpected error; will try again", key=str(key))
            self._back_off(key, failures, retry_after=0)
        else:
            if again:
                self.wake_within(key, max((again - clock.now()).total_seconds(), 0) + 0.005)

    def _back_off(self, key: K, failures: int, retry_after: float) -> None:
        self._failures[key] = failures + 1
        self._due.pop(key, None)
        if not self._due:
            self._has_work.clear()
        self._set_timer(key, backoff(failures, retry_after))

    def _set_timer(self, key: K, seconds: float) -> None:
        self._cancel_timer(key)
        self._timers[key] = asyncio.get_running_loop().call_later(seconds, self._enqueue, key, True)

    def _cancel_timer(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()

    def _enqueue(self, key: K | asyncio.Event, first: bool) -> None:
        self._due[key] = None
        if first:
            self._due.move_to_end(key, last=False)
        self._has_work.set()
