"""Predicts what a move would do to the goals, spread constraints and preferred node affinity."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from respread.rebalance.candidate import Candidate
from respread.rebalance.goals.constraints import Skew
from respread.rebalance.goals.domains import alike_nodes, labels_for, place_of
from respread.rebalance.request import Rank
from respread.state import Pod
from respread.state.node_index import NodeSet

A = TypeVar("A")
B = TypeVar("B")


class Effect(NamedTuple):
    """The changes that one move makes, the most important first. Lower is better in each."""

    goals: tuple[int, ...]
    """The change in the cost of each of the workload's goals."""
    constraints: dict[Skew, int]
    """The change in the cost of each topology spread constraint that counts the pod."""
    preference: int
    """The weight of preferred node affinity that the pod loses."""
    crowding: tuple[int, ...]
    """How crowded the replicas are afterwards, for each goal, met or not."""

    @property
    def harms_a_spread(self) -> bool:
        return any(change > 0 for change in (*self.goals, *self.constraints.values()))

    @property
    def rank(self) -> Rank:
        return self.goals, (sum(self.constraints.values()), self.preference), self.crowding


class Effects:
    """The effects of moving the replicas of one workload. It is valid until the cluster changes."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate, self._index = candidate, candidate.snapshot.node_index
        self._likenesses: dict[Hashable, Hashable] = {}

    def of(self, pod: Pod) -> Iterator[tuple[Effect, NodeSet]]:
        """Groups the other nodes that admit the pod by the effect of moving it there."""
        balance, index = self._candidate.balance, self._index
        source = self._candidate.snapshot.node_labels(pod.node)
        eligible = index.eligible_for(pod.needs.node_rules) & ~index.named(pod.node)
        by_own_rules = self._by_own_rules(pod, eligible)
        for group in filter(None, (each & eligible for each in self._alike_nodes)):
            after = balance.moved(pod, source, labels := labels_for(index, group, pod))
            goals = tuple(new - old for new, old in zip(after.cost, balance.cost, strict=True))
            if balance.leaves_all_domains(source, labels):
                goals = tuple(max(change, 1) for change in goals)
            for (constraints, preference), nodes in by_own_rules:
                if nodes & group:
                    yield Effect(goals, constraints, preference, after.rank[1]), nodes & group

    def tie_breaks(self, pod: Pod) -> list[tuple[tuple[int, int], NodeSet]]:
        """All nodes, ranked by the pod's spread constraints and preferred node affinity alone."""
        found = self._by_own_rules(pod, self._index.all)
        return [
            ((sum(changes.values()), preference), nodes) for (changes, preference), nodes in found
        ]

    def likeness(self, pod: Pod) -> Hashable:
        """A key that is equal for replicas of the same needs whose moves have the same effects."""
        candidate, skews = self._candidate, self._candidate.skews.counting(pod)
        if (key := (pod.node, pod.needs, *skews)) not in self._likenesses:
            self._likenesses[key] = (
                place_of(candidate.snapshot, candidate.balance, pod.node),
                tuple((skew, skew.place_of(pod.node)) for skew in skews),
                weight_at(candidate, pod),
            )
        return self._likenesses[key]

    def _by_own_rules(
        self, pod: Pod, nodes: NodeSet
    ) -> list[tuple[tuple[dict[Skew, int], int], NodeSet]]:
        groups: list[tuple[dict[Skew, int], NodeSet]] = [({}, nodes)]
        for skew in self._candidate.skews.counting(pod):
            split = overlaps(groups, skew.changes(pod))
            groups = [(known | {skew: change}, both) for (known, change), both in split]
        weights, own = (
            self._index.by_weight(pod.needs.soft_rules.nodes),
            weight_at(self._candidate, pod),
        )
        return overlaps(groups, [(own - weight, each) for weight, each in weights.items()])

    @cached_property
    def _alike_nodes(self) -> list[NodeSet]:
        return alike_nodes(
            self._candidate.snapshot, self._candidate.replicas, self._candidate.balance
        )


def weight_at(candidate: Candidate, pod: Pod) -> int:
    """The weight of the pod's preferred node affinities that its own node matches."""
    node = candidate.snapshot.nodes.named(pod.node)
    return pod.needs.soft_rules.weight_of(node) if node else 0


def overlaps(
    first: Iterable[tuple[A, NodeSet]], second: list[tuple[B, NodeSet]]
) -> list[tuple[tuple[A, B], NodeSet]]:
    """Combines two groupings of nodes into one, by both values."""
    return [((a, b), some & more) for a, some in first for b, more in second if some & more]
