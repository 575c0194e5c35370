"""The seam for goals, and the balance of all that one workload has."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self, TypeVar

from respread.api import Cause, TopologyGoal
from respread.meta import Labels
from respread.state import Node, Pod, Snapshot

Rank = tuple[tuple[int, ...], tuple[int, ...]]
"""Lower is better: the cost after a move, then how crowded it leaves goals that are met."""

G = TypeVar("G", bound="Goal")


@dataclass(frozen=True)
class Tally:
    """Replicas per domain of one topology key. A node without the key is in no domain."""

    key: str
    counts: Counter[str]
    eligible: Collection[str] = ()
    """The domains that could take a replica, where that matters."""

    def moved(self, source: Labels, destination: Labels) -> "Tally":
        counts = self.counts.copy()
        for labels, change in ((source, -1), (destination, +1)):
            if self.key in labels:
                counts[labels[self.key]] += change
        return Tally(self.key, +counts, self.eligible)


def count_by(snapshot: Snapshot, replicas: Sequence[Pod], key: str) -> Counter[str]:
    places = (snapshot.node_labels(pod.node) for pod in replicas)
    return Counter(labels[key] for labels in places if key in labels)


def model_key(snapshot: Snapshot, pod: Pod) -> str:
    """The same for pods that are known to be made from one template."""
    return snapshot.workload_uid(pod) or pod.uid


def models_of(snapshot: Snapshot, replicas: Sequence[Pod]) -> dict[str, Pod]:
    """By model_key, the newest pod, which says most about the next."""
    return {model_key(snapshot, pod): pod for pod in sorted(replicas, key=lambda p: p.recency)}


def are_uniform(snapshot: Snapshot, replicas: Sequence[Pod]) -> bool:
    uid = snapshot.workload_uid(replicas[0])
    return uid is not None and all(snapshot.workload_uid(pod) == uid for pod in replicas)


@dataclass(frozen=True)
class Proposal:
    """Replicas whose leaving has the same effect, and the nodes where one would be better off."""

    victims: list[Pod]
    destinations: Sequence[tuple[Rank, Iterable[Node]]]
    """Best first."""

    @property
    def best_rank(self) -> Rank:
        return self.destinations[0][0]

    def towards(self, name: str) -> Iterator["Proposal"]:
        """With that node as the only destination, if it is one."""
        for rank, nodes in self.destinations:
            yield from (Proposal(self.victims, [(rank, [n])]) for n in nodes if n.name == name)


class Goal(Protocol):
    """How one workload's replicas lie with regard to one aim. Its text says what is unmet."""

    cause: ClassVar[Cause]

    @property
    def tallies(self) -> Sequence[Tally]:
        """All that it depends on. Nodes that are alike in these are judged as one."""

    @property
    def met(self) -> bool: ...

    @property
    def crowding(self) -> int:
        """Lower is better."""

    def singles_out(self, pod: Pod) -> bool:
        """Whether this replica's leaving does more than that of another on its node."""
        return False

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        """As it would be after a move between nodes with these labels."""

    def propose(
        self, snapshot: Snapshot, replicas: Sequence[Pod], balance: "Balance"
    ) -> list[Proposal]:
        """Moves that help the whole balance, best first, whether or not they can be made."""


class WorkloadGoal(Goal, Protocol):
    """One that is measured from a workload's own replicas."""

    @classmethod
    def measure(
        cls, snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
    ) -> list[Self]:
        """Most important first. There is at least one replica."""


@dataclass(frozen=True)
class Balance:
    goals: tuple[Goal, ...]
    """Most important first."""

    def of(self, kind: type[G]) -> list[G]:
        return [goal for goal in self.goals if isinstance(goal, kind)]

    @cached_property
    def tallies(self) -> list[Tally]:
        return [tally for goal in self.goals for tally in goal.tallies]

    @cached_property
    def unmet(self) -> list[Goal]:
        return [goal for goal in self.goals if not goal.met]

    @cached_property
    def cost(self) -> tuple[int, ...]:
        """Every move lowers this lexicographically, which is why moves end."""
        return tuple(0 if goal.met else goal.crowding for goal in self.goals)

    @property
    def rank(self) -> Rank:
        return self.cost, tuple(goal.crowding for goal in self.goals)

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> "Balance":
        return Balance(tuple(goal.moved(pod, source, destination) for goal in self.goals))

    def if_helped(self, pod: Pod, source: Labels, destination: Labels) -> "Balance | None":
        """The balance after such a move, if it is a better one."""
        # A node without a goal's label is in no domain; hiding a replica there spreads nothing.
        if any(t.key in source and t.key not in destination for t in self.tallies):
            return None
        after = self.moved(pod, source, destination)
        for place, (new, old) in enumerate(zip(after.cost, self.cost, strict=True)):
            if new != old:
                # Filling the emptiest eligible domain from an ineligible one that is no fuller
                # can meet a goal on paper and spread nothing.
                spreads = after.goals[place].crowding < self.goals[place].crowding
                return after if new < old and spreads else None
        return None

    def cause_of(self, rank: Rank) -> Cause:
        changes = zip(self.goals, self.cost, rank[0], strict=True)
        return next(goal.cause for goal, old, new in changes if new != old)

    def __str__(self) -> str:
        return "; ".join(map(str, self.unmet))
