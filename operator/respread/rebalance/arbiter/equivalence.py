"""Replicas whose replacements would fare alike, so that one is tried for thousands.

Taking two for twins that are not can only miss a move: each move is judged for its own pod.
"""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property

from respread.rebalance.candidate import Candidate
from respread.scheduling import storage
from respread.state import Pod


class Twins:
    def __init__(self, candidate: Candidate) -> None:
        self._candidate, self._snapshot = candidate, candidate.snapshot
        self._replicas_on = Counter(pod.node for pod in candidate.replicas)

    def likeness(self, pod: Pod) -> Hashable:
        return (
            pod.needs,
            self._labels_that_count(pod),
            pod.claims and storage.likeness(self._snapshot, pod),
            pod.needs.neighbour_rules and self._gap_left_by(pod),
            self._candidate.group and self._place_in_its_owner(pod),
        )

    def _labels_that_count(self, pod: Pod) -> Hashable:
        """Many controllers give each pod a label of its own, which seldom matters."""
        pods = self._snapshot.pods
        return (
            tuple(pdb.uid for pdb in self._snapshot.pdbs_over(pod)),
            tuple(each.selector.matches(pod.labels) for each in pod.needs.neighbour_rules),
            frozenset(
                label
                for label in pod.labels.items()
                if self._bearers[label] > 1 or pods.repel_by(pod.namespace, label)
            ),
        )

    @cached_property
    def _bearers(self) -> Counter[tuple[str, str]]:
        return Counter(label for pod in self._candidate.replicas for label in pod.labels.items())

    def _gap_left_by(self, pod: Pod) -> Hashable:
        """Its going changes what its rules count, in its own domains."""
        index, labels = self._snapshot.node_index, self._snapshot.node_labels(pod.node)
        keys = (rule.topology_key for rule in pod.needs.neighbour_rules)
        return tuple(
            index.shared_domain(labels, key) or self._replicas_on[pod.node] for key in keys
        )

    def _place_in_its_owner(self, pod: Pod) -> Hashable:
        """A member of a group has its owner's template, and must not crowd its owner's pods."""
        part = self._candidate.part_with(pod)
        own = part.workload.uid, self._candidate.place_among_siblings(pod)
        return own if len(part.replicas) > 1 else self._candidate.template_for(pod).needs
