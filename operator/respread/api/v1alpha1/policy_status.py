"""The status of a PlacementPolicy: what Respread found."""

from typing import Literal

from pydantic import Field

from respread.api.schema import Schema, Time

AVAILABLE = "Available"
EXACT_STEERING = "ExactSteering"
FENCEABLE = "Fenceable"
GUARDED = "Guarded"
HANDLED = "Handled"
LOAD_BALANCED = "LoadBalanced"
MOVES_ALLOWED = "MovesAllowed"
SURVIVABLE = "Survivable"


class PolicyCondition(Schema):
    type: str
    """Ready, Guarded, Available, Handled, Balanced, LoadBalanced, MovesAllowed, ExactSteering,
    Vetoed, Fenceable, Survivable or Covered."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """The reason, as a word that programs can rely on."""
    message: str
    """The reason, as a sentence."""
    observed_generation: int
    """The policy's generation when this condition was worked out."""
    last_transition_time: Time
    """When this condition last changed between True, False and Unknown."""


class UnmetWorkload(Schema):
    kind: str
    """The workload's kind."""
    namespace: str
    """The workload's namespace."""
    name: str
    """The workload's name."""
    reason: str
    """What is wrong, such as BlockedByBudget."""
    message: str
    """What is unmet, and what would unblock it."""
    deadline: Time | None = None
    """The time after which the workload has waited too long, and needs a person. Set only for a
    reason that should clear by itself."""


class DownWorkload(Schema):
    kind: str
    """The workload's kind."""
    namespace: str
    """The workload's namespace."""
    name: str
    """The workload's name."""
    ready: int
    """How many replicas serve. At 0 the workload is down."""
    wanted: int
    """How many replicas it should have."""
    reason: str
    """Why, such as Stranded or Unschedulable."""
    message: str
    """Why, as a sentence."""
    node: str | None = None
    """The node that is not Ready, if that is the cause."""
    since: Time
    """Since when it has been down, or short of a replica."""
    deadline: Time | None = None
    """The time from which it needs a person. Absent if a replica is merely not Ready."""


class AvailabilitySummary(Schema):
    workloads: int
    """How many workloads and VMs this policy selects that should run. Each counts only under its
    highest-ranking policy."""
    down: int
    """How many of them have no Ready replica."""
    degraded: int
    """How many of them serve, but are short of a replica that is not merely starting."""
    worst: list[DownWorkload]
    """Up to 20 of them: first those that are down, and among those the most overdue."""


class Override(Schema):
    policy: str
    """A higher-ranking policy that selects some of the same workloads, and handles them instead."""
    workloads: int
    """How many of the workloads that this policy selects are handled by that policy instead."""


class Unhandled(Schema):
    kind: str
    """The kind of the pods' workload, spelt as in spread.workloads or failover.workloads."""
    pods: int
    """How many selected pods of that kind no policy handles."""


class AvoidedNode(Schema):
    node: str
    """The node's name."""
    message: str
    """Why no pod is moved to the node."""
    until: Time | None = None
    """When the node's probation ends. Absent if the node has one of avoidNodeConditions."""


class DrainedNode(Schema):
    node: str
    """The node's name."""
    pods: int
    """How many of this policy's pods are still on the node."""
    reason: str
    """Emptying, DrainBlocked or NodeDownInDrain."""
    message: str
    """What the pods wait for, or why they stay."""
    deadline: Time
    """The time after which the drain has taken too long, and needs a person."""


class SpreadStatus(Schema):
    workloads: int
    """How many workloads this policy spreads."""
    unmet: int
    """How many of this policy's workloads have an unmet goal or a broken rule of their own."""
    moving: int
    """How many of the unmet workloads have a move under way."""
    steering: str | None = None
    """How replacement pods are steered to the chosen node: Nominate, SoftTaint or None. The
    condition ExactSteering says why."""
    moves_resume_at: Time | None = None
    """When moves may begin again. Set only while a pause, a closed window or maxMovesPerHour holds
    them back."""
    worst: list[UnmetWorkload]
    """Up to 20 workloads with an unmet goal or a broken rule of their own, worst first."""
    avoided_nodes: list[AvoidedNode] | None = None
    """Up to 20 Ready nodes that are no destination, as they are on probation or have one of
    avoidNodeConditions."""
    drains: list[DrainedNode] | None = None
    """Up to 20 nodes that this policy is draining, and that still have pods of it."""
    pending: list[UnmetWorkload] | None = None
    """Up to 20 pods and VMs that the scheduler cannot place, the highest priority first, with what
    they lack and the moves that would place them."""
    unhandled: list[Unhandled] | None = None
    """Counts, by kind, of the selected pods that no policy spreads, because spread.workloads lacks
    their kind."""
    overridden_by: list[Override]
    """Higher-ranking policies that handle some of the workloads that this one selects."""


class Veto(Schema):
    policy: str
    """The policy that keeps Respread from fencing the node, or from setting the out-of-service
    taint on it."""
    namespace: str
    """The namespace of the pod that gives the blocking policy a say on the node."""
    pod: str
    """The name of the pod that gives the blocking policy a say on the node."""
    message: str
    """Why the policy blocks the fence or the taint, and how to lift the block."""


class VetoSummary(Veto):
    nodes: int
    """On how many nodes the blocking policy would stop the fence or the taint, if they failed."""


class FailoverSummary(Schema):
    workloads: int
    """How many VMs and stateful pods this policy would fail over."""
    stranded: int
    """How many of this policy's VMs and stateful pods are still stuck on a failed node. The
    NodeFailovers say what they wait for."""
    vetoed_by: list[VetoSummary] | None = None
    """Other policies that have pods on the same nodes as this one, and would keep it from fencing
    those nodes or from setting the out-of-service taint."""
    unhandled: list[Unhandled] | None = None
    """Counts, by kind, of the selected VMs and stateful pods that no policy fails over, because
    failover.workloads lacks their kind, or because failover.nodeSelector or the label
    respread.io/exclude leaves out their node."""
    unhandled_nodes_down: list[str] | None = None
    """Up to 20 nodes that are not Ready and have pods counted in `unhandled`. Respread will not
    fail those pods over."""
    unfenceable_nodes: list[str] | None = None
    """The nodes on which no fence level works. The condition Fenceable says why."""
    overridden_by: list[Override]
    """Higher-ranking policies that handle some of the workloads that this one selects."""


class CoverageSummary(Schema):
    daemon_sets: int
    """How many DaemonSets this policy checks."""
    gaps: int
    """How many gaps there are. A gap is a Ready node on which one DaemonSet should have a Ready pod
    and has none, or where a taint would keep its next pod off."""
    worst: list[UnmetWorkload]
    """Up to 20 DaemonSets that are missing from nodes, or whose next pod a taint would keep off.
    The one with the most such nodes comes first."""
    overridden_by: list[Override]
    """Higher-ranking policies that check some of the DaemonSets that this one selects."""


class PolicyStatus(Schema):
    """What Respread found."""

    observed_generation: int = -1
    """The generation of the policy that this status describes."""
    conditions: list[PolicyCondition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """The state of the policy at a glance."""
    availability: AvailabilitySummary | None = None
    """Whether the workloads that this policy selects are up."""
    spread: SpreadStatus | None = None
    """The state of the workloads that this policy spreads."""
    failover: FailoverSummary | None = None
    """The state of the VMs and stateful pods that this policy would fail over."""
    coverage: CoverageSummary | None = None
    """Whether the DaemonSets that this policy selects run on all the nodes that they should."""
