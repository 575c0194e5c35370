"""The next step of a recorded move. Any replica of the operator comes to the same one.

Evict:  Planned -(evict)-> Replacing -> an outcome.
Surge:  Planned -(release)-> Surging -(evict)-> Replacing -> an outcome.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from respread.decisions.spread import health, landing, steering
from respread.decisions.spread.assessment import objection
from respread.decisions.spread.case import Case, case_of
from respread.decisions.spread.protection import tied_down
from respread.decisions.waiting import Wait
from respread.model.podmove import MovePhase, MoveStatus, PodMove, Replacement
from respread.model.pods import Pod
from respread.model.policy_spec import Method
from respread.model.reasons import Outcome, PolicyReason
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload

_LOOK_AGAIN = timedelta(seconds=1)


@dataclass(frozen=True)
class Evict:
    victim: Pod


@dataclass(frozen=True)
class Release:
    """Take the pod from its ReplicaSet, which then starts a replacement."""

    victim: Pod
    deployment: Workload


Step = Evict | Release | MoveStatus | Wait
"""A status is one to be recorded."""


def next_step(snapshot: Snapshot, move: PodMove, now: datetime) -> Step:
    status = move.status
    workload = snapshot.workloads.get(move.spec.workload.uid)
    if not workload or workload.deleting or workload.namespace != move.namespace:
        if move.is_open:
            return status.ended(Outcome.INTERRUPTED, "the workload was deleted", now)
        return status.but(holds_slot=False) if status.holds_slot else Wait()
    if not move.is_open:
        return _slot_release(snapshot, workload, move, now)
    case = _enforced_case(snapshot, workload, move, now)
    until = status.steering.until if status.steering else None
    if until and (until <= now or not case):
        return status.unsteered("steering ended before the replacement had a node")
    if status.phase == MovePhase.REPLACING:
        step = _replacing(snapshot, workload, move, now)
    else:
        step = _before_eviction(snapshot, case, move, now)
    return Wait(min(step.until or until, until)) if until and isinstance(step, Wait) else step


def _enforced_case(
    snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime
) -> Case | None:
    case = case_of(snapshot, workload, now)
    is_same = case and case.policy.name == move.spec.policy
    return case if case and is_same and case.policy.stance(now) == PolicyReason.ENFORCING else None


def _before_eviction(snapshot: Snapshot, case: Case | None, move: PodMove, now: datetime) -> Step:
    status = move.status
    victim = snapshot.pods.get(move.spec.pod.uid)
    if not victim or not victim.live:
        if _was_evicted(move):
            return status.evicted(now)  # The answer was lost, as in a crash.
        return status.ended(Outcome.INTERRUPTED, "someone else deleted or ended the pod", now)
    if victim.is_released and status.phase == MovePhase.PLANNED:
        return status.released(now)
    if status.message and now >= _deadline(move):
        return status.ended(Outcome.EVICTION_REFUSED, status.message, now)
    if not case:
        return status.ended(Outcome.WITHDRAWN, "its policy no longer acts on the workload", now)
    if case.workload.generation != move.spec.workload.generation:
        return status.ended(Outcome.WITHDRAWN, "the workload was changed", now)
    return (_planned if status.phase == MovePhase.PLANNED else _surging)(case, move, victim)


def _planned(case: Case, move: PodMove, victim: Pod) -> Step:
    snapshot, status, now = case.snapshot, move.status, case.now
    if case.balance.met:
        return status.ended(Outcome.WITHDRAWN, "the goals are met without it", now)
    for other in steering.turn_holders(snapshot, now):
        if other.uid != move.uid and (status.steers or not steering.is_stuck(other, now)):
            return Wait(now + _LOOK_AGAIN)  # Its taints could send this replacement astray.
    if obstacle := objection(case, move.spec):
        return status.ended(Outcome.WITHDRAWN, obstacle.message, now)
    if not status.steering:
        return status.but(steering=steering.steering_for(case, victim))
    if status.steers and steering.taint_changes(snapshot, now):
        return Wait()
    is_surge = move.spec.method == Method.SURGE
    return _announced(move, Release(victim, case.workload) if is_surge else Evict(victim), now)


def _announced(move: PodMove, step: Evict | Release, now: datetime) -> Step:
    """Noted first, so that after a crash our eviction can be told from someone else's delete."""
    return step if move.status.requested_at else move.status.but(requested_at=now)


def _was_evicted(move: PodMove) -> bool:
    evicts_next = move.spec.method == Method.EVICT or move.status.phase == MovePhase.SURGING
    return evicts_next and move.status.requested_at is not None


def _surging(case: Case, move: PodMove, victim: Pod) -> Step:
    if not victim.is_released:
        return move.status.ended(
            Outcome.INTERRUPTED, "the pod was put back by someone else", case.now
        )
    if victim.owner:
        message = f"{victim.owner.kind} {victim.owner.name} adopted the pod"
        return move.status.ended(Outcome.INTERRUPTED, message, case.now)
    if why := tied_down(case.snapshot, victim):
        return move.status.ended(Outcome.WITHDRAWN, f"the pod {why}", case.now)
    if obstacle := health.draining(case):
        return move.status.ended(Outcome.WITHDRAWN, obstacle.message, case.now)
    step = _replacing(case.snapshot, case.workload, move, case.now)
    if not isinstance(step, MoveStatus) or step.outcome != Outcome.IMPROVED:
        return step
    if step.replacement != move.status.replacement:
        return move.status.landed(step.replacement)
    if not (obstacle := health.degraded(case)):
        return _announced(move, Evict(victim), case.now)
    if case.now >= _deadline(move):
        return move.status.ended(Outcome.TIMED_OUT, obstacle.message, case.now)
    return Wait(min(_deadline(move), obstacle.until or _deadline(move)))


def _replacing(snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime) -> Step:
    status, deadline = move.status, _deadline(move)
    if workload.generation != move.spec.workload.generation:
        return status.ended(Outcome.INTERRUPTED, "the workload was changed in mid-move", now)
    pod = landing.replacement(snapshot, workload, move)
    available = health.available_at(snapshot, workload, pod) if pod else None
    if pod and pod.node:
        status = status.landed(Replacement(name=pod.name, uid=pod.uid, node=pod.node))
        if not landing.is_better(snapshot, workload, move, pod):
            message = f"the replacement landed on {pod.node}, which is no better"
            return status.ended(Outcome.LANDED_NO_BETTER, message, now)
        if available and available <= now:
            return status.ended(
                Outcome.IMPROVED, f"moved from {move.spec.source} to {pod.node}", now
            )
    if now >= deadline:
        stage = "created" if not pod else "scheduled" if not pod.node else "available"
        return status.ended(Outcome.TIMED_OUT, f"no replacement was {stage} in time", now)
    return status if status != move.status else Wait(min(deadline, available or deadline))


def _deadline(move: PodMove) -> datetime:
    start = move.status.evicted_at or move.status.released_at or move.created
    return start + timedelta(seconds=move.spec.timeout_seconds)


def _slot_release(snapshot: Snapshot, workload: Workload, move: PodMove, now: datetime) -> Step:
    if not move.status.holds_slot:
        return Wait()
    replicas = (pod for pod in snapshot.replicas_of(workload) if pod.uid != move.spec.pod.uid)
    times = sorted(filter(None, (health.available_at(snapshot, workload, p) for p in replicas)))
    if len(times) < workload.wanted:
        return Wait()
    whole_at = times[workload.wanted - 1] if workload.wanted else now
    return move.status.but(holds_slot=False) if whole_at <= now else Wait(whole_at)
