"""Decides whether a workload needs a move, after each change that can affect the workload.

If a move is needed and allowed, this controller creates the PodMove.
"""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from prometheus_client import Metric

from respread import clock
from respread.api import Cause, MoveSpec, Unmet
from respread.controllers.move_records import record_move
from respread.controllers.rebalance_triggers import Batch, InNamespace, Key, Triggers
from respread.decisions import Blocker
from respread.findings import Topic
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import Assessment, assessment_of, following
from respread.rebalance.candidate import Candidate, candidate_of, mover_of
from respread.rebalance.planners import decide
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.workloads import kind_of

_MOST_SUBJECTS = 10
_HUGE = 200
_REST_PER_WORK = 5


class RebalanceController(Controller[Key]):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._assessments = self.findings.assessments
        self._triggers = Triggers(self.snapshot, self._assessments, self.queue)

    async def reconcile(self, key: Key) -> datetime | None:
        if isinstance(key, Batch | InNamespace):
            self._triggers.enqueue_members(key)
            return None
        started = time.perf_counter()
        found, last = candidate_of(self.snapshot, key, clock.now()), self._assessments.get(key)
        candidate = found and following(found, last)
        decision = decide(candidate) if candidate else None
        assessment = assessment_of(candidate, decision, last) if candidate else None
        if concerned := self._assessments.update(key, assessment):
            self.findings.announce_policies(concerned)
            if candidate and assessment:
                self._emit_changes(candidate, assessment, last)
            if last and last.reason == Unmet.TOO_MANY_MOVES:
                self.queue.enqueue(Batch.WAITING_FOR_A_SLOT)
        self.totals.decisions.observe(took := time.perf_counter() - started)
        if candidate and isinstance(decision, MoveSpec):
            await record_move(self.client, mover_of(candidate, decision), decision)
        # Such a decision can be slow, and many changes of pods enqueue it again.
        has_searched = assessment and assessment.misplaced and isinstance(decision, Blocker)
        if candidate and (len(candidate.replicas) > _HUGE or has_searched):
            await asyncio.sleep(took * _REST_PER_WORK)
        return decision.until if isinstance(decision, Blocker) else None

    async def caught_up(self) -> None:
        for _ in range(3):  # A batch enqueues namespaces, and each of those its workloads.
            await self.queue.caught_up()

    def collect(self) -> Iterable[Metric]:
        return metrics.spread_gauges(self.snapshot, self._assessments)

    def _emit_changes(self, candidate: Candidate, new: Assessment, last: Assessment | None) -> None:
        emit = partial(self._emit, candidate)
        if new.broken_pairs and not (last and last.broken_pairs):
            emit(Cause.BROKEN_ANTI_AFFINITY, str(candidate.balance), warning=True)
        reason = new.reason
        if reason and not reason.passes_by_itself and not (last and last.reason == reason):
            is_warning = reason.needs_a_person or reason == Unmet.TOO_MANY_MOVES
            emit(reason, new.message, warning=is_warning)
        if not reason and last and last.reason == Unmet.MOVING and last.unmet_since:
            self.totals.rebalance.observe((candidate.now - last.unmet_since).total_seconds())

    def _emit(self, candidate: Candidate, reason: str, message: str, *, warning: bool) -> None:
        """Emits an Event on the workload.

        A group is not an object, so the workloads in it get the Event, up to `_MOST_SUBJECTS` of
        them.
        """
        for part in candidate.parts[:_MOST_SUBJECTS]:
            if kind := kind_of(part.workload):
                self.events.emit(kind, part.workload, reason, message, warning=warning)

    def enqueue_all(self) -> None:
        self._triggers.enqueue_members(Batch.ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        self._triggers.on_change(before, after)

    def on_news(self, topic: Topic, policy: str) -> None:
        if topic == Topic.STEERING:
            self.enqueue_all()
