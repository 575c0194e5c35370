"""The next step of a recorded move. Any replica of the operator comes to the same one."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from respread.decisions.spread.assessment import objection
from respread.decisions.spread.balance import balance_of
from respread.decisions.spread.case import case_of
from respread.decisions.spread.health import available_at
from respread.decisions.spread.options import helps
from respread.model.podmove import MovePhase, MoveStatus, PodMove, Replacement
from respread.model.pods import Pod
from respread.model.reasons import Outcome
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload

_PHASE_AFTER = {
    Outcome.IMPROVED: MovePhase.SUCCEEDED,
    Outcome.LANDED_NO_BETTER: MovePhase.FAILED,
    Outcome.TIMED_OUT: MovePhase.FAILED,
    Outcome.EVICTION_REFUSED: MovePhase.FAILED,
    Outcome.WITHDRAWN: MovePhase.CANCELLED,
    Outcome.INTERRUPTED: MovePhase.CANCELLED,
}


@dataclass(frozen=True)
class Evict:
    victim: Pod


@dataclass(frozen=True)
class Wait:
    until: datetime | None = None


Step = Evict | MoveStatus | Wait
"""A status is one to be recorded."""


def next_step(snapshot: Snapshot, move: PodMove, now: datetime) -> Step:
    workload = snapshot.workloads.get(move.spec.workload.uid)
    if not workload or workload.deleting or workload.namespace != move.namespace:
        return _abandoned(move, now)
    match move.status.phase:
        case MovePhase.PLANNED:
            return _before_eviction(snapshot, workload, move, now)
        case MovePhase.REPLACING:
            return _after_eviction(snapshot, workload, move, now)
    return _slot_release(snapshot, workload, move, now)


def evicted(status: MoveStatus, now: datetime) -> MoveStatus:
    return status.but(phase=MovePhase.REPLACING, evicted_at=now, message=None)


def ended(status: MoveStatus, outcome: Outcome, message: str, now: datetime) -> MoveStatus:
    return status.but(
        phase=_PHASE_AFTER[outcome],
        outcome=outcome,
        message=message,
        finished_at=now,
        holds_slot=status.evicted_at is not None and outcome != Outcome.IMPROVED,
    )


def _abandoned(move: PodMove, now: datetime) -> Step:
    if move.is_open:
        return ended(move.status, Outcome.INTERRUPTED, "the workload was deleted", now)
    return move.status.but(holds_slot=False) if move.status.holds_slot else Wait()


def _before_eviction(snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime) -> Step:
    status = move.status
    victim = snapshot.pods.get(move.spec.pod.uid)
    if not victim or not victim.live:
        return evicted(status, now)  # By us, just before a crash, or by someone else.
    if status.message and now >= move.created + timedelta(seconds=move.spec.timeout_seconds):
        return ended(status, Outcome.EVICTION_REFUSED, status.message, now)
    case = case_of(snapshot, workload, now)
    if not case or case.policy.name != move.spec.policy:
        return ended(status, Outcome.WITHDRAWN, "the policy no longer applies", now)
    if workload.generation != move.spec.workload.generation:
        return ended(status, Outcome.WITHDRAWN, "the workload was changed", now)
    if case.balance.met:
        return ended(status, Outcome.WITHDRAWN, "the goals are met without it", now)
    if obstacle := objection(case, move.spec):
        return ended(status, Outcome.WITHDRAWN, obstacle.message, now)
    return Evict(victim)


def _after_eviction(snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime) -> Step:
    status = move.status
    if workload.generation != move.spec.workload.generation:
        return ended(status, Outcome.INTERRUPTED, "the workload was changed in mid-move", now)
    deadline = (status.evicted_at or move.created) + timedelta(seconds=move.spec.timeout_seconds)
    pod = _replacement(snapshot, workload, move)
    available = available_at(snapshot, workload, pod) if pod else None
    if pod and pod.node:
        status = status.but(replacement=Replacement(name=pod.name, uid=pod.uid, node=pod.node))
        if not _landed_better(snapshot, workload, move, pod):
            message = f"the replacement landed on {pod.node}, which is no better"
            return ended(status, Outcome.LANDED_NO_BETTER, message, now)
        if available and available <= now:
            message = f"moved from {move.spec.source} to {pod.node}"
            return ended(status, Outcome.IMPROVED, message, now)
    if now >= deadline:
        stage = "created" if not pod else "scheduled" if not pod.node else "available"
        return ended(status, Outcome.TIMED_OUT, f"no replacement was {stage} in time", now)
    return status if status != move.status else Wait(min(deadline, available or deadline))


def _replacement(snapshot: Snapshot, workload: Workload, move: PodMove) -> Pod | None:
    """The workload was complete before the move, so once it is again, its newest pod is the one."""
    replicas = snapshot.replicas_of(workload)
    if len(replicas) < workload.wanted or any(pod.uid == move.spec.pod.uid for pod in replicas):
        return None
    earlier = {  # Creation times are whole seconds, so these can look just as new.
        other.status.replacement.uid
        for other in snapshot.moves_of(workload.uid)
        if other.uid != move.uid and other.status.replacement
    }
    return max(replicas, key=lambda pod: (pod.created, pod.uid not in earlier), default=None)


def _landed_better(snapshot: Snapshot, workload: Workload, move: PodMove, pod: Pod) -> bool:
    if pod.node in move.spec.destinations:
        return True
    source, landing = snapshot.node_labels(move.spec.source), snapshot.node_labels(pod.node)
    before = balance_of(snapshot, snapshot.replicas_of(workload), move.spec.goals).moved(
        landing, source
    )
    return helps(before, source, landing)


def _slot_release(snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime) -> Step:
    if not move.status.holds_slot:
        return Wait()
    replicas = (pod for pod in snapshot.replicas_of(workload) if pod.uid != move.spec.pod.uid)
    times = sorted(filter(None, (available_at(snapshot, workload, pod) for pod in replicas)))
    if len(times) < workload.wanted:
        return Wait()
    whole_at = times[workload.wanted - 1] if workload.wanted else now
    return move.status.but(holds_slot=False) if whole_at <= now else Wait(whole_at)
