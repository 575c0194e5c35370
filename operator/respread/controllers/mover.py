"""Carries moves out: record, release, evict, follow, prune."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

from respread.controllers import clock
from respread.controllers.metrics import Totals
from respread.controllers.store import Store
from respread.controllers.view import View
from respread.decisions.spread import progress
from respread.decisions.spread.assessment import also_reads
from respread.decisions.spread.history import expiries
from respread.decisions.waiting import Wait
from respread.kube import edits
from respread.kube.answers import ApiError, HeldBackError
from respread.kube.events import Recorder
from respread.kube.eviction import evict
from respread.model.kinds import MOVE, NODE, POD, WORKLOADS
from respread.model.podmove import MovePhase, MoveSpec, MoveStatus, PodMove
from respread.model.reasons import Outcome
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload


@dataclass(frozen=True)
class Mover:
    snapshot: Snapshot
    store: Store
    events: Recorder
    totals: Totals
    view: View
    _taking_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def record(self, workload: Workload, spec: MoveSpec) -> None:
        """The name is fixed by the workload's history, so a second try cannot add a second move."""
        owner = {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name}
        metadata = {
            "name": f"{workload.name[:200].rstrip('.-')}-{workload.uid[:5]}-{spec.sequence}",
            "namespace": workload.namespace,
            "ownerReferences": [owner | {"uid": workload.uid}],
        }
        assumed = PodMove(
            uid=f"for {workload.uid}",
            name=str(metadata["name"]),
            namespace=workload.namespace,
            created=clock.now(),
            spec=spec,
            status=MoveStatus(),
        )
        with self.store.assuming(MOVE, assumed):
            await self.store.create(MOVE, metadata, spec)

    async def advance(self, move: PodMove) -> datetime | None:
        """Take one step. Recording it wakes the workload for the next."""
        step = progress.next_step(self.snapshot, move, clock.now())
        if isinstance(step, progress.Evict | progress.Release):
            if not await self._view_holds(move):
                return clock.now() + clock.A_MOMENT
            step = progress.next_step(self.snapshot, move, clock.now())
        match step:
            case Wait(until):
                return until
            case progress.Evict() | progress.Release():
                await self._disrupt(move, step)
            case MoveStatus(steers=True) if not move.status.steers:
                if self._taking_turn.locked():
                    return clock.now() + clock.A_MOMENT
                async with self._taking_turn:
                    await self._set_status(move, step)
            case status:
                await self._set_status(move, status)
        return None

    async def prune(self, workload_uid: str) -> datetime | None:
        for move, expiry in expiries(self.snapshot.moves_of(workload_uid)):
            if expiry > clock.now():
                return expiry
            await self.store.delete(MOVE, move)
        return None

    async def _view_holds(self, move: PodMove) -> bool:
        workload = self.snapshot.workloads.get(move.spec.workload.uid)
        if not workload or not (replicas := self.snapshot.replicas_of(workload)):
            return False
        victim = self.snapshot.pods.get(move.spec.pod.uid)
        replicas += [victim] if victim and victim.is_released else []
        common = set.intersection(*(set(pod.labels.items()) for pod in replicas))
        selector = ",".join(f"{key}={value}" for key, value in common)
        return (
            await self.store.confirms_policies()
            and await self.store.confirms(
                NODE, self.snapshot.nodes.named(move.spec.destinations[0])
            )
            and await self.store.confirms(WORKLOADS[workload.kind], workload)
            and await self.store.confirms(POD, *replicas, labelSelector=selector)
            and self.view.current(also_reads(replicas, move.spec.method))
        )

    async def _disrupt(self, move: PodMove, step: progress.Evict | progress.Release) -> None:
        try:
            if isinstance(step, progress.Release):
                self.store.note(
                    POD, await edits.release(self.store.api, step.victim, step.deployment)
                )
                return
            refused = await evict(self.store.api, step.victim)
        except ApiError as error:
            if not isinstance(error, HeldBackError):  # The request may still have worked.
                await self._note_trouble(
                    move, move.status.but(message=f"the request failed: {error}")
                )
            raise
        if not refused:
            await self._set_status(move, move.status.evicted(clock.now()))
            return
        self.totals.refusals.labels(refused.cause).inc()
        if refused.cause.is_final:
            failed = move.status.ended(Outcome.EVICTION_REFUSED, refused.message, clock.now())
            await self._set_status(move, failed)
            return
        await self._note_trouble(move, move.status.but(message=refused.message, requested_at=None))
        raise ApiError(refused.message, retry_after=refused.retry_after)

    async def _note_trouble(self, move: PodMove, status: MoveStatus) -> None:
        """A move that has met trouble ends at its deadline."""
        if status != move.status:
            await self._set_status(move, status)

    async def _set_status(self, move: PodMove, status: MoveStatus) -> None:
        await self.store.set_status(MOVE, move, status)
        if status.phase == move.status.phase:
            return
        if status.outcome:
            self.totals.moves.labels(move.spec.method, status.outcome).inc()
        if workload := self.snapshot.workloads.get(move.spec.workload.uid):
            reason, message = _news(move.spec, status)
            failed = status.phase == MovePhase.FAILED
            self.events.tell(WORKLOADS[workload.kind], workload, reason, message, warning=failed)


def _news(spec: MoveSpec, status: MoveStatus) -> tuple[str, str]:
    if status.phase == MovePhase.SURGING:
        return "SurgeStarted", f"starting an extra pod to replace {spec.pod.name} on {spec.source}"
    if status.phase == MovePhase.REPLACING:
        return "MoveStarted", f"{spec.pod.name} is leaving {spec.source}, to repair: {spec.cause}"
    return f"Move{status.phase}", f"{spec.pod.name}: {status.message}"
