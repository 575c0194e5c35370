"""A PlacementPolicy as the snapshot keeps it, faulty or not."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from pydantic import ValidationError

from respread.model.objects import Json, Record, WireObject
from respread.model.pods import FailoverKind
from respread.model.policy_spec import Mode, PolicySpec
from respread.model.policy_status import PolicyStatus
from respread.model.reasons import PolicyReason
from respread.model.workloads import WorkloadKind

PAUSED_UNTIL = "respread.io/paused-until"


class Policy(Record, frozen=True, kw_only=True):
    generation: int
    spec: PolicySpec | None
    """None if this version of Respread cannot read it."""
    paused_until: datetime | None
    fault: tuple[PolicyReason, str] | None
    """What is wrong with it. A faulty policy acts on nothing."""
    status: PolicyStatus | None

    @property
    def rank(self) -> tuple[int, str]:
        """Sorts the winner first."""
        return -(self.spec.priority if self.spec else 0), self.name

    def stance(self, now: datetime) -> PolicyReason:
        """Whether it acts, and if not, why."""
        if self.fault:
            return self.fault[0]
        if self.spec and self.spec.mode == Mode.OBSERVE:
            return PolicyReason.OBSERVING
        if self.paused_until and now < self.paused_until:
            return PolicyReason.PAUSED
        return PolicyReason.ENFORCING


def intent_of(record: Record | None) -> object:
    """All of a record but a policy's status, which is our own doing."""
    if isinstance(record, Policy):
        return msgspec.structs.replace(record, version=0, status=None)
    return record


def parse_policy(body: Json) -> Policy:
    metadata = msgspec.convert(body, WireObject).metadata
    spec, paused_until, fault = None, None, None
    if (pause := metadata.annotations.get(PAUSED_UNTIL)) is not None:
        paused_until = _time(pause)
        if paused_until is None:
            message = f"{PAUSED_UNTIL} must be an RFC 3339 time such as 2030-01-31T18:00:00Z"
            fault = PolicyReason.INVALID_PAUSE, message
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
        status=_status(body),
    )


def _first_problem(invalid: ValidationError) -> str:
    # A misspelt field is also a missing one, and the spelling is the news.
    error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    problem = "unknown field" if error["type"] == "extra_forbidden" else error["msg"]
    return f"spec{path}: {problem.removeprefix('Value error, ')}"


def _readable_part(spec: Any) -> PolicySpec | None:
    """A faulty policy still wins its workloads, or a bolder one would take them over."""
    with suppress(ValidationError):
        return PolicySpec.model_validate(spec)
    with suppress(ValidationError, AttributeError):
        scope = {key: spec.get(key) for key in ("namespaceSelector", "podSelector", "priority")}
        sections = {
            "spread": {"workloads": list(WorkloadKind)},
            "failover": {"workloads": list(FailoverKind)},
            "coverage": {},
        }
        known = {key: value for key, value in (scope | sections).items() if key in spec}
        return PolicySpec.model_validate(known)
    return None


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
