"""The goal that replicas of one pod template obey their own required anti-affinity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from respread.api import Cause, TopologyGoal
from respread.messages import count_of
from respread.meta import Labels
from respread.rebalance.goals.goal import DomainCounts, Goal, are_uniform, count_by
from respread.state import Pod, Snapshot
from respread.state.pods import newest_of


@dataclass(frozen=True)
class AntiAffinity(Goal):
    cause: ClassVar[Cause] = Cause.BROKEN_ANTI_AFFINITY

    apart: tuple[DomainCounts, ...]
    """The replicas per domain, for each topology key on which they must be apart."""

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
        spreads = tuple(DomainCounts(k, count_by(snapshot, replicas, k)) for k in sorted(keys))
        return [cls(spreads)] if spreads else []

    @property
    def spreads(self) -> Sequence[DomainCounts]:
        return self.apart

    @property
    def met(self) -> bool:
        return not self.crowding

    @cached_property
    def crowding(self) -> int:
        """How many pairs of replicas break the rule."""
        return sum(map(_pairs, self.spreads))

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        return replace(self, apart=tuple(t.moved(source, destination) for t in self.spreads))

    def __str__(self) -> str:
        return "; ".join(
            f"required anti-affinity on {per_domain.key} is broken by {count_of(pairs, 'pair')}"
            for per_domain in self.spreads
            if (pairs := _pairs(per_domain))
        )


def _pairs(per_domain: DomainCounts) -> int:
    return sum(math.comb(count, 2) * domains for (count, _), domains in per_domain.levels.items())
