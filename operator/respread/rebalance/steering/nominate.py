"""Holds the replacement at a scheduling gate, and nominates the chosen node for it.

A gated pod stays Pending until the gate is removed. So when in doubt Respread removes the gate,
even if the PodMove or the policy is missing, or no node could be nominated.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import Outcome, PodMove, Unmet
from respread.api.steering_policy import OWN_PODS, SPARE_SECONDS
from respread.api.v1alpha1.podmove import NOT_EXACT, SteeringStatus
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
from respread.rebalance.request import MoveRequest
from respread.rebalance.steering.steering import Steering
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import READ_BY_ALL
from respread.workloads import adapter_for, replicas_of, workload_of
from respread.workloads.owners import keeps_replicas, moves_about, workload_uids

_TIME_TO_CONFIRM = timedelta(seconds=5)
_TIME_TO_CATCH_UP = timedelta(seconds=5)
_TIME_TO_REPLACE = timedelta(seconds=30)
_UNCONFIRMED = "the steering admission policy ignores this PodMove; is its namespace left out?"


class Nominate(Steering):
    name = SteeringName.NOMINATE
    is_exact = True
    reads = READ_BY_ALL

    def plan(self, request: MoveRequest, victim: Pod) -> SteeringStatus:
        return SteeringStatus(mode=self.name)

    def prepare(self, request: MoveRequest, move: PodMove, victim: Pod) -> MoveStep | None:
        candidate = request.candidate
        status, now, plan = move.status, candidate.now, self.plan(request, victim)
        # After `until`, the admission policy gates no pod for this PodMove.
        until = move.created + timedelta(seconds=move.spec.timeout_seconds + SPARE_SECONDS)
        if why := _cannot_begin(candidate, move, until - candidate.replacement_delay(victim)):
            # With status.steering set, the move counts as begun, so repeats lead to a back-off.
            begun = status.replace(steering=status.steering or plan)
            return begun.ended(Outcome.WITHDRAWN, why, now)
        if not move.confirmed:  # The API server's own watch may be behind, so ask more than once.
            unconfirmed = status.replace(steering=plan.replace(note=NOT_EXACT + _UNCONFIRMED))
            ending = unconfirmed.ended(Outcome.WITHDRAWN, _UNCONFIRMED, now)
            return AskToConfirm(move, ending if now >= move.created + _TIME_TO_CONFIRM else None)
        if not status.steering:  # Nothing is left to set up, so store requestedAt in this write.
            return status.replace(steering=plan.replace(until=until), requested_at=now)
        return None

    def writes(self, snapshot: Snapshot, now: datetime) -> Iterator[Write]:
        held = (pod for pod in snapshot.pods_gated[True] if is_held(snapshot, pod))
        yield from filter(None, (_lift(snapshot, pod, now) for pod in held))
        for pod in snapshot.pods_still_nominated[True]:
            if any(_was_nominated_by(move, pod) for move in moves_about(snapshot, pod)):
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
    if any(OWN_PODS in pod.labels.items() for pod in candidate.replicas):
        return Blocker(Unmet.NO_EXACT_STEERING, "Respread does not gate its own pods")
    not_exact_in = candidate.snapshot.moves.index(_namespace_if_not_exact)
    for move in not_exact_in[candidate.workload.namespace]:
        until = move.ended + candidate.spread.retry_after
        if move.status.steering and candidate.now < until:
            message = f"PodMove {move.name} was {move.status.steering.note}"
            return Blocker(Unmet.NO_EXACT_STEERING, message, until)
    return None


def is_held(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod waits at a scheduling gate that Respread put there, and is not terminating.

    A gate of the same name is the user's if it is in the pod template, on a VM's launcher pod, or
    on a pod of a kind that Respread never moves.
    """
    never_moves = pod.is_launcher or (pod.owner and not keeps_replicas(pod.owner))
    if not pod.gated or pod.deleting or never_moves:
        return False
    owner = snapshot.owner_of(pod)
    return not (owner and owner.template.gated)


def _cannot_begin(candidate: Candidate, move: PodMove, last_moment: datetime) -> str | None:
    if not move.armed or (move.status.steering and not move.status.steers):
        return "its steering was cancelled"
    if (found := candidate.snapshot.exact_steering) and not found.works:
        return found.message
    if candidate.now + _TIME_TO_REPLACE > last_moment:
        return "the PodMove's steering would expire before the new pod is created"
    return None


def _namespace_if_not_exact(move: PodMove) -> list[str]:
    note = (move.status.steering and move.status.steering.note) or ""
    return [move.namespace] if note.startswith(NOT_EXACT) else []


def _lift(snapshot: Snapshot, pod: Pod, now: datetime) -> LiftGate | None:
    if not (owner := pod.owner):
        return LiftGate(pod)
    armed = [m for m in moves_about(snapshot, pod) if m.armed and m.spec.controller == owner.uid]
    uids = [move.spec.workload.uid for move in armed] or sorted(workload_uids(snapshot, pod))
    workload = workload_of(snapshot, next(iter(uids), None))
    if not workload or pod not in replicas_of(snapshot, workload):
        return LiftGate(pod)
    current = (move for move in armed if move.spec.workload.generation == workload.generation)
    steering = [move for move in current if move.status.steers]
    # The watch can show the new pod before the old pod's deletion, so wait a moment for that.
    is_surplus = sum(not each.gated for each in replicas_of(snapshot, workload)) >= workload.wanted
    if steering and is_surplus and abs(now - pod.created) < _TIME_TO_CATCH_UP:
        return None
    awaiting = (move for move in steering if _replaces(snapshot, workload, move, pod))
    # The last resort. The gated pod has never run, and its controller creates an ungated one.
    eviction = EvictPod(pod, only_if_unchanged=True)
    return LiftGate(pod, next(awaiting, None), (*(Disarm(move) for move in armed), eviction))


def _replaces(snapshot: Snapshot, workload: Workload, move: PodMove, pod: Pod) -> bool:
    """Whether this gated pod is the replacement for the pod that the PodMove moves.

    If the workload keeps its pods' names, the name decides. Otherwise the old pod must have left
    the replicas, and the replacement is the oldest pod that is nominated for the move's destination
    or, failing that, the oldest gated pod.
    """
    if adapter_for(workload.kind).keeps_names:
        return pod.name == move.spec.pod.name
    replicas = replicas_of(snapshot, workload)
    if any(each.uid == move.spec.pod.uid for each in replicas):
        return False
    nominated = [each for each in replicas if _was_nominated_by(move, each)]
    held = (each for each in replicas if each.gated)
    return pod is min(nominated or held, key=lambda each: each.recency, default=None)


def _was_nominated_by(move: PodMove, pod: Pod) -> bool:
    is_ours = move.spec.steering == SteeringName.NOMINATE and pod.created >= move.created
    return is_ours and pod.nominated_node == move.spec.destinations[0]
