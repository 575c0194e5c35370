"""The VMs and StatefulSet pods on a node, each under its winning policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from respread.decisions.selection import selecting
from respread.model.nodes import Node
from respread.model.objects import Owner
from respread.model.pods import FailoverKind, Pod
from respread.model.policy import Policy
from respread.model.policy_spec import Failover, Release
from respread.model.reasons import PolicyReason
from respread.model.snapshot import Snapshot


class Rule(NamedTuple):
    policy: Policy
    failover: Failover

    def releases(self, now: datetime) -> bool:
        is_enforcing = self.policy.stance(now) == PolicyReason.ENFORCING
        return is_enforcing and self.failover.release != Release.NEVER

    def has_a_say(self, now: datetime) -> bool:
        """On what is done to a node as a whole."""
        return self.releases(now) or self.failover.veto is not False


@dataclass(frozen=True)
class Guest:
    """Its pods are selected, held and released as one."""

    kind: FailoverKind
    namespace: str
    name: str
    owner: Owner
    pods: list[Pod]
    """A launcher comes after its hotplug pods, since its going lets the VM start again."""
    rule: Rule


def guests_on(snapshot: Snapshot, node: Node) -> list[Guest]:
    """The guest with the highest policy first."""
    guests = []
    for pod in snapshot.pods_on[node.name]:
        rule = next(rules_over(snapshot, pod, node), None)
        if rule and pod.stands_for and pod.owner:
            kind, name = pod.stands_for
            hotplug = (p for p in snapshot.pods_owned_by[pod.uid] if p.is_hotplug)
            pods = sorted((p for p in hotplug if p.node == node.name), key=lambda p: p.name)
            guests.append(Guest(kind, pod.namespace, name, pod.owner, [*pods, pod], rule))
    return sorted(guests, key=lambda g: (g.rule.policy.rank, g.namespace, g.pods[-1].name))


def rules_over(snapshot: Snapshot, pod: Pod, node: Node) -> Iterator[Rule]:
    """The winner first."""
    identity = pod.stands_for
    if not identity or pod.finished or pod.node != node.name:
        return
    for policy, spec in selecting(snapshot, pod.namespace, [pod.labels]):
        failover = spec.failover
        if failover and identity[0] in failover.workloads and looks_after(failover, node):
            yield Rule(policy, failover)


def looks_after(failover: Failover, node: Node) -> bool:
    return not node.excluded and failover.node_selector.matches(node.labels)


def rule_named(snapshot: Snapshot, name: str | None) -> Rule | None:
    policy = snapshot.policies.named(name or "")
    failover = policy.spec.failover if policy and policy.spec else None
    return Rule(policy, failover) if policy and failover else None
