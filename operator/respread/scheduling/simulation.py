"""A pod to be placed, and the cluster as it would be at that moment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from respread.meta import Selector
from respread.state import Node, Pod, Snapshot
from respread.state.needs import PodTerm
from respread.state.node_index import NodeIndex, NodeSet
from respread.state.pod_table import requested_by

Filter = Callable[[Node], str | None]
"""Says what keeps the pod off a node, or None."""
Refusals = Iterator[tuple[str, NodeSet]]
"""Each reason, with all the nodes that it keeps the pod off."""


@dataclass(frozen=True)
class Simulation:
    snapshot: Snapshot
    pod: Pod
    """The pod to place. If the snapshot has it on a node, it is treated as gone from there."""
    expected: Sequence[Pod] = ()
    """Pods that other moves may bring, on each node where they may land.

    They take up room, but satisfy no affinity.
    """
    is_leaving: Callable[[Pod], bool] = lambda pod: False
    """Says which pods are about to leave, and so cannot satisfy an affinity."""
    unreachable: NodeSet = 0
    """Nodes that are assumed to have failed, although the snapshot has them Ready.

    Only topology spread reads this, to count them as tainted unreachable. It does not keep the pod
    off them: the caller does that, with Placer's `among`.
    """

    @property
    def nodes(self) -> NodeIndex:
        return self.snapshot.node_index

    def others_on(self, node: Node) -> Iterator[Pod]:
        # A nominated pod holds its room in the snapshot already.
        here = (pod for pod in self.expected if pod.node == node.name)
        expected = (pod for pod in here if not self.snapshot.pods.get(pod.uid))
        return self._others(chain(self.snapshot.pods_on[node.name], expected))

    def requested_on(self, node: Node) -> Mapping[str, int]:
        if node.name in self.unlike_the_snapshot:
            return requested_by(self.others_on(node))
        return self.snapshot.pods.requested_on(node.name)

    def others_claiming(self, claim: str) -> Iterator[Pod]:
        return self._others(self.snapshot.pods_claiming[self.pod.namespace, claim])

    def others_selected(self, namespace: str, selector: Selector) -> Iterator[Pod]:
        """The matching pods that have a node and have not finished, apart from the pod to place."""
        return self._others(p for p in self.snapshot.pods.matching(namespace, selector) if p.node)

    def others_matching(self, term: PodTerm) -> Iterator[Pod]:
        for namespace in self.snapshot.namespaces_of(term):
            yield from self.others_selected(namespace, term.selector)

    def conflicts(self) -> Iterator[tuple[Pod, PodTerm]]:
        """Each pod that must not share a topology domain with the pod to place, with the required
        anti-affinity term that says so. The term may belong to either pod."""
        for term in self.pod.needs.anti_affinity:
            expected = (pod for pod in self.expected if self.matches(term, pod))
            yield from ((pod, term) for pod in (*self.others_matching(term), *expected))
        repelling = self._others(self.snapshot.pods.may_repel(self.pod))
        for pod in (*repelling, *self.expected):
            yield from ((pod, t) for t in pod.needs.anti_affinity if self.matches(t, self.pod))

    def matches(self, term: PodTerm, pod: Pod) -> bool:
        return self.snapshot.covers(term, pod.namespace) and term.selector.matches(pod.labels)

    def domain_of(self, pod: Pod, topology_key: str) -> str | None:
        return self.snapshot.node_labels(pod.node or pod.nominated_node).get(topology_key)

    @cached_property
    def unlike_the_snapshot(self) -> set[str]:
        pods = filter(None, (self.snapshot.pods.get(self.pod.uid), *self.expected))
        return {pod.node or pod.nominated_node for pod in pods}

    def _others(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        own = self.pod.uid
        return (pod for pod in pods if pod.uid != own and not pod.finished)
