"""Lists the replicas on each node that are candidates for a move for load.

They are grouped by disruption, size and node rules. The arbiter may still refuse any of them.
"""

from collections import defaultdict
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from respread.meta import HOSTNAME, Labels
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks.timetable import may_move
from respread.rebalance.goals.goal import DomainCounts
from respread.rebalance.membership import keys_around
from respread.rebalance.methods import methods_of
from respread.rebalance.planners.load.pools import Pool
from respread.rebalance.planners.load.rules import crowded_by, spreads_to_keep
from respread.rebalance.planners.load.shares import Size
from respread.state import Node, Pod, Snapshot
from respread.state.needs import NodeRules


class Disruption(IntEnum):
    """How much a move would disturb the workload. Lower is preferred.

    NOT_ENFORCED comes last: the workload's policy allows no move now.
    """

    NO_DOWNTIME = 0
    EVICTION = 1
    NOT_ENFORCED = 2


class PodClass(NamedTuple):
    """What makes replicas interchangeable for load balancing."""

    disruption: Disruption
    size: Size
    rules: NodeRules


class Movable(NamedTuple):
    uid: str
    name: str
    node: str
    key: str
    """The key of the pod's workload."""


class MovablePods:
    """The movable pods of a pool, for one round of moves.

    A node's pods are looked at when it is first asked about.
    """

    def __init__(self, snapshot: Snapshot, pool: Pool, now: datetime) -> None:
        self._snapshot, self._pool, self._now = snapshot, pool, now
        self._items: dict[str, dict[Movable, PodClass]] = {}
        self._groups: dict[tuple[str | None, ...], dict[PodClass, list[Movable]]] = {}
        self._wide_keys: list[str] = []
        """The topology keys over which the pods seen so far must stay spread, except hostname."""
        self._candidates: dict[str, tuple[Candidate | None, dict[str, Pod]]] = {}
        self._spreads: dict[str, dict[object, list[DomainCounts]]] = defaultdict(dict)
        self.lacks_metrics = False
        self.kept_for_spread: str | None = None
        """A message about the first pod that was ruled out as its move would worsen its spread."""

    def towards(self, source: Node, destination: Node) -> dict[PodClass, list[Movable]]:
        """The source's pods whose spread allows a move to the destination's zone or other domain.

        The spread by hostname is not checked here. The result is cached, so some of the pods may
        have been picked or ruled out since.
        """
        items = self._on(source.name)
        place = source.name, *map(destination.labels.get, self._wide_keys)
        if (classes := self._groups.get(place)) is None:
            classes = self._groups[place] = defaultdict(list)
            elsewhere = {**destination.labels, HOSTNAME: "<unused>"}
            for item, pod_class in items.items():
                if self.keeps_its_spread(item, source.labels, elsewhere):
                    classes[pod_class].append(item)
        return classes

    def has(self, item: Movable) -> bool:
        return item in self._items[item.node]

    def keeps_its_spread(self, item: Movable, source: Labels, destination: Labels) -> bool:
        """Whether the move leaves the pod's workload at least as evenly spread as it is now.

        The arbiter checks this too, but this is much cheaper.
        """
        if key := crowded_by(self._spreads_of(item), source, destination):
            why = f"moving pod {item.name} would worsen its workload's spread by {key}"
            self.kept_for_spread = self.kept_for_spread or why
        return not key

    def remove(self, item: Movable) -> None:
        del self._items[item.node][item]

    def note_move(self, item: Movable, destination: str) -> None:
        """Records that the pod is to move, so that it is not picked again.

        Call this before the move is applied to the snapshot. It lists the destination's pods now,
        so that the arriving pod is not among them.
        """
        self._on(destination)
        self.remove(item)
        self._candidates.pop(item.key, None)
        self._spreads.pop(item.key, None)

    def forget_groups(self) -> None:
        """Drops the cache of `towards`.

        After one replica has moved, the others may be allowed in zones that were ruled out before.
        """
        self._groups.clear()

    def _on(self, node: str) -> dict[Movable, PodClass]:
        if node not in self._items:
            pods = sorted(self._snapshot.pods_on[node], key=lambda pod: pod.recency, reverse=True)
            found = (self._judged(pod) for pod in pods if pod.live and pod.node)
            self._items[node] = dict(filter(None, found))
            keys = {each.key for item in self._items[node] for each in self._spreads_of(item)}
            self._wide_keys += sorted(keys - {HOSTNAME, *self._wide_keys})
        return self._items[node]

    def _spreads_of(self, item: Movable) -> list[DomainCounts]:
        candidate, replicas = self._candidate(item.key)
        if not candidate or not (pod := replicas.get(item.uid)):
            return []
        known, kind = self._spreads[item.key], (pod.owner, pod.needs.soft_rules.apart_on)
        if kind not in known:
            known[kind] = spreads_to_keep(candidate, pod)
        return known[kind]

    def _judged(self, stored: Pod) -> tuple[Movable, PodClass] | None:
        # Try groupBy groups first: a pod in a group is moved as a replica of that group.
        for key in reversed(list(keys_around(self._snapshot, stored))):
            candidate, replicas = self._candidate(key)
            if candidate and (pod := replicas.get(stored.uid)):
                size = self._pool.size_of(self._snapshot, pod, self._now)
                self.lacks_metrics |= size is None
                if not candidate.spread.load or not size or not any(size):
                    return None
                item = Movable(pod.uid, pod.name, pod.node, key)
                return item, PodClass(_disruption_of(candidate, pod), size, pod.needs.node_rules)
        return None

    def _candidate(self, key: str) -> tuple[Candidate | None, dict[str, Pod]]:
        if key not in self._candidates:
            found = candidate_of(self._snapshot, key, self._now)
            self._candidates[key] = found, {pod.uid: pod for pod in found.replicas} if found else {}
        return self._candidates[key]


def _disruption_of(candidate: Candidate, pod: Pod) -> Disruption:
    if not may_move(candidate.policy, candidate.now):
        return Disruption.NOT_ENFORCED
    method = methods_of(candidate.spread)[0]
    is_free = pod.is_launcher or (method.keeps_serving and not method.blocker(candidate, pod))
    return Disruption.NO_DOWNTIME if is_free else Disruption.EVICTION
