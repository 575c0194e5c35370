"""Measures the topology spread constraints in pods' own specs.

Unlike a policy's goal, a constraint counts every pod that its selector matches, whoever owns it.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from respread.api import TopologyGoal
from respread.meta import Labels, Selector
from respread.rebalance.goals.domains import place_in
from respread.rebalance.goals.goal import DomainCounts
from respread.rebalance.goals.topology import Topology
from respread.scheduling.neighbours import counted_nodes
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.needs import SpreadConstraint
from respread.state.node_index import Domains, NodeIndex, NodeSet, union
from respread.workloads.launchers import as_replica, runs_its_vm


@dataclass(frozen=True, eq=False)
class Skew:
    """One constraint, and how the pods that it selects lie."""

    index: NodeIndex
    selector: Selector
    counted: NodeSet
    """The nodes whose pods count."""
    eligible: Domains
    goal: Topology

    def is_crowded_on(self, node: str) -> bool:
        """Whether the constraint is broken, and the node is in one of its fullest domains."""
        return self._place(node).get(self._key) in self._fullest

    def changes(self, pod: Pod) -> list[tuple[int, NodeSet]]:
        """For all nodes, by how much moving the pod there changes the cost. Lower is better.

        The cost is 0 while the constraint is met, and else the sum of the domains' squared counts.
        """
        source = self._place(pod.node)
        own = self.index.within(self._key, [source.get(self._key)]) & self.counted
        # Moving to a node that does not count would only hide the pod.
        found = defaultdict[int, NodeSet](int, {0: own})
        found[1 if source else 0] |= self.index.all & ~self.counted
        for nodes in filter(None, (each & ~own for each in self._alike)):
            after = self.goal.moved(pod, source, self.index.first(nodes).labels)
            change = _cost(after) - _cost(self.goal)
            found[change if after.crowding < self.goal.crowding else max(change, 0)] |= nodes
        return list(found.items())

    def place_of(self, node: str) -> Hashable:
        """A key that is equal for nodes whose pods' moves would change the cost in the same way."""
        return place_in(self.index, self.goal.per_domain, self._place(node))

    @property
    def _key(self) -> str:
        return self.goal.per_domain.key

    def _place(self, node: str) -> Labels:
        return self.index.labels[node] if self.counted & self.index.named(node) else {}

    @cached_property
    def _fullest(self) -> set[str]:
        """The fullest domains, or none while the constraint is met."""
        counts = {} if self.goal.met else self.goal.per_domain.counts
        most = max(counts.values(), default=0)
        return {domain for domain, count in counts.items() if count == most}

    @cached_property
    def _alike(self) -> list[NodeSet]:
        """The counted nodes, grouped by their domain's count and whether it can take a pod."""
        by_count, domains = defaultdict[int, NodeSet](int), self.index.by_label(self._key)
        for domain, count in self.goal.per_domain.counts.items():
            by_count[count] |= domains[domain]
        by_count[0] = ~union(by_count.values())
        halves = self.counted & (open_ := self.eligible.members), self.counted & ~open_
        return [nodes & half for nodes in by_count.values() for half in halves]


class Skews:
    """Measures each distinct constraint once. It is valid until the cluster changes."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._known: dict[Hashable, Skew] = {}
        self._owners: dict[Hashable, list[Pod]] = {}
        self._own: dict[str, list[Skew]] = {}

    def own(self, pod: Pod) -> list[Skew]:
        """The pod's own constraints that count it."""
        if pod.uid not in self._own:
            self._own[pod.uid] = list(self._of(pod, pod.labels))
        return self._own[pod.uid]

    def counting(self, pod: Pod) -> list[Skew]:
        """All constraints that count the pod: its own, and those of other pods."""
        pods = self._snapshot.pods
        if (key := (pod.namespace, pods.labels_counted(pod))) not in self._owners:
            models = {each.needs: each for each in pods.may_count(pod) if each.live}
            self._owners[key] = [as_replica(self._snapshot, each) for each in models.values()]
        others = (each for each in self._owners[key] if each.needs is not pod.needs)
        theirs = (skew for each in others for skew in self._of(each, pod.labels))
        return list(dict.fromkeys((*self.own(pod), *theirs)))

    def _of(self, owner: Pod, labels: Labels) -> Iterator[Skew]:
        for each in owner.needs.constraints:
            # The scheduler counts nothing for an empty selector.
            if each.selector.requirements and each.selector.matches(labels):
                key = owner.namespace, each, owner.needs.node_rules, owner.needs.spread
                if key not in self._known:
                    self._known[key] = self._measure(owner, each)
                yield self._known[key]

    def _measure(self, owner: Pod, constraint: SpreadConstraint) -> Skew:
        snapshot, index, key = self._snapshot, self._snapshot.node_index, constraint.topology_key
        counted = counted_nodes(Simulation(snapshot, owner), constraint)
        counts = Counter(
            snapshot.node_labels(pod.node)[key]
            for pod in snapshot.pods.matching(owner.namespace, constraint.selector)
            if counted & index.named(pod.node)
            and (runs_its_vm(snapshot, pod) if pod.is_launcher else pod.live)
        )
        spec = TopologyGoal.model_construct(topology_key=key, max_skew=constraint.max_skew)
        eligible = snapshot.eligible_domains(key, owner.needs.node_rules)
        goal = Topology(spec, DomainCounts(key, dict(counts), eligible))
        return Skew(index, constraint.selector, counted, eligible, goal)


def _cost(goal: Topology) -> int:
    return 0 if goal.met else goal.crowding
