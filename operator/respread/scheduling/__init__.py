"""Predicts whether kube-scheduler's hard filters would let a pod onto a node."""

from collections.abc import Callable, Iterable, Iterator

from respread.scheduling import host, neighbours, storage
from respread.scheduling.simulation import Filter, Refusals, Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet

RULES: tuple[Callable[[Simulation], Refusals], ...] = (
    host.cordon,
    host.taints,
    host.node_affinity,
    storage.usable_pvcs,
    storage.volume_topology,
    neighbours.pod_affinity,
    neighbours.pod_anti_affinity,
    neighbours.topology_spread,
)
"""The filters that judge all nodes at once, as sets."""
ROOM: tuple[Callable[[Simulation], Filter], ...] = (
    host.host_ports,
    host.resources,
    storage.attach_limits,
)
"""The filters that depend on what a node holds, and so check one node at a time."""


class Placer:
    """Finds the nodes where one pod fits, in every one of the given simulations.

    It is valid until the cluster changes.
    """

    def __init__(self, *simulations: Simulation, among: NodeSet = -1) -> None:
        self._simulation, self._index = simulations[0], simulations[0].nodes
        self.allowed = self._index.all & among
        """The nodes that no filter has refused so far.

        The pod may still not fit on one: `refusal` and `nodes` check the ROOM filters.
        """
        self.refused: dict[str, NodeSet] = {}
        """The refused nodes, grouped by their first reason."""
        self._bar(each for s in simulations for rule in RULES for each in rule(s))
        self._room = [prepare(each) for each in simulations for prepare in ROOM]

    def nodes(self, preferred: Iterable[NodeSet]) -> Iterator[Node]:
        """Yields the nodes in `preferred` on which the pod fits: those of the first set first, and
        by name within a set. Nodes in none of the sets are not tried."""
        for nodes in preferred:
            while nodes := nodes & self.allowed:
                node = self._index.first(nodes)
                nodes ^= (own := self._index.named(node.name))
                if why := self.refusal(node):
                    self.refuse(why, own)
                    # One node is full, so others may be. Rule those out in one step.
                    self._bar(host.full_nodes(self._simulation))
                else:
                    yield node
            if not self.allowed:
                return

    def refusal(self, node: Node) -> str | None:
        if (own := self._index.named(node.name)) & self.allowed:
            return next(filter(None, (check(node) for check in self._room)), None)
        reasons = (why for why, nodes in self.refused.items() if own & nodes)
        return next(reasons, "the node was not checked; it may have just joined")

    def refuse(self, why: str, nodes: NodeSet) -> None:
        if barred := self.allowed & nodes:
            self.refused[why] = self.refused.get(why, 0) | barred
            self.allowed ^= barred

    def _bar(self, refusals: Refusals) -> None:
        for why, nodes in refusals if self.allowed else ():
            self.refuse(why, nodes)
            if not self.allowed:
                break


def misfit(*simulations: Simulation) -> Filter:
    """Returns a function that says why the pod does not fit on a node, or None if it fits."""
    return Placer(*simulations).refusal


def unjudgeable(snapshot: Snapshot, pod: Pod) -> str | None:
    """What the pod uses that keeps these filters from predicting where it fits, or None."""
    requested = (name for name, amount in pod.needs.requests if amount and "/" in name)
    # A pod that has a node all the same got the resource through dynamic resource allocation.
    unlisted = (
        name for name in requested if pod.node and name not in snapshot.node_index.resources
    )
    causes = (f"{name}, which no node lists as allocatable" for name in unlisted)
    return pod.needs.unjudgeable or next(causes, None)
