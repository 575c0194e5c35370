"""What all API objects have in common: the JSON that arrives, and the record that is kept."""

import sys
from collections.abc import Hashable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Self, TypedDict, TypeVar, cast

from msgspec import Meta, Struct, structs

Json = Mapping[str, Any]
Labels = Mapping[str, str]
LONG_AGO = datetime.fromtimestamp(0, UTC)
_FAR_AHEAD = datetime(9000, 1, 1, tzinfo=UTC)

Moment = Annotated[datetime, Meta(tz=True)]
Int32 = Annotated[int, Meta(ge=0, lt=2**31)]
AUDIT_IGNORE = "respread.io/audit-ignore"

Value = TypeVar("Value", bound=Hashable)


def bounded(moment: datetime) -> datetime:
    """Clamps a time, so that adding or subtracting a duration cannot overflow."""
    return min(max(moment, LONG_AGO), _FAR_AHEAD)


class Wire(Struct, rename="camel", frozen=True, gc=False):
    """The part of an API object's JSON that we read. Other fields are skipped."""


class Owner(Wire, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class ManagedFields(Wire, frozen=True):
    time: Moment | None = None


class Identity(TypedDict):
    uid: str
    name: str
    namespace: str
    version: int
    deleting: bool
    audit_ignore: str


class Metadata(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: Moment | None = None
    deletion_timestamp: Moment | None = None
    deletion_grace_period_seconds: int | None = None
    finalizers: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[Owner, ...] = ()
    managed_fields: tuple[ManagedFields, ...] = ()

    def identity(self) -> Identity:
        return Identity(
            uid=self.uid,
            name=self.name,
            namespace=shared(self.namespace),
            version=int(self.resource_version or 0),
            deleting=self.deletion_timestamp is not None,
            audit_ignore=self.annotations.get(AUDIT_IGNORE, ""),
        )

    def controller(self) -> Owner | None:
        return next((_shared(owner) for owner in self.owner_references if owner.controller), None)

    def manager(self) -> str | None:
        """Who may revert a direct edit: the object's first owner, or else the tool that its
        `app.kubernetes.io/managed-by` or `olm.owner` label names."""
        if owner := next(iter(self.owner_references), None):
            return f"{owner.kind} {owner.name}"
        return self.labels.get("app.kubernetes.io/managed-by") or self.labels.get("olm.owner")

    @property
    def created(self) -> datetime:
        return bounded(self.creation_timestamp or LONG_AGO)

    def last_write(self) -> datetime:
        """The latest time in `managedFields`, or else the creation time.

        Both are by the API server's clock, in whole seconds.
        """
        times = (entry.time for entry in self.managed_fields if entry.time)
        return bounded(max(times, default=self.created))


class WireObject(Wire, frozen=True):
    metadata: Metadata


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Moment | None = None
    last_heartbeat_time: Moment | None = None


def ready_condition(conditions: tuple[Condition, ...]) -> Condition:
    return next((each for each in conditions if each.type == "Ready"), Condition())


class Record(Struct, frozen=True, kw_only=True, gc=False):
    """What the snapshot keeps of one API object.

    Python's cycle collector does not track records (`gc=False`), so they must form no reference
    cycles.
    """

    uid: str
    name: str
    namespace: str = ""
    version: int = 0
    deleting: bool = False
    audit_ignore: str = ""

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def same_as(self, other: "Record | None") -> bool:
        """Whether the two records are equal in all but their resourceVersion."""
        return other is not None and structs.replace(self, version=other.version) == other

    def following(self, earlier: Self, now: datetime, gap: bool) -> Self:
        """A hook for subclasses to carry timestamps over from the object's previous record.

        By default it returns this record unchanged. `gap` means that updates in between may have
        been missed.
        """
        return self


def shared(value: Value) -> Value:
    """Interns a value: returns an equal one from a cache, so that many pods share one copy."""
    return cast(Value, _recent(value))


def _shared(owner: Owner) -> Owner:
    version, kind = sys.intern(owner.api_version), sys.intern(owner.kind)
    return shared(structs.replace(owner, api_version=version, kind=kind))


def shared_labels(labels: Labels) -> Labels:
    return _labels(tuple(labels.items()))


@lru_cache(maxsize=16384, typed=True)
def _recent(value: Hashable) -> Hashable:
    return value


@lru_cache(maxsize=4096)
def _labels(pairs: tuple[tuple[str, str], ...]) -> Labels:
    return {shared(key): shared(value) for key, value in pairs}
