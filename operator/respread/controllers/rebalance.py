"""Asks the arbiter about each workload that a change can affect, and records the move it grants."""

import time
from collections.abc import Iterable
from datetime import datetime
from enum import Enum, auto
from functools import partial

from msgspec import structs
from prometheus_client import Metric

from respread import clock
from respread.api import MOVE, Cause, MoveSpec, MoveStatus, PodMove, Policy, Unmet, intent_of
from respread.api.v1alpha1.podmove import GATE
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import Blocker
from respread.meta import Record, Unreadable
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.arbiter import decide
from respread.rebalance.assessments import Assessment, Assessments, assessment_of
from respread.rebalance.candidate import Candidate, candidate_of
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.state import Namespace, Node, Pod, Workload, places_differently
from respread.workloads import ADAPTERS

_ROOM_SECONDS = 1.0
_ABOUT_ROOM = (
    Unmet.DOES_NOT_FIT,
    Unmet.NODE_NOT_STABLE,
    Unmet.WAITING_FOR_ROOM,
    Unmet.COULD_LAND_WORSE,
)


class Group(Enum):
    """Stands in the queue for many workloads, so that no event has to walk them."""

    ALL = auto()
    SELECTED = auto()
    WAITING_FOR_ROOM = auto()
    WAITING_FOR_A_SLOT = auto()


class RebalanceController(Controller[str | Group]):
    reads = READ_BY_REBALANCE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.assessments = Assessments()

    async def reconcile(self, key: str | Group) -> datetime | None:
        if isinstance(key, Group):
            self._enqueue_members(key)
            return None
        started = time.perf_counter()
        workload = self.snapshot.workloads.get(key)
        candidate = candidate_of(self.snapshot, workload, clock.now()) if workload else None
        decision = decide(candidate) if candidate else None
        last = self.assessments.get(key)
        assessment = assessment_of(candidate, decision, last) if candidate else None
        if self.assessments.update(key, assessment):
            if candidate and assessment:
                self._announce(candidate, assessment, last)
            if last and last.reason == Unmet.TOO_MANY_MOVES:
                self.queue.enqueue(Group.WAITING_FOR_A_SLOT)
        self.totals.decisions.observe(time.perf_counter() - started)
        if workload and isinstance(decision, MoveSpec):
            await self._record(workload, decision)
        return decision.until if isinstance(decision, Blocker) else None

    def collect(self) -> Iterable[Metric]:
        return metrics.spread_gauges(self.snapshot, self.assessments)

    async def _record(self, workload: Workload, spec: MoveSpec) -> None:
        """The name is fixed by the workload's history, so a second try cannot add a second move."""
        name = f"{workload.name[:200].rstrip('.-')}-{workload.uid[:5]}-{spec.sequence}"
        labels = {GATE: "armed"} if spec.steering == SteeringName.NOMINATE else {}
        identity = {"name": name, "namespace": workload.namespace, "labels": labels}
        owners = [ADAPTERS[workload.kind].kind.reference(workload)]
        assumed = PodMove(
            uid=f"for {workload.uid}",
            name=name,
            namespace=workload.namespace,
            created=clock.now(),
            spec=spec,
            status=MoveStatus(),
        )
        with self.client.assuming(MOVE, assumed):
            await self.client.create(MOVE, identity | {"ownerReferences": owners}, spec)

    def _announce(self, candidate: Candidate, new: Assessment, last: Assessment | None) -> None:
        emit = partial(self.events.emit, ADAPTERS[new.kind].kind, candidate.workload)
        if new.broken_pairs and not (last and last.broken_pairs):
            emit(Cause.BROKEN_ANTI_AFFINITY, str(candidate.balance), warning=True)
        reason = new.reason
        if reason and not reason.passes_by_itself and not (last and last.reason == reason):
            emit(reason, new.message, warning=reason not in (Unmet.OBSERVING, Unmet.PAUSED))
        if not reason and last and last.reason == Unmet.MOVING and last.unmet_since:
            self.totals.rebalance.observe((candidate.now - last.unmet_since).total_seconds())

    def enqueue_all(self) -> None:
        self._enqueue_members(Group.ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Pod():
                self._on_pod([each for each in (before, after) if isinstance(each, Pod)])
            case Workload(namespace=namespace):
                changed = (each for each in (before, after) if isinstance(each, Workload))
                self._enqueue(uid for each in changed for uid in (each.parent, each.uid))
                if not after:  # It may have stood in the way of another's surge.
                    self._enqueue(each.uid for each in self.assessments.unmet_in[namespace])
            case Node() if places_differently(before, after):
                self.queue.enqueue(Group.SELECTED, first=True)
            case Policy() if intent_of(before) != intent_of(after):
                self.queue.enqueue(Group.ALL, first=True)
            case Policy():
                pass
            case Namespace(name=name):
                self._enqueue(workload.uid for workload in self.snapshot.workloads_in[name])
                self._room_changed()
            case Unreadable(kind="PodMove"):
                self.queue.enqueue(Group.ALL)
            case PodMove(spec=spec):
                self.queue.enqueue(spec.workload.uid, first=True)
                self.queue.enqueue(Group.WAITING_FOR_A_SLOT)
                self._room_changed()
            case Record(namespace=""):  # Such as a volume, or a node's soft taints.
                self._room_changed()
            case Record(namespace=namespace):  # Such as a PDB, or a quota.
                self._enqueue(each.uid for each in self.assessments.unmet_in[namespace])

    def _enqueue_members(self, group: Group) -> None:
        held_by = self.assessments.held_by
        match group:
            case Group.ALL:
                self._enqueue(each.uid for each in self.snapshot.workloads if not each.parent)
            case Group.SELECTED:
                self._enqueue(each.uid for reason in held_by for each in held_by[reason])
                self._enqueue(each.uid for each in self.assessments)
            case Group.WAITING_FOR_ROOM:
                self._enqueue(each.uid for reason in _ABOUT_ROOM for each in held_by[reason])
            case Group.WAITING_FOR_A_SLOT:
                self._enqueue(self._first_in_line())

    def _on_pod(self, states: list[Pod]) -> None:
        snapshot, namespace = self.snapshot, states[0].namespace
        single = (
            pvc for pvc in snapshot.pvcs_named(states[0].claims, namespace) if pvc.single_node
        )
        sharing = (pod for pvc in single for pod in snapshot.pods_claiming[namespace, pvc.name])
        self._enqueue(snapshot.workload_uid(pod) for pod in (*states, *sharing))
        footprints = [structs.replace(pod, version=0, ready_since=None) for pod in states]
        if len(states) == 1 or footprints[0] != footprints[1]:
            self._room_changed()

    def _first_in_line(self) -> Iterable[str]:
        """One workload for each policy with a free slot. Its leaving the line enqueues the next."""
        waiting = reversed(list(self.assessments.held_by[Unmet.TOO_MANY_MOVES]))
        for name, uid in {each.policy: each.uid for each in waiting}.items():
            policy = self.snapshot.policies.named(name)
            spread = policy.spec.spread if policy and policy.spec else None
            if spread and self.snapshot.slots_used(name) < spread.max_concurrent_moves:
                yield uid

    def _room_changed(self) -> None:
        self.queue.enqueue_within(Group.WAITING_FOR_ROOM, _ROOM_SECONDS)

    def _enqueue(self, uids: Iterable[str | None]) -> None:
        for uid in filter(None, uids):
            self.queue.enqueue(uid)
