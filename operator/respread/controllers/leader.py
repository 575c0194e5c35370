"""Puts together the loops that decide and act."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

from prometheus_client import Metric

from respread.controllers import clock, metrics
from respread.controllers.coverage import CoverageController
from respread.controllers.failover import FailoverController
from respread.controllers.failover_news import FailoverNews
from respread.controllers.feed import Feed
from respread.controllers.fencer import Fencer
from respread.controllers.gate import Gate
from respread.controllers.mover import Mover
from respread.controllers.spread import SpreadController
from respread.controllers.status import StatusWriter
from respread.controllers.store import Store
from respread.controllers.sweeper import Sweeper
from respread.controllers.view import BLIND_AFTER_SECONDS
from respread.decisions.status import Found, status_of
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.model.kinds import (
    READ_BY_ALL,
    READ_BY_COVERAGE,
    READ_BY_FAILOVER,
    READ_BY_SPREAD,
    Kinds,
)
from respread.model.policy import Policy
from respread.model.policy_status import PolicyStatus

_LOOK_SECONDS = 0.5


class Leader:
    """Starts from nothing but the snapshot, so any replica can become one at any moment."""

    def __init__(self, api: Api, feed: Feed, gate: Gate, totals: metrics.Totals) -> None:
        self._feed, self._gate = feed, gate

        def guarded(reads: Kinds) -> tuple[Gate, Store]:
            own = gate.reading(reads)
            return own, Store(api.guarded_by(own.check), feed)

        self._events = events = Recorder(api)
        self._status = StatusWriter(*guarded(READ_BY_ALL), self._summarize)
        own, store = guarded(READ_BY_SPREAD)
        mover = Mover(feed.snapshot, store, events, totals, gate.view)
        self._spread = SpreadController(own, mover, self._status.refresh)
        self._sweeper = Sweeper(own, store, events)
        own, store = guarded(READ_BY_FAILOVER)
        self._failover = FailoverController(own, store, FailoverNews(feed.snapshot, events, totals))
        self._fencer = Fencer(own, store, events, self._failover.fresh_site)
        own = gate.reading(READ_BY_COVERAGE)
        self._coverage = CoverageController(own, feed.snapshot, events, self._status.refresh)

    async def run(self) -> None:
        await self._gate.until_open()
        with suppress(TimeoutError):  # Or each start would report the last kinds as out of sight.
            await asyncio.wait_for(self._gate.view.until_current(), BLIND_AFTER_SECONDS)
        loops = (
            self._spread,
            self._sweeper,
            self._failover,
            self._fencer,
            self._coverage,
            self._status,
        )
        with self._feed.telling(*(loop.on_change for loop in loops)):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._note_blindness())
                tasks.create_task(self._events.run())
                for loop in loops:
                    loop.wake_all()
                    tasks.create_task(loop.queue.run())

    async def _note_blindness(self) -> NoReturn:
        snapshot = self._feed.snapshot
        while True:
            if (blind_to := frozenset(self._gate.view.blind_to())) != snapshot.blind_to:
                snapshot.blind_to = blind_to
                self._spread.wake_all()
                self._status.wake_all()
            await asyncio.sleep(_LOOK_SECONDS)

    def collect(self) -> Iterator[Metric]:
        yield from metrics.policy_gauges(self._feed.snapshot)
        yield from metrics.spread_gauges(self._feed.snapshot, self._spread.findings)
        yield from metrics.mark_gauges(self._feed.snapshot)
        yield from metrics.coverage_gauges(self._coverage.agents)
        yield from metrics.failover_gauges(self._feed.snapshot)
        yield from metrics.release_gauges(self._feed.snapshot, self._failover.unrecorded)
        yield from metrics.unreadable_gauges(self._feed.snapshot)

    async def _summarize(self, policy: Policy) -> PolicyStatus:
        # Twice, since a group in a queue puts its members behind the first marker.
        for queue in (self._spread.queue, self._coverage.queue) * 2:
            await queue.caught_up()
        found = Found(self._spread.findings, self._status.census(), self._coverage.agents)
        return status_of(self._feed.snapshot, policy, found, clock.now())
