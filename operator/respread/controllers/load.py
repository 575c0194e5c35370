"""Measures the load of each policy's pool of nodes, and creates the PodMoves that balance it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from prometheus_client import Metric

from respread import clock
from respread.api import PodMove, Policy, Unmet, intent_of
from respread.controllers.paced import GATHER_SECONDS, PacedController
from respread.decisions import Blocker
from respread.findings import Topic
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import following
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.load.balancer import Grant
from respread.rebalance.planners.load.pools import Pool, load_moves_at, pools_of, shares_of
from respread.rebalance.planners.load.reports import PoolReport, report_of
from respread.rebalance.planners.load.schedule import Rehearsal, Schedule, Step
from respread.rebalance.planners.load.shares import Shares
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.runtime.slices import in_slices
from respread.state.selection import keeps_its_standing

_MOST_PLANNED = 200
_ABOUT_TO_SPREAD = (Unmet.NODE_NOT_STABLE, Unmet.TOO_MANY_MOVES, Unmet.WAITING_FOR_ROOM)

_Since = dict[tuple[str, tuple[int, ...]], datetime]
"""Since when each node's load has been outside the band.

The key is the node's name and, for each resource, whether the node is above, in or below the band.
So the time starts again if the node changes sides.
"""


class LoadController(PacedController):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context, after: Controller[Any]) -> None:
        """Each round waits for `after`, the controller whose moves go first."""
        super().__init__(context)
        self._after = after
        self._outside_since: _Since = {}
        self._schedules: dict[str, Schedule] = {}

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy():
                if intent_of(before) != intent_of(after):
                    self._schedules.clear()
                    self.enqueue_all()
            case PodMove() if self.findings.pools:
                self.enqueue_soon()
            case _ if self.findings.pools:
                # A pod that keeps its standing changes no share.
                self.enqueue_after_a_rest(is_minor=keeps_its_standing(self.snapshot, before, after))

    def on_news(self, topic: Topic, policy: str) -> None:
        if topic in (Topic.STEERING, Topic.USAGE):
            self.enqueue_all()

    def collect(self) -> Iterable[Metric]:
        return metrics.load_gauges(self.findings.pools.values())

    async def reconcile(self, key: None) -> datetime | None:
        if pools_of(self.snapshot):
            await self._after.caught_up()
        return await super().reconcile(key)

    async def round(self) -> datetime | None:
        earlier, self._outside_since = self._outside_since, {}
        found = [await self._level(pool, earlier) for pool in pools_of(self.snapshot)]
        self.findings.pools = {report.pool.policy: report for report in found}
        self.findings.announce_policies(self.findings.pools)
        return clock.earliest(*(report.blocker.until for report in found if report.blocker))

    async def _level(self, pool: Pool, outside_since: _Since) -> PoolReport:
        report = report_of(pool, shares := shares_of(self.snapshot, pool, clock.now()))
        schedule = self._schedules.pop(pool.policy, None) or Schedule()
        if isinstance(shares, str):
            return report
        passing = self._passing(pool, shares, outside_since)
        blocker = None
        if shares.cost:
            self._schedules[pool.policy] = schedule
            blocker = self._spread_is_due() or await self._advance(pool, shares, schedule, passing)
        until = clock.earliest(blocker.until if blocker else None, *passing.values())
        if self._is_moving(shares):
            blocker = Blocker(Unmet.MOVING, "moves are under way")
        return replace(report, blocker=blocker and replace(blocker, until=until))

    async def _advance(
        self, pool: Pool, shares: Shares, schedule: Schedule, passing: Collection[str]
    ) -> Blocker[Unmet] | None:
        """Starts the planned moves that are due, and plans anew if none of them can be made."""
        if schedule.steps:
            await in_slices(self._recording(pool, shares, schedule))
            if schedule.steps and (schedule.waits_for or self._is_moving(shares)):
                return schedule.waits_for
        what_if = self.snapshot.what_if()
        rehearsal = Rehearsal(what_if, pool, shares.copy(), clock.now(), self._prepare)
        await in_slices(_planning(rehearsal.grants(passing), schedule))
        if not schedule.steps:
            return rehearsal.blocker
        await in_slices(self._recording(pool, shares, schedule))
        again = clock.now() + timedelta(seconds=GATHER_SECONDS)
        return schedule.waits_for or Blocker(Unmet.MOVING, "moves are about to begin", again)

    def _is_moving(self, shares: Shares) -> bool:
        return any(m.is_open for name in shares.nodes for m in load_moves_at(self.snapshot, name))

    def _recording(self, pool: Pool, shares: Shares, schedule: Schedule) -> Iterator[None]:
        for grant in schedule.grants(self.snapshot, pool, shares, clock.now(), self._prepare):
            if grant:
                self.record(*grant)
            yield

    def _passing(self, pool: Pool, shares: Shares, earlier: _Since) -> dict[str, datetime | None]:
        """The nodes that have been outside the band for less than stableFor, each until when.

        Usage goes by the readings' timestamps, so one reading that is seen twice counts once.
        It has no such time, as only a new reading can end the wait.
        """
        passing, readings = {}, self.snapshot.usage.nodes
        for name in shares.costs:
            latest = readings[name].end if pool.is_measured else clock.now()
            key = name, shares.sides(name)
            since = self._outside_since[key] = earlier.get(key, latest)
            if latest < (until := since + pool.spread.stable_for):
                passing[name] = None if pool.is_measured else until
        return passing

    def _spread_is_due(self) -> Blocker[Unmet] | None:
        held_by = self.findings.assessments.held_by
        names = {each.name for each in self.snapshot.policies if each.spread and each.spread.load}
        if any(each.policy in names for reason in _ABOUT_TO_SPREAD for each in held_by[reason]):
            again = clock.now() + timedelta(seconds=GATHER_SECONDS)
            return Blocker(Unmet.SETTLING, "load moves wait until replicas have been spread", again)
        return None

    def _prepare(self, candidate: Candidate) -> Candidate | None:
        key = candidate.workload.uid
        last = self.findings.assessments.get(key)
        return None if key in self.refused else following(candidate, last)


def _planning(grants: Iterable[Grant | None], schedule: Schedule) -> Iterator[None]:
    schedule.steps = []
    for grant in grants:
        if grant:
            schedule.steps.append(Step(grant.candidate.workload.uid, grant.spec))
        if len(schedule.steps) >= _MOST_PLANNED:
            return
        yield
