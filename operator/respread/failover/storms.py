"""Detects storms, in which more than a policy's maxUnhealthyNodes nodes are down at once.

The likelier fault is then the network or the control plane, so the guards hold failover back.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime

from respread.api.v1alpha1.policy import Failover
from respread.failover.members import failover_policies
from respread.state import Node, Snapshot
from respread.state.node_index import union

StormFree = Mapping[str, datetime]
"""For each policy, since when there has been no storm. A policy that is in a storm has no entry."""


def storm_free_since(snapshot: Snapshot, earlier: StormFree, now: datetime) -> StormFree:
    policies = failover_policies(snapshot)
    names = (policy.name for policy in policies if not is_storm(snapshot, policy.failover))
    return {name: earlier.get(name, now) for name in names}


def is_storm(snapshot: Snapshot, failover: Failover, failing: Iterable[Node] = ()) -> bool:
    down, selected = count_nodes(snapshot, failover, failing)
    if isinstance(limit := failover.max_unhealthy_nodes, int):
        return down > limit
    return down > 1 and down * 100 > int(limit.removesuffix("%")) * selected


def count_nodes(
    snapshot: Snapshot, failover: Failover, failing: Iterable[Node] = ()
) -> tuple[int, int]:
    """How many of the nodes that the policy selects are not Ready, and how many it selects.

    Nodes in `failing` count as not Ready. A node that has never been Ready is left out of both.
    """
    index = snapshot.node_index
    selected = index.meeting(failover.node_selector.parsed.requirements) & ~index.never_ready
    down = ~index.ready | union(index.named(node.name) for node in failing)
    return (selected & down).bit_count(), selected.bit_count()
