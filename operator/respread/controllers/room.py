"""Reports the pods that the scheduler cannot place, and creates the PodMoves that make room."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from prometheus_client import Metric

from respread import clock
from respread.api import PodMove, Policy, Shortage, intent_of
from respread.controllers.paced import PacedController
from respread.decisions import Blocker
from respread.kube.events import last_scale_up
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import following
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.room.outlook import Outlook, RoomPlan, first_move, held
from respread.runtime import metrics
from respread.runtime.controller import Context
from respread.runtime.slices import in_slices
from respread.state.kinds import POD
from respread.state.selection import keeps_its_standing

_TIME_TO_ADD_A_NODE = timedelta(minutes=15)
"""After this long, the cluster autoscaler and Karpenter give up on a node that has not joined."""


class RoomController(PacedController):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._helped: dict[str, datetime] = {}
        """By UID, the pods that an autoscaler is adding a node for, and until when to wait."""

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if not (self.snapshot.pods_unschedulable[True] or self.findings.pending):
            return
        match after or before:
            case Policy():
                if intent_of(before) != intent_of(after):
                    self.enqueue_all()
            case PodMove(spec=spec) if spec.makes_way_for:
                self.enqueue_soon()
            case _:
                self.enqueue_after_a_rest(is_minor=keeps_its_standing(self.snapshot, before, after))

    def collect(self) -> Iterable[Metric]:
        return metrics.pending_gauges(self.findings.pending)

    async def round(self) -> datetime | None:
        self._helped = {uid: until for uid, until in self._helped.items() if until > clock.now()}
        plan = RoomPlan(self.snapshot, clock.now(), self._helped)
        await in_slices(plan.steps())
        outlooks = plan.outlooks
        # Only the first may begin, as the ways of the others count on its moves.
        for place, each in [pair for pair in enumerate(outlooks) if pair[1].is_counted_on][:1]:
            if each.reason == Shortage.MAKING_ROOM and each.steps:
                outlooks[place] = await self._begin(each)
        self._report(outlooks)
        return clock.earliest(*(each.until for each in outlooks))

    async def _begin(self, found: Outlook) -> Outlook:
        scaled_up = await last_scale_up(self.client.api, found.pod)
        if clock.now() < (until := scaled_up + _TIME_TO_ADD_A_NODE):
            self._helped[found.pod.uid] = until
            self.enqueue_soon()
            return found
        answer = first_move(self.snapshot, found, clock.now(), self._prepare)
        if isinstance(answer, Blocker):
            return held(found, answer)
        self.record(*answer)
        return found

    def _prepare(self, candidate: Candidate) -> Candidate:
        return following(candidate, self.findings.assessments.get(candidate.workload.uid))

    def _report(self, outlooks: list[Outlook]) -> None:
        earlier, self.findings.pending = self.findings.pending, outlooks
        self.findings.announce_policies({each.policy.record.name for each in earlier + outlooks})
        known = {(each.pod.uid, each.reason) for each in earlier}
        for each in outlooks:
            if (each.pod.uid, each.reason) not in known and each.reason != Shortage.BEING_SCHEDULED:
                is_warning = each.reason.needs_a_person
                self.events.emit(POD, each.pod, each.reason, each.message, warning=is_warning)
