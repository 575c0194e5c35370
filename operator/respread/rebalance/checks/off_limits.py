"""The nodes that a move must not use, although the scheduler would accept the new pod there."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from respread.api import Cause, MovePhase, Unmet
from respread.decisions import Blocker
from respread.messages import some_of
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks.probation import avoided_nodes
from respread.rebalance.request import MoveRequest
from respread.scheduling.neighbours import Company
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.workloads.launchers import runs_its_vm
from respread.workloads.owners import moves_about


class KeptWay(NamedTuple):
    move: str
    """The UID of the PodMove that made way."""
    misplaced: str
    """The UID of the pod that the way is made for."""
    pods: set[str]
    """The UIDs of the pods that have yet to move."""
    node: str
    blocker: Blocker[Unmet]


class OffLimits:
    def __init__(self, request: MoveRequest) -> None:
        self._request, self._candidate = request, request.candidate
        self._snapshot, self._index = self._candidate.snapshot, self._candidate.snapshot.node_index

    def all_for(self, pod: Pod) -> NodeSet:
        """The nodes of `closed_to` and `abandoning` on which the scheduler might put the pod."""
        nodes = self.closed_to(pod) | union(nodes for _, nodes in self.abandoning(pod))
        return nodes & self._index.eligible_for(pod.needs.node_rules)

    def closed_to(self, pod: Pod) -> NodeSet:
        """The nodes for which `why_closed` has a reason."""
        return union(map(self._index.named, self._closed)) | self._index.lacking(
            self._features(pod)
        )

    def why_closed(self, pod: Pod, node: Node) -> Blocker[Unmet] | None:
        if lacking := self._features(pod) - node.features:
            message = (
                f"node {node.name} does not declare {some_of(lacking)} as {pod.node} does, so "
                f"Respread cannot predict whether pod {pod.name} fits there"
            )
            return Blocker(Unmet.CANNOT_JUDGE, message)
        return self._closed.get(node.name)

    def abandoning(self, pod: Pod) -> Iterator[tuple[str, NodeSet]]:
        """The nodes on which the pod would break another pod's required pod affinity."""
        here = self._snapshot.node_labels(pod.node)
        for other, key in dependents_of(self._snapshot, pod):
            if other.uid not in self._request.may_abandon and self._minds(other):
                why = f"pod {other.name} needs it in the same {key}"
                yield why, ~self._index.within(key, [here[key]])

    def holds_the_way_open(self) -> Blocker[Unmet] | None:
        """Blocks the moves of a workload that has just made way for a pod that has yet to move."""
        own = {move.uid for move in self._candidate.history}
        return next((each.blocker for each in self._ways if each.move in own), None)

    def _minds(self, dependent: Pod) -> bool:
        spreads = filter(
            None, (p.spread for p in self._snapshot.policies_over(dependent.namespace))
        )
        is_repaired = any(Cause.POD_AFFINITY in each.repair for each in spreads)
        return is_repaired or bool(self._candidate.spread.repair)

    def _features(self, pod: Pod) -> frozenset[str]:
        return node.features if (node := self._snapshot.nodes.named(pod.node)) else frozenset()

    @cached_property
    def _closed(self) -> dict[str, Blocker[Unmet]]:
        kept = {each.node: each.blocker for each in self._ways}
        return kept | dict(
            avoided_nodes(self._snapshot, self._candidate.spread, self._candidate.now)
        )

    @cached_property
    def _ways(self) -> list[KeptWay]:
        """The ways that are kept open for other pods than the one that this request is for."""
        request, ways = self._request, kept_ways(self._candidate)
        if request.way_for:
            return [each for each in ways if each.misplaced != request.way_for.uid]
        served = {pod.uid for pod in request.pods if request.is_required}
        return [each for each in ways if served.isdisjoint(each.pods)]


def kept_ways(candidate: Candidate) -> Iterator[KeptWay]:
    """The nodes that are kept for pods that a PodMove has made way for, and that have yet to move.

    They are kept for the retryAfter of this workload's policy.
    """
    snapshot, now = candidate.snapshot, candidate.now
    for move in snapshot.moves_making_way[True]:
        way, until = move.spec.makes_way_for, move.ended + candidate.spread.retry_after
        has_worked = move.status.phase == MovePhase.SUCCEEDED and now < until
        if not way or not (move.is_open or has_worked):
            continue
        pods = filter(None, map(snapshot.pods.get, way.awaited))
        awaited = {pod.uid for pod in pods if pod.live and pod.node == way.awaited[pod.uid]}
        is_pending = move.spec.cause == Cause.MAKE_ROOM
        purpose = "make room for" if is_pending else "repair a rule of"
        for node in way.nodes if awaited else ():
            message = f"{node} is kept for the moves that {purpose} pod {way.name}"
            blocker = Blocker(Unmet.WAITING_FOR_ROOM, message, until if has_worked else None)
            yield KeptWay(move.uid, way.uid, awaited, node, blocker)


def dependents_of(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[Pod, str]]:
    """The pods whose required pod affinity only this pod satisfies, each with the topology key.

    That includes a pod that is on its way here. A companion that is being moved away is no help.
    """
    if not (others := snapshot.pods.may_need(pod)):
        return
    here = snapshot.node_labels(pod.node)
    moving = {move.spec.pod.uid for move in snapshot.moves_with_slots() if move.is_open}
    company = Company(snapshot, lambda p: p.uid == pod.uid or (p.live and p.uid not in moving))
    for other in others:
        places = [m.spec.destinations[0] for m in moves_about(snapshot, other) if m.is_open]
        is_settled = runs_its_vm(snapshot, other) if other.is_launcher else other.live
        places += [other.node or other.nominated_node] * is_settled
        keys = [
            key
            for key in sorted({term.topology_key for term in other.needs.affinity} & here.keys())
            if any(snapshot.node_labels(place).get(key) == here[key] for place in places)
        ]
        if keys and other.uid != pod.uid and pod.uid in company.within(other, None):
            for key in keys:
                if company.within(other, (key, here[key])) <= {pod.uid, other.uid}:
                    yield other, key
