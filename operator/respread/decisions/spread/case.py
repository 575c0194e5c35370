"""One workload under its winning policy, and what can stand in its way."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from respread.decisions.selection import selecting
from respread.decisions.spread.balance import Balance, balance_of
from respread.model.podmove import PodMove
from respread.model.pods import Pod
from respread.model.policy import Policy
from respread.model.policy_spec import Spread
from respread.model.reasons import Unmet
from respread.model.schema import LabelSelector
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload


@dataclass(frozen=True)
class Obstacle:
    reason: Unmet
    message: str
    until: datetime | None = None
    """When time alone may remove it."""


@dataclass(frozen=True)
class Case:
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


def case_of(snapshot: Snapshot, workload: Workload, now: datetime) -> Case | None:
    """None if no policy spreads the workload."""
    namespace = snapshot.namespaces.named(workload.namespace)
    if workload.deployment or workload.deleting or (namespace and namespace.deleting):
        return None
    replicas = snapshot.replicas_of(workload)
    labels = [pod.labels for pod in replicas] or [workload.template.labels]
    rivals = [
        (policy, spec.pod_selector, spec.spread)
        for policy, spec in selecting(snapshot, workload.namespace, labels)
        if spec.spread and workload.kind in spec.spread.workloads
    ]
    if not rivals:
        return None
    losers = tuple(policy.name for policy, _, _ in rivals[1:])
    return Case(snapshot, now, workload, replicas, *rivals[0], losers)
