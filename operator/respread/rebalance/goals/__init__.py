"""Goals score where a workload's replicas lie, and propose moves."""

from collections.abc import Sequence

from respread.api import TopologyGoal
from respread.rebalance.goals.anti_affinity import AntiAffinity
from respread.rebalance.goals.clashes import Clashes
from respread.rebalance.goals.goal import Balance, WorkloadGoal
from respread.rebalance.goals.load import Load
from respread.rebalance.goals.topology import Topology
from respread.state import Pod, Snapshot

GOALS: tuple[type[WorkloadGoal], ...] = (AntiAffinity, Clashes, Topology)
"""Most important first. Load comes after them all."""


def balance_of(
    snapshot: Snapshot,
    replicas: Sequence[Pod],
    specs: Sequence[TopologyGoal],
    load: Load | None = None,
) -> Balance:
    kinds = GOALS if replicas else ()
    goals = (goal for kind in kinds for goal in kind.measure(snapshot, replicas, specs))
    return Balance((*goals, load) if load else tuple(goals))
