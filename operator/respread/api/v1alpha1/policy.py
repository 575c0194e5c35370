"""The PlacementPolicy: its spec, and the parsed record that is kept even for an invalid one."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal, Self

import msgspec
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from respread.api.reasons import Cause, PolicyReason
from respread.api.schema import (
    API_VERSION,
    CountOrPercent,
    Duration,
    LabelKey,
    LabelSelector,
    Percent,
    Schema,
    checked,
    lasting,
    require,
    rule,
)
from respread.api.v1alpha1.policy_status import PolicyStatus
from respread.api.v1alpha1.window import Window
from respread.api.workload_kinds import ListedKind, WorkloadKind
from respread.meta import HOSTNAME, Json, Kind, Labels, Record, WireObject

PAUSED_UNTIL = "respread.io/paused-until"
MOVES_PAUSED_UNTIL = "respread.io/moves-paused-until"
EXCLUDE = "respread.io/exclude"
_MOST_KINDS = 64

# Messages shared by the CRD's CEL rules and by the validators below, which check policy files.
_NEEDS_A_SECTION = "a policy needs spread, failover or coverage"
_NO_DRIVER = "needs at least one of redfish, agents and watchdog"
_NO_FENCING = "fencing makes no sense with release: Never"
_ONLY_MEASURED = "with source: Usage, resources may list only cpu and memory"
_RESOURCES_ONCE = "each resource may appear once"
_KEYS_ONCE = "each topologyKey may appear once"
_ONLY_AFTER_TIMEOUT = "allowSharedVolumes applies only to release: AfterTimeout"


class Mode(StrEnum):
    ENFORCE = "Enforce"
    OBSERVE = "Observe"


class MethodName(StrEnum):
    EVICT = "Evict"
    SURGE = "Surge"
    SURGE_OR_EVICT = "SurgeOrEvict"
    MIGRATE = "Migrate"


PodMethod = Literal[MethodName.EVICT, MethodName.SURGE, MethodName.SURGE_OR_EVICT]


OwnRule = Literal[
    Cause.NODE_AFFINITY,
    Cause.NODE_TAINTS,
    Cause.POD_AFFINITY,
    Cause.TOPOLOGY_SPREAD,
    Cause.PREFERRED_NODE_AFFINITY,
]


class SteeringName(StrEnum):
    AUTO = "Auto"
    NOMINATE = "Nominate"
    SOFT_TAINT = "SoftTaint"
    NONE = "None"


class DrainMode(StrEnum):
    WHEN_REQUESTED = "WhenRequested"
    WHEN_CORDONED = "WhenCordoned"
    NEVER = "Never"


class TopologyGoal(Schema):
    topology_key: LabelKey
    """The node label whose values are the domains, such as topology.kubernetes.io/zone."""
    max_skew: int = Field(default=1, ge=1)
    """How many more replicas the fullest domain may hold than the emptiest eligible one."""
    enough_domains: int | None = Field(default=None, ge=2)
    """The goal is also met once the replicas span this many domains."""


class LoadSource(StrEnum):
    REQUESTS = "Requests"
    USAGE = "Usage"


class LoadGoal(Schema):
    model_config = checked(
        rule(
            "self.source != 'Usage' || self.resources.all(each, each in ['cpu', 'memory'])",
            _ONLY_MEASURED,
            ".resources",
        ),
        rule(
            "self.resources.all(a, self.resources.exists_one(b, a == b))",
            _RESOURCES_ONCE,
            ".resources",
        ),
    )

    node_selector: LabelSelector = LabelSelector()
    """The pool: the nodes whose load should be even. Absent or empty selects all. Nodes that are
    unschedulable or tainted unlike the rest, or that are in a higher-priority policy's pool, are
    left out."""
    resources: list[LabelKey] = Field(default=["cpu", "memory"], min_length=1, max_length=8)
    """The resources to balance."""
    source: LoadSource = LoadSource.REQUESTS
    """How load is measured. `Requests` adds up the pods' resource requests. `Usage` takes the
    actual usage from metrics.k8s.io."""
    tolerance: Percent = "10%"
    """How many percentage points a node's load may be above or below the pool's mean."""
    quiet_for: Duration | None = None
    """How long moves for load wait after a node of the pool was cordoned or uncordoned, went down
    or became Ready, so that none is made during a rolling reboot. Ten times stableFor when
    absent."""

    @model_validator(mode="after")
    def _resources_suit(self) -> Self:
        is_measured = set(self.resources) <= {"cpu", "memory"}
        require(is_measured or self.source != LoadSource.USAGE, _ONLY_MEASURED)
        require(len(set(self.resources)) == len(self.resources), _RESOURCES_ONCE)
        return self


class Spread(Schema):
    goals: list[TopologyGoal] = Field(
        default=[TopologyGoal(topology_key=HOSTNAME)],
        min_length=1,
        max_length=8,
        json_schema_extra={
            "x-kubernetes-list-type": "atomic",
            **rule("self.all(a, self.exists_one(b, a.topologyKey == b.topologyKey))", _KEYS_ONCE),
        },
    )
    """The topology keys to spread over, the most important first."""
    workloads: list[ListedKind] = Field(
        default=[WorkloadKind.DEPLOYMENT], min_length=1, max_length=_MOST_KINDS
    )
    """The kinds of workload to spread: Deployment, StatefulSet, ReplicaSet (one that no Deployment
    owns), VirtualMachine, or any controller as Kind.group."""
    group_by: list[LabelKey] | None = Field(default=None, max_length=8)
    """Pods or VMs of one namespace that have equal values for all these labels are one workload,
    whoever owns them."""
    repair: list[OwnRule] = Field(default=[], max_length=16)
    """Also move a pod or VM whose own spec asks for something that it no longer has: its node
    selector or required node affinity (NodeAffinity), no NoSchedule taint that it does not tolerate
    (NodeTaints), its required pod affinity (PodAffinity), its topology spread constraints
    (TopologySpread), or its preferred node affinity (PreferredNodeAffinity)."""
    avoid_node_conditions: list[LabelKey] = Field(
        default=["KernelDeadlock", "ReadonlyFilesystem"], max_length=32
    )
    """No pod is moved to a node while one of these conditions is True on it. The defaults are
    node-problem-detector's."""
    drain: DrainMode = DrainMode.WHEN_REQUESTED
    """When to move the pods off a cordoned node. WhenRequested does so once the node is annotated
    respread.io/drain, as by `respread drain`. WhenCordoned does so on any cordon, and so helps the
    drains of kubectl, kured and others. Never leaves the pods where they are."""
    make_room: bool = False
    """Move up to five pods off one node, to make room for a selected pod, or a DaemonSet's, that
    has been unschedulable for stableFor and lacks only resources."""
    load: LoadGoal | None = None
    """Even out the load of nodes too, without making any workload less spread. Off when absent."""
    stable_for: Duration = lasting("1m")
    """Before a move, how long the destination must have been Ready, and the workload unchanged by
    anyone but Respread. For a node, each unplanned outage after the first within a day multiplies
    this by ten, up to a day."""
    method: PodMethod = MethodName.EVICT
    """How a replica is moved. Evict removes it and lets its controller replace it. Surge starts the
    replacement first, for Deployments. SurgeOrEvict evicts where a surge is not possible.
    A VM always migrates."""
    steering: SteeringName = SteeringName.AUTO
    """How the replacement is directed to a better node. Nominate puts it on the chosen node, and
    needs the steering admission policy. SoftTaint puts a PreferNoSchedule taint on the nodes that
    would be no improvement. Auto nominates where it can, and taints otherwise. None leaves the
    choice to the scheduler."""
    max_concurrent_moves: int = Field(default=5, ge=1)
    """How many moves of this policy may be under way at once. One that evicted a pod and did not
    succeed counts until its workload has all its replicas available again."""
    max_moves_per_hour: int | None = Field(default=None, ge=1)
    """How many moves this policy may begin in any hour. No cap when absent."""
    windows: list[Window] | None = Field(default=None, min_length=1, max_length=16)
    """Moves begin only while one of these is open. Always, when absent."""
    move_timeout: Duration = lasting("5m")
    """How long a replacement has to become available, not counting the old pod's grace period
    and the workload's minReadySeconds."""
    retry_after: Duration = lasting("10m")
    """How long a workload is left alone after a failed move. Doubles per failure, up to 24h."""

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        require(len({goal.topology_key for goal in self.goals}) == len(self.goals), _KEYS_ONCE)
        return self

    @property
    def quiet_for(self) -> timedelta:
        return (self.load and self.load.quiet_for) or 10 * self.stable_for


