"""Required anti-affinity between replicas that each have their own rules, checked pair by pair.

A VM is also checked against the VMs of other workloads, since VMs seldom have a common owner.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from respread.api import Cause, TopologyGoal
from respread.messages import count_of
from respread.meta import Labels
from respread.rebalance.goals.goal import DomainCounts, Goal, are_uniform
from respread.state import Pod, Snapshot
from respread.state.needs import PodTerm
from respread.workloads.launchers import runs_its_vm


class Clash(NamedTuple):
    key: str
    pods: frozenset[str]


@dataclass(frozen=True)
class Clashes(Goal):
    cause: ClassVar[Cause] = Cause.BROKEN_ANTI_AFFINITY

    keys: tuple[str, ...]
    pairs: frozenset[Clash]

    @classmethod
    def measure(
        cls, snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
    ) -> list[Self]:
        if are_uniform(snapshot, replicas):
            return []
        pairs = frozenset(_clashes(snapshot, replicas))
        return [cls(tuple(sorted({each.key for each in pairs})), pairs)]

    @property
    def spreads(self) -> Sequence[DomainCounts]:
        return [DomainCounts(key, {}) for key in self.keys]

    @property
    def met(self) -> bool:
        return not self.pairs

    @property
    def crowding(self) -> int:
        return len(self.pairs)

    def singles_out(self, pod: Pod) -> tuple[int, ...]:
        counts = tuple(self._clashing[pod.uid, key] for key in self.keys)
        return counts if any(counts) else ()

    def moved(self, pod: Pod, source: Labels, destination: Labels) -> Self:
        """The goal after a move. A move adds no clash, since the scheduler would not allow one."""
        left = {key for key in self.keys if source.get(key) != destination.get(key)}
        kept = (each for each in self.pairs if each.key not in left or pod.uid not in each.pods)
        return replace(self, pairs=frozenset(kept))

    @cached_property
    def _clashing(self) -> Counter[tuple[str, str]]:
        return Counter((uid, each.key) for each in self.pairs for uid in each.pods)

    def __str__(self) -> str:
        return "; ".join(
            f"required anti-affinity on {key} is broken by {count_of(pairs, 'pair')}"
            for key, pairs in sorted(Counter(each.key for each in self.pairs).items())
        )


def _clashes(snapshot: Snapshot, replicas: Sequence[Pod]) -> Iterator[Clash]:
    fellows = {pod.uid for pod in replicas}
    on_node = defaultdict[str, list[Pod]](list)
    for pod in replicas:
        on_node[pod.node].append(pod)
    for pod in replicas:
        for term in pod.needs.anti_affinity:
            key = term.topology_key
            if (domain := snapshot.node_labels(pod.node).get(key)) is None:
                continue
            for other in _nearby(snapshot, replicas, on_node[pod.node], pod, term):
                if (
                    other.uid != pod.uid
                    and term.selector.matches(other.labels)
                    and (other.uid in fellows or (pod.is_launcher and _stays(snapshot, other)))
                    and snapshot.covers(term, other.namespace)
                    and snapshot.node_labels(other.node).get(key) == domain
                ):
                    yield Clash(key, frozenset((pod.uid, other.uid)))


def _nearby(
    snapshot: Snapshot, replicas: Sequence[Pod], beside: Sequence[Pod], pod: Pod, term: PodTerm
) -> Iterable[Pod]:
    if not snapshot.node_index.shared_domain(snapshot.node_labels(pod.node), term.topology_key):
        return snapshot.pods_on[pod.node] if pod.is_launcher else beside
    namespaces = snapshot.namespaces_of(term) if pod.is_launcher else ()
    others = (each for name in namespaces for each in snapshot.pods.matching(name, term.selector))
    return (*replicas, *(each for each in others if each.is_launcher and each.live))


def _stays(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod is the launcher of a VM that is not migrating away. False for other pods.

    If one of two VMs that break an anti-affinity rule is leaving, the other need not move.
    """
    if not pod.is_launcher or not (vmi := pod.owner) or not runs_its_vm(snapshot, pod):
        return False
    migrations = snapshot.migrations_of[pod.namespace, vmi.name]
    return not snapshot.moves_migrating[vmi.uid] and all(m.phase != "Running" for m in migrations)
