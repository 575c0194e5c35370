"""A pod to be placed, and the cluster as it would be at that moment."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from respread.state import Node, Pod, Snapshot
from respread.state.needs import PodTerm

Filter = Callable[[Node], str | None]
"""Says what keeps the pod off a node, or None."""


@dataclass(frozen=True)
class Simulation:
    snapshot: Snapshot
    pod: Pod
    """If the snapshot has it somewhere, it is taken as gone from there."""
    expected: Sequence[Pod] = ()
    """Pods that may yet arrive, on each node where they may. They can only keep this one off."""
    is_leaving: Callable[[Pod], bool] = lambda pod: False
    """Pods that cannot be counted on for company."""
    relabelled: Pod | None = None
    """A pod of the snapshot, with the labels that it will have by then."""

    def others_on(self, node: Node) -> Iterator[Pod]:
        # One that is nominated holds its room in the snapshot already.
        here = (pod for pod in self.expected if pod.node == node.name)
        expected = (pod for pod in here if not self.snapshot.pods.get(pod.uid))
        return self._others(self.snapshot.pods_on[node.name], expected)

    def others_in(self, namespace: str) -> Iterator[Pod]:
        return self._others(pod for pod in self.snapshot.pods_in[namespace] if pod.node)

    def conflicts(self) -> Iterator[tuple[Pod, PodTerm]]:
        """The pods that an anti-affinity, this one's or theirs, keeps apart from this one."""
        for term in self.pod.needs.anti_affinity:
            expected = (pod for pod in self.expected if self.matches(term, pod))
            yield from ((pod, term) for pod in (*self.others_matching(term), *expected))
        for term in self.snapshot.pods_repelling_by:
            if self.matches(term, self.pod):
                yield from ((p, term) for p in self._others(self.snapshot.pods_repelling_by[term]))
        for pod in self.expected:
            yield from ((pod, t) for t in pod.needs.anti_affinity if self.matches(t, self.pod))

    def others_matching(self, term: PodTerm) -> Iterator[Pod]:
        candidates = self.snapshot.pods_in if term.namespace_selector else set(term.namespaces)
        for namespace in candidates:
            if self.snapshot.covers(term, namespace):
                yield from (p for p in self.others_in(namespace) if term.selector.matches(p.labels))

    def matches(self, term: PodTerm, pod: Pod) -> bool:
        return self.snapshot.covers(term, pod.namespace) and term.selector.matches(pod.labels)

    def domain_of(self, pod: Pod, topology_key: str) -> str | None:
        return self.snapshot.node_labels(pod.node or pod.nominated_node).get(topology_key)

    def _others(self, *groups: Iterable[Pod]) -> Iterator[Pod]:
        changed = self.relabelled
        for group in groups:
            for pod in group:
                if pod.uid != self.pod.uid and not pod.finished:
                    yield changed if changed and changed.uid == pod.uid else pod