class Release(StrEnum):
    WHEN_FENCED = "WhenFenced"
    NEVER = "Never"
    AFTER_TIMEOUT = "AfterTimeout"


class PowerOnMode(StrEnum):
    NEVER = "Never"
    AFTER_RELEASE = "AfterRelease"


class DriverSpec(Schema):
    pass


class Watchdog(Schema):
    allow_software: bool = False
    """Accept a software watchdog, such as softdog, as proof too. The risk: if the kernel hangs, it
    may never reset the machine, whose disk writes may go on."""
    allow_virtual: bool = False
    """Accept the watchdog of a node that is a virtual machine as proof too. The risk: it is
    suspended with the machine, which can then resume and write after its pods were
    force-deleted."""


class Fencing(Schema):
    model_config = checked(
        rule("has(self.redfish) || has(self.agents) || has(self.watchdog)", _NO_DRIVER)
    )

    redfish: DriverSpec | None = None
    """Power the machine off through its BMC, which the Secret bmc-NODE in Respread's own
    namespace describes."""
    agents: DriverSpec | None = None
    """Power the machine off through the fence agents in the Secret fence-NODE, trying its levels in
    order. If redfish is set too, Redfish is tried first."""
    watchdog: Watchdog | None = None
    """Have the machine reset itself when it is being fenced, or is cut off from both the API server
    and other nodes. That gives proof with no BMC. Needs Respread's watchdog agent on the nodes. Off
    when absent."""
    node_selector: LabelSelector = LabelSelector()
    """The nodes to fence, by a fence device or a watchdog. Other nodes still fail over, but need
    another proof that they are off. Absent or empty selects all."""
    power_on: PowerOnMode = PowerOnMode.NEVER
    """With AfterRelease, Respread powers on a machine that it powered off, once the old pods are
    gone and their volumes detached. With Never, you power it on."""
    timeout: Duration = lasting("2m")
    """How long each fence level (the BMC, or one set of fence agents) has to answer, and then again
    to report the new power state."""
    max_concurrent: int = Field(default=10, ge=1)
    """The most machines that this policy powers off at the same time. Watchdogs have no such
    limit."""
    allow_control_plane: bool = False
    """Whether control-plane nodes may be powered off, or reset by their watchdog, too."""

    @model_validator(mode="after")
    def _has_a_driver(self) -> Self:
        require(self.drivers or self.watchdog, _NO_DRIVER)
        return self

    @property
    def drivers(self) -> frozenset[str]:
        return frozenset(name for name in ("redfish", "agents") if getattr(self, name) is not None)

    @property
    def powers_on(self) -> bool:
        return self.power_on == PowerOnMode.AFTER_RELEASE


