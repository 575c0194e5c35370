"""Groups the nodes on which a new pod would affect a workload's spread goals in the same way, so
that only one node of each group has to be evaluated."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from respread.meta import Labels
from respread.rebalance.goals.goal import Balance, DomainCounts
from respread.state import Pod, Snapshot
from respread.state.node_index import NodeIndex, NodeSet, union


def alike_nodes(snapshot: Snapshot, replicas: Sequence[Pod], balance: Balance) -> list[NodeSet]:
    """Splits all nodes into groups, such that a new replica has the same effect on the workload's
    goals on any node of a group."""
    index, occupied = snapshot.node_index, defaultdict[Hashable, NodeSet](int)
    for name in sorted({pod.node for pod in replicas}):
        occupied[place_of(snapshot, balance, name)] |= index.named(name)
    # The index groups the nodes without a replica once for all workloads.
    hosts, keys = union(occupied.values()), (per_domain.key for per_domain in balance.spreads)
    return [*(group & ~hosts for group in index.alike_in(*keys)), *occupied.values()]


def labels_for(index: NodeIndex, alike: NodeSet, victim: Pod) -> Labels:
    """The labels of one node of `alike`, to represent them all.

    The node that `victim` runs on is used only if `alike` has no other.
    """
    return index.first(alike & ~index.named(victim.node) or alike).labels


def place_of(snapshot: Snapshot, balance: Balance, node: str) -> Hashable:
    """A key that is equal for nodes on which a new pod would change the balance in the same way."""
    index, labels = snapshot.node_index, snapshot.node_labels(node)
    return tuple(place_in(index, per_domain, labels) for per_domain in balance.spreads)


def place_in(index: NodeIndex, per_domain: DomainCounts, labels: Labels) -> Hashable:
    """The domain of a node with these labels, and whether that domain is eligible.

    If the domain is a single node, its replica count stands in for its name.
    """
    key = per_domain.key
    domain = index.shared_domain(labels, key) or per_domain.counts.get(labels[key], 0)
    return domain, labels.get(key) in per_domain.eligible
