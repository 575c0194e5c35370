"""Puts together the loops that decide and act."""

import asyncio
from collections.abc import Iterator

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
from respread.decisions.status import Found, status_of
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.model.policy import Policy
from respread.model.policy_status import PolicyStatus


class Leader:
    """Starts from nothing but the snapshot, so any replica can become one at any moment."""

    def __init__(self, api: Api, feed: Feed, gate: Gate, totals: metrics.Totals) -> None:
        self._feed = feed
        self._gate = gate
        store = Store(api.guarded_by(gate.check), feed)
        self._events = Recorder(api)
        self._status = StatusWriter(gate, store, self._summarize)
        mover = Mover(feed.snapshot, store, self._events, totals)
        self._spread = SpreadController(gate, mover, self._status.refresh)
        self._sweeper = Sweeper(gate, store)
        news = FailoverNews(feed.snapshot, self._events, totals)
        self._failover = FailoverController(gate, store, news, gate.view.seeing_since)
        self._fencer = Fencer(gate, store, self._events, self._failover.fresh_site)
        self._coverage = CoverageController(gate, feed.snapshot, self._events, self._status.refresh)

    async def run(self) -> None:
        await self._gate.until_open()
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
                tasks.create_task(self._events.run())
                for loop in loops:
                    loop.wake_all()
                    tasks.create_task(loop.queue.run())

    def collect(self) -> Iterator[Metric]:
        yield from metrics.policy_gauges(self._feed.snapshot)
        yield from metrics.spread_gauges(self._feed.snapshot, self._spread.findings)
        yield from metrics.mark_gauges(self._feed.snapshot)
        yield from metrics.coverage_gauges(self._coverage.agents)
        yield from metrics.failover_gauges(self._feed.snapshot)

    async def _summarize(self, policy: Policy) -> PolicyStatus:
        # Twice, since a group in a queue puts its members behind the first marker.
        for queue in (self._spread.queue, self._coverage.queue) * 2:
            await queue.caught_up()
        found = Found(self._spread.findings, self._status.census(), self._coverage.agents)
        return status_of(self._feed.snapshot, policy, found, clock.now())
