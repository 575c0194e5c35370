"""Planners find problems, and ask the arbiter for the moves that would repair them."""

from collections.abc import Sequence

from respread.api import MoveSpec, PodMove, Unmet
from respread.decisions import Blocker
from respread.rebalance import arbiter
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.load import LoadPlanner
from respread.rebalance.planners.spread import SpreadPlanner
from respread.rebalance.request import MoveRequest, Planner
from respread.state import Pod, Snapshot

PLANNERS: tuple[Planner, ...] = (SpreadPlanner(), LoadPlanner())
"""The planners, the most important first.

For each workload, only the first one with a request is used.
"""


def request_for(candidate: Candidate) -> MoveRequest | None:
    return next(filter(None, (planner.request(candidate) for planner in PLANNERS)), None)


def decide(candidate: Candidate) -> MoveSpec | Blocker[Unmet] | None:
    """The workload's next move for spread, or what blocks it, such as a move under way.

    None if there is nothing to repair. Moves for load are decided by `PoolBalancer` instead.
    """
    request = request_for(candidate)
    return arbiter.grant(request) if request else arbiter.move_under_way(candidate)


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
