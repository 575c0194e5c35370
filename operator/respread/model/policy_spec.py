"""The spec of a PlacementPolicy: what users ask for."""

from enum import StrEnum
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from respread.model.nodes import HOSTNAME
from respread.model.pods import FailoverKind
from respread.model.schema import (
    CountOrPercent,
    Duration,
    LabelKey,
    LabelSelector,
    Schema,
    lasting,
    require,
    rule,
    rules,
)
from respread.model.workloads import WorkloadKind

# The API server says these through CEL, and the validators below say them of a file.
_NEEDS_A_SECTION = "a policy needs spread, failover or coverage"
_NO_FENCING = "fencing makes no sense with release: Never"
_KEYS_ONCE = "each topologyKey may appear once"
_ONLY_AFTER_TIMEOUT = "allowSharedVolumes applies only to release: AfterTimeout"


class Mode(StrEnum):
    ENFORCE = "Enforce"
    OBSERVE = "Observe"


class Method(StrEnum):
    EVICT = "Evict"
    SURGE = "Surge"
    SURGE_OR_EVICT = "SurgeOrEvict"


class Steering(StrEnum):
    SOFT_TAINT = "SoftTaint"
    NONE = "None"


class Goal(Schema):
    topology_key: LabelKey
    """The node label whose values are the domains, such as topology.kubernetes.io/zone."""
    max_skew: int = Field(default=1, ge=1)
    """How many more replicas the fullest domain may hold than the emptiest eligible one."""
    enough_domains: int | None = Field(default=None, ge=2)
    """The goal is also met once the replicas span this many domains."""


class Spread(Schema):
    goals: list[Goal] = Field(
        default=[Goal(topology_key=HOSTNAME)],
        min_length=1,
        max_length=8,
        json_schema_extra={
            "x-kubernetes-list-type": "atomic",
            **rules(
                rule(
                    "self.all(a, self.exists_one(b, a.topologyKey == b.topologyKey))",
                    _KEYS_ONCE,
                )
            ),
        },
    )
    """What to spread over, most important first."""
    workloads: list[WorkloadKind] = Field(
        default=[WorkloadKind.DEPLOYMENT], min_length=1, max_length=3
    )
    """The kinds of workload to spread. ReplicaSet means one that no Deployment owns."""
    stable_for: Duration = lasting("1m")
    """How long a destination must have been Ready, and the workload unchanged by others."""
    method: Method = Method.EVICT
    """How a replica is moved. Evict removes it and lets its controller replace it. Surge starts the
    replacement first, for Deployments. SurgeOrEvict evicts where a surge is not possible."""
    steering: Steering = Steering.SOFT_TAINT
    """SoftTaint puts a PreferNoSchedule taint on the nodes that would be no improvement, until the
    replacement has its node. None leaves the scheduler to itself."""
    max_concurrent_moves: int = Field(default=5, ge=1)
    """How many workloads of this policy may be short of a replica because of a move."""
    move_timeout: Duration = lasting("5m")
    """How long a replacement has to become available, not counting the old pod's grace period
    and the workload's minReadySeconds."""
    retry_after: Duration = lasting("10m")
    """How long a workload is left alone after a failed move. Doubles per failure, up to 24h."""

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        require(len({goal.topology_key for goal in self.goals}) == len(self.goals), _KEYS_ONCE)
        return self


class Release(StrEnum):
    WHEN_FENCED = "WhenFenced"
    NEVER = "Never"
    AFTER_TIMEOUT = "AfterTimeout"


class Redfish(Schema):
    pass


class Fencing(Schema):
    redfish: Redfish
    """Power the machine off through its BMC, which the Secret bmc-NODE in Respread's own
    namespace describes."""
    timeout: Duration = lasting("2m")
    """How long the BMC has to answer, and then to report Off after the command."""
    allow_control_plane: bool = False
    """Whether control-plane nodes may be powered off too."""


class Failover(Schema):
    model_config = ConfigDict(
        json_schema_extra=rules(
            rule(
                "!self.allowSharedVolumes || self.release == 'AfterTimeout'",
                _ONLY_AFTER_TIMEOUT,
                ".allowSharedVolumes",
            ),
            rule("!has(self.fencing) || self.release != 'Never'", _NO_FENCING, ".fencing"),
        )
    )

    node_selector: LabelSelector = LabelSelector()
    """The nodes to look after, and the base of maxUnhealthyNodes. Absent or empty selects all."""
    workloads: list[FailoverKind] = Field(
        default=[FailoverKind.VIRTUAL_MACHINE], min_length=1, max_length=2
    )
    """The kinds of workload to get off dead nodes."""
    after: Duration = lasting("2m")
    """How long a node is not Ready before its pods are marked as stranded."""
    release: Release = Release.WHEN_FENCED
    """When stranded pods are force-deleted: on proof that the machine is off (WhenFenced), Never,
    or AfterTimeout, which needs no proof and can run a VM twice."""
    allow_shared_volumes: bool = False
    """Let AfterTimeout release pods that write to a shared volume, at the risk of two writers."""
    max_unhealthy_nodes: CountOrPercent = "49%"
    """With more nodes than this not Ready, only a person's proof counts. Count or percentage."""
    # No default in the CRD: a replica of the first release would stop at the unknown field.
    veto: bool | None = None
    """True when absent: while this policy observes, is paused or never releases, its pods bar other
    policies from fencing or tainting their node."""
    fencing: Fencing | None = None
    """Get the proof by powering the machine off. Off when absent."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        require(not self.fencing or self.release != Release.NEVER, _NO_FENCING)
        require(
            self.release == Release.AFTER_TIMEOUT or not self.allow_shared_volumes,
            _ONLY_AFTER_TIMEOUT,
        )
        return self


class Coverage(Schema):
    node_selector: LabelSelector = LabelSelector()
    """The nodes on which the selected DaemonSets must run. Absent or empty selects all."""


class PolicySpec(Schema):
    """Which pods Respread looks after, and how."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            rule("has(self.spread) || has(self.failover) || has(self.coverage)", _NEEDS_A_SECTION)
        )
    )

    namespace_selector: LabelSelector
    """The namespaces to look after. Required, so that everywhere ({}) is always a choice."""
    pod_selector: LabelSelector = LabelSelector()
    """The pods to look after. Absent or empty selects all."""
    mode: Mode = Mode.ENFORCE
    """Enforce acts. Observe decides and reports, and touches nothing."""
    priority: int = 0
    """Where policies overlap, the highest priority wins each section; then the first name."""
    spread: Spread | None = None
    """Spread replicas again when they have piled up. Off when absent."""
    failover: Failover | None = None
    """Get VMs and StatefulSet pods off dead nodes. Off when absent."""
    coverage: Coverage | None = None
    """Report nodes that a DaemonSet does not cover, or would not after a reboot.
    Off when absent."""

    @model_validator(mode="after")
    def _has_a_section(self) -> Self:
        require(self.spread or self.failover or self.coverage, _NEEDS_A_SECTION)
        return self
