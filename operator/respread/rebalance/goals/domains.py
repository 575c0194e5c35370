"""Proposes moves between topology domains.

Nodes that are alike change the balance alike, so one is costed for thousands.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from respread.meta import Labels
from respread.rebalance.goals.goal import Balance
from respread.state import Pod, Snapshot
from respread.state.node_index import NodeIndex, NodeSet, union


def alike_nodes(snapshot: Snapshot, replicas: Sequence[Pod], balance: Balance) -> list[NodeSet]:
    """Splits all nodes into groups, within which a landing changes the balance in the same way."""
    index, occupied = snapshot.node_index, defaultdict[Hashable, NodeSet](int)
    for name in sorted({pod.node for pod in replicas}):
        occupied[place_of(snapshot, balance, name)] |= index.named(name)
    # The index groups the nodes without a replica once for all workloads.
    hosts, keys = union(occupied.values()), (tally.key for tally in balance.tallies)
    return [*(group & ~hosts for group in index.alike_in(*keys)), *occupied.values()]


def labels_for(index: NodeIndex, alike: NodeSet, victim: Pod) -> Labels:
    """The labels of one node that stands for its group: not the pod's own, if there is another."""
    return index.first(alike & ~index.named(victim.node) or alike).labels


def place_of(snapshot: Snapshot, balance: Balance, node: str) -> Hashable:
    """The same for nodes that are alike. Of one that is a domain by itself, the count matters."""
    index, labels = snapshot.node_index, snapshot.node_labels(node)
    return tuple(
        (
            index.shared_domain(labels, tally.key) or tally.counts.get(labels[tally.key], 0),
            labels.get(tally.key) in tally.eligible,
        )
        for tally in balance.tallies
    )
