"""Caches which nodes lack room for a given request, and groups the nodes by their pod count.

A repeated search for room then does not have to visit every node.
"""

from collections import defaultdict
from collections.abc import Mapping

from respread.state.node_index import NodeIndex, NodeSet
from respread.state.nodes import Node

_REMEMBERED_NEEDS = 512


class FreeCapacity:
    def __init__(self, index: NodeIndex, before: "FreeCapacity | None" = None) -> None:
        """With `before`, starts from that object's figures and never changes them.

        The caller then needs to call `note` only for the nodes whose requests differ.
        """
        self.index, self._before = index, before
        earlier = before.by_pod_count if before else {}
        self.by_pod_count: dict[int, NodeSet] = defaultdict(int, earlier)
        self._held: dict[str, tuple[Node, Mapping[str, int]]] = {}
        self._short: dict[tuple[str, int], NodeSet] = {}

    def note(self, node: Node, requested: Mapping[str, int]) -> None:
        own = self.index.named(node.name)
        if earlier := self._held_on(node.name):
            self.by_pod_count[earlier[1].get("pods", 0)] ^= own
        self.by_pod_count[requested.get("pods", 0)] ^= own
        self._held[node.name] = node, requested
        for (resource, amount), nodes in self._short.items():
            if self._lacks(node.name, resource, amount) != bool(nodes & own):
                self._short[resource, amount] = nodes ^ own

    def short_of(self, resource: str, amount: int) -> NodeSet:
        if (resource, amount) not in self._short:
            if len(self._short) >= _REMEMBERED_NEEDS:
                self._short.clear()
            nodes = self._before.short_of(resource, amount) if self._before else 0
            for name in self._held:
                own = self.index.named(name)
                nodes = nodes | own if self._lacks(name, resource, amount) else nodes & ~own
            self._short[resource, amount] = nodes
        return self._short[resource, amount]

    def _held_on(self, name: str) -> tuple[Node, Mapping[str, int]] | None:
        return self._held.get(name) or (self._before._held_on(name) if self._before else None)

    def _lacks(self, name: str, resource: str, amount: int) -> bool:
        node, requested = self._held[name]
        return requested.get(resource, 0) + amount > node.allocatable.get(resource, 0)
