"""Picks the moves that bring a pool's nodes into the band, and has the arbiter check each.

The band is the pool's mean load, plus or minus load.tolerance. The cost measures how far the nodes
are outside it (see `shares`). The balancer starts with the node that is furthest outside, and
prefers the move to or from that node that lowers the cost most.

Every move lowers the cost, so balancing ends. No pod moves between two nodes that are in the band.
"""

from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import filterfalse, islice
from operator import itemgetter
from typing import NamedTuple

from respread.api import MoveSpec, Unmet
from respread.decisions import Blocker
from respread.messages import some_of
from respread.rebalance.arbiter import grant
from respread.rebalance.arbiter.search import most_telling
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks.probation import avoided_nodes
from respread.rebalance.checks.timetable import may_move
from respread.rebalance.planners.load.movable import Disruption, Movable, MovablePods, PodClass
from respread.rebalance.planners.load.pools import Pool, load_moves_at, running_hot
from respread.rebalance.planners.load.rules import barred, load_request, unsettled
from respread.rebalance.planners.load.shares import Shares
from respread.state import Snapshot

_PARTNERS_AT_ONCE = 12
_MOST_REFUSALS = 200
"""After this many moves for one node are refused because of their destination, the balancer turns
to the next node."""
_MOST_TENTATIVE = 10
# A move that is blocked only for these reasons is tentative: it is counted as if it had been made.
# Otherwise a worse move would be granted in its place.
WAITS_ITS_TURN = (
    Unmet.MOVING,
    Unmet.HOURLY_LIMIT,
    Unmet.TOO_MANY_MOVES,
    Unmet.WAITING_FOR_ROOM,
    Unmet.WAITING_TO_MIGRATE,
)
_NOT_ENFORCED = (Unmet.OBSERVING, Unmet.PAUSED, Unmet.MOVES_PAUSED, Unmet.OUTSIDE_WINDOW)
_ABOUT_THE_NODE = (
    Unmet.DOES_NOT_FIT,
    Unmet.NO_HELPFUL_MOVE,
    Unmet.NODE_NOT_STABLE,
    Unmet.ON_PROBATION,
)
_ABOUT_THE_WORKLOAD = (
    Unmet.COULD_LAND_WORSE,
    Unmet.DEGRADED,
    Unmet.DRAINING,
    Unmet.NO_EXACT_STEERING,
    Unmet.REPACKED,
    Unmet.ROLLING_OUT,
)


class Grant(NamedTuple):
    candidate: Candidate
    spec: MoveSpec


class _Option(NamedTuple):
    pod_class: PodClass
    item: Movable
    destination: str


