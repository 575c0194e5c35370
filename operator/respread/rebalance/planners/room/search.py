"""Finds the fewest moves off one node after which a Pending pod fits there.

Each move is granted by the arbiter in a simulation, on top of the moves before it.
"""

from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from respread.api import Cause, MoveSpec, Policy, Unmet
from respread.api.v1alpha1.podmove import WayFor
from respread.rebalance.arbiter import grant
from respread.rebalance.candidate import Candidate, candidate_with
from respread.rebalance.planners.effects import Effects
from respread.rebalance.planners.placement import (
    MODES,
    PlacedRequest,
    fullest_first,
    share_of,
    waived_for,
)
from respread.rebalance.steering.soft_taint import MOST_NODES
from respread.scheduling import Placer
from respread.scheduling.shortage import lack_on
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.needs import Needs
from respread.state.node_index import NodeSet, union
from respread.workloads.launchers import relocate
from respread.workloads.owners import keeps_replicas

_MOST_TRIES = 3000
"""How many simulated moves one search may ask for."""
_MOST_SETS = 20_000
"""How many sets of pods one search may add up."""
# These pass, or hold up all moves alike. The first move still has to get past them.
_TIMING = frozenset(
    {
        Unmet.SETTLING,
        Unmet.TOO_MANY_MOVES,
        Unmet.HOURLY_LIMIT,
        Unmet.WAITING_TO_MIGRATE,
        Unmet.STALE_VIEW,
    }
)

_Steps = Generator[None, None, "list[Step] | None"]


class Step(NamedTuple):
    pod: Pod
    move: MoveSpec


@dataclass(frozen=True, kw_only=True)
class RoomRequest(PlacedRequest):
    harmless: NodeSet
    """The other nodes on which the pod would harm no goal or spread constraint."""

    def harmful_nodes(self, pod: Pod) -> NodeSet:
        eligible = self.candidate.snapshot.node_index.eligible_for(pod.needs.node_rules)
        return eligible & ~self.harmless

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        """All but the planned node, unless that is more than steering may taint."""
        others = super().unhelpful_nodes(pod)
        return others if others.bit_count() <= MOST_NODES else self.harmful_nodes(pod)


def room_request(
    candidate: Candidate, pod: Pod, policy: Policy, way: WayFor, order: Sequence[str]
) -> RoomRequest:
    """`policy` is that of the Pending pod, and `order` the nodes to try."""
    index = candidate.snapshot.node_index
    harmless = union(n for effect, n in Effects(candidate).of(pod) if not effect.harms_a_spread)
    order = [name for name in order if index.named(name) & harmless]
    return RoomRequest(
        candidate,
        Cause.MAKE_ROOM,
        f"pod {way.name} lacks room",
        [pod],
        union(map(index.named, order)),
        other_policy=None if policy.name == candidate.policy.name else policy,
        waives=waived_for(pod),
        way_for=way,
        order=order,
        harmless=harmless,
    )


def way_for(pod: Pod, nodes: Sequence[str] = ()) -> WayFor:
    return WayFor(
        name=pod.name,
        uid=pod.uid,
        namespace=pod.namespace,
        workload=pod.owner.uid if pod.owner else "",
        awaited={pod.uid: ""},
        nodes=sorted(set(nodes)),
    )


