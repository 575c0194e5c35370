"""The interface of a goal, and the Balance, which holds all goals of one workload."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self, TypeVar

from respread.api import Cause, TopologyGoal
from respread.meta import Labels
from respread.state import Pod, Snapshot

G = TypeVar("G", bound="Goal")


class DomainCounts:
    """Replicas per domain of one topology key. A node without the key is in no domain."""

    def __init__(self, key: str, counts: dict[str, int], eligible: Collection[str] = ()) -> None:
        self.key, self.counts = key, counts
        self.eligible = eligible
        """The domains that could take a replica. Only some goals need them."""

    @cached_property
    def levels(self) -> dict[tuple[int, bool], int]:
        """Maps (replica count, whether the domain is eligible) to the number of such domains.

        A move changes at most four entries, so goals need not visit every domain again.
        """
        return dict(Counter((n, domain in self.eligible) for domain, n in self.counts.items()))

    def moved(self, source: Labels, destination: Labels) -> "DomainCounts":
        after = DomainCounts(self.key, {}, self.eligible)
        after.counts, after.levels = self.counts.copy(), self.levels.copy()
        for labels, change in ((destination, +1), (source, -1)):
            if (domain := labels.get(self.key)) is not None:
                after._shift(domain, change)
        return after

    def _shift(self, domain: str, change: int) -> None:
        if domain in self.counts:
            self._note(domain, -1)
        if (count := self.counts.pop(domain, 0) + change) > 0:
            self.counts[domain] = count
            self._note(domain, +1)

    def _note(self, domain: str, change: int) -> None:
        level = self.counts[domain], domain in self.eligible
        if domains := self.levels.pop(level, 0) + change:
            self.levels[level] = domains


def count_by(snapshot: Snapshot, replicas: Sequence[Pod], key: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    labels = snapshot.node_index.labels
    for pod in replicas:
        if pod.node in labels and (domain := labels[pod.node].get(key)) is not None:
            counts[domain] = counts.get(domain, 0) + 1
    return counts


def model_key(snapshot: Snapshot, pod: Pod) -> str:
    """The UID of the pod's controller or Deployment, or the pod's own UID if it has none.

    Pods with the same key are assumed to come from one template.
    """
    return snapshot.workload_uid(pod) or pod.uid


def models_of(snapshot: Snapshot, replicas: Sequence[Pod]) -> dict[str, Pod]:
    """The newest replica of each controller, by `model_key`.

    That pod is the best guide to what the controller's next pod will look like.
    """
    return {model_key(snapshot, pod): pod for pod in sorted(replicas, key=lambda p: p.recency)}


def are_uniform(snapshot: Snapshot, replicas: Sequence[Pod]) -> bool:
    one_per_owner = {(pod.owner, pod.detached_from): pod for pod in replicas}
    uids = set(map(snapshot.workload_uid, one_per_owner.values()))
    return len(uids) == 1 and None not in uids


class Goal(Protocol):
    """One aim for a workload's placement, measured on its replicas.

    `str()` describes what is unmet.
    """

    cause: ClassVar[Cause]

    @property
    def spreads(self) -> Sequence[DomainCounts]:
        """The replica counts per domain that the goal depends on, one for each topology key.

        The planner uses them to group equivalent nodes, and evaluates one node of each group.
        """

    @property
    def met(self) -> bool: ...

    @property
    def crowding(self) -> int:
        """How crowded the replicas are, even if the goal is met. Lower is better."""

    def singles_out(self, pod: Pod) -> tuple[int, ...]:
        """A key for how much moving this particular replica would help the goal.

        The key is empty if moving any other replica on the same node would do as well.
        """
        return ()

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        """This goal as it would be after the pod moved between nodes with these labels."""

    @classmethod
    def measure(
        cls, snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
    ) -> list[Self]:
        """The goals of this type for these replicas, the most important first.

        There is at least one replica.
        """


@dataclass(frozen=True)
class Balance:
    goals: tuple[Goal, ...]
    """The workload's goals, the most important first."""

    def of(self, kind: type[G]) -> list[G]:
        return [goal for goal in self.goals if isinstance(goal, kind)]

    @cached_property
    def spreads(self) -> list[DomainCounts]:
        return [per_domain for goal in self.goals for per_domain in goal.spreads]

    @cached_property
    def unmet(self) -> list[Goal]:
        return [goal for goal in self.goals if not goal.met]

    @cached_property
    def cost(self) -> tuple[int, ...]:
        """For each goal in order: 0 if it is met, or else its crowding.

        Every move for spread lowers this tuple, so such moves cannot go on for ever.
        """
        return tuple(0 if goal.met else goal.crowding for goal in self.goals)

    @property
    def rank(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A sort key, lower is better: the cost, and then the crowding of every goal, met or
        not."""
        return self.cost, tuple(goal.crowding for goal in self.goals)

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> "Balance":
        return Balance(tuple(goal.moved(pod, source, destination) for goal in self.goals))

    def if_helped(self, pod: Pod, source: Labels, destination: Labels) -> "Balance | None":
        """The Balance after moving the pod between nodes with these labels, or None if no better.

        Better means that the most important goal whose cost changes gets less crowded. Less
        important goals may get worse.
        """
        if self.leaves_all_domains(source, destination):
            return None
        after = self.moved(pod, source, destination)
        for place, (new, old) in enumerate(zip(after.cost, self.cost, strict=True)):
            if new != old:
                # A move from an ineligible domain to an eligible one can meet the goal without
                # spreading the replicas any further, so crowding has to fall as well.
                spreads = after.goals[place].crowding < self.goals[place].crowding
                return after if new < old and spreads else None
        return None

    def stays_met(self, pod: Pod, source: Labels, destination: Labels) -> bool:
        """Whether all goals would be met after such a move."""
        is_visible = not self.leaves_all_domains(source, destination)
        return is_visible and not self.moved(pod, source, destination).unmet

    def leaves_all_domains(self, source: Labels, destination: Labels) -> bool:
        """Whether the destination lacks a goal's topology label that the source has.

        Such a node is in no domain, so moving there would only hide the replica from the count.
        """
        return any(t.key in source and t.key not in destination for t in self.spreads)

    def __str__(self) -> str:
        return "; ".join(map(str, self.unmet))
