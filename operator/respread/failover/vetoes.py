"""Vetoes between policies.

A fence or a taint affects a whole node, so a policy with pods there can stop another policy.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from respread.api import PolicyReason
from respread.api.v1alpha1.policy_status import Veto, VetoSummary
from respread.failover.members import FailoverPolicy, StatefulMember, members_on, policies_over_pod
from respread.state import Node, Snapshot
from respread.workloads import member_of

_LIFT = "to allow them, set that policy's failover.veto to false"


def standing_veto(members: Sequence[StatefulMember], now: datetime) -> Veto | None:
    for member in members:
        if member.policy.has_a_say(now) and not member.policy.releases(now):
            why = {
                PolicyReason.ENFORCING: "never releases",
                PolicyReason.OBSERVING: "only observes",
                PolicyReason.PAUSED: "is paused",
            }.get(member.policy.record.effective_mode(now), "is invalid")
            return _veto(member, why, f"blocks the fence and the taint; {_LIFT}")
    return None


def veto_over(
    policy: FailoverPolicy, node: Node, members: Sequence[StatefulMember], now: datetime
) -> Veto | None:
    """The veto that would stop this policy on the node.

    `members` are the node's VMs and stateful pods, the highest policy first.
    """
    if not policy.releases(now):
        return None
    if veto := standing_veto(members, now):
        return veto
    highest = next((member for member in members if member.policy.has_a_say(now)), None)
    if highest and policy.fencing_of(node) and not highest.policy.fencing_of(node):
        remedy = f"give it fencing too, or give {policy.name} a higher priority"
        return _veto(highest, "ranks higher and does not fence", f"blocks the fence; {remedy}")
    return None


def _veto(member: StatefulMember, why: str, effect: str) -> Veto:
    policy, pod = member.policy.name, member.pods[-1]
    message = f"policy {policy} {why}, and its pod {pod.namespace}/{pod.name} {effect}"
    return Veto(policy=policy, namespace=pod.namespace, pod=pod.name, message=message)


@dataclass(frozen=True)
class FailoverOverview:
    """How many VMs and stateful pods each policy covers, and which other policies would veto it."""

    winners: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """`winners[a][b]` counts the workloads that policy a selects and policy b handles.

    Policy b is the highest-ranking one that selects them, and may be a itself.
    """
    vetoes: dict[str, dict[str, VetoSummary]] = field(default_factory=lambda: defaultdict(dict))
    """For each policy, the vetoes against it, by the name of the vetoing policy."""


def fill_in(overview: FailoverOverview, snapshot: Snapshot, now: datetime) -> Iterator[None]:
    """Fills in the overview. It yields after each node, so that other tasks can run."""
    winners_on: dict[str, set[str]] = defaultdict(set)
    counted: set[tuple[str, tuple[str, str, str]]] = set()

    def count(policy: str, winner: str, member: tuple[str, str, str]) -> None:
        """Counts a workload for the policy only once, although a migrating VM has two pods."""
        if (policy, member) not in counted:
            counted.add((policy, member))
            overview.winners[policy][winner] += 1

    is_asked_for = any(policy.spec and policy.spec.failover for policy in snapshot.policies)
    for node in list(snapshot.nodes) if is_asked_for else ():
        yield
        for pod in snapshot.pods_on[node.name]:
            names = [policy.name for policy in policies_over_pod(snapshot, pod, node)]
            winners_on[node.name].update(names[:1])
            if names and (who := member_of(snapshot, pod)):
                for name in names:
                    count(name, names[0], who.key)
    for record in snapshot.failovers:
        for caught in record.status.stranded:  # Its pod may have been marked Failed.
            count(caught.policy, caught.policy, caught.key)
    shared = sorted(name for name, winners in winners_on.items() if len(winners) > 1)
    for node in filter(None, map(snapshot.nodes.named, shared)):
        yield
        members = members_on(snapshot, node)
        for name, policy in {member.policy.name: member.policy for member in members}.items():
            if veto := veto_over(policy, node, members, now):
                found = overview.vetoes[name].get(veto.policy) or VetoSummary(**dict(veto), nodes=0)
                overview.vetoes[name][veto.policy] = found.replace(nodes=found.nodes + 1)
