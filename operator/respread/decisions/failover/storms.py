"""When many nodes fail at once, the likelier fault is the network or the control plane."""

from collections.abc import Mapping
from datetime import datetime

from respread.decisions.failover.guests import rule_named
from respread.model.policy_spec import Failover
from respread.model.snapshot import Snapshot

Calm = Mapping[str, datetime]
"""By policy name, since when it has seen no storm. A policy in a storm is absent."""


def calm_now(snapshot: Snapshot, earlier: Calm, now: datetime) -> Calm:
    rules = (rule_named(snapshot, policy.name) for policy in snapshot.policies)
    return {
        rule.policy.name: earlier.get(rule.policy.name, now)
        for rule in rules
        if rule and not is_storm(snapshot, rule.failover)
    }


def is_storm(snapshot: Snapshot, failover: Failover) -> bool:
    def count(ready: bool) -> int:
        nodes = snapshot.nodes_by_readiness[ready]
        return sum(failover.node_selector.matches(node.labels) for node in nodes)

    unhealthy, limit = count(ready=False), failover.max_unhealthy_nodes
    if isinstance(limit, int):
        return unhealthy > limit
    percent = int(limit.removesuffix("%"))
    return unhealthy > 1 and unhealthy * 100 > percent * (unhealthy + count(ready=True))
