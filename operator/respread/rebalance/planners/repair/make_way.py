"""Finds the fewest moves that repair a required rule, when the pod cannot simply move.

Other pods may have to leave a node, a companion may have to go first, or pods that need the moving
one may have to follow it. Each move of a way is granted by the arbiter in a simulation. Only the
first is made; the search then runs again, and finds the shorter rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from respread.api import Cause, Unmet
from respread.api.v1alpha1.podmove import MAX_DESTINATIONS, WayFor
from respread.decisions import Blocker
from respread.meta import Labels
from respread.rebalance.arbiter import grant
from respread.rebalance.candidate import Candidate, candidate_with
from respread.rebalance.checks.off_limits import dependents_of
from respread.rebalance.planners.placement import MODES
from respread.rebalance.planners.repair.rules import (
    Breach,
    RequiredMove,
    running_companions,
)
from respread.rebalance.request import MoveRequest
from respread.scheduling.shortage import lack_on
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.workloads.launchers import relocate
from respread.workloads.owners import keeps_replicas

_MOST_MOVES = 4
"""The length of the longest way that is looked for, not counting pods that follow."""
_MOST_TRIES = 200
_MOST_PODS = 3
_MOST_NODES = 8
_MOST_HELPERS = 4
# These pass, or hold up all moves alike. The first move of a way still has to get past them.
_TIMING = frozenset(
    {Unmet.SETTLING, Unmet.TOO_MANY_MOVES, Unmet.HOURLY_LIMIT, Unmet.WAITING_TO_MIGRATE}
)


class _Way(NamedTuple):
    moves: list[RequiredMove]
    landings: list[str]
    after: Snapshot

    def then(self, rest: "_Way") -> "_Way":
        return _Way(self.moves + rest.moves, self.landings + rest.landings, rest.after)


class _Aim(NamedTuple):
    """One pod that has to get to one of some nodes."""

    pod: Pod
    nodes: NodeSet
    waiting: frozenset[str] = frozenset()
    """The UIDs of the pods that move after this one."""
    kept: NodeSet = 0
    """The nodes that those pods will go to."""


def first_move(
    candidate: Candidate, breaches: Sequence[Breach]
) -> MoveRequest | Blocker[Unmet] | None:
    """The first move of the shortest way that repairs one of the breaches, if any is found.

    A Blocker if no other pod has to move, as the room will be there once a terminating pod is gone.
    """
    snapshot, index = candidate.snapshot.what_if(), candidate.snapshot.node_index
    for pod in list(snapshot.pods_terminating[True]):
        if index.named(pod.node) & index.ready:
            snapshot.remove(pod)
    searches = (_Search(candidate, breach).run(snapshot) for breach in breaches[:_MOST_PODS])
    return next(filter(None, searches), None)


class _Search:
    def __init__(self, candidate: Candidate, breach: Breach) -> None:
        self._candidate, self._breach = candidate, breach
        self._index, self._tries = candidate.snapshot.node_index, 0
        pod, key = breach.pod, candidate.workload.uid
        self._way_for = WayFor(namespace=pod.namespace, name=pod.name, uid=pod.uid, workload=key)

    def run(self, snapshot: Snapshot) -> MoveRequest | Blocker[Unmet] | None:
        pod = self._breach.pod
        if isinstance(self._move(snapshot, _Aim(pod, self._index.all)), _Way):
            message = f"waiting for a terminating pod that keeps pod {pod.name} off a better node"
            return Blocker(Unmet.WAITING_FOR_ROOM, message)
        way = self._shortest(snapshot)
        return self._for_real(way) if way else None

    def _shortest(self, snapshot: Snapshot) -> _Way | None:
        aim = _Aim(self._breach.pod, self._index.all)
        if self._breach.cause == Cause.POD_AFFINITY:
            found = next(self._companion_comes(snapshot), None)
        else:
            found = next(self._others_follow(snapshot), None)
        for most in range(2, min(len(found.moves), _MOST_MOVES + 1) if found else _MOST_MOVES + 1):
            if way := next(self._ways(snapshot, aim, most), None):
                return way
        return found

    def _companion_comes(self, snapshot: Snapshot) -> Iterator[_Way]:
        """Ways of one move, in which the pod stays and a pod that it needs joins it."""
        pod = self._breach.pod
        for other, nodes in self._companions_for(snapshot, pod, snapshot.node_labels(pod.node)):
            if isinstance(way := self._move(snapshot, _Aim(other, nodes)), _Way):
                yield way

    def _others_follow(self, snapshot: Snapshot) -> Iterator[_Way]:
        """Ways in which the pod moves first, and then each pod that needs it."""
        pod = self._breach.pod
        followers = {other.uid: other for other, _ in dependents_of(snapshot, pod)}
        if not 0 < len(followers) <= MAX_DESTINATIONS:
            return
        for node in self._targets(snapshot, _Aim(pod, self._index.all)):
            way = self._move(
                snapshot, _Aim(pod, self._index.named(node.name), waiting=frozenset(followers))
            )
            for other in followers.values():
                if isinstance(way, _Way):
                    last = self._move(way.after, _Aim(other, self._index.all), Cause.POD_AFFINITY)
                    way = way.then(last) if isinstance(last, _Way) else last
            if isinstance(way, _Way):
                yield way

    def _ways(self, snapshot: Snapshot, aim: _Aim, most: int) -> Iterator[_Way]:
        """Ways of up to `most` moves, the last of which meets the aim."""
        if isinstance(direct := self._move(snapshot, aim), _Way):
            yield direct
            return
        if most < 2 or direct != Unmet.DOES_NOT_FIT:
            return
        for node in self._targets(snapshot, aim):
            there, waiting = self._index.named(node.name), aim.waiting | {aim.pod.uid}
            for helper, nodes in self._helpers(snapshot, aim, node):
                first = _Aim(helper, nodes & ~aim.kept, waiting, aim.kept | there)
                for start in self._ways(snapshot, first, most - 1):
                    ends = self._ways(
                        start.after, aim._replace(nodes=there), most - len(start.moves)
                    )
                    yield from map(start.then, ends)

    def _move(self, snapshot: Snapshot, aim: _Aim, cause: Cause | None = None) -> _Way | Unmet:
        """Simulates one move, or returns why it may not be made."""
        self._tries += 1
        own, breach, cause = self._candidate, self._breach, cause or self._breach.cause
        found = candidate_with(snapshot, aim.pod, own.now) if self._tries <= _MOST_TRIES else None
        if not found or cause not in found[0].spread.repair:
            return Unmet.UNMOVABLE
        candidate, pod = found
        is_same_policy = candidate.policy.name == own.policy.name
        request = RequiredMove(
            candidate,
            cause,
            breach.message,
            [pod],
            aim.nodes,
            waives=_TIMING | (MODES if is_same_policy else frozenset()),
            is_required=True,
            way_for=None if pod.uid == breach.pod.uid else self._way_for,
            may_abandon=aim.waiting,
        )
        if isinstance(answer := grant(request), Blocker):
            return answer.reason
        relocate(after := snapshot.what_if(), pod, answer.destinations[0])
        chosen = union(map(self._index.named, answer.destinations))
        return _Way([replace(request, destinations=chosen)], answer.destinations[:1], after)

    def _for_real(self, way: _Way) -> MoveRequest:
        """The request for the way's first move, in the real cluster."""
        own, simulated = self._candidate, way.moves[0]
        mover, later = simulated.candidate, [each.pods[0] for each in way.moves[1:]]
        # The pod itself moves last, unless others follow it.
        awaited = {pod.uid: pod.node for pod in (later[-1:] if simulated.way_for else later)}
        is_same = mover.policy.name == own.policy.name
        # `plan` passes in a policy as if it enforced, and that holds for all of its workloads.
        candidate = replace(
            mover, snapshot=own.snapshot, policy=own.policy if is_same else mover.policy
        )
        other_policy = None if is_same else own.policy
        return replace(
            simulated,
            candidate=candidate,
            other_policy=other_policy,
            waives=frozenset(),
            way_for=self._way_for.replace(awaited=awaited, nodes=sorted(set(way.landings[1:]))),
        )

    def _targets(self, snapshot: Snapshot, aim: _Aim) -> list[Node]:
        """A few nodes that admit the pod and are large enough, the nearest to fitting first."""
        pod, index = aim.pod, self._index
        nodes = aim.nodes & index.eligible_for(pod.needs.node_rules) & ~index.named(pod.node)
        room = pod.needs.room.items()
        large = (
            n for n in index.members(nodes) if all(n.allocatable.get(r, 0) >= a for r, a in room)
        )
        by_lack = sorted(large, key=lambda node: sum(_lack(snapshot, pod, node).values()))
        return by_lack[:_MOST_NODES] if self._tries < _MOST_TRIES else []

    def _helpers(self, snapshot: Snapshot, aim: _Aim, node: Node) -> Iterator[tuple[Pod, NodeSet]]:
        """Pods whose move would help the pod onto the node, each with where it may go."""
        pod, index = aim.pod, self._index
        simulation, elsewhere = Simulation(snapshot, pod), index.all & ~index.named(node.name)
        rivals = [
            (other, index.all & ~index.within(key, [node.labels[key]]))
            for other, term in simulation.conflicts()
            if (key := term.topology_key) in node.labels
            and simulation.domain_of(other, key) == node.labels[key]
        ]
        rivals += [
            (other, elsewhere)
            for other in simulation.others_on(node)
            if any(a.collides_with(b) for a in pod.needs.host_ports for b in other.needs.host_ports)
        ]
        found: Iterable[tuple[Pod, NodeSet]]
        if rivals:  # All of them have to go, so the order does not matter.
            found = rivals[:1]
        elif lack := _lack(snapshot, pod, node):
            found = ((other, elsewhere) for other in _by_room_freed(simulation, node, lack))
        else:
            found = self._companions_for(snapshot, pod, node.labels)
        free = (
            each
            for each in found
            if each[0].uid not in aim.waiting and keeps_replicas(each[0].owner)
        )
        return islice(free, _MOST_HELPERS)

    def _companions_for(
        self, snapshot: Snapshot, pod: Pod, place: Labels
    ) -> list[tuple[Pod, NodeSet]]:
        """Pods that satisfy the pod's affinity, each with the nodes near a node of these labels."""
        near = self._index.all
        for key in {term.topology_key for term in pod.needs.affinity}:
            near &= self._index.within(key, [place.get(key)])
        others = sorted(
            running_companions(snapshot, pod), key=lambda each: each.recency, reverse=True
        )
        return [(each, near) for each in others if not near & self._index.named(each.node)][
            :_MOST_HELPERS
        ]


def _lack(snapshot: Snapshot, pod: Pod, node: Node) -> dict[str, float]:
    """For each resource that the node is short of, the missing share of the pod's request."""
    room = pod.needs.room
    return {r: amount / room[r] for r, amount in lack_on(snapshot, pod, node).items()}


def _by_room_freed(simulation: Simulation, node: Node, lack: dict[str, float]) -> list[Pod]:
    """The node's pods, those that free most of what is lacking first, and then the smallest."""
    wanted = simulation.pod.needs.room

    def shares(pod: Pod) -> list[float]:
        return [pod.needs.room.get(r, 0) / wanted[r] / missing for r, missing in lack.items()]

    distinct = {
        (pod.owner, pod.needs): pod for pod in simulation.others_on(node) if any(shares(pod))
    }
    return sorted(
        distinct.values(), key=lambda p: (-sum(min(s, 1) for s in shares(p)), shares(p), p.name)
    )
