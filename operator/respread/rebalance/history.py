"""What a workload's earlier moves say about the next, and how long they are kept."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from respread.api import MovePhase, PodMove, Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import count_of
from respread.rebalance.candidate import Candidate

LONGEST_BACK_OFF = timedelta(hours=24)
PACKING_WINDOW = timedelta(hours=1)
KEPT_FOR = 2 * LONGEST_BACK_OFF
KEPT_PER_WORKLOAD = 20
_DOUBLINGS_TO_LONGEST = 17  # From the shortest retryAfter, one second.


def backing_off(candidate: Candidate) -> Blocker[Unmet] | None:
    failures = _failures_in_a_row(candidate.history)
    if not failures:
        return None
    last = failures[-1]
    how = "failed" if last.status.phase == MovePhase.FAILED else "was cancelled, like one before it"
    wait = candidate.spread.retry_after * 2 ** min(len(failures) - 1, _DOUBLINGS_TO_LONGEST)
    until = last.ended + min(wait, LONGEST_BACK_OFF)
    if until <= candidate.now:
        return None
    message = (
        f"PodMove {last.name} {how}: {last.status.message}; "
        f"next try at {timestamp(until)}, or once those PodMoves are deleted"
    )
    return Blocker(Unmet.BACKING_OFF, message, until)


def repacked(candidate: Candidate) -> Blocker[Unmet] | None:
    evictions = (move.status.evicted_at for move in candidate.history)
    recent = sorted(time for time in evictions if time and time + PACKING_WINDOW > candidate.now)
    allowance = max(candidate.workload.wanted, 2)
    if len(recent) < allowance:
        return None
    until = recent[-allowance] + PACKING_WINDOW
    message = (
        f"{count_of(len(recent), 'move')} within an hour did not last, so something packs the "
        f"replicas together again, such as an autoscaler; next try at {timestamp(until)}"
    )
    return Blocker(Unmet.REPACKED, message, until)


def expiries(history: Sequence[PodMove]) -> list[tuple[PodMove, datetime]]:
    """When each record may go. They go oldest first, or two runs of failures would become one."""
    failures = _failures_in_a_row(history)[-KEPT_PER_WORKLOAD:]
    resting = {move.uid for move in failures}
    result: list[tuple[PodMove, datetime]] = []
    for place, move in enumerate(history):
        if move.is_open or move.status.holds_slot:
            break
        if move.uid in resting:
            expiry = failures[-1].ended + KEPT_FOR
        elif place < len(history) - KEPT_PER_WORKLOAD:
            expiry = move.ended + PACKING_WINDOW
        else:
            expiry = move.ended + KEPT_FOR
        result.append((move, max(expiry, result[-1][1]) if result else expiry))
    return result


def _failures_in_a_row(history: Sequence[PodMove]) -> list[PodMove]:
    """Of the moves that were begun and then cancelled, the first is forgiven."""
    failures: list[PodMove] = []
    forgiven = False
    for move in history:
        if move.status.phase == MovePhase.SUCCEEDED:
            failures, forgiven = [], False
        elif move.status.phase == MovePhase.FAILED:
            failures.append(move)
        elif move.status.phase == MovePhase.CANCELLED and move.status.steering:
            failures += [move] if forgiven else []
            forgiven = True
    return failures