class Failover(Schema):
    model_config = checked(
        rule(
            "!self.allowSharedVolumes || self.release == 'AfterTimeout'",
            _ONLY_AFTER_TIMEOUT,
            ".allowSharedVolumes",
        ),
        rule("!has(self.fencing) || self.release != 'Never'", _NO_FENCING, ".fencing"),
    )

    node_selector: LabelSelector = LabelSelector()
    """The nodes to fail over from. maxUnhealthyNodes counts these. Absent or empty selects all."""
    workloads: list[ListedKind] = Field(
        default=[WorkloadKind.VIRTUAL_MACHINE], min_length=1, max_length=_MOST_KINDS
    )
    """The kinds of workload to get off dead nodes: VirtualMachine, StatefulSet, Deployment, or any
    controller as Kind.group."""
    after: Duration = lasting("2m")
    """How long a node must be not Ready before its pods count as stranded. Neither fencing nor
    force-deletes begin earlier."""
    release: Release = Release.WHEN_FENCED
    """When stranded pods are force-deleted: on proof that the machine is off (WhenFenced), Never,
    or AfterTimeout, which needs no proof and can run a VM twice."""
    allow_shared_volumes: bool = False
    """Let AfterTimeout release pods that write to a shared volume, at the risk of two writers."""
    max_unhealthy_nodes: CountOrPercent = "49%"
    """If more of the selected nodes than this are not Ready, none is fenced, and only a person's
    confirmation that a machine is off releases its pods. A count or a percentage; one node alone
    never exceeds a percentage. Nodes that have never been Ready are left out."""
    trust_cloud_shutdown: bool = False
    """Take any cloud's shutdown taint as proof that the machine is off. Set it only if the nodes
    are never suspended or hibernated. When false, the taint counts only on clouds that set it only
    after power-off."""
    veto: bool = True
    """If true, then while this policy is in mode Observe, is paused, is invalid or has release:
    Never, no other policy may fence or taint a node that has one of this policy's VMs or stateful
    pods."""
    fencing: Fencing | None = None
    """Let Respread itself get the proof that a failed machine is off, by powering it off or by its
    watchdog. When absent, Respread fences nothing."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        require(not self.fencing or self.release != Release.NEVER, _NO_FENCING)
        is_on_timeout = self.release == Release.AFTER_TIMEOUT
        require(is_on_timeout or not self.allow_shared_volumes, _ONLY_AFTER_TIMEOUT)
        return self

    def looks_after(self, node_labels: Labels) -> bool:
        return node_labels.get(EXCLUDE) != "true" and self.node_selector.matches(node_labels)


class Coverage(Schema):
    node_selector: LabelSelector = LabelSelector()
    """The nodes on which the selected DaemonSets must run. Absent or empty selects all."""


class PolicySpec(Schema):
    """Which pods Respread spreads or fails over, and how."""

    model_config = checked(
        rule("has(self.spread) || has(self.failover) || has(self.coverage)", _NEEDS_A_SECTION)
    )

    namespace_selector: LabelSelector
    """The namespaces that the policy applies to. {} selects all."""
    pod_selector: LabelSelector = LabelSelector()
    """The pods that the policy applies to. Absent or empty selects all."""
    mode: Mode = Mode.ENFORCE
    """Enforce acts. Observe decides and reports, and touches nothing."""
    priority: int = 0
    """If several policies select a workload, the one with the highest priority applies. This is
    decided separately for spread, failover and coverage. On a tie, the name that sorts first
    wins."""
    spread: Spread | None = None
    """Spread replicas again when they have piled up. Off when absent."""
    failover: Failover | None = None
    """Get VMs and stateful pods off dead nodes. Off when absent."""
    coverage: Coverage | None = None
    """Report nodes on which a DaemonSet has no Ready pod, or whose taints would keep its next pod
    off. Off when absent."""

    @model_validator(mode="after")
    def _has_a_section(self) -> Self:
        require(self.spread or self.failover or self.coverage, _NEEDS_A_SECTION)
        return self


class Policy(Record, frozen=True, kw_only=True):
    """Tells Respread which workloads to spread or fail over, and how."""

    generation: int
    spec: PolicySpec | None
    """The parsed spec. For an invalid one (see `fault`), only what could be salvaged, or None if
    not even its selectors can be read."""
    paused_until: datetime | None
    fault: tuple[PolicyReason, str] | None
    """Why the policy is invalid. An invalid policy acts on nothing."""
    moves_paused_until: datetime | None
    moves_fault: tuple[PolicyReason, str] | None
    """Why `spread.windows` or the moves-paused-until annotation is invalid. That stops moves, but
    not failover."""
    status: PolicyStatus | None

    @property
    def rank(self) -> tuple[int, str]:
        """A sort key that puts the highest priority first, and breaks ties by name."""
        return -(self.spec.priority if self.spec else 0), self.name

    @property
    def spread(self) -> Spread | None:
        return self.spec.spread if self.spec else None

    def effective_mode(self, now: datetime) -> PolicyReason:
        """The policy's mode, taking a pause or an invalid spec into account."""
        if self.fault:
            return self.fault[0]
        if self.spec and self.spec.mode == Mode.OBSERVE:
            return PolicyReason.OBSERVING
        if self.paused_until and now < self.paused_until:
            return PolicyReason.PAUSED
        return PolicyReason.ENFORCING

    @property
    def unfenceable_nodes(self) -> list[str]:
        summary = self.status.failover if self.status else None
        return (summary and summary.unfenceable_nodes) or []

    def enforces(self, now: datetime) -> bool:
        return self.effective_mode(now) == PolicyReason.ENFORCING


