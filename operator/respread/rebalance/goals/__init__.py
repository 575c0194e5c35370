"""Goals measure how well a workload's replicas are placed."""

from collections.abc import Sequence

from respread.api import TopologyGoal
from respread.rebalance.goals.anti_affinity import AntiAffinity
from respread.rebalance.goals.clashes import Clashes
from respread.rebalance.goals.goal import Balance, Goal
from respread.rebalance.goals.topology import Topology
from respread.state import Pod, Snapshot

GOALS: tuple[type[Goal], ...] = (AntiAffinity, Clashes, Topology)
"""The types of goal, the most important first."""


def balance_of(
    snapshot: Snapshot, replicas: Sequence[Pod], specs: Sequence[TopologyGoal]
) -> Balance:
    kinds = GOALS if replicas else ()
    return Balance(tuple(g for kind in kinds for g in kind.measure(snapshot, replicas, specs)))
