"""Measures the load of each policy's pool of nodes, and creates the PodMoves that balance it."""

from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import structlog
from prometheus_client import Metric

from respread import clock
from respread.api import PodMove, Policy, Unmet, intent_of
from respread.controllers.move_records import record_move
from respread.decisions import Blocker
from respread.findings import Topic
from respread.kube.errors import ApiError
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import following
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.load.balancer import Grant, PoolBalancer
from respread.rebalance.planners.load.pools import Pool, load_moves_at, pools_of, shares_of
from respread.rebalance.planners.load.reports import PoolReport, report_of
from respread.rebalance.planners.load.shares import Shares
from respread.runtime import metrics
from respread.runtime.controller import ClusterController, Context, Controller
from respread.runtime.slices import in_slices
from respread.state.selection import keeps_its_standing

log = structlog.get_logger()

_GATHER_SECONDS = 1.0
_REST_PER_WORK = 10
"""After a round, a change in the cluster starts the next one only after at least this many times
the round's duration. Changes of policies, PodMoves and metrics do not wait for that."""
_LONGEST_EXTRA_REST = 60.0
_REFUSED_FOR = timedelta(minutes=1)
_ABOUT_TO_SPREAD = (Unmet.NODE_NOT_STABLE, Unmet.TOO_MANY_MOVES, Unmet.WAITING_FOR_ROOM)

_Since = dict[tuple[str, tuple[int, ...]], datetime]
"""Since when each node's usage has been outside the band, by the timestamps of its metrics.

The key is the node's name and, for each resource, whether the node is above, in or below the band.
So the time starts again if the node changes sides.
"""


class LoadController(ClusterController):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context, after: Controller[Any]) -> None:
        """Each round waits for `after`, the controller whose moves go first."""
        super().__init__(context)
        self._after = after
        self._outside_since: _Since = {}
        self._refused: dict[str, datetime] = {}
        """Workloads whose PodMove could not be created, and until when they are skipped."""
        self._ended = self._last_round = 0.0

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy():
                if intent_of(before) != intent_of(after):
                    self.enqueue_all()
            case PodMove() if self.findings.pools:
                self.queue.enqueue_within(None, clock.A_MOMENT.total_seconds())
            case _ if self.findings.pools:
                rest = self._last_round * _REST_PER_WORK
                if keeps_its_standing(self.snapshot, before, after):  # No share has changed.
                    rest = max(rest, min(rest * _REST_PER_WORK, _LONGEST_EXTRA_REST))
                rest_left = self._ended + rest - clock.monotonic()
                self.queue.enqueue_within(None, max(rest_left, _GATHER_SECONDS))

    def on_news(self, topic: Topic, policy: str) -> None:
        if topic in (Topic.STEERING, Topic.USAGE):
            self.enqueue_all()

    def collect(self) -> Iterable[Metric]:
        return metrics.load_gauges(self.findings.pools.values())

    async def reconcile(self, key: None) -> datetime | None:
        if pools_of(self.snapshot):
            await self._after.caught_up()
        started, now = clock.monotonic(), clock.now()
        self._refused = {key: until for key, until in self._refused.items() if until > now}
        earlier, self._outside_since = self._outside_since, {}
        found = [await self._level(pool, earlier) for pool in pools_of(self.snapshot)]
        self._ended, self._last_round = clock.monotonic(), clock.monotonic() - started
        self.findings.pools = {report.pool.policy: report for report in found}
        self.findings.announce_policies(self.findings.pools)
        untils = (report.blocker.until for report in found if report.blocker)
        return clock.earliest(*untils, *self._refused.values())

    async def _level(self, pool: Pool, outside_since: _Since) -> PoolReport:
        report = report_of(pool, shares := shares_of(self.snapshot, pool, clock.now()))
        if isinstance(shares, str):
            return report
        passing = self._passing(pool, shares, outside_since)
        blocker = self._spread_is_due() if shares.cost else None
        if shares.cost and not blocker:
            now = clock.now()
            balancer = PoolBalancer(self.snapshot, pool, shares, now, self._prepare, passing)
            await in_slices(self._recording(balancer))
            blocker = replace(balancer.blocker(), until=balancer.next_look)
        moves = (move for name in shares.nodes for move in load_moves_at(self.snapshot, name))
        if any(move.is_open for move in moves):
            until = blocker.until if blocker else None
            blocker = Blocker(Unmet.MOVING, "moves are under way", until)
        return replace(report, blocker=blocker)

    def _recording(self, balancer: PoolBalancer) -> Iterator[None]:
        for grant in balancer.grants():
            if grant:
                self.queue.spawn(self._await_record(grant, record_move(self.client, *grant)))
            yield

    async def _await_record(self, grant: Grant, recording: Awaitable[PodMove]) -> None:
        """Waits for the PodMove to be created.

        This runs apart from the round, so a request that hangs does not hold the round up.
        """
        try:
            await recording
        except ApiError as error:
            if not error.is_conflict:
                log.warning("will try again", key=grant.candidate.workload.uid, cause=str(error))
                self._refused[grant.candidate.workload.uid] = clock.now() + _REFUSED_FOR

    def _passing(self, pool: Pool, shares: Shares, earlier: _Since) -> list[str]:
        """The nodes whose usage has been outside the band for less than stableFor.

        It goes by the readings' timestamps, so one reading that is seen twice counts once.
        """
        passing = []
        for name in shares.costs if pool.is_measured else ():
            key, latest = (name, shares.sides(name)), self.snapshot.usage.nodes[name].end
            since = self._outside_since[key] = earlier.get(key, latest)
            if latest < since + pool.spread.stable_for:
                passing.append(name)
        return passing

    def _spread_is_due(self) -> Blocker[Unmet] | None:
        held_by = self.findings.assessments.held_by
        names = {each.name for each in self.snapshot.policies if each.spread and each.spread.load}
        if any(each.policy in names for reason in _ABOUT_TO_SPREAD for each in held_by[reason]):
            again = clock.now() + timedelta(seconds=_GATHER_SECONDS)
            return Blocker(Unmet.SETTLING, "load moves wait until replicas have been spread", again)
        return None

    def _prepare(self, candidate: Candidate) -> Candidate | None:
        key = candidate.workload.uid
        last = self.findings.assessments.get(key)
        return None if key in self._refused else following(candidate, last)