class RoomSearch:
    def __init__(
        self,
        snapshot: Snapshot,
        pod: Pod,
        policy: Policy,
        now: datetime,
        consents: Callable[[Candidate], bool],
        can_move: dict[Hashable, bool],
    ) -> None:
        """`can_move` remembers which pods could move if no other did. Searches may share it."""
        self._snapshot, self._pod, self._policy, self._now = snapshot, pod, policy, now
        self._consents, self._can_move = consents, can_move
        self._roomy: dict[Needs, NodeSet] = {}
        self._tries = self._sets = 0

    def steps(self, nodes: Sequence[Node], most: int) -> _Steps:
        """Returns the shortest way of up to `most` moves off one of the nodes, or None.

        It yields after each simulated move.
        """
        offers: dict[str, tuple[Mapping[str, int], list[Pod]]] = {}
        for count in range(1, most + 1):
            for node in nodes:
                if node.name not in offers:
                    lacking = lack_on(self._snapshot, self._pod, node)
                    offers[node.name] = lacking, self._on(node, lacking)
                    yield
                lack, pods = offers[node.name]
                is_enough = self._could_free(pods, lack, count)
                if is_enough and (way := (yield from self._way_off(node, pods, lack, count))):
                    return way
                if self._tries > _MOST_TRIES or self._sets > _MOST_SETS:
                    return None
        return None

    def _way_off(self, node: Node, pods: list[Pod], lack: Mapping[str, int], count: int) -> _Steps:
        pods = sorted(pods, key=lambda pod: (share_of(node, pod), pod.name))
        for chosen in self._sets_freeing(pods, lack, count):
            can_move = yield from self._each_can_move(chosen)
            if can_move and (way := (yield from self._place(self._snapshot, chosen, node))):
                return way
            yield
        return None

    def _on(self, node: Node, lack: Mapping[str, int]) -> list[Pod]:
        """The node's pods that take some of what is lacking, and that another node has room for."""
        others = ~self._snapshot.node_index.named(node.name)
        is_useful: dict[Needs, bool] = {}
        pods = [p for p in self._snapshot.pods_on[node.name] if p.node and keeps_replicas(p.owner)]
        for needs in {pod.needs for pod in pods}:
            if needs not in self._roomy:
                self._roomy[needs] = _roomy(self._snapshot, needs)
            is_useful[needs] = bool(self._roomy[needs] & others and lack.keys() & needs.room.keys())
        return [pod for pod in pods if is_useful[pod.needs]]

    def _each_can_move(self, pods: list[Pod]) -> Generator[None, None, bool]:
        """Whether each of the pods could move if no other did."""
        for pod in pods:
            if (key := _likeness(pod)) not in self._can_move:
                self._can_move[key] = any(self._moves(self._snapshot, pod, 1))
                yield
            if not self._can_move[key]:
                return False
        return True

    def _is_stuck(self, pod: Pod) -> bool:
        return self._can_move.get(_likeness(pod)) is False

    @staticmethod
    def _could_free(pods: Sequence[Pod], lack: Mapping[str, int], count: int) -> bool:
        def most_of(resource: str) -> int:
            return sum(sorted(pod.needs.room.get(resource, 0) for pod in pods)[-count:])

        return len(pods) >= count and all(most_of(r) >= amount for r, amount in lack.items())

    def _sets_freeing(
        self, pods: Sequence[Pod], lack: Mapping[str, int], count: int
    ) -> Iterator[list[Pod]]:
        """The sets of exactly `count` pods that free what is lacking, each with its largest first.

        Sets of smaller pods come first, as those are easier to place and quicker to move.
        A pod is left out from the moment that it is found unable to move.
        """
        if not lack and not count:
            yield []
        if not lack or not count:
            return
        pods = [pod for pod in pods if not self._is_stuck(pod)]
        for place, pod in enumerate(pods):
            self._sets += 1
            if self._tries > _MOST_TRIES or self._sets > _MOST_SETS:
                return
            # Of replicas that are alike, only the last is taken as the largest of a set.
            if any(_likeness(p) == _likeness(pod) for p in pods[place + 1 :][:1]):
                continue
            rest = Counter(lack) - Counter(pod.needs.room)
            if count == 1 or self._could_free(pods[:place], rest, count - 1):
                for others in self._sets_freeing(pods[:place], rest, count - 1):
                    if self._is_stuck(pod):
                        break
                    yield [pod, *others]

    def _place(self, snapshot: Snapshot, pods: list[Pod], node: Node) -> _Steps:
        """Finds a destination for each pod in turn. None unless the Pending pod then fits."""
        if not pods:
            return None if Placer(Simulation(snapshot, self._pod)).refusal(node) else []
        # The other pods can take the room on only so many nodes, so one more choice is enough.
        for move in self._moves(snapshot, pods[0], len(pods)):
            yield
            relocate(after := snapshot.what_if(), pods[0], move.destinations[0])
            if (rest := (yield from self._place(after, pods[1:], node))) is not None:
                return [Step(pods[0], move), *rest]
        return None

    def _moves(self, snapshot: Snapshot, pod: Pod, most: int) -> Iterator[MoveSpec]:
        """Up to `most` moves of the pod, to the fullest nodes on which it fits.

        That leaves the emptier nodes for larger pods.
        """
        roomy = _roomy(snapshot, pod.needs) & ~snapshot.node_index.named(pod.node)
        found = candidate_with(snapshot, pod, self._now) if roomy else None
        if not found or not self._consents(found[0]):
            return
        order = fullest_first(snapshot, pod, roomy)
        request = room_request(*found, self._policy, way_for(self._pod), order)
        modes = frozenset() if request.other_policy else MODES
        request = replace(request, other_policy=None, waives=request.waives | _TIMING | modes)
        for _ in range(most):
            self._tries += 1
            if not isinstance(move := grant(request), MoveSpec):
                return
            yield move
            rest = request.order[request.order.index(move.destinations[0]) + 1 :]
            request = replace(request, order=rest)


def _likeness(pod: Pod) -> Hashable:
    """Pods that agree in this are taken to be equally movable."""
    return pod.node, pod.owner, pod.needs, pod.claims, pod.kept_by


def _roomy(snapshot: Snapshot, needs: Needs) -> NodeSet:
    full = union(snapshot.free_capacity.short_of(*each) for each in needs.room.items())
    return snapshot.node_index.taking_pods & ~full
