"""Works out, for each Pending pod, what it lacks and which moves would place it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Self

from msgspec import structs

from respread.api import MoveSpec, Shortage, Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import count_of
from respread.rebalance.arbiter import grant
from respread.rebalance.candidate import Candidate, candidate_with
from respread.rebalance.checks.probation import why_avoided
from respread.rebalance.checks.timetable import may_move
from respread.rebalance.membership import SpreadPolicy
from respread.rebalance.planners.room.pending import MOST_MOVES, Tries, pending_pods
from respread.rebalance.planners.room.search import RoomSearch, Step, room_request, way_for
from respread.scheduling.shortage import lack_of
from respread.state import Node, Pod, Snapshot
from respread.workloads.census import name_of
from respread.workloads.launchers import relocate

_MOST_SEARCHES = 20
"""For how many Pending pods a way is looked for at a time, with makeRoom on and again without."""

_Working = Generator[None, None, "Outlook"]


@dataclass(frozen=True)
class Outlook:
    pod: Pod
    policy: SpreadPolicy
    reason: Shortage
    message: str
    node: str | None = None
    """The node on which the pod would fit after `steps`."""
    steps: Sequence[Step] = ()
    is_counted_on: bool = False
    """Whether the outlooks of later pods take this pod's moves as made."""
    until: datetime | None = None
    """When the outlook may change, even if the cluster has not."""


class RoomPlan:
    """The outlook of each Pending pod, the highest priority first.

    Each is planned for as if the moves for those before it had been made, if they may be.
    """

    def __init__(self, snapshot: Snapshot, now: datetime, helped: Mapping[str, datetime]) -> None:
        """`helped` has, by UID, until when an autoscaler is expected to be adding a node."""
        self._snapshot, self._now, self._helped = snapshot, now, helped
        self._what_if, self._searches = snapshot.what_if(), Counter[bool]()
        self._can_move = defaultdict[Hashable, dict[Hashable, bool]](dict)
        self.outlooks: list[Outlook] = []

    def finished(self) -> Self:
        deque(self.steps(), maxlen=0)
        return self

    def steps(self) -> Iterator[None]:
        pending, index = pending_pods(self._snapshot), self._what_if.node_index
        for pod in list(self._snapshot.pods_terminating[True]) if pending else ():
            if index.named(pod.node) & index.ready:
                self._what_if.remove(pod)
        hopeless: dict[Hashable, Outlook] = {}
        for pod, policy in pending:
            key = pod.owner, pod.needs, pod.claims, pod.nominated_node
            found = hopeless.get(key) or (yield from self._outlook(pod, policy))
            if found.reason in (Shortage.NO_NODE_SUITS, Shortage.NO_WAY):
                hopeless[key] = found
            self.outlooks.append(self._unless_new(replace(found, pod=pod)))
            if found.node and (found.is_counted_on or not found.steps):
                for step in found.steps:
                    relocate(self._what_if, step.pod, step.move.destinations[0])
                self._what_if.put(structs.replace(pod, node=found.node))
                self._can_move.clear()
            yield

    def _unless_new(self, found: Outlook) -> Outlook:
        until = (found.pod.unschedulable_since or self._now) + found.policy.spread.stable_for
        if until <= self._now:
            return found
        message = f"{found.message}; it has been unschedulable for less than stableFor"
        return replace(found, reason=Shortage.BEING_SCHEDULED, message=message, until=until)

    def _outlook(self, pod: Pod, policy: SpreadPolicy) -> _Working:
        def outlook(reason: Shortage, message: str, until: datetime | None = None) -> Outlook:
            return Outlook(pod, policy, reason, message, until=until)

        if pod.nominated_node:
            return outlook(Shortage.BEING_SCHEDULED, f"it is nominated for {pod.nominated_node}")
        tries = Tries.of(self._snapshot, pod, policy.spread)
        for move in (each for each in tries.moves if each.is_open):
            message = f"PodMove {move.path} is making room for it on {move.spec.source}"
            return replace(outlook(Shortage.MAKING_ROOM, message), is_counted_on=True)
        lacking, fitting, short = lack_of(
            self._what_if, pod, lambda node: not why_avoided(node, policy.spread, self._now)
        )
        if fitting:
            message = f"it fits on {fitting}, or will once terminating pods are gone"
            return replace(outlook(Shortage.BEING_SCHEDULED, message), node=fitting)
        if not short:
            return outlook(Shortage.NO_NODE_SUITS, lacking)
        if self._now < (until := self._helped.get(pod.uid, self._now)):
            message = f"{lacking}; an autoscaler is adding a node for it"
            return outlook(Shortage.BEING_SCHEDULED, message, until)
        if self._searches[policy.spread.make_room] >= _MOST_SEARCHES:
            message = f"{lacking}; {_MOST_SEARCHES} other Pending pods come first"
            return outlook(Shortage.NO_WAY, message)
        return (yield from self._way(outlook(Shortage.NO_WAY, lacking), list(short), tries))

    def _way(self, found: Outlook, nodes: list[Node], tries: Tries) -> _Working:
        is_on, steps = found.policy.spread.make_room, None
        search = partial(self._search, found, tries)
        if is_on and (run := tries.unfinished(self._now)):
            same = [node for node in nodes if node.name == run[-1].spec.source]
            steps = yield from search(_consents).steps(same, MOST_MOVES - len(run))
        if not steps and tries.next_try and self._now < tries.next_try:
            last = tries.moves[-1]
            message = (
                f"{found.message}, even after PodMove {last.path} ({last.status.message}); "
                f"next try at {timestamp(tries.next_try)}"
            )
            return replace(
                found, reason=Shortage.BACKING_OFF, message=message, until=tries.next_try
            )
        self._searches[is_on] += 1
        if is_on and not steps:
            steps = yield from search(_consents).steps(nodes, MOST_MOVES)
        reason = Shortage.MAKING_ROOM if steps else Shortage.MAKE_ROOM_OFF
        if not steps and not (is_on and _all_consent(self._snapshot)):
            steps = yield from search(_as_if_consenting).steps(nodes, MOST_MOVES)
        if not steps:
            message = f"{found.message}, and no way was found to free that on any node"
            # A node may become stable, or a back-off end, with no change in the cluster.
            return replace(found, message=message, until=self._now + found.policy.spread.stable_for)
        node = steps[0].move.source
        moves = ", ".join(f"{name_of(s.pod)[1]} to {s.move.destinations[0]}" for s in steps)
        message = (
            f"{found.message}; {count_of(len(steps), 'move')} off {node} would place it: {moves}"
        )
        found = replace(found, reason=reason, message=message, node=node, steps=steps)
        return self._unless_held(found) if reason == Shortage.MAKING_ROOM else found

    def _unless_held(self, found: Outlook) -> Outlook:
        if not may_move(found.policy.record, self._now):
            answer = first_move(self._snapshot, found, self._now, lambda each: each)
            return held(found, answer) if isinstance(answer, Blocker) else found
        return replace(found, is_counted_on=True)

    def _search(
        self, found: Outlook, tries: Tries, consents: Callable[[Candidate], bool]
    ) -> RoomSearch:
        pod, policy = found.pod, found.policy.record
        # The nodes that earlier moves keep for a pod are open to its own search alone.
        can_move = self._can_move[policy.name, consents, pod.uid if tries.moves else None]
        return RoomSearch(self._what_if, pod, policy, self._now, consents, can_move)


