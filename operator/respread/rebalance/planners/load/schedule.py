"""Plans all of a pool's moves for load in a simulation, and then has them granted one by one.

`respread plan` shows the same simulation, so a run does what it showed. Choosing anew after each
move would not: which pods are free to move then depends on which moves happen to have ended.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from respread.api import MoveSpec, Unmet
from respread.decisions import Blocker
from respread.rebalance.arbiter import grant
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.planners.load.balancer import WAITS_ITS_TURN, Grant, PoolBalancer
from respread.rebalance.planners.load.pools import Pool, running_hot
from respread.rebalance.planners.load.rules import load_request, unsettled
from respread.rebalance.planners.load.shares import Shares
from respread.state import Snapshot
from respread.workloads.launchers import relocate

_MOST_HELD = 20

Prepare = Callable[[Candidate], Candidate | None]


class Step(NamedTuple):
    key: str
    """The key of the pod's workload."""
    move: MoveSpec


class Rehearsal:
    """Simulates moves for load on `what_if` and `shares`, until the pool is even or none helps."""

    def __init__(
        self, what_if: Snapshot, pool: Pool, shares: Shares, now: datetime, prepare: Prepare
    ) -> None:
        self._what_if, self._pool, self._shares, self._now = what_if, pool, shares, now
        self._prepare = prepare
        self.blocker: Blocker[Unmet] | None = None
        """Once `grants` has ended, why nodes are still outside the band, if any are."""

    def grants(self, passing: Collection[str] = ()) -> Iterator[Grant | None]:
        """Yields each move just before it is made, and None now and then in a long search."""
        what_if, pool, shares = self._what_if, self._pool, self._shares
        while (cost := shares.cost) and not self.blocker:
            # The balancer changes the shares even for moves that have to wait, so it gets a copy.
            balancer = PoolBalancer(what_if, pool, shares.copy(), self._now, self._prepare, passing)
            for each in balancer.grants():
                yield each
                if each:
                    move, node = each.spec, each.spec.destinations[0]
                    relocate(what_if, each.candidate.replica(move.pod.uid), node)
                    shares.shift(pool.size(move.load or {}), move.source, node)
            if shares.cost >= cost:
                self.blocker = replace(balancer.blocker(), until=balancer.next_look)


class Schedule:
    """The planned moves of one pool that have yet to be granted."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.waits_for: Blocker[Unmet] | None = None
        """After `grants`, what holds up the first step that only has to wait its turn."""

    def grants(
        self, snapshot: Snapshot, pool: Pool, shares: Shares, now: datetime, prepare: Prepare
    ) -> Iterator[Grant | None]:
        """Yields the steps that can be made now. The caller records each before it asks for more.

        Each is checked as if it were new, and has to lower the cost by itself.
        """
        self.waits_for = unsettled(snapshot, pool, now)
        hot, held = set(running_hot(snapshot, pool, shares)), list[MoveSpec]()
        for step in [] if self.waits_for else list(self.steps):
            move, ends = step.move, (step.move.source, step.move.destinations[0])
            found = candidate_of(snapshot, step.key, now)
            candidate = prepare(found) if found and shares.nodes.keys() >= set(ends) else None
            size, answer = pool.size(move.load or {}), None
            if candidate and ends[1] not in hot and _may_overtake(pool, shares, move, held):
                answer = grant(load_request(candidate, pool, shares, move.pod.uid, size, *ends))
            if candidate and isinstance(answer, MoveSpec):
                self.steps.remove(step)
                shares.shift(size, *ends)
                yield Grant(candidate, answer)
                continue
            if isinstance(answer, Blocker) and answer.reason in WAITS_ITS_TURN:
                self.waits_for = self.waits_for or answer
            held.append(move)
            if len(held) >= _MOST_HELD:
                return
            yield None


def _may_overtake(pool: Pool, shares: Shares, move: MoveSpec, earlier: list[MoveSpec]) -> bool:
    """Whether as many of the earlier moves would still help, if this one were made before them."""
    return not earlier or _helping(pool, shares, [move, *earlier]) > _helping(pool, shares, earlier)


def _helping(pool: Pool, shares: Shares, moves: list[MoveSpec]) -> int:
    """How many of the moves lower the cost, if each that does is made in turn."""
    made = []
    for move in moves:
        size, source, to = pool.size(move.load or {}), move.source, move.destinations[0]
        if shares.nodes.keys() >= {source, to} and shares.gain(size, source, to) > 0:
            shares.shift(size, source, to)
            made.append((size, to, source))
    for undo in made:
        shares.shift(*undo)
    return len(made)
