"""When a policy may begin moves: not paused, inside a window, and within its hourly limit."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import Outcome, PodMove, Policy, Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import count_of
from respread.rebalance.membership import pool_policy_of
from respread.state import Snapshot

_HOUR = timedelta(hours=1)
_A_POOL = ""


def may_move(policy: Policy | None, now: datetime) -> bool:
    return bool(policy and policy.enforces(now) and not closed(policy, now))


def held(snapshot: Snapshot, policy: Policy, now: datetime) -> Blocker[Unmet] | None:
    return closed(policy, now) or _over_limit(snapshot, policy, now)


def closed(policy: Policy, now: datetime) -> Blocker[Unmet] | None:
    """Blocks new moves outside the policy's windows, and whenever `frozen` does.

    A PodMove that is still Planned is then withdrawn.
    """
    if blocker := frozen(policy, now):
        return blocker
    if (opens := _opening(policy, now)) == now:
        return None
    message = f"the next window of policy {policy.name} opens at {timestamp(opens)}"
    return Blocker(Unmet.OUTSIDE_WINDOW, message, opens)


def frozen(policy: Policy, now: datetime) -> Blocker[Unmet] | None:
    """Blocks moves while the policy's moves are paused, or that pause or a window is invalid.

    A surge that has not yet evicted the old pod is then undone. The pause of the whole policy is
    not checked here, but in `Policy.enforces`.
    """
    if policy.moves_fault:
        message = f"policy {policy.name} is invalid: {policy.moves_fault[1]}"
        return Blocker(Unmet.MOVES_PAUSED, message)
    if (until := policy.moves_paused_until) and now < until:
        message = f"the moves of policy {policy.name} are paused until {timestamp(until)}"
        return Blocker(Unmet.MOVES_PAUSED, message, until)
    return None


def resumes_at(snapshot: Snapshot, policy: Policy, now: datetime) -> datetime | None:
    """When the policy may begin moves again after a pause, a closed window or its hourly limit.

    None if none of these applies now, or if the policy is invalid, which waiting does not mend.
    """
    if policy.moves_fault or not held(snapshot, policy, now):
        return None
    limit = _over_limit(snapshot, policy, now)
    ends = now, policy.moves_paused_until, policy.paused_until, limit.until if limit else None
    return _opening(policy, max(filter(None, ends)))


def next_change(snapshot: Snapshot, policy: Policy, now: datetime) -> datetime | None:
    if blocker := held(snapshot, policy, now):
        return blocker.until
    return min((end for start, end in _spans(policy, now) if start <= now), default=None)


def is_restricted(policy: Policy) -> bool:
    limits = policy.spread and (policy.spread.windows or policy.spread.max_moves_per_hour)
    return bool(limits or policy.moves_paused_until or policy.moves_fault)


def _opening(policy: Policy, moment: datetime) -> datetime:
    return max(moment, min((start for start, _ in _spans(policy, moment)), default=moment))


def _spans(policy: Policy, moment: datetime) -> list[tuple[datetime, datetime]]:
    windows = (policy.spread and policy.spread.windows) or ()
    return [window.span_from(moment) for window in windows]


def _over_limit(snapshot: Snapshot, policy: Policy, now: datetime) -> Blocker[Unmet] | None:
    """Blocks moves at maxMovesPerHour.

    It counts the stored PodMoves, so the limit holds across a restart.
    """
    if not (limit := policy.spread and policy.spread.max_moves_per_hour):
        return None
    # Keyed by namespace/name: the watch can deliver a PodMove while its placeholder still exists.
    begun = {move.path: move.created for move in _moves_under(snapshot, policy)}
    recent = sorted(time for time in begun.values() if now < time + _HOUR)
    if len(recent) < limit:
        return None
    until = recent[-limit] + _HOUR
    message = (
        f"policy {policy.name} has begun {count_of(len(recent), 'move')} within an hour, which is "
        f"its maxMovesPerHour; the next may begin at {timestamp(until)}"
    )
    return Blocker(Unmet.HOURLY_LIMIT, message, until)


def _moves_under(snapshot: Snapshot, policy: Policy) -> Iterator[PodMove]:
    """The PodMoves that count against the policy's maxMovesPerHour, of any age.

    These are the moves of its workloads, and the moves for load off the nodes of its pool.
    """
    charged = snapshot.moves.index(_charged_to)
    yield from charged[policy.name]
    for move in charged[_A_POOL]:
        if (payer := pool_policy_of(snapshot, move.spec.source)) and payer.name == policy.name:
            yield move


def _charged_to(move: PodMove) -> list[str]:
    """The names of the policies whose hourly limit this move counts against.

    A move for load also gets `_A_POOL`, which stands for the policy of its source node's pool. A
    move that ended before it touched a pod counts against none.
    """
    status = move.status
    has_migrated = move.spec.vmi and status.outcome != Outcome.WITHDRAWN
    costs = move.is_open or status.evicted_at or status.detached_at or has_migrated
    payers = [move.spec.policy, _A_POOL] if move.spec.load else [move.spec.policy]
    return payers if costs else []
