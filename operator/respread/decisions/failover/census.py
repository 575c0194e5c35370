"""Which policy looks after how many VMs and StatefulSet pods, and who would veto it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from respread.decisions.failover.guests import guests_on, rules_over
from respread.decisions.failover.vetoes import veto_over
from respread.model.policy_status import VetoSummary
from respread.model.snapshot import Snapshot


@dataclass(frozen=True)
class Census:
    winners: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each policy, the winners of the workloads that it selects."""
    vetoes: dict[str, dict[str, VetoSummary]] = field(default_factory=lambda: defaultdict(dict))
    """For each policy, by the name of the policy that would stop it."""


def census_of(snapshot: Snapshot, now: datetime) -> Census:
    census = Census()
    winners_on: dict[str, set[str]] = defaultdict(set)
    for identity in snapshot.pods_standing_for:
        pods = (pod for pod in snapshot.pods_standing_for[identity] if not pod.finished)
        if (pod := next(pods, None)) and (node := snapshot.nodes.named(pod.node)):
            names = [rule.policy.name for rule in rules_over(snapshot, pod, node)]
            winners_on[node.name].update(names[:1])
            for name in names:
                census.winners[name][names[0]] += 1
    shared = sorted(name for name, winners in winners_on.items() if len(winners) > 1)
    for node in filter(None, map(snapshot.nodes.named, shared)):
        guests = guests_on(snapshot, node)
        for name, rule in {guest.rule.policy.name: guest.rule for guest in guests}.items():
            if veto := veto_over(rule, guests, now):
                found = census.vetoes[name].get(veto.policy) or VetoSummary(**dict(veto), nodes=0)
                census.vetoes[name][veto.policy] = found.but(nodes=found.nodes + 1)
    return census
