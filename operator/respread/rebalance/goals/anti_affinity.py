"""Replicas of one template that share a domain against their own required anti-affinity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from respread.api import Cause, TopologyGoal
from respread.messages import count_of
from respread.meta import Labels
from respread.rebalance.goals.goal import Goal, Tally, are_uniform, count_by
from respread.state import Pod, Snapshot
from respread.state.pods import newest_of


@dataclass(frozen=True)
class AntiAffinity(Goal):
    cause: ClassVar[Cause] = Cause.BROKEN_ANTI_AFFINITY

    apart: tuple[Tally, ...]
    """One for each key on which the replicas must be apart."""

    @classmethod
    def measure(
        cls, snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
    ) -> list[Self]:
        if not any(p.needs.anti_affinity for p in replicas) or not are_uniform(snapshot, replicas):
            return []
        newest = newest_of(replicas)
        keys = {
            term.topology_key
            for term in newest.needs.anti_affinity
            if snapshot.covers(term, newest.namespace)
            and all(term.selector.matches(pod.labels) for pod in replicas)
        }
        tallies = tuple(Tally(key, count_by(snapshot, replicas, key)) for key in sorted(keys))
        return [cls(tallies)] if tallies else []

    @property
    def tallies(self) -> Sequence[Tally]:
        return self.apart

    @property
    def met(self) -> bool:
        return not self.crowding

    @cached_property
    def crowding(self) -> int:
        """The pairs that break it."""
        return sum(map(_pairs, self.tallies))

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        return replace(self, apart=tuple(t.moved(source, destination) for t in self.tallies))

    def __str__(self) -> str:
        return "; ".join(
            f"required anti-affinity on {tally.key} is broken by {count_of(pairs, 'pair')}"
            for tally in self.tallies
            if (pairs := _pairs(tally))
        )


def _pairs(tally: Tally) -> int:
    return sum(math.comb(count, 2) * domains for (count, _), domains in tally.levels.items())
