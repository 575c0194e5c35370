"""The status of a PlacementPolicy: what Respread found."""

from typing import Literal

from pydantic import Field

from respread.api.schema import Schema, Time

EXACT_STEERING = "ExactSteering"
FENCEABLE = "Fenceable"
GUARDED = "Guarded"
HANDLED = "Handled"
LOAD_BALANCED = "LoadBalanced"
MOVES_ALLOWED = "MovesAllowed"
SURVIVABLE = "Survivable"


class PolicyCondition(Schema):
    type: str
    """Ready, Guarded, Handled, Balanced, LoadBalanced, MovesAllowed, ExactSteering, Vetoed,
    Fenceable, Survivable or Covered."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """The reason, as a word that programs can rely on."""
    message: str
    """The reason, as a sentence."""
    observed_generation: int
    """The generation of the policy that it describes."""
    last_transition_time: Time
    """When the status last changed."""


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
    """For a reason that should pass by itself, when the wait is overdue and needs a person."""


class Override(Schema):
    policy: str
    """The policy that wins."""
    workloads: int
    """How many of this policy's workloads it wins."""


class Unhandled(Schema):
    kind: str
    """The pods' kind of workload, as `workloads` would list it."""
    pods: int
    """How many pods there are of that kind."""


class SpreadStatus(Schema):
    workloads: int
    """How many workloads this policy spreads."""
    unmet: int
    """How many of them have an unmet goal or a broken anti-affinity rule."""
    moving: int
    """How many of them are being moved."""
    steering: str | None = None
    """The steering in force: Nominate, SoftTaint or None. The condition ExactSteering says why."""
    moves_resume_at: Time | None = None
    """The next time at which moves may begin, given any pause of moves, the windows and
    maxMovesPerHour."""
    worst: list[UnmetWorkload]
    """Up to 20 unmet workloads, worst first."""
    unhandled: list[Unhandled] | None = None
    """The selected pods that no policy spreads, as `workloads` lacks their kind."""
    overridden_by: list[Override]
    """Policies that win workloads which this one also selects."""


class Veto(Schema):
    policy: str
    """The policy that blocks the fence or the taint."""
    namespace: str
    """The namespace of its pod on the node."""
    pod: str
    """That pod's name."""
    message: str
    """Why it does, and how to change that."""


class VetoSummary(Veto):
    nodes: int
    """On how many nodes it would block a failover."""


class FailoverSummary(Schema):
    workloads: int
    """How many VMs and stateful pods this policy would fail over."""
    stranded: int
    """How many of them are on a node that is down. The NodeFailovers say what they wait for."""
    vetoed_by: list[VetoSummary] | None = None
    """Policies whose pods share nodes with this one's, and would block the fence or the taint."""
    unhandled: list[Unhandled] | None = None
    """The selected pods that no policy fails over, because `workloads` lacks their kind, or because
    failover.nodeSelector or the label respread.io/exclude leaves out their node."""
    unhandled_nodes_down: list[str] | None = None
    """Up to 20 nodes that are not Ready and have pods counted in `unhandled`. Respread will not
    fail those pods over."""
    overridden_by: list[Override]
    """Policies that win workloads which this one also selects."""


class CoverageSummary(Schema):
    daemon_sets: int
    """How many DaemonSets this policy checks."""
    gaps: int
    """How many pairs of a DaemonSet and a node are not covered."""
    worst: list[UnmetWorkload]
    """Up to 20 DaemonSets with gaps, those with the most first."""
    overridden_by: list[Override]
    """Policies that win DaemonSets which this one also selects."""


class PolicyStatus(Schema):
    """What Respread found."""

    observed_generation: int = -1
    """The generation of the policy that this status describes."""
    conditions: list[PolicyCondition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """The state of the policy at a glance."""
    spread: SpreadStatus | None = None
    """The state of the workloads that it spreads."""
    failover: FailoverSummary | None = None
    """The state of the workloads that it fails over."""
    coverage: CoverageSummary | None = None
    """The state of the DaemonSets that it checks."""
