"""Groups the replicas whose new pods would fit on the same nodes, so that one of each group is
tried.

A wrong grouping can only miss a move, never allow a bad one: each move is checked for its own pod.
"""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property

from respread.rebalance.candidate import Candidate
from respread.scheduling import storage
from respread.state import Pod


class EquivalentPods:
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
        """A key for the part of the pod's labels that could affect its move.

        It holds the pod's PodDisruptionBudgets, which of its own rules match it, and the labels
        that another replica shares or an anti-affinity selects. Other labels are left out: many
        controllers give each pod a unique one, which would make no two pods equivalent.
        """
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
        """The pod's domain for each topology key of its affinity and spread rules.

        Moving the pod lowers the count of that domain. If the domain is a single node, the number
        of replicas on that node stands in for its name.
        """
        index, labels = self._snapshot.node_index, self._snapshot.node_labels(pod.node)
        keys = (rule.topology_key for rule in pod.needs.neighbour_rules)
        neighbours = self._replicas_on[pod.node]
        return tuple(index.shared_domain(labels, key) or neighbours for key in keys)

    def _place_in_its_owner(self, pod: Pod) -> Hashable:
        """What makes two pods of a `groupBy` group differ when they are moved.

        If the pod's controller has other replicas, that is the controller and the pod's domain for
        each goal, since a move must not worsen their spread. Otherwise it is only what the pod's
        template asks of the scheduler.
        """
        part = self._candidate.part_with(pod)
        own = part.workload.uid, self._candidate.place_among_siblings(pod)
        return own if len(part.replicas) > 1 else self._candidate.template_for(pod).needs