def intent_of(record: Record | None) -> object:
    """The record without a policy's status and resourceVersion, for comparing two versions of it.

    Respread's own status updates then do not count as changes. Other records are returned as is.
    """
    if isinstance(record, Policy):
        return msgspec.structs.replace(record, version=0, status=None)
    return record


def parse_policy(body: Json) -> Policy:
    metadata = msgspec.convert(body, WireObject).metadata
    spec: PolicySpec | None
    paused_until, fault = _pause(metadata.annotations, PAUSED_UNTIL)
    moves_paused_until, moves_fault = _pause(metadata.annotations, MOVES_PAUSED_UNTIL)
    try:
        spec = PolicySpec.model_validate(body.get("spec"), extra="forbid", by_name=False)
    except ValidationError as invalid:
        fault = PolicyReason.INVALID_SPEC, _first_problem(invalid)
        spec = _readable_part(body.get("spec"))
    return Policy(
        **metadata.identity(),
        generation=metadata.generation,
        spec=spec,
        paused_until=paused_until,
        fault=fault,
        moves_paused_until=moves_paused_until,
        moves_fault=moves_fault or _bad_window(spec),
        status=_status(body),
    )


def _pause(
    annotations: Labels, key: str
) -> tuple[datetime | None, tuple[PolicyReason, str] | None]:
    if key not in annotations:
        return None, None
    if until := _time(annotations[key]):
        return until, None
    message = f"{key} must be an RFC 3339 time such as 2030-01-31T18:00:00Z"
    return None, (PolicyReason.INVALID_PAUSE, message)


