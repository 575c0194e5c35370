"""Holds the replacement at a scheduling gate, and nominates the chosen node for it.

A gated pod waits for ever unless somebody lifts the gate. So here, unlike with other marks, doubt
means taking it away: no gate waits for a record, a policy or a nomination.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import Outcome, PodMove, Unmet
from respread.api.steering_policy import OWN_PODS, SPARE_SECONDS
from respread.api.v1alpha1.podmove import SteeringStatus
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import (
    AskToConfirm,
    Blocker,
    ClearNomination,
    Disarm,
    EvictPod,
    LiftGate,
    MoveStep,
    Write,
)
from respread.rebalance.candidate import Candidate
from respread.rebalance.steering.steering import Steering
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import READ_BY_ALL
from respread.workloads import replicas_of

_TIME_TO_CONFIRM = timedelta(seconds=5)

_UNCONFIRMED = (
    "the steering admission policy does not act on its PodMoves; is its namespace left out?"
)


class Nominate(Steering):
    name = SteeringName.NOMINATE
    is_exact = True
    reads = READ_BY_ALL

    def plan(self, candidate: Candidate, victim: Pod) -> SteeringStatus:
        spare = timedelta(seconds=min(max(victim.needs.grace_seconds, 0), 2**31) + SPARE_SECONDS)
        until = candidate.now.replace(microsecond=0) + candidate.spread.move_timeout + spare
        return SteeringStatus(mode=self.name, until=until)

    def prepare(self, candidate: Candidate, move: PodMove, victim: Pod) -> MoveStep | None:
        status, now, found = move.status, candidate.now, candidate.snapshot.exact_steering
        if not move.armed or (status.steering and not status.steers):
            return status.ended(Outcome.WITHDRAWN, "its steering was called off", now)
        if found and not found.works:
            return status.ended(Outcome.WITHDRAWN, found.message, now)
        if not move.confirmed:  # The API server's own watch may be behind, so ask more than once.
            is_late = now >= move.created + _TIME_TO_CONFIRM
            return (
                status.ended(Outcome.WITHDRAWN, _UNCONFIRMED, now)
                if is_late
                else AskToConfirm(move)
            )
        if (
            not status.steering
        ):  # Nothing is left to set up, so one write announces the request too.
            return status.replace(steering=self.plan(candidate, victim), requested_at=now)
        return None

    def writes(self, snapshot: Snapshot, now: datetime) -> Iterator[Write]:
        yield from (lift(snapshot, pod) for pod in held_pods(snapshot))
        for pod in snapshot.pods_still_nominated[True]:
            moves = snapshot.moves_of(snapshot.workload_uid(pod) or "")
            if any(_was_nominated_by(move, pod) for move in moves):
                yield ClearNomination(pod)
        for move in snapshot.moves_armed[True]:
            # Once there is a replacement, the admission policy lets pods through by itself.
            status = move.status
            has_run_out = status.steering and not status.steers and not status.replacement
            if has_run_out or not move.is_open:
                yield Disarm(move)


def why_not_exact(candidate: Candidate) -> Blocker[Unmet] | None:
    if not (found := candidate.snapshot.exact_steering):
        return Blocker(Unmet.STALE_VIEW, "it is not known yet whether exact steering works")
    if not found.works:
        return Blocker(Unmet.NO_EXACT_STEERING, found.message)
    if OWN_PODS in candidate.workload.template.labels.items():
        return Blocker(Unmet.NO_EXACT_STEERING, "Respread's own pods are never held at its gate")
    unconfirmed = (move for move in candidate.history if move.status.message == _UNCONFIRMED)
    until = max((move.ended + candidate.spread.retry_after for move in unconfirmed), default=None)
    if until and candidate.now < until:
        return Blocker(Unmet.NO_EXACT_STEERING, _UNCONFIRMED, until)
    return None


def held_pods(snapshot: Snapshot) -> Iterator[Pod]:
    """A gate of that name in a template is its author's."""
    for pod in snapshot.pods_gated[True]:
        owner = snapshot.workloads.get(pod.owner.uid) if pod.owner else None
        if not pod.deleting and not (owner and owner.template.gated):
            yield pod


def lift(snapshot: Snapshot, pod: Pod) -> LiftGate:
    workload = snapshot.workloads.get(snapshot.workload_uid(pod) or "")
    if not workload or not pod.owner:
        return LiftGate(pod, None, ())
    armed = [
        m for m in snapshot.moves_of(workload.uid) if m.armed and m.spec.controller == pod.owner.uid
    ]
    awaited = (m.spec.destinations[0] for m in armed if _replaces(snapshot, workload, m, pod))
    # It has never run, and its controller makes another, which nothing holds.
    eviction = EvictPod(pod, only_if_unchanged=True)
    return LiftGate(pod, next(awaited, None), (*(Disarm(move) for move in armed), eviction))


def _replaces(snapshot: Snapshot, workload: Workload, move: PodMove, pod: Pod) -> bool:
    """The workload was complete, so that is the oldest pod to take the victim's place."""
    if not move.status.steers or workload.generation != move.spec.workload.generation:
        return False
    replicas = replicas_of(snapshot, workload)
    held = [each for each in replicas if each.gated]
    if any(each.uid == move.spec.pod.uid for each in replicas) or pod not in held:
        return False
    is_short = len(replicas) - len(held) < workload.wanted
    return is_short and pod is min(held, key=lambda each: (not each.nominated_node, each.recency))


def _was_nominated_by(move: PodMove, pod: Pod) -> bool:
    landed = move.status.replacement
    is_ours = move.spec.steering == SteeringName.NOMINATE and landed and landed.uid == pod.uid
    return bool(is_ours) and pod.nominated_node == move.spec.destinations[0]
