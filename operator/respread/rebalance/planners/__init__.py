"""Planners find problems, and ask the arbiter for the moves that would repair them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from respread.api import MoveSpec, PodMove, Unmet
from respread.decisions import Blocker
from respread.rebalance import arbiter
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.drain import DrainPlanner
from respread.rebalance.planners.load import LoadPlanner
from respread.rebalance.planners.repair.required import RequiredRulesPlanner
from respread.rebalance.planners.repair.wishes import ConstraintsPlanner, PreferredNodesPlanner
from respread.rebalance.planners.room import RoomPlanner
from respread.rebalance.planners.spread import SpreadPlanner
from respread.rebalance.request import MoveRequest, Planner
from respread.state import Pod, Snapshot

PLANNERS: tuple[Planner, ...] = (
    DrainPlanner(),
    RequiredRulesPlanner(),
    RoomPlanner(),
    SpreadPlanner(),
    ConstraintsPlanner(),
    PreferredNodesPlanner(),
    LoadPlanner(),
)
"""The planners, the most important first.

A move improves what its planner looks at, and harms nothing that an earlier one does. So moves end.
"""
# If waiting will not get a request past its blocker soon, the next planner has its turn.
_DEAD_ENDS = (
    Unmet.CANNOT_JUDGE,
    Unmet.CANNOT_MIGRATE,
    Unmet.CANNOT_SURGE,
    Unmet.COULD_LAND_WORSE,
    Unmet.DOES_NOT_FIT,
    Unmet.NO_HELPFUL_MOVE,
    Unmet.NO_PREFERRED_ROOM,
    Unmet.ON_PROBATION,
    Unmet.UNMOVABLE,
)


def requests_for(candidate: Candidate) -> Iterator[MoveRequest]:
    return filter(None, (planner.request(candidate) for planner in PLANNERS))


def decide(candidate: Candidate) -> MoveSpec | Blocker[Unmet] | None:
    """The next move for this workload's sake, or what blocks it, such as a move under way.

    The move may take another workload's pod; see `mover_of`. None if there is nothing to repair.
    Moves for a drain, for room and for load are planned for many workloads at once, and not here.
    """
    if blocker := arbiter.move_under_way(candidate):
        return blocker
    dead_ends = []
    for answer in filter(None, (_ask(planner, candidate) for planner in PLANNERS)):
        if isinstance(answer, MoveSpec) or answer.reason not in _DEAD_ENDS:
            return answer
        dead_ends.append(answer)
    until = min((each.until for each in dead_ends if each.until), default=None)
    return replace(dead_ends[0], until=until) if dead_ends else None


def _ask(planner: Planner, candidate: Candidate) -> MoveSpec | Blocker[Unmet] | None:
    if not (request := planner.request(candidate)):
        return None
    if isinstance(answer := arbiter.grant(request), MoveSpec):
        return answer
    other = planner.instead(request, answer)
    return arbiter.grant(other) if isinstance(other, MoveRequest) else other


def request_behind(candidate: Candidate, move: PodMove) -> MoveRequest | str:
    """Asks the planners again for the request that led to this PodMove, given the current state.

    Returns a message instead if no planner still wants the move.
    """
    answers = [planner.request_behind(candidate, move) for planner in _planners_of(move.spec)]
    return next((each for each in answers if isinstance(each, MoveRequest)), answers[0])


def landed_well(snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod) -> bool:
    return pod.node in move.destinations or any(
        planner.accepts_landing(snapshot, replicas, move, pod) for planner in _planners_of(move)
    )


def _planners_of(move: MoveSpec) -> list[Planner]:
    return [planner for planner in PLANNERS if move.cause in planner.causes]