def _bad_window(spec: PolicySpec | None) -> tuple[PolicyReason, str] | None:
    for place, window in enumerate((spec and spec.spread and spec.spread.windows) or ()):
        if problem := window.problem():
            return PolicyReason.INVALID_SPEC, f"spec.spread.windows[{place}].{problem}"
    return None


def _first_problem(invalid: ValidationError) -> str:
    # A misspelt field gives two errors, unknown and missing. The first is the more useful.
    error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    problem = "unknown field" if error["type"] == "extra_forbidden" else error["msg"]
    problem = re.sub(r"<\w+\.\w+: ('\w+')>", r"\1", problem)  # Pydantic shows an enum's repr.
    return f"spec{path}: {problem.removeprefix('Value error, ')}"


def _readable_part(spec: Any) -> PolicySpec | None:
    """Parses as much of an invalid spec as tells which workloads it selects.

    An invalid policy has to keep its workloads, or a policy of lower priority would act on them.
    """
    with suppress(ValidationError):
        return PolicySpec.model_validate(spec)
    with suppress(ValidationError, AttributeError):
        scope = {key: spec.get(key) for key in ("namespaceSelector", "podSelector", "priority")}
        sections = {key: {"workloads": _kinds_in(spec.get(key))} for key in ("spread", "failover")}
        readable: Json = scope | sections | {"coverage": {}}
        return PolicySpec.model_validate({k: v for k, v in readable.items() if k in spec})
    return None


def _kinds_in(section: Any) -> list[str]:
    """The kinds of workload that an invalid spread or failover section keeps from other policies:
    all built-in kinds, plus each valid name in its `workloads`."""
    kinds: list[str] = list(WorkloadKind)
    with suppress(TypeError, KeyError):
        for name in section["workloads"]:
            with suppress(ValidationError):
                kinds.append(TypeAdapter(ListedKind).validate_python(name))
    return kinds[:_MOST_KINDS]


def _time(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo and 1970 < moment.year < 9999 else None


def _status(body: Json) -> PolicyStatus | None:
    try:
        return PolicyStatus.model_validate(body.get("status"))
    except ValidationError:
        return None  # Absent, or from another version: it is written afresh.


POLICY = Kind(API_VERSION, "PlacementPolicy", "placementpolicies", parse_policy, namespaced=False)
