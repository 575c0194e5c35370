"""Creates the PodMoves that empty the nodes being drained, and reports what is still on them."""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import DrainState, PodMove, Policy, Unmet, intent_of
from respread.controllers.paced import PacedController
from respread.decisions import Blocker, ForgetDrain
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.planners.drain.departure import Departure, Mover
from respread.rebalance.planners.drain.reports import DrainReport, reports_of
from respread.rebalance.planners.drain.requests import drained_nodes
from respread.rebalance.planners.drain.schedule import Destinations, DrainPlan, next_move
from respread.runtime import metrics
from respread.runtime.controller import Context
from respread.runtime.slices import in_slices
from respread.state import Node, places_differently
from respread.state.kinds import NODE


class DrainController(PacedController):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._destinations: Destinations = {}
        self._is_busy = False

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy():
                if intent_of(before) != intent_of(after):
                    self._destinations = {}
                    self.enqueue_all()
            case Node() if places_differently(before, after):
                self.enqueue_soon()
            case PodMove() if self._is_busy:
                self.enqueue_soon()
            case _ if self._is_busy:
                self.enqueue_after_a_rest()

    def collect(self) -> Iterable[Metric]:
        return metrics.drain_gauges(self.findings.drains)

    async def round(self) -> datetime | None:
        nodes = drained_nodes(self.snapshot)
        self._is_busy = bool(nodes)
        plan = DrainPlan(self.snapshot, nodes, now := clock.now(), self._destinations)
        await in_slices(plan.steps())
        self._destinations = plan.destinations
        holds: dict[str, Blocker[Unmet]] = {}
        await in_slices(self._starting(plan.departures, holds))
        self._report(reports_of(self.snapshot, plan.departures, holds, clock.now()))
        await self._forget_ended_drains()
        times = [each.until for each in holds.values()] + [each.until for each in plan.departures]
        return clock.earliest(*(time for time in times if time and time > now))

    def _starting(
        self, departures: list[Departure], holds: dict[str, Blocker[Unmet]]
    ) -> Iterable[None]:
        for each in (each for each in departures if each.by == Mover.RESPREAD):
            if isinstance(answer := next_move(self.snapshot, each, clock.now()), Blocker):
                holds[each.pod.uid] = answer
            else:
                self.record(*answer)
            yield

    def _report(self, reports: list[DrainReport]) -> None:
        earlier, self.findings.drains = self.findings.drains, reports
        self.findings.announce_policies({each.policy for each in {*earlier} ^ {*reports}})
        known = {(each.policy, each.node, each.state) for each in earlier}
        for each in reports:
            node = self.snapshot.nodes.named(each.node)
            if node and (each.policy, each.node, each.state) not in known:
                is_warning = each.state != DrainState.EMPTYING
                self.events.emit(NODE, node, each.state, each.message, warning=is_warning)

    async def _forget_ended_drains(self) -> None:
        """Removes the annotation from an uncordoned node, or its next cordon would drain it."""
        for node in [each for each in self.snapshot.nodes_to_drain[True] if not each.cordoned]:
            await self.client.apply(ForgetDrain(node))
