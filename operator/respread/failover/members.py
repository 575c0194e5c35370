"""The VMs and stateful pods on a node, each with the highest-ranking policy that selects it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from respread.api import Policy
from respread.api.v1alpha1.policy import Failover, Fencing, Release, Watchdog
from respread.state import Node, Pod, Snapshot
from respread.state.nodes import CORDON
from respread.state.selection import selecting
from respread.workloads import Member, adapter_for, member_of
from respread.workloads.owners import kinds_of

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class FailoverPolicy(NamedTuple):
    """A policy that has a failover section."""

    record: Policy
    failover: Failover

    @property
    def name(self) -> str:
        return self.record.name

    def looks_after(self, node: Node) -> bool:
        return self.failover.looks_after(node.labels)

    def fencing_of(self, node: Node) -> Fencing | None:
        """The policy's `fencing`, or None if it has none or its nodeSelector excludes the node."""
        spec = self.failover.fencing
        has_device = spec and spec.node_selector.matches(node.labels)
        return spec if has_device else None

    def watchdog_of(self, node: Node) -> Watchdog | None:
        """The policy's `fencing.watchdog`, or None if it has none or does not fence this node."""
        spec = self.fencing_of(node) if self.looks_after(node) else None
        return spec.watchdog if spec and not is_spared_as_control_plane(node, spec) else None

    def releases(self, now: datetime) -> bool:
        return self.record.enforces(now) and self.failover.release != Release.NEVER

    def has_a_say(self, now: datetime) -> bool:
        """Whether the policy takes part in deciding on the fence and the taint, which affect the
        whole node. One that is paused, only observes or never releases does so only with
        `failover.veto`."""
        return self.releases(now) or self.failover.veto


@dataclass(frozen=True)
class StatefulMember:
    """One VM or one stateful pod, with the policy that handles it.

    A VM also has its hotplug pods here, and the guards allow or bar the deletion of all together.
    """

    who: Member
    pods: list[Pod]
    """A VM's launcher comes after its hotplug pods, since deleting the launcher lets the VM start
    again."""
    policy: FailoverPolicy


def members_on(snapshot: Snapshot, node: Node) -> list[StatefulMember]:
    """The node's VMs and stateful pods, those of the highest-ranking policy first."""
    members = []
    for pod in snapshot.pods_on[node.name]:
        policy = next(policies_over_pod(snapshot, pod, node), None)
        if policy and (who := member_of(snapshot, pod)):
            helpers = adapter_for(who.kind).helper_pods(snapshot, pod)
            pods = sorted((p for p in helpers if p.node == node.name), key=lambda p: p.name)
            members.append(StatefulMember(who, [*pods, pod], policy))
    return sorted(members, key=lambda m: (m.policy.record.rank, m.who.namespace, m.pods[-1].name))


def policies_over_pod(snapshot: Snapshot, pod: Pod, node: Node) -> Iterator[FailoverPolicy]:
    """The failover policies that select the pod on this node, the winner first."""
    if pod.finished or pod.node != node.name or not member_of(snapshot, pod):
        return
    kinds = set(kinds_of(snapshot, pod))
    for policy, spec in selecting(snapshot, pod.namespace, [pod.labels]):
        found = FailoverPolicy(policy, spec.failover) if spec.failover else None
        if found and kinds & set(found.failover.workloads) and found.looks_after(node):
            yield found


def failover_policy(snapshot: Snapshot, name: str | None) -> FailoverPolicy | None:
    policy = snapshot.policies.named(name or "")
    failover = policy.spec.failover if policy and policy.spec else None
    return FailoverPolicy(policy, failover) if policy and failover else None


def failover_policies(snapshot: Snapshot) -> Iterator[FailoverPolicy]:
    return filter(None, (failover_policy(snapshot, each.name) for each in snapshot.policies))


def is_spared_as_control_plane(node: Node, spec: Fencing) -> bool:
    return not spec.allow_control_plane and is_control_plane(node)


def is_control_plane(node: Node) -> bool:
    return not node.labels.keys().isdisjoint(_CONTROL_PLANE)


def was_cordoned_before(node: Node, outage: datetime) -> bool:
    times = (taint.time_added for taint in node.taints if taint.is_like(CORDON))
    return node.cordoned and not any(time and time > outage for time in times)


def has_another_remediator(node: Node) -> bool:
    return any("medik8s.io/" in taint.key for taint in node.taints)
