"""The PodMove: one move, stored before it is made."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, Self

import msgspec
from pydantic import Field

from respread.api.reasons import Cause, Outcome
from respread.api.schema import API_VERSION, Reference, Schema, Time, checked, rule
from respread.api.v1alpha1.policy import MethodName, SteeringName, TopologyGoal
from respread.meta import Json, Kind, Record, WireObject

MAX_DESTINATIONS = 20
MoveMethod = Literal[MethodName.EVICT, MethodName.SURGE, MethodName.MIGRATE]
MoveSteering = Literal[SteeringName.NOMINATE, SteeringName.SOFT_TAINT, SteeringName.NONE]
GATE = "respread.io/steer"
"""The name of Respread's scheduling gate, and of a label on PodMoves.

While a PodMove has the label it is armed: new pods of the moved pod's controller get the gate.
"""
NOT_EXACT = "not steered exactly: "
"""The prefix of `status.steering.note` when Nominate did not work for a move. For `retryAfter`
after such a move, Nominate is not used in its namespace."""
CONFIRMED = "confirmed"
"""The value that the steering admission policy gives the label GATE, once it sees that PodMove."""
_OVERDUE_AFTER = timedelta(minutes=1)


class MovePhase(StrEnum):
    PLANNED = "Planned"
    SURGING = "Surging"
    REPLACING = "Replacing"
    MIGRATING = "Migrating"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


_PHASE_AFTER = {
    Outcome.IMPROVED: MovePhase.SUCCEEDED,
    Outcome.LANDED_NO_BETTER: MovePhase.FAILED,
    Outcome.TIMED_OUT: MovePhase.FAILED,
    Outcome.EVICTION_REFUSED: MovePhase.FAILED,
    Outcome.MIGRATION_FAILED: MovePhase.FAILED,
    Outcome.WITHDRAWN: MovePhase.CANCELLED,
    Outcome.INTERRUPTED: MovePhase.CANCELLED,
}


class WorkloadReference(Schema):
    kind: str
    """The workload's kind: a short name such as Deployment, or Kind.group."""
    name: str
    """The workload's name."""
    uid: str
    """The workload's UID."""
    generation: int
    """The workload's metadata.generation when the move was planned."""
    replicas: int | None = None
    """How many replicas the workload had when the move was planned. Set only if Respread cannot
    read its desired replica count."""
    wanted: int | None = None
    """How many replicas the workload wanted when the move was planned."""


class WayFor(Reference):
    namespace: str
    """The pod's namespace."""
    workload: str
    """The UID of the pod's workload, or the key of its groupBy group. For the cause MakeRoom, the
    UID of the pod's controller, if it has one."""
    awaited: dict[str, str] = Field(default={}, max_length=MAX_DESTINATIONS)
    """By UID, the node of each pod that still has to move after this move: that pod, or the pods
    that follow it. A Pending pod's node is empty."""
    nodes: list[str] = Field(default=[], max_length=MAX_DESTINATIONS)
    """The destinations of the moves that are to follow. No unrelated move may use them until the
    awaited pods have moved, or retryAfter has passed."""


class Replacement(Reference):
    node: str
    """The node that the new pod landed on."""


class MoveSpec(Schema):
    """What Respread set out to do."""

    model_config = checked(rule("self == oldSelf", "a recorded move cannot be changed"))

    pod: Reference
    """The pod to move."""
    workload: WorkloadReference
    """The pod's workload."""
    group: dict[str, str] | None = None
    """With groupBy, the labels of the pod's group."""
    members: int | None = None
    """With groupBy, how many replicas the pod's group had when the move was planned."""
    vmi: Reference | None = None
    """For a migration, the VirtualMachineInstance."""
    sequence: int = Field(ge=1)
    """The move's number among the PodMoves of this workload."""
    policy: str
    """The PlacementPolicy that asked for it."""
    method: MoveMethod
    """How the pod is moved."""
    steering: MoveSteering | None = None
    """How the new pod is to be directed to a better node. Absent only in PodMoves from older
    versions, which never use Nominate."""
    controller: str | None = None
    """With Nominate, the UID of the pod's controller. Its new pods get Respread's scheduling gate
    during the move."""
    cause: Cause
    """What the move repairs."""
    makes_way_for: WayFor | None = None
    """The Pending pod that this move makes room for. Or the pod whose required rule it repairs, if
    that takes other moves than its own."""
    goals: list[TopologyGoal] = Field(max_length=8)
    """The policy's spread goals when the move was planned. A move for skew has to improve them; a
    move for load need not."""
    load: dict[str, int] | None = None
    """For the cause Load, how much of each resource the pod adds to its destination: millicores for
    cpu, and whole units such as bytes for the others."""
    source: str
    """The node that the pod leaves."""
    destinations: list[str] = Field(min_length=1, max_length=MAX_DESTINATIONS)
    """Nodes where the replacement fits and helps, best first. With Nominate or a migration, only
    the chosen node."""
    timeout_seconds: int = Field(ge=1, le=2**31)
    """The policy's moveTimeout plus the pod's grace period and the workload's minReadySeconds."""

    @property
    def is_freezable(self) -> bool:
        """Whether a pause of moves stops this move. A drain was asked for, so it goes on."""
        return self.cause != Cause.DRAIN

    @property
    def for_another_pod(self) -> WayFor | None:
        way = self.makes_way_for
        return way if way and way.uid != self.pod.uid else None


