"""When many nodes fail at once, the likelier fault is the network or the control plane."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from respread.api.v1alpha1.policy import Failover
from respread.failover.members import failover_policies
from respread.state import Node, Snapshot
from respread.state.node_index import union

StormFree = Mapping[str, datetime]
"""By policy name, since when it has seen no storm. A policy in a storm is absent."""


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
    """How many of the selected nodes are down, and of how many. One that is joining is neither."""
    index = snapshot.node_index
    selected = index.meeting(failover.node_selector.parsed.requirements) & ~index.never_ready
    down = ~index.ready | union(index.named(node.name) for node in failing)
    return (selected & down).bit_count(), selected.bit_count()
