"""The free capacity of the nodes.

It is measured once, and each simulated failure works on a copy.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from respread.state import Node, Snapshot
from respread.state.free_capacity import FreeCapacity
from respread.state.node_index import NodeIndex, NodeSet, union
from respread.state.pod_table import requested_by
from respread.survival.harms import Judge

_SCORED = ("cpu", "memory", "pods")


class Vacancy(NamedTuple):
    """A node and how full it is. The emptiest sorts first, as the scheduler prefers it too."""

    fullness: float
    own: NodeSet
    node: Node


def vacancy_of(index: NodeIndex, node: Node, requested: Mapping[str, int]) -> Vacancy:
    fullness = sum(requested.get(r, 0) / (node.allocatable.get(r) or 1) for r in _SCORED)
    return Vacancy(fullness, index.named(node.name), node)


class Capacity:
    """The nodes' free capacity before any failure."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.index = snapshot, snapshot.node_index
        self.room = snapshot.free_capacity
        self._nodes = [node for node in self.index.members(self.index.ready) if not node.deleting]
        requested_on = snapshot.pods.requested_on
        vacancies = (vacancy_of(self.index, node, requested_on(node.name)) for node in self._nodes)
        self.vacancies = sorted(vacancies)
        self.usable = union(each.own for each in self.vacancies)
        self.judge = Judge(snapshot)
        self._by_priority: dict[int, FreeCapacity] = {}

    @cached_property
    def lowest_priority(self) -> int:
        return min((pod.needs.priority for pod in self.snapshot.pods), default=0)

    def room_for(self, priority: int) -> FreeCapacity:
        """The free capacity if all pods of a lower priority were preempted."""
        if priority not in self._by_priority:
            self._by_priority[priority] = room = FreeCapacity(self.index)
            for node in self._nodes:
                pods = self.snapshot.pods_on[node.name]
                room.note(node, requested_by(p for p in pods if p.needs.priority >= priority))
        return self._by_priority[priority]