def first_move(
    snapshot: Snapshot, found: Outlook, now: datetime, prepare: Callable[[Candidate], Candidate]
) -> tuple[Candidate, MoveSpec] | Blocker[Unmet]:
    """Asks the arbiter for the first move of the way, in the cluster as it is now.

    Its record keeps the node for the Pending pod, and the destinations of the moves to come.
    """
    first, *later = found.steps
    pod = snapshot.pods.get(first.pod.uid)
    if not pod or not (mover := candidate_with(snapshot, pod, now)):
        return Blocker(Unmet.SETTLING, f"pod {first.pod.name} has just changed")
    way = way_for(found.pod, [first.move.source, *(step.move.destinations[0] for step in later)])
    candidate, order = prepare(mover[0]), first.move.destinations
    answer = grant(room_request(candidate, mover[1], found.policy.record, way, order))
    return (candidate, answer) if isinstance(answer, MoveSpec) else answer


def held(found: Outlook, blocker: Blocker[Unmet]) -> Outlook:
    """The outlook of a pod whose first move may not begin now."""
    is_brief = blocker.reason.has_a_deadline or blocker.reason == Unmet.MOVING
    reason = Shortage.MAKING_ROOM if is_brief else Shortage.MOVE_HELD
    message = f"{found.message}; {blocker.reason}: {blocker.message}"
    return replace(found, reason=reason, message=message, until=blocker.until)


def _consents(candidate: Candidate) -> bool:
    return candidate.spread.make_room


def _as_if_consenting(candidate: Candidate) -> bool:
    return True


def _all_consent(snapshot: Snapshot) -> bool:
    return all(each.spread.make_room for each in snapshot.policies if each.spread)
