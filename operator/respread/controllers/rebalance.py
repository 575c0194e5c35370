"""Asks the arbiter about each workload that a change can affect, and records the move it grants."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Iterable
from datetime import datetime
from functools import partial

from prometheus_client import Metric

from respread import clock
from respread.api import MOVE, Cause, MoveSpec, MoveStatus, PodMove, Unmet
from respread.api.v1alpha1.podmove import GATE
from respread.api.v1alpha1.policy import SteeringName
from respread.controllers.rebalance_triggers import Batch, InNamespace, Key, Triggers
from respread.decisions import Blocker
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import Assessment, Assessments, assessment_of, following
from respread.rebalance.candidate import Candidate, candidate_of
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
        self.assessments = Assessments()
        self._triggers = Triggers(self.snapshot, self.assessments, self.queue)

    async def reconcile(self, key: Key) -> datetime | None:
        if isinstance(key, Batch | InNamespace):
            self._triggers.enqueue_members(key)
            return None
        started = time.perf_counter()
        found, last = candidate_of(self.snapshot, key, clock.now()), self.assessments.get(key)
        candidate = found and following(found, last)
        decision = decide(candidate) if candidate else None
        assessment = assessment_of(candidate, decision, last) if candidate else None
        if self.assessments.update(key, assessment):
            if candidate and assessment:
                self._announce(candidate, assessment, last)
            if last and last.reason == Unmet.TOO_MANY_MOVES:
                self.queue.enqueue(Batch.WAITING_FOR_A_SLOT)
        self.totals.decisions.observe(took := time.perf_counter() - started)
        if candidate and isinstance(decision, MoveSpec):
            await self.record(candidate, decision)
        if candidate and len(candidate.replicas) > _HUGE:
            await asyncio.sleep(took * _REST_PER_WORK)  # Each of its pods' changes enqueues it.
        return decision.until if isinstance(decision, Blocker) else None

    async def caught_up(self) -> None:
        """Thrice, as a batch puts namespaces behind the first marker, and those their workloads."""
        for _ in range(3):
            await self.queue.caught_up()

    def collect(self) -> Iterable[Metric]:
        return metrics.spread_gauges(self.snapshot, self.assessments)

    def record(self, candidate: Candidate, spec: MoveSpec) -> Awaitable[PodMove]:
        """Other decisions count on the move from this call on, and until its creation fails.

        The name is fixed by the workload's history, so a second try cannot add a second move.
        """
        name = f"{_stem(candidate)}-{spec.sequence}"
        workload = next(p.workload for p in candidate.parts if p.workload.uid == spec.workload.uid)
        labels = {GATE: "armed"} if spec.steering == SteeringName.NOMINATE else {}
        identity = {"name": name, "namespace": workload.namespace, "labels": labels}
        owners = [kind.reference(workload)] if (kind := kind_of(workload)) else []
        assumed = PodMove(
            uid=f"for {workload.uid}",
            name=name,
            namespace=workload.namespace,
            created=clock.now(),
            spec=spec,
            status=MoveStatus(),
        )
        return self.client.create_assuming(
            MOVE, assumed, identity | {"ownerReferences": owners}, spec
        )

    def _announce(self, candidate: Candidate, new: Assessment, last: Assessment | None) -> None:
        emit = partial(self._emit, candidate)
        if new.broken_pairs and not (last and last.broken_pairs):
            emit(Cause.BROKEN_ANTI_AFFINITY, str(candidate.balance), warning=True)
        reason = new.reason
        if reason and not reason.passes_by_itself and not (last and last.reason == reason):
            emit(
                reason, new.message, warning=reason.needs_a_person or reason == Unmet.TOO_MANY_MOVES
            )
        if not reason and last and last.reason == Unmet.MOVING and last.unmet_since:
            self.totals.rebalance.observe((candidate.now - last.unmet_since).total_seconds())

    def _emit(self, candidate: Candidate, reason: str, message: str, *, warning: bool) -> None:
        """A group is no object, so its members' owners get its Events."""
        for part in candidate.parts[:_MOST_SUBJECTS]:
            if kind := kind_of(part.workload):
                self.events.emit(kind, part.workload, reason, message, warning=warning)

    def enqueue_all(self) -> None:
        self._triggers.enqueue_members(Batch.ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        self._triggers.on_change(before, after)


def _stem(candidate: Candidate) -> str:
    workload = candidate.workload
    if candidate.group:
        return f"group-{hashlib.sha256(workload.uid.encode()).hexdigest()[:10]}"
    return f"{workload.name[:200].rstrip('.-')}-{workload.uid[:5]}"
