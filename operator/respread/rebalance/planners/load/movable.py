"""The replicas on each node that a move for load could take, by how much each would shift."""

from collections import defaultdict
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from respread.meta import HOSTNAME, Labels
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks.timetable import may_move
from respread.rebalance.goals.goal import Tally
from respread.rebalance.membership import keys_around
from respread.rebalance.methods import methods_of
from respread.rebalance.planners.load.pools import Pool
from respread.rebalance.planners.load.rules import crowded_by, tallies_to_keep
from respread.rebalance.planners.load.shares import Size
from respread.state import Node, Pod, Snapshot
from respread.state.needs import NodeRules


class Price(IntEnum):
    """The cheapest first."""

    NO_DOWNTIME = 0
    EVICTION = 1
    NOT_ENFORCED = 2


class Lot(NamedTuple):
    """What replicas have in common that are as good as each other."""

    price: Price
    size: Size
    rules: NodeRules


class Movable(NamedTuple):
    uid: str
    name: str
    node: str
    key: str
    """That of its workload."""


class Stock:
    """It is filled node by node as it is asked, and lasts for one round of moves."""

    def __init__(self, snapshot: Snapshot, pool: Pool, now: datetime) -> None:
        self._snapshot, self._pool, self._now = snapshot, pool, now
        self._items: dict[str, dict[Movable, Lot]] = {}
        self._sifted: dict[tuple[str | None, ...], dict[Lot, list[Movable]]] = {}
        self._wide_keys: list[str] = []
        """The topology keys that matter, other than the hostname."""
        self._candidates: dict[str, tuple[Candidate | None, dict[str, Pod]]] = {}
        self._tallies: dict[str, dict[object, list[Tally]]] = defaultdict(dict)
        self.lacks_metrics = False
        self.kept_for_spread: str | None = None
        """The first case of that."""

    def towards(self, source: Node, destination: Node) -> dict[Lot, list[Movable]]:
        """Those that could go to that node's zone, or the like. Some may have been taken since."""
        items = self._on(source.name)
        place = source.name, *map(destination.labels.get, self._wide_keys)
        if (lots := self._sifted.get(place)) is None:
            lots = self._sifted[place] = defaultdict(list)
            elsewhere = {**destination.labels, HOSTNAME: "a node with no sibling"}
            for item, lot in items.items():
                if self.keeps_its_spread(item, source.labels, elsewhere):
                    lots[lot].append(item)
        return lots

    def has(self, item: Movable) -> bool:
        return item in self._items[item.node]

    def keeps_its_spread(self, item: Movable, source: Labels, destination: Labels) -> bool:
        """What the arbiter would refuse most often, seen at less cost."""
        if key := crowded_by(self._tallies_of(item), source, destination):
            why = f"pod {item.name} would come closer to its siblings on {key}"
            self.kept_for_spread = self.kept_for_spread or why
        return not key

    def remove(self, item: Movable) -> None:
        del self._items[item.node][item]

    def note_move(self, item: Movable, destination: str) -> None:
        """Call it before the move is made, so that what arrives is never taken for stock."""
        self._on(destination)
        self.remove(item)
        self._candidates.pop(item.key, None)
        self._tallies.pop(item.key, None)

    def sift_again(self) -> None:
        """A move can free its siblings to go where they could not."""
        self._sifted.clear()

    def _on(self, node: str) -> dict[Movable, Lot]:
        if node not in self._items:
            pods = sorted(self._snapshot.pods_on[node], key=lambda pod: pod.recency, reverse=True)
            found = (self._judged(pod) for pod in pods if pod.live and pod.node)
            self._items[node] = dict(filter(None, found))
            keys = {tally.key for item in self._items[node] for tally in self._tallies_of(item)}
            self._wide_keys += sorted(keys - {HOSTNAME, *self._wide_keys})
        return self._items[node]

    def _tallies_of(self, item: Movable) -> list[Tally]:
        candidate, replicas = self._candidate(item.key)
        if not candidate or not (pod := replicas.get(item.uid)):
            return []
        known, kind = self._tallies[item.key], (pod.owner, pod.needs.wishes.apart_on)
        if kind not in known:
            known[kind] = tallies_to_keep(candidate, pod)
        return known[kind]

    def _judged(self, stored: Pod) -> tuple[Movable, Lot] | None:
        # A group's key comes last, and has the say over its members.
        for key in reversed(list(keys_around(self._snapshot, stored))):
            candidate, replicas = self._candidate(key)
            if candidate and (pod := replicas.get(stored.uid)):
                size = self._pool.size_of(self._snapshot, pod, self._now)
                self.lacks_metrics |= size is None
                if not candidate.spread.load or not size or not any(size):
                    return None
                item = Movable(pod.uid, pod.name, pod.node, key)
                return item, Lot(_price(candidate, pod), size, pod.needs.node_rules)
        return None

    def _candidate(self, key: str) -> tuple[Candidate | None, dict[str, Pod]]:
        if key not in self._candidates:
            found = candidate_of(self._snapshot, key, self._now)
            self._candidates[key] = found, {pod.uid: pod for pod in found.replicas} if found else {}
        return self._candidates[key]


def _price(candidate: Candidate, pod: Pod) -> Price:
    if not may_move(candidate.policy, candidate.now):
        return Price.NOT_ENFORCED
    method = methods_of(candidate.spread)[0]
    is_free = pod.is_launcher or (method.keeps_serving and not method.blocker(candidate, pod))
    return Price.NO_DOWNTIME if is_free else Price.EVICTION