class PoolBalancer:
    def __init__(
        self,
        snapshot: Snapshot,
        pool: Pool,
        shares: Shares,
        now: datetime,
        prepare: Callable[[Candidate], Candidate | None],
        passing: Collection[str] = (),
    ) -> None:
        """`passing` names the nodes that have been outside the band for less than stableFor.

        That may be a brief spike, so no pod is moved to or from them.
        """
        self._snapshot, self._pool, self._shares, self._now = snapshot, pool, shares, now
        self._prepare, self._movable = prepare, MovablePods(snapshot, pool, now)
        self._passing = set(passing)
        self._ranked = [[name for name in each if name not in passing] for each in shares.of]
        self._barred = set(running_hot(snapshot, pool, shares))
        recent = [
            move.spec
            for name in shares.nodes
            for move in load_moves_at(snapshot, name)
            if now < move.ended + pool.spread.retry_after
        ]
        self._left = {move.source for move in recent}
        self._reached = {move.destinations[0] for move in recent}
        """The destinations of moves for load, in this round or within retryAfter.

        `_left` has their sources. Moving a pod off a node in `_reached`, or onto one in `_left`, is
        a last resort.
        """
        self._set_aside: set[str] = set()
        """The workloads that are not tried again in this round."""
        self._is_unsettled = False
        self._tentative_moves = 0
        self._granted_shares = shares.copy()
        """The nodes' load after the granted moves only, without those that still wait their turn.

        A new move has to lower the cost here too, or its PodMove would be withdrawn at once.
        """
        self._most_disruptive = Disruption.NOT_ENFORCED
        self._blockers: dict[Unmet, Blocker[Unmet]] = {}
        self.next_look: datetime | None = None

    def grants(self) -> Iterator[Grant | None]:
        """Yields each granted move, which the caller has to record before asking for the next.

        A None is neither a move nor the end: it lets the caller do other work in a long search.
        """
        if blocker := unsettled(self._snapshot, self._pool, self._now):
            self._note(blocker)
            self._is_unsettled = True
            return
        for name in self._shares.nodes:
            if blocker := barred(self._snapshot, self._pool.spread, name, self._now):
                self._note(blocker)
                self._barred.add(name)
        for name, blocker in avoided_nodes(self._snapshot, self._pool.spread, self._now):
            if name in self._shares.nodes:
                self._barred.add(name)
                if min(self._shares.sides(name)) < 0:  # Only then is it in the way.
                    self._note(blocker)
        cost = None
        while cost != self._shares.cost:  # Repeat, as a move can unblock a stuck node.
            cost, costs, stuck = self._shares.cost, self._shares.costs, set(self._passing)
            self._movable.forget_groups()
            while self._goes_on and (
                worst := max(
                    filterfalse(stuck.__contains__, costs), key=costs.__getitem__, default=None
                )
            ):
                if not (yield from self._help(worst)):
                    stuck.add(worst)

    @property
    def _goes_on(self) -> bool:
        """Whether to look for more moves.

        The search stops once `_MOST_TENTATIVE` moves wait their turn. If the pool's policy only
        observes, is paused or is outside its windows, one example move is enough for the status.
        """
        has_example = self._most_disruptive < Disruption.NOT_ENFORCED
        has_told = has_example and not may_move(self._pool.record, self._now)
        return self._tentative_moves < _MOST_TENTATIVE and not has_told

    def blocker(self) -> Blocker[Unmet]:
        """Why the nodes that are left outside the band stay there."""
        for reason in (*WAITS_ITS_TURN, *_NOT_ENFORCED, Unmet.BACKING_OFF, Unmet.ON_PROBATION):
            if reason in self._blockers:
                return self._blockers[reason]
        if self._passing and not self._is_unsettled:
            names = some_of(self._passing)
            message = f"the load of {names} has been outside the band for less than stableFor"
            return Blocker(Unmet.SETTLING, message)
        if self._blockers:
            return most_telling(list(self._blockers.values()))
        if why := self._movable.kept_for_spread:
            return Blocker(Unmet.NO_HELPFUL_MOVE, why)
        if self._movable.lacks_metrics:
            return Blocker(Unmet.STALE_VIEW, "pods that might help have no current metrics")
        message = "no allowed move would even out the load; raise load.tolerance, or add a node"
        return Blocker(Unmet.NO_HELPFUL_MOVE, message)

    def _help(self, node: str) -> Generator[Grant | None, None, bool]:
        """Looks for one move to or from this node, and yields it if it is granted.

        Returns whether it found one. A move that only has to wait its turn counts as found.
        """
        refusals = 0
        for option in self._options(node):
            if not option:
                yield None
                continue
            is_worth_waiting = Unmet.SETTLING in self._blockers
            if is_worth_waiting and self._is_chained(option.item.node, option.destination):
                continue
            answer = self._ask(option)
            if isinstance(answer, Grant) or (answer and answer.reason in WAITS_ITS_TURN):
                self._take(option, answer)
                yield answer if isinstance(answer, Grant) else None
                return True
            refusals += self._refuse(option, answer)
            if refusals >= _MOST_REFUSALS or not self._goes_on:
                break
            yield None
        return False

    def _options(self, node: str) -> Iterator[_Option | None]:
        """Yields the moves to or from this node that would lower the cost, in batches.

        A batch covers a few other nodes, starting with those whose load differs most. Its best move
        comes first, and a None marks its end.
        """
        shares, nodes = self._shares, self._shares.nodes
        for pairs in self._pairs(node):
            found = [
                (
                    (is_chained, pod_class.disruption, -gain, pod_class.size),
                    pod_class,
                    items,
                    destination,
                )
                for source, destination in pairs
                for is_chained in [self._is_chained(source, destination)]
                for pod_class, items in self._movable.towards(
                    nodes[source], nodes[destination]
                ).items()
                if (gain := shares.gain(pod_class.size, source, destination)) > 0
                and (
                    not self._tentative_moves
                    or self._granted_shares.gain(pod_class.size, source, destination) > 0
                )
            ]
            found.sort(key=itemgetter(0))
            for _, pod_class, items, destination in found:
                if pod_class.rules.admit(nodes[destination]):
                    able = (item for item in items if self._may(pod_class, item, destination))
                    yield from (_Option(pod_class, item, destination) for item in able)
            yield None

    def _is_chained(self, source: str, destination: str) -> bool:
        return source in self._reached or destination in self._left

    def _pairs(self, node: str) -> Iterator[list[tuple[str, str]]]:
        """Yields batches of (source, destination) pairs, with this node as one of the two.

        Pairs are made for each resource for which the node is outside the band. For that resource,
        no source is below the band, and no destination is above it.
        """
        shares = self._shares
        distances = {each: shares.distance(each, node) for each in range(len(shares.resources))}
        for resource in sorted(filter(distances.get, distances), key=lambda r: -abs(distances[r])):
            ranked, distance = self._ranked[resource], partial(shares.distance, resource)
            ranked.sort(key=shares.of[resource].__getitem__)
            if distances[resource] > 0:
                pairs = ((node, other) for other in ranked if distance(other) <= 0)
            else:
                pairs = ((other, node) for other in reversed(ranked) if distance(other) >= 0)
            usable = (pair for pair in pairs if pair[1] not in self._barred)
            while some := list(islice(usable, _PARTNERS_AT_ONCE)):
                yield some

    def _may(self, pod_class: PodClass, item: Movable, destination: str) -> bool:
        movable = self._movable
        ends = (self._shares.nodes[name].labels for name in (item.node, destination))
        return (
            pod_class.disruption <= self._most_disruptive
            and item.key not in self._set_aside
            and movable.has(item)
            and movable.keeps_its_spread(item, *ends)
        )

    def _ask(self, option: _Option) -> Grant | Blocker[Unmet] | None:
        pod, found = option.item, candidate_of(self._snapshot, option.item.key, self._now)
        if not (candidate := found and self._prepare(found)):
            return None
        size, ends = option.pod_class.size, (pod.node, option.destination)
        answer = grant(load_request(candidate, self._pool, self._shares, pod.uid, size, *ends))
        if candidate.balance.unmet:
            self._set_aside.add(pod.key)  # Its other replicas would be refused as well.
        if isinstance(answer, MoveSpec):
            return Grant(candidate, answer)
        self._note(replace(answer, message=f"{candidate.workload}: {answer.message}"))
        return answer

    def _take(self, option: _Option, answer: Grant | Blocker[Unmet]) -> None:
        pod_class, item, destination = option
        self._movable.note_move(item, destination)
        self._left.add(item.node)
        self._reached.add(destination)
        self._shares.shift(pod_class.size, item.node, destination)
        if isinstance(answer, Blocker):
            self._set_aside.add(item.key)
            self._tentative_moves += 1
        else:
            self._granted_shares.shift(pod_class.size, item.node, destination)

    def _refuse(self, option: _Option, blocker: Blocker[Unmet] | None) -> bool:
        """Handles a refused move.

        Returns whether the same pod may still be tried on another node.
        """
        if blocker and blocker.reason in _ABOUT_THE_NODE:
            return True
        if blocker and blocker.reason in _NOT_ENFORCED:
            self._most_disruptive = Disruption.EVICTION
        self._movable.remove(option.item)
        if not blocker or blocker.reason in _ABOUT_THE_WORKLOAD:
            self._set_aside.add(option.item.key)
        return False

    def _note(self, blocker: Blocker[Unmet]) -> None:
        self._blockers.setdefault(blocker.reason, blocker)
        self.next_look = min(filter(None, (self.next_look, blocker.until)), default=None)
