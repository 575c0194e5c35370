"""Computes the next step of a stored PodMove.

The step depends only on the snapshot and the time, so a new leader can carry the move on. This
module does not know why the move was chosen. It only asks the planner and the arbiter whether the
move is still wanted.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from respread.api import MovePhase, Outcome, PodMove
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import MoveStep, Wait, Write
from respread.rebalance import arbiter, planners
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks import health, timetable
from respread.rebalance.checks.probation import why_avoided
from respread.rebalance.membership import key_of, keys_around, pool_policy_of
from respread.rebalance.methods import METHODS
from respread.rebalance.methods.method import Move
from respread.rebalance.steering import STEERINGS, steering_of
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import READ_FOR_VMS
from respread.workloads import replicas_of, workload_of

_LOOK_AGAIN = timedelta(seconds=1)
_REFUSED_FOR = timedelta(seconds=15)


def next_step(snapshot: Snapshot, record: PodMove, now: datetime) -> MoveStep:
    status = record.status
    if until := _unsynced_until(snapshot, record, now):
        return Wait(until)
    workload = workload_of(snapshot, record.spec.workload.uid)
    if not workload or workload.deleting or workload.namespace != record.namespace:
        if record.is_open:
            return status.ended(Outcome.INTERRUPTED, "the workload was deleted", now)
        return status.replace(holds_slot=False) if status.holds_slot else Wait()
    if not record.is_open:
        return _free_slot(snapshot, workload, record, now) if status.holds_slot else Wait()
    candidate = _enforced(snapshot, key_of(record), now)
    if candidate and candidate.policy.name != record.spec.policy:
        candidate = None
    until = status.steering.until if status.steering else None
    is_disarmed = record.spec.steering == SteeringName.NOMINATE and not record.armed
    if until and (until <= now or not candidate or is_disarmed):
        return status.unsteered("steering ended before the replacement had a node")
    landed_well = partial(_landed_well, snapshot, record, workload, now)
    move = Move(snapshot, record, workload, now, landed_well)
    step = METHODS[record.spec.method].observe(move) or _act(move, candidate)
    return Wait(min(step.until or until, until)) if until and isinstance(step, Wait) else step


def undo_writes(snapshot: Snapshot, now: datetime) -> Iterator[Write]:
    """The writes that clean up after surges and migrations that no open PodMove needs any more.

    They edit or evict pods, and delete unfinished migrations.
    """
    return (write for method in METHODS.values() for write in method.undo(snapshot, now))


def mark_writes(snapshot: Snapshot, now: datetime) -> Iterator[Write]:
    """The writes of `undo_writes`, and those that add or remove steering taints and lift scheduling
    gates, as the PodMoves require."""
    for steering in STEERINGS.values():
        yield from steering.writes(snapshot, now)
    yield from undo_writes(snapshot, now)


def may_evict_to_undo(snapshot: Snapshot, pod: Pod, now: datetime) -> bool:
    """Whether a leftover pod of a surge may be evicted.

    A finished pod always may. Any other needs a policy that enforces and whose moves are not
    paused, as this is the only part of an undo that evicts. A pause of moves holds no drain.
    """
    candidates = filter(None, (_enforced(snapshot, k, now) for k in keys_around(snapshot, pod)))
    is_drained = (node := snapshot.nodes.named(pod.node)) and node.is_draining
    return pod.finished or any(
        is_drained or not timetable.frozen(c.policy, now) for c in candidates
    )


def _unsynced_until(snapshot: Snapshot, record: PodMove, now: datetime) -> datetime | None:
    """Until when a migration waits for KubeVirt's watches to come back.

    The wait has an end, since KubeVirt may have been uninstalled.
    """
    is_unsynced = any(kind.plural in snapshot.unsynced for kind in READ_FOR_VMS)
    until = record.created + timedelta(seconds=record.spec.timeout_seconds)
    return until if record.spec.vmi and record.is_open and is_unsynced and now < until else None


def _landed_well(
    snapshot: Snapshot, record: PodMove, workload: Workload, now: datetime, pod: Pod
) -> bool:
    policy, node = snapshot.policies.named(record.spec.policy), snapshot.nodes.named(pod.node)
    is_elsewhere = pod.node not in record.spec.destinations
    if is_elsewhere and node and policy and policy.spread and why_avoided(node, policy.spread, now):
        return False
    group = candidate_of(snapshot, key_of(record), now) if record.spec.group else None
    replicas = group.replicas if group else replicas_of(snapshot, workload)
    return planners.landed_well(snapshot, replicas, record.spec, pod)


def _enforced(snapshot: Snapshot, key: str, now: datetime) -> Candidate | None:
    candidate = candidate_of(snapshot, key, now)
    return candidate if candidate and candidate.policy.enforces(now) else None


def _act(move: Move, candidate: Candidate | None) -> MoveStep:
    status, spec = move.status, move.record.spec
    if not (victim := move.victim):
        return move.end(Outcome.INTERRUPTED, "someone else deleted or ended the pod")
    if status.message and move.now >= move.deadline:
        refused = Outcome.MIGRATION_FAILED if spec.vmi else Outcome.EVICTION_REFUSED
        return move.end(refused, status.message)
    if victim.is_launcher and METHODS[spec.method].evicts:
        return move.end(Outcome.WITHDRAWN, "the pod runs a virtual machine")
    if not candidate:
        return move.end(Outcome.WITHDRAWN, "its policy no longer acts on the workload")
    if why := _stopped(move, candidate):
        return move.end(Outcome.WITHDRAWN, why)
    if move.workload.generation != spec.workload.generation:
        return move.end(Outcome.WITHDRAWN, "the workload was changed")
    if status.phase == MovePhase.PLANNED and (step := _before_start(move, candidate, victim)):
        return step
    return METHODS[spec.method].act(move, candidate, victim)


def _stopped(move: Move, candidate: Candidate) -> str | None:
    """Why the move's policy no longer allows it.

    A move for load also needs the policy of its pool.
    """
    spec, now = move.record.spec, move.now
    pool_policy = pool_policy_of(move.snapshot, spec.source) if spec.load else candidate.policy
    if not pool_policy:
        return f"no policy's load.nodeSelector selects node {spec.source} any more"
    if not pool_policy.enforces(now):
        return f"policy {pool_policy.name} no longer enforces"
    blocker = timetable.frozen(candidate.policy, now) or timetable.frozen(pool_policy, now)
    return blocker.message if blocker and spec.is_freezable else None


def _before_start(move: Move, candidate: Candidate, victim: Pod) -> MoveStep | None:
    snapshot, status, now = move.snapshot, move.status, move.now
    if isinstance(request := planners.request_behind(candidate, move.record), str):
        return move.end(Outcome.WITHDRAWN, request)
    if _blocks_others(move, candidate):
        return move.end(Outcome.WITHDRAWN, f"gave up its slot to other moves, as {status.message}")
    record, steering = move.record, steering_of(move.record.spec, candidate.spread)
    if not steering.is_exact and any(s.holds_up(snapshot, record, now) for s in STEERINGS.values()):
        return Wait(now + _LOOK_AGAIN)
    has_run_out = status.steering and status.steering.nodes and not status.steers
    in_force = STEERINGS[SteeringName.NONE] if has_run_out else steering
    if blocker := arbiter.objection(request, record.spec, in_force):
        return move.end(Outcome.WITHDRAWN, blocker.message)
    return steering.prepare(request, record, victim)


def _blocks_others(move: Move, candidate: Candidate) -> bool:
    """Whether to withdraw a move because its first API call, such as the eviction, is refused.

    True if the move is `_REFUSED_FOR` old and maxConcurrentMoves is reached, so that another move
    can start. No pod has been evicted yet, so nothing is lost.
    """
    is_refused = move.status.message is not None and not move.status.requested_at
    has_waited = move.now >= move.record.created + _REFUSED_FOR
    return is_refused and has_waited and not candidate.has_a_slot


def _free_slot(snapshot: Snapshot, workload: Workload, record: PodMove, now: datetime) -> MoveStep:
    replicas = (pod for pod in replicas_of(snapshot, workload) if pod.uid != record.spec.pod.uid)
    times = sorted(filter(None, (health.available_at(snapshot, workload, p) for p in replicas)))
    # Replicas that were added since, and may have no room, are not this move's doing.
    wanted = min(workload.wanted, record.spec.workload.wanted or workload.wanted)
    if len(times) < wanted:
        return Wait()
    whole_at = times[wanted - 1] if wanted else now
    return record.status.replace(holds_slot=False) if whole_at <= now else Wait(whole_at)
