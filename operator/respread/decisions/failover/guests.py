"""The VMs and StatefulSet pods on a node, each under its winning policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from respread.decisions.selection import selecting
from respread.model.nodes import Node
from respread.model.objects import Owner
from respread.model.pods import FailoverKind, Pod
from respread.model.policy import Policy
from respread.model.policy_spec import Failover
from respread.model.snapshot import Snapshot


class Rule(NamedTuple):
    policy: Policy
    failover: Failover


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


def shared_storage(snapshot: Snapshot, guest: Guest) -> str | None:
    """How it may write to storage that a second copy could write to. In doubt, it does."""
    claims = [name for pod in guest.pods for name in pod.written_claims]
    if guest.kind == FailoverKind.VIRTUAL_MACHINE:
        if not (vmi := snapshot.vmis.named(guest.name, guest.namespace)):
            return "its VirtualMachineInstance, which lists its disks, cannot be seen"
        claims += vmi.written_claims
    volumes = [pod.written_share for pod in guest.pods if pod.written_share]
    for name in claims:
        claim = snapshot.claims.named(name, guest.namespace)
        if not claim or "ReadWriteMany" in claim.access_modes:
            volumes.append(name)
    return f"it writes to the shared volume {volumes[0]}" if volumes else None
