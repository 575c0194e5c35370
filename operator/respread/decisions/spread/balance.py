"""Measures how a workload's replicas lie, and whether a move would help."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from respread.decisions.wording import count_of
from respread.model.objects import Labels
from respread.model.pods import Pod
from respread.model.policy_spec import Goal
from respread.model.snapshot import Snapshot

_COUNTS_SHOWN = 10


@dataclass(frozen=True)
class Tally:
    """Replicas per domain of one topology key. A node without the key is in no domain."""

    key: str
    counts: Counter[str]

    @property
    def squares(self) -> int:
        return sum(count * count for count in self.counts.values())

    @property
    def pairs(self) -> int:
        return sum(count * (count - 1) // 2 for count in self.counts.values())

    def moved(self, source: Labels, destination: Labels) -> "Tally":
        counts = self.counts.copy()
        for labels, change in ((source, -1), (destination, +1)):
            if self.key in labels:
                counts[labels[self.key]] += change
        return Tally(self.key, +counts)


@dataclass(frozen=True)
class Standing:
    """One goal, and how far it is met."""

    goal: Goal
    tally: Tally
    eligible: Collection[str]

    @cached_property
    def skew(self) -> int:
        counts = self.tally.counts
        if not counts or not self.eligible:
            return 0
        occupied = [count for domain, count in counts.items() if domain in self.eligible]
        fewest = min(occupied) if len(occupied) == len(self.eligible) else 0
        return max(counts.values()) - fewest

    @property
    def met(self) -> bool:
        enough = self.goal.enough_domains
        return self.skew <= self.goal.max_skew or bool(enough and len(self.tally.counts) >= enough)

    def __str__(self) -> str:
        counts = sorted(self.tally.counts.values(), reverse=True)
        counts += [0] * (len(self.eligible) - sum(d in self.eligible for d in self.tally.counts))
        picture = "/".join(map(str, counts[:_COUNTS_SHOWN]))
        more = "/..." if len(counts) > _COUNTS_SHOWN else ""
        return f"{picture}{more} by {self.goal.topology_key} (maxSkew {self.goal.max_skew})"


@dataclass(frozen=True)
class Balance:
    apart: tuple[Tally, ...]
    """One for each key on which the replicas' required anti-affinity keeps them apart."""
    standings: tuple[Standing, ...]

    @property
    def tallies(self) -> tuple[Tally, ...]:
        return (*self.apart, *(standing.tally for standing in self.standings))

    @property
    def broken_pairs(self) -> int:
        return sum(tally.pairs for tally in self.apart)

    @property
    def met(self) -> bool:
        return not self.broken_pairs and all(standing.met for standing in self.standings)

    @cached_property
    def crowding(self) -> tuple[int, ...]:
        return (self.broken_pairs, *(standing.tally.squares for standing in self.standings))

    @cached_property
    def cost(self) -> tuple[int, ...]:
        """Every move lowers this lexicographically, which is why moves end."""
        goals = (0 if standing.met else standing.tally.squares for standing in self.standings)
        return (self.broken_pairs, *goals)

    def moved(self, source: Labels, destination: Labels) -> "Balance":
        return Balance(
            tuple(tally.moved(source, destination) for tally in self.apart),
            tuple(replace(s, tally=s.tally.moved(source, destination)) for s in self.standings),
        )

    def improves_on(self, before: "Balance") -> bool:
        for place, (new, old) in enumerate(zip(self.cost, before.cost, strict=True)):
            if new != old:
                # Filling the emptiest eligible domain from an ineligible one that is no fuller
                # can meet a goal on paper and spread nothing.
                return new < old and self.crowding[place] < before.crowding[place]
        return False

    def __str__(self) -> str:
        broken = (
            f"required anti-affinity on {tally.key} is broken by {count_of(tally.pairs, 'pair')}"
            for tally in self.apart
            if tally.pairs
        )
        unmet = (str(standing) for standing in self.standings if not standing.met)
        return "; ".join((*broken, *unmet))


def balance_of(snapshot: Snapshot, replicas: Sequence[Pod], goals: Sequence[Goal]) -> Balance:
    if not replicas:
        return Balance((), ())
    places = [snapshot.node_labels(pod.node) for pod in replicas]
    newest = max(replicas, key=lambda pod: pod.recency)

    def tally(key: str) -> Tally:
        return Tally(key, Counter(labels[key] for labels in places if key in labels))

    def standing(goal: Goal) -> Standing:
        eligible = snapshot.eligible_domains(newest.needs.node_rules, goal.topology_key)
        return Standing(goal, tally(goal.topology_key), eligible)

    apart = {
        term.topology_key
        for term in newest.needs.anti_affinity
        if snapshot.covers(term, newest.namespace)
        and all(term.selector.matches(pod.labels) for pod in replicas)
    }
    return Balance(tuple(map(tally, sorted(apart))), tuple(map(standing, goals)))