class SteeringStatus(Schema):
    mode: MoveSteering | None = None
    """The steering that was used."""
    nodes: list[str] = Field(default=[])
    """The nodes that carry, or carried, the steering taint for this move."""
    until: Time | None = None
    """When this move's steering taints expire, or new pods stop getting the scheduling gate. Absent
    once steering has ended."""
    note: str | None = None
    """Why the move is unsteered, or why steering failed or ended early."""


class MoveStatus(Schema):
    """How far the move has come."""

    phase: MovePhase = MovePhase.PLANNED
    """Planned, Surging while an extra pod starts, Replacing once the pod is evicted, or Migrating,
    and then Succeeded, Failed or Cancelled."""
    outcome: Outcome | None = None
    """How the move ended, such as Improved or TimedOut."""
    message: str | None = None
    """How it ended or what it waits for, as a sentence."""
    steering: SteeringStatus | None = None
    """How the replacement is steered."""
    detached_at: Time | None = Field(default=None, alias="releasedAt")
    """When a surge detached the old pod from its ReplicaSet, which then starts a new one. The old
    pod keeps running."""
    requested_at: Time | None = None
    """Stored just before Respread asks to detach, evict or migrate the pod. Cleared once the
    request is known to have worked, or an eviction is refused for now."""
    evicted_at: Time | None = None
    """When the pod was evicted."""
    finished_at: Time | None = None
    """When the move ended."""
    replacement: Replacement | None = None
    """The new pod."""
    holds_slot: bool = True
    """Whether the move counts against maxConcurrentMoves. True while it runs. If it fails or is
    cancelled after the eviction, true until all of the workload's replicas are available again, not
    counting any added since."""

    @property
    def steers(self) -> bool:
        return self.steering is not None and self.steering.until is not None

    @property
    def taints(self) -> bool:
        return self.steers and bool(self.steering and self.steering.mode != SteeringName.NOMINATE)

    def unsteered(self, note: str | None = None) -> Self:
        if not self.steering or not self.steers:
            return self
        steering = self.steering.replace(until=None, note=self.steering.note or note)
        return self.replace(steering=steering)

    def detached(self, now: datetime) -> Self:
        return self._entering(MovePhase.SURGING).replace(detached_at=now)

    def evicted(self, now: datetime) -> Self:
        return self._entering(MovePhase.REPLACING).replace(evicted_at=now)

    def migrating(self) -> Self:
        return self._entering(MovePhase.MIGRATING)

    def _entering(self, phase: MovePhase) -> Self:
        return self.replace(phase=phase, requested_at=None, message=None)

    def landed(self, replacement: Replacement | None) -> Self:
        return self.unsteered().replace(replacement=replacement)

    def ended(self, outcome: Outcome, message: str, now: datetime) -> Self:
        return self.unsteered().replace(
            phase=_PHASE_AFTER[outcome],
            outcome=outcome,
            message=message,
            finished_at=now,
            holds_slot=self.evicted_at is not None and outcome != Outcome.IMPROVED,
        )


class PodMove(Record, frozen=True, kw_only=True):
    """Respread's record of moving one pod."""

    created: datetime
    armed: bool = False
    confirmed: bool = False
    spec: MoveSpec
    status: MoveStatus

    @property
    def is_open(self) -> bool:
        return self.status.phase not in _PHASE_AFTER.values()

    @property
    def ended(self) -> datetime:
        return self.status.finished_at or self.created

    def is_overdue(self, now: datetime) -> bool:
        """Whether, a minute or more past its timeout, the move is still open or has left its
        workload short of a replica."""
        status = self.status
        began = status.evicted_at or status.detached_at or self.created
        deadline = began + timedelta(seconds=self.spec.timeout_seconds) + _OVERDUE_AFTER
        return (self.is_open or status.holds_slot) and deadline <= now


def parse_move(body: Json) -> PodMove:
    metadata = msgspec.convert(body, WireObject).metadata
    return PodMove(
        **metadata.identity(),
        created=metadata.created,
        armed=GATE in metadata.labels,
        confirmed=metadata.labels.get(GATE) == CONFIRMED,
        spec=MoveSpec.model_validate(body.get("spec")),
        status=MoveStatus.model_validate(body.get("status", {})),
    )


MOVE = Kind(API_VERSION, "PodMove", "podmoves", parse_move)
