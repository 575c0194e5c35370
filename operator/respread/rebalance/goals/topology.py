"""One of a policy's `goals`: spread the replicas over the domains of a topology key.

The goal is met if the skew is at most maxSkew, or the replicas span enoughDomains domains.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

from respread.api import Cause, TopologyGoal
from respread.meta import Labels
from respread.rebalance.goals.goal import DomainCounts, Goal, count_by, models_of
from respread.state import Pod, Snapshot

_COUNTS_SHOWN = 10


@dataclass(frozen=True)
class Topology(Goal):
    cause: ClassVar[Cause] = Cause.SKEW

    spec: TopologyGoal
    per_domain: DomainCounts

    @classmethod
    def measure(
        cls, snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
    ) -> list[Self]:
        rules = {pod.needs.node_rules for pod in replicas}
        if len(rules) > 1:  # Only then does it matter which pods are the newest.
            rules = {pod.needs.node_rules for pod in models_of(snapshot, replicas).values()}

        def per_domain(key: str) -> DomainCounts:
            eligible = snapshot.eligible_domains(key, *rules)
            return DomainCounts(key, count_by(snapshot, replicas, key), eligible)

        return [cls(spec, per_domain(spec.topology_key)) for spec in specs]

    @property
    def spreads(self) -> Sequence[DomainCounts]:
        return (self.per_domain,)

    @cached_property
    def skew(self) -> int:
        levels, domains = self.per_domain.levels, len(self.per_domain.eligible)
        if not levels or not domains:
            return 0
        occupied = {count: n for (count, is_eligible), n in levels.items() if is_eligible}
        return max(levels)[0] - (min(occupied) if sum(occupied.values()) == domains else 0)

    @property
    def met(self) -> bool:
        enough = self.spec.enough_domains
        spans_enough = bool(enough and len(self.per_domain.counts) >= enough)
        return spans_enough or self._is_sparse or self.skew <= self.spec.max_skew

    @property
    def _is_sparse(self) -> bool:
        """Whether no domain holds more than maxSkew. That is quicker to tell than the skew."""
        return all(count <= self.spec.max_skew for count in self.per_domain.counts.values())

    @property
    def crowding(self) -> int:
        return sum(count * count * n for (count, _), n in self.per_domain.levels.items())

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        return type(self)(self.spec, self.per_domain.moved(source, destination))

    def __str__(self) -> str:
        per_domain = self.per_domain
        counts = sorted(per_domain.counts.values(), reverse=True)
        occupied = sum(n for (_, is_eligible), n in per_domain.levels.items() if is_eligible)
        counts += [0] * min(len(per_domain.eligible) - occupied, _COUNTS_SHOWN + 1)
        picture = "/".join(map(str, counts[:_COUNTS_SHOWN]))
        more = "/..." if len(counts) > _COUNTS_SHOWN else ""
        return f"{picture}{more} by {per_domain.key} (maxSkew {self.spec.max_skew})"
