"""One workload under the policy that spreads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from respread.api import PodMove, Policy
from respread.api.schema import LabelSelector
from respread.api.v1alpha1.policy import Spread
from respread.rebalance.goals import balance_of
from respread.rebalance.goals.domains import Alike, eligible_groups
from respread.rebalance.goals.goal import Balance
from respread.state import Node, Pod, Snapshot, Workload
from respread.state.selection import selecting
from respread.workloads import ADAPTERS, replicas_of


@dataclass(frozen=True)
class Candidate:
    snapshot: Snapshot
    now: datetime
    workload: Workload
    replicas: list[Pod]
    policy: Policy
    pod_selector: LabelSelector
    spread: Spread
    overridden: tuple[str, ...]
    """The policies that select the workload too, and lose."""

    @cached_property
    def balance(self) -> Balance:
        return balance_of(self.snapshot, self.replicas, self.spread.goals)

    @cached_property
    def history(self) -> list[PodMove]:
        return self.snapshot.moves_of(self.workload.uid)

    @property
    def is_balanced(self) -> bool:
        return not self.balance.unmet

    @property
    def has_a_slot(self) -> bool:
        return self.snapshot.slots_used(self.policy.name) < self.spread.max_concurrent_moves

    def replacement_delay(self, victim: Pod) -> timedelta:
        """How long after its eviction the new pod may still not exist."""
        waits = ADAPTERS[self.workload.kind].waits_for_old_pod
        return timedelta(seconds=min(max(victim.needs.grace_seconds, 0), 2**31) if waits else 0)

    def unhelpful_nodes(self, victim: Pod) -> Iterator[Node]:
        """Those that could take its replacement, and would be no better."""
        source = self.snapshot.node_labels(victim.node)
        for group in self._eligible(victim):
            if not self.balance.if_helped(source, group.labels):
                yield from group

    def harmful_nodes(self, victim: Pod) -> Iterator[Node]:
        """Those on which its replacement would leave the spread worse than it is."""
        source = self.snapshot.node_labels(victim.node)
        for group in self._eligible(victim):
            # Its own node is in a group with those that hold as many replicas.
            others = (node for node in group if node.name != victim.node)
            first = next(others, None)
            if first and self.balance.moved(source, first.labels).cost > self.balance.cost:
                yield from (first, *others)

    def _eligible(self, victim: Pod) -> list[Alike]:
        return eligible_groups(self.snapshot, self.replicas, self.balance, victim.needs.node_rules)


def candidate_of(snapshot: Snapshot, workload: Workload, now: datetime) -> Candidate | None:
    """None if no policy spreads the workload."""
    namespace = snapshot.namespaces.named(workload.namespace)
    if workload.parent or workload.deleting or (namespace and namespace.deleting):
        return None
    replicas = replicas_of(snapshot, workload)
    labels = [pod.labels for pod in replicas] or [workload.template.labels]
    rivals = [
        (policy, spec.pod_selector, spec.spread)
        for policy, spec in selecting(snapshot, workload.namespace, labels)
        if spec.spread and workload.kind in spec.spread.workloads
    ]
    if not rivals:
        return None
    losers = tuple(policy.name for policy, _, _ in rivals[1:])
    return Candidate(snapshot, now, workload, replicas, *rivals[0], losers)
