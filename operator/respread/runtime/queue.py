"""A work queue in which a key that is enqueued several times while it waits is handled once."""

import asyncio
import math
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Generic, TypeVar

import structlog

from respread.clock import A_MOMENT, Clock
from respread.kube.errors import ApiError, HeldBackError, backoff
from respread.runtime.client import WritePermit

log = structlog.get_logger()

_MOST_AT_ONCE = 256
_LOOK_SECONDS = 0.5
_SLOW_SECONDS = 0.05
_PAUSE_SECONDS = 0.005
"""The pause after a handler has held the event loop for long. A probe or a Lease renewal takes
several turns of the loop, and would else wait for a slow handler in each of them."""

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class WorkQueue(Generic[K]):
    """Starts a handler for each key in order, while the permit's watches are current.

    Up to `_MOST_AT_ONCE` handlers run concurrently, but never two for one key. A handler returns
    the time at which to handle its key again, or None. If it raises, the key is retried after a
    back-off, which enqueueing does not shorten.
    """

    def __init__(
        self, permit: WritePermit, handle: Callable[[K], Awaitable[datetime | None]], clock: Clock
    ) -> None:
        self._permit, self._handle, self._clock = permit, handle, clock
        self._due = OrderedDict[K | asyncio.Event, None]()
        self._has_work = asyncio.Event()
        self._timers: dict[K, tuple[float, Callable[[], None]]] = {}
        """For each delayed key, when it is due and a function that cancels its timer."""
        self._failures = Counter[K]()
        self._enqueued_meanwhile: dict[K, bool] = {}
        """For each key that is being handled, whether it was enqueued again meanwhile."""
        self._tasks = asyncio.TaskGroup()
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)

    def enqueue(self, key: K, *, first: bool = False) -> None:
        if key not in self._failures:
            self._add(key, first)

    def enqueue_within(self, key: K, seconds: float) -> None:
        """Enqueues the key after at most that many seconds, unless it is backing off from an error.

        Repeated calls in that time cause one reconcile.
        """
        due, _ = self._timers.get(key, (math.inf, None))
        if key not in self._failures and due > self._clock.monotonic() + seconds:
            self._set_timer(key, seconds)

    def spawn(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """Runs a handler's work in the background. It is cancelled when the queue stops."""
        return self._tasks.create_task(work)

    async def caught_up(self) -> None:
        """Returns once every key that is due now has been started, or at once if a watch is
        down."""
        marker = asyncio.Event()
        while not marker.is_set() and not self._permit.is_unsynced:
            self._add(marker, first=False)
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await marker.wait()

    async def run(self) -> None:
        try:
            async with self._tasks:
                while True:
                    await self._begin_next()
                    began = self._clock.monotonic()
                    await asyncio.sleep(0)  # Lets the handler run up to its first wait.
                    if self._clock.monotonic() - began > _SLOW_SECONDS:
                        await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            for _, cancel in self._timers.values():
                cancel()

    async def _begin_next(self) -> None:
        await self._has_work.wait()
        await self._room.acquire()
        await self._permit.until_open()
        key, _ = self._due.popitem(last=False)
        if not self._due:
            self._has_work.clear()
        if isinstance(key, asyncio.Event):
            key.set()
            self._room.release()
        else:
            self._enqueued_meanwhile[key] = False
            self.spawn(self._attempt(key))

    async def _attempt(self, key: K) -> None:
        self._cancel_timer(key)
        failures, again = self._failures.pop(key, 0), None
        try:
            again = await self._handle(key)
        except HeldBackError:
            again = self._clock.now() + A_MOMENT
        except ApiError as error:
            log.warning("will try again", key=str(key), cause=str(error))
            self._back_off(key, failures, error.retry_after)
        except Exception:
            log.exception("unexpected error; will try again", key=str(key))
            self._back_off(key, failures, retry_after=0)
        self._room.release()
        if self._enqueued_meanwhile.pop(key):
            self.enqueue(key, first=True)
        elif again:
            self.enqueue_within(key, max((again - self._clock.now()).total_seconds(), 0) + 0.005)

    def _back_off(self, key: K, failures: int, retry_after: float) -> None:
        self._failures[key] = failures + 1
        self._set_timer(key, backoff(failures, retry_after))

    def _set_timer(self, key: K, seconds: float) -> None:
        self._cancel_timer(key)
        cancel = self._clock.call_later(seconds, partial(self._add, key, first=True))
        self._timers[key] = self._clock.monotonic() + seconds, cancel

    def _cancel_timer(self, key: K) -> None:
        if key in self._timers:
            self._timers.pop(key)[1]()

    def _add(self, key: K | asyncio.Event, first: bool) -> None:
        if not isinstance(key, asyncio.Event) and key in self._enqueued_meanwhile:
            self._enqueued_meanwhile[key] = True
            return
        self._due[key] = None
        if first:
            self._due.move_to_end(key, last=False)
        self._has_work.set()
