"""Backs off after failed or too frequent moves, and says when old PodMoves may be deleted."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from respread.api import MovePhase, PodMove, Unmet, timestamp
from respread.api.v1alpha1.policy import Spread
from respread.decisions import Blocker
from respread.messages import count_of
from respread.rebalance.candidate import Candidate
from respread.rebalance.request import MoveRequest

LONGEST_BACK_OFF = timedelta(hours=24)
PACKING_WINDOW = timedelta(hours=1)
KEPT_FOR = timedelta(days=7)
KEPT_PER_WORKLOAD = 20
_DOUBLINGS_TO_LONGEST = 17  # From the shortest retryAfter, one second.


def backing_off(request: MoveRequest, vmi: str | None = None) -> Blocker[Unmet] | None:
    """Blocks a move for retryAfter after a failed one, doubled for each further failure in a row.

    With `vmi`, only that VM's migrations count, so the workload's other VMs may still move. Without
    it, only the moves of ordinary pods count.
    """
    candidate, failures = request.candidate, _failures_in_a_row(request.earlier_moves, vmi)
    if not failures:
        return None
    last = failures[-1]
    how = "failed" if last.status.phase == MovePhase.FAILED else "was cancelled, like one before it"
    if (until := back_off_until(candidate.spread, failures)) <= candidate.now:
        return None
    message = (
        f"PodMove {last.name} {how}: {last.status.message}; "
        f"next try at {timestamp(until)}, or once the unsuccessful PodMoves are deleted"
    )
    return Blocker(Unmet.BACKING_OFF, message, until)


def back_off_until(spread: Spread, failures: Sequence[PodMove]) -> datetime:
    wait: timedelta = spread.retry_after * 2 ** min(len(failures) - 1, _DOUBLINGS_TO_LONGEST)
    return failures[-1].ended + min(wait, LONGEST_BACK_OFF)


def repacked(request: MoveRequest) -> Blocker[Unmet] | None:
    """Blocks moves while something else keeps undoing them."""
    candidate = request.candidate
    departures = (_departure(m) for m in request.earlier_moves if _was_undone(candidate, m))
    recent = sorted(time for time in departures if time and time + PACKING_WINDOW > candidate.now)
    allowance = max(candidate.workload.wanted, 2)
    if len(recent) < allowance:
        return None
    until = recent[-allowance] + PACKING_WINDOW
    message = (
        f"something has undone {count_of(len(recent), 'move')} within an hour; an autoscaler or a "
        f"descheduler may be piling the replicas up; next try at {timestamp(until)}"
    )
    return Blocker(Unmet.REPACKED, message, until)


def _was_undone(candidate: Candidate, move: PodMove) -> bool:
    """Whether the move's new pod is gone, other than by a later move, a drain or an outage."""
    if not (new := move.status.replacement):
        return False
    is_there = any(pod.uid == new.uid for pod in candidate.replicas)
    was_moved = any(
        later.spec.pod.uid == new.uid and _departure(later) for later in candidate.history
    )
    node = candidate.snapshot.nodes.named(new.node)
    was_emptied = node and max(node.since, node.cordon_changed) > move.created
    return not (is_there or was_moved or was_emptied)


def expiries(history: Sequence[PodMove]) -> list[tuple[PodMove, datetime]]:
    """When each of a workload's ended PodMoves may be deleted.

    The list stops at the first that is open or still counts against maxConcurrentMoves. None goes
    before an older one: deleting a success between two failures would lengthen the back-off.
    """
    runs = (_failures_in_a_row(history, vmi) for vmi in set(map(_vmi, history)))
    resting = {move.uid: run[-1].ended for run in runs for move in run[-KEPT_PER_WORKLOAD:]}
    result: list[tuple[PodMove, datetime]] = []
    for place, move in enumerate(history):
        if move.is_open or move.status.holds_slot:
            break
        if move.uid in resting:
            expiry = resting[move.uid] + KEPT_FOR
        elif place < len(history) - KEPT_PER_WORKLOAD:
            expiry = move.ended + PACKING_WINDOW
        else:
            expiry = move.ended + KEPT_FOR
        result.append((move, max(expiry, result[-1][1]) if result else expiry))
    return result


def _vmi(move: PodMove) -> str | None:
    return move.spec.vmi.uid if move.spec.vmi else None


def _departure(move: PodMove) -> datetime | None:
    has_migrated = move.spec.vmi and move.status.phase == MovePhase.SUCCEEDED
    return move.ended if has_migrated else move.status.evicted_at


def _failures_in_a_row(history: Sequence[PodMove], vmi: str | None) -> list[PodMove]:
    """The moves that have failed since the last successful one.

    Only the migrations of `vmi` count, or with None only the moves of ordinary pods. A move that
    was cancelled after it began counts as failed too, except for the first such move.
    """
    failures: list[PodMove] = []
    forgiven = False
    for move in (each for each in history if _vmi(each) == vmi):
        if move.status.phase == MovePhase.SUCCEEDED:
            failures, forgiven = [], False
        elif move.status.phase == MovePhase.FAILED:
            failures.append(move)
        elif move.status.phase == MovePhase.CANCELLED and move.status.steering:
            failures += [move] if forgiven else []
            forgiven = True
    return failures
