"""Respread's own resources by version, their reasons, and the generation of their CRDs."""

from respread.api.reasons import (
    Cause,
    Downtime,
    DrainState,
    Fate,
    Gap,
    Hold,
    Outcome,
    PolicyReason,
    Shortage,
    Unmet,
)
from respread.api.schema import Reference, timestamp
from respread.api.v1alpha1.nodefailover import FAILOVER, CaughtWorkload, NodeFailover
from respread.api.v1alpha1.podmove import MOVE, MovePhase, MoveSpec, MoveStatus, PodMove
from respread.api.v1alpha1.policy import POLICY, LoadGoal, Policy, TopologyGoal, intent_of
from respread.api.workload_kinds import WorkloadKind, kind_name
