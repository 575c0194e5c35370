"""Simulates the failure of a node or a zone, without changing the snapshot."""

from collections import deque
from collections.abc import Collection, Iterator
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from respread.meta import ZONE
from respread.state import Node, Pod, Snapshot
from respread.survival.capacity import Capacity
from respread.survival.harms import Harm
from respread.survival.losses import (
    BrokenPdb,
    Loss,
    broken_pdbs,
    is_etcd,
    loss_of_quorum,
    losses,
    pods_hit,
)
from respread.survival.rescheduler import Rescheduler, Unplaced
from respread.survival.stranding import Stranded, stranded
from respread.workloads.admission import why_not_replaced
from respread.workloads.census import lasts
from respread.workloads.owners import is_node_agent


class Extent(StrEnum):
    NODE = "node"
    ZONE = "zone"


class Failure(NamedTuple):
    extent: Extent
    name: str
    nodes: list[Node]


class Damage:
    """The predicted effects of the failure of some nodes.

    The results are complete only once `steps()` has been iterated to its end.
    """

    def __init__(
        self, capacity: Capacity, nodes: Collection[Node], now: datetime, namespace: str | None
    ) -> None:
        """If `namespace` is given, only its pods are reported.

        Pods of other namespaces are still rescheduled, and use up capacity.
        """
        self._capacity, self._failed, self._now, self._namespace = capacity, nodes, now, namespace
        self._hit: list[Pod] = []
        self.nodes = sorted(node.name for node in nodes)
        self.lose_every_replica: list[Loss] = []
        self.lose_quorum: list[Loss] = []
        self.unplaceable: list[Unplaced] = []
        self.landings: dict[str, str] = {}
        """The node of each replacement, by the UID of the pod that it replaces."""

    def steps(self) -> Iterator[None]:
        """Runs the simulation. Yields often, so that the operator can do other work in between."""
        snapshot = self._capacity.snapshot
        hit = pods_hit(snapshot, self._failed)
        self._hit = [pod for pod in hit if self._namespace in (None, pod.namespace)]
        dead, quorum_of = set(self.nodes), self._capacity.judge.quorum_of
        quorums = {each.pdb.uid: each for pod in self._hit if (each := quorum_of(pod))}
        for loss in chain(
            losses(snapshot, (pod for pod in self._hit if not quorum_of(pod)), dead),
            (loss_of_quorum(each, dead) for each in quorums.values()),
        ):
            if loss:
                (self.lose_quorum if loss.left else self.lose_every_replica).append(loss)
            yield
        replacing = Rescheduler(self._capacity, self._failed, hit)
        yield from replacing.steps()
        unplaced, self.landings = replacing.unplaced, replacing.landings
        self.unplaceable = [u for u in unplaced if self._namespace in (None, u.pod.namespace)]

    @cached_property
    def break_budget(self) -> list[BrokenPdb]:
        return list(broken_pdbs(self._capacity.snapshot, self._hit))

    @cached_property
    def stranded(self) -> list[Stranded]:
        return list(stranded(self._capacity.snapshot, self._hit, self._failed, self._now))

    @cached_property
    def harms(self) -> list[Harm]:
        """The workloads that would, or might, stay down until a person acts."""
        lost = {pod.uid: Harm(pod, "it is a static pod") for pod in filter(is_etcd, self._hit)}
        for pod in (each for each in self._hit if each.owner and not is_node_agent(each)):
            if refusal := why_not_replaced(self._capacity.snapshot, pod):
                lost[pod.uid] = Harm(
                    pod, f"a new pod may be refused, as {refusal}", is_certain=False
                )
        for pod, why, _, is_certain in self.unplaceable:
            lost[pod.uid] = Harm(pod, f"no place for it: {why}" if is_certain else why, is_certain)
        lost |= {s.pod.uid: Harm(s.pod, s.message) for s in self.stranded if s.needs_a_person}
        judge = self._capacity.judge
        if self._hit and (cause := judge.without_control_plane(set(self.nodes))):
            others = (p for p in self._hit if not is_node_agent(p) and not is_etcd(p))
            lost |= {pod.uid: Harm(pod, cause) for pod in others}
        return list(judge.harms(each for each in lost.values() if lasts(each.pod)))

    @property
    def is_fatal(self) -> bool:
        return any(each.is_certain for each in self.harms)

    @property
    def is_in_doubt(self) -> bool:
        return not all(each.is_certain for each in self.harms)

    @property
    def interrupts_replicas(self) -> bool:
        """Whether a workload of several replicas would be down, if only for a while."""
        return any(each.replicas > 1 for each in self.lose_every_replica)

    @property
    def gravity(self) -> tuple[int, ...]:
        """How bad the failure is, for sorting. Higher is worse."""
        return (
            sum(each.is_certain for each in self.harms),
            self.is_in_doubt,
            sum(each.replicas > 1 for each in self.lose_every_replica),
            len(self.lose_quorum),
            len(self.unplaceable),
            len(self.break_budget),
            len(self.stranded),
            len(self.lose_every_replica),
        )


def single_failures(snapshot: Snapshot, extent: Extent) -> list[Failure]:
    """One failure to simulate for each Ready node, or for each zone that has a Ready node."""
    index = snapshot.node_index
    if extent == Extent.NODE:
        return [Failure(extent, node.name, [node]) for node in index.members(index.ready)]
    zones = ((zone, nodes & index.ready) for zone, nodes in sorted(index.by_label(ZONE).items()))
    return [Failure(extent, zone, list(index.members(nodes))) for zone, nodes in zones if nodes]


def damage_of(
    capacity: Capacity, nodes: Collection[Node], now: datetime, namespace: str | None = None
) -> Damage:
    damage = Damage(capacity, nodes, now, namespace)
    deque(damage.steps(), maxlen=0)
    return damage


def damage_of_each(
    snapshot: Snapshot, extent: Extent, now: datetime, namespace: str | None = None
) -> list[tuple[Failure, Damage]]:
    """Simulates the failure of each node or zone on its own. Returns the worst first."""
    capacity, failures = Capacity(snapshot), single_failures(snapshot, extent)
    found = ((each, damage_of(capacity, each.nodes, now, namespace)) for each in failures)
    return sorted(found, key=lambda each: each[1].gravity, reverse=True)
