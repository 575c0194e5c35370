"""The PodMove: one move, written down before it is made."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

import msgspec
from pydantic import ConfigDict, Field

from respread.model.objects import LONG_AGO, Json, Record, WireObject
from respread.model.policy import Goal
from respread.model.reasons import Cause, Outcome
from respread.model.schema import Reference, Schema, Time, rule, rules
from respread.model.workloads import WorkloadKind

MAX_DESTINATIONS = 20


class MovePhase(StrEnum):
    PLANNED = "Planned"
    REPLACING = "Replacing"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


class WorkloadReference(Schema):
    kind: WorkloadKind
    """The workload's kind."""
    name: str
    """The workload's name."""
    uid: str
    """The workload's UID."""
    generation: int
    """The generation that the move was planned for."""


class Replacement(Reference):
    node: str
    """Where it landed."""


class MoveSpec(Schema):
    """What Respread set out to do."""

    model_config = ConfigDict(
        json_schema_extra=rules(rule("self == oldSelf", "a recorded move cannot be changed"))
    )

    pod: Reference
    """The pod to move."""
    workload: WorkloadReference
    """The workload that it belongs to."""
    sequence: int = Field(ge=1)
    """The move's place among the recorded moves of this workload."""
    policy: str
    """The PlacementPolicy that asked for it."""
    method: Literal["Evict"]
    """How the pod is moved."""
    cause: Cause
    """What the move repairs."""
    goals: list[Goal] = Field(max_length=8)
    """The goals by which the landing is judged."""
    source: str
    """The node that the pod leaves."""
    destinations: list[str] = Field(min_length=1, max_length=MAX_DESTINATIONS)
    """Nodes where the replacement fits and helps, best first."""
    timeout_seconds: int = Field(ge=1, le=2**31)
    """The policy's moveTimeout plus the pod's grace period."""


class MoveStatus(Schema):
    """How far the move has come."""

    phase: MovePhase = MovePhase.PLANNED
    """Planned, Replacing once the pod is evicted, then Succeeded, Failed or Cancelled."""
    outcome: Outcome | None = None
    """How it ended, as one stable word."""
    message: str | None = None
    """How it ended or what it waits for, as a sentence."""
    evicted_at: Time | None = None
    """When the pod was evicted."""
    finished_at: Time | None = None
    """When the move ended."""
    replacement: Replacement | None = None
    """The pod that took its place."""
    holds_slot: bool = True
    """Whether it counts against maxConcurrentMoves: until it ends and the workload is whole."""


class PodMove(Record, frozen=True, kw_only=True):
    created: datetime
    spec: MoveSpec
    status: MoveStatus

    @property
    def is_open(self) -> bool:
        return self.status.phase in (MovePhase.PLANNED, MovePhase.REPLACING)

    @property
    def ended(self) -> datetime:
        return self.status.finished_at or self.created


def parse_move(body: Json) -> PodMove:
    metadata = msgspec.convert(body, WireObject).metadata
    return PodMove(
        **metadata.identity(),
        created=metadata.creation_timestamp or LONG_AGO,
        spec=MoveSpec.model_validate(body.get("spec")),
        status=MoveStatus.model_validate(body.get("status", {})),
    )
