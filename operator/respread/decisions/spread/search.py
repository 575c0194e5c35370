"""Finds the most helpful move that can be made now."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from respread.decisions.spread.case import Case, Obstacle
from respread.decisions.spread.options import Option, Rank, helpful_options
from respread.decisions.spread.protection import over_budget, protected
from respread.decisions.spread.room import Room
from respread.decisions.spread.surge import cannot_surge
from respread.decisions.wording import some_of
from respread.model.podmove import MAX_DESTINATIONS
from respread.model.pods import Pod
from respread.model.policy_spec import Method
from respread.model.reasons import Unmet
from respread.model.schema import timestamp

# When every candidate is held up, the one that got furthest says best what would unblock it.
_FURTHEST_FIRST = (
    Unmet.WAITING_FOR_ROOM,
    Unmet.OVERLAPPING_BUDGETS,
    Unmet.BLOCKED_BY_BUDGET,
    Unmet.NODE_NOT_STABLE,
    Unmet.DOES_NOT_FIT,
    Unmet.CANNOT_SURGE,
    Unmet.CANNOT_JUDGE,
    Unmet.UNMOVABLE,
)


@dataclass(frozen=True)
class Choice:
    victim: Pod
    method: Method
    destinations: list[str]
    rank: Rank


def best_move(case: Case) -> Choice | Obstacle:
    if case.spread.method != Method.SURGE_OR_EVICT:
        return best_move_by(case, case.spread.method)
    surge = best_move_by(case, Method.SURGE)
    if isinstance(surge, Obstacle) and surge.reason in (Unmet.CANNOT_SURGE, Unmet.DOES_NOT_FIT):
        return best_move_by(case, Method.EVICT)
    return surge


def best_move_by(
    case: Case, method: Method, among: Callable[[Pod], bool] = lambda pod: True
) -> Choice | Obstacle:
    room = Room(case.snapshot, case.workload, method)
    best: Choice | None = None
    obstacles: list[Obstacle] = []
    for option in helpful_options(case):
        for victim in _distinct(case, filter(among, option.victims), obstacles):
            if best and best.rank <= option.best_rank:
                return best
            result = _try(case, option, victim, room)
            if isinstance(result, Obstacle):
                obstacles.append(result)
            elif not best or result.rank < best.rank:
                best = result
    return best or _most_telling(obstacles)


def _distinct(case: Case, victims: Iterator[Pod], obstacles: list[Obstacle]) -> Iterator[Pod]:
    """Skip the protected, noting why, and the twins of one that was tried already."""
    tried = set()
    for pod in victims:
        place = pod.node if pod.needs.minds_neighbours else None
        twin = pod.needs, pod.claims, place, frozenset(pod.labels.items())
        if obstacle := protected(case, pod):
            obstacles.append(obstacle)
        elif twin not in tried:
            tried.add(twin)
            yield pod


def _try(case: Case, option: Option, victim: Pod, room: Room) -> Choice | Obstacle:
    if room.method == Method.SURGE and (obstacle := cannot_surge(case, victim)):
        return obstacle
    check = room.misfit(victim)
    fitting: list[tuple[Rank, str]] = []
    unstable: list[tuple[datetime, str]] = []
    refusals: dict[str, list[str]] = defaultdict(list)
    for rank, node in option.ranked_nodes():
        stable_at = node.since + case.spread.stable_for
        if refusal := check(node):
            refusals[refusal].append(node.name)
        elif stable_at > case.now:
            unstable.append((stable_at, node.name))
        else:
            fitting.append((rank, node.name))
            if len(fitting) == MAX_DESTINATIONS:
                break
    if fitting:
        choice = Choice(victim, room.method, [name for _, name in fitting], rank=fitting[0][0])
        return over_budget(case, victim, room.method) or room.contended(victim) or choice
    if unstable:
        until, name = min(unstable)
        message = f"node {name} has not been Ready for long; waiting until {timestamp(until)}"
        return Obstacle(Unmet.NODE_NOT_STABLE, message, until)
    reasons = [f"{why} ({some_of(nodes)})" for why, nodes in refusals.items()]
    return Obstacle(Unmet.DOES_NOT_FIT, f"a replacement fits on no better node: {some_of(reasons)}")


def _most_telling(obstacles: list[Obstacle]) -> Obstacle:
    if not obstacles:
        message = "no move helps without harming a more important goal; add a node or relax a goal"
        return Obstacle(Unmet.NO_HELPFUL_MOVE, message)
    telling = min(obstacles, key=lambda each: _FURTHEST_FIRST.index(each.reason))
    soonest = min((each.until for each in obstacles if each.until), default=None)
    return Obstacle(telling.reason, telling.message, soonest)
