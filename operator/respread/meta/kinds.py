"""A kind of object: where the API serves it, and how it is parsed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Raw, convert, json

from respread.meta.objects import Json, Record


class Unreadable(Record, frozen=True, kw_only=True):
    """Stands in for an object that exists but cannot be parsed.

    It is not treated as deleted, so Respread does not clean up taints and labels that may belong to
    it.
    """

    kind: str
    cause: str
    node: str
    """The node's name, if this is a Node or a NodeFailover."""
    may_be_fencing: bool
    workload: str
    """If this is a PodMove, the UID of the workload that it moves. Otherwise empty."""
    policy: str
    """For a PodMove that may count against a policy's maxConcurrentMoves, that policy's name."""
    steered: tuple[str, ...]

    def __str__(self) -> str:
        return f"this version cannot read {self.kind} {self.name}"


R_co = TypeVar("R_co", bound=Record, covariant=True)


@dataclass(frozen=True)
class Kind(Generic[R_co]):
    api_version: str
    name: str
    plural: str
    parse: Callable[[Json], R_co]
    """Turns an object's JSON into its record. Raises ValueError if the object is malformed."""
    namespaced: bool = True
    optional: bool = False
    """Whether a cluster may lack this kind. Such a kind is watched only while it is served."""
    wire: Any = dict
    """For kinds with many objects: the Wire type that `parse` expects, so that JSON is decoded
    straight into it."""

    @classmethod
    def unread(cls, api_version: str, name: str) -> "Kind[Record]":
        """A kind that is only referred to, as in an owner reference, and never read."""
        return Kind(api_version, name, plural="", parse=partial(convert, type=Record))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    def read(self, body: Json) -> R_co | Unreadable:
        try:
            return self.parse(body)
        except (ValueError, ArithmeticError) as error:
            return unreadable(self.name, body, error)

    def decode(self, text: Raw) -> R_co | Unreadable:
        try:
            return self.parse(json.decode(text, type=self.wire))
        except (ValueError, ArithmeticError):
            return self.read(json.decode(text))

    def path(self, namespace: str = "", name: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")

    def path_of(self, record: Record) -> str:
        return self.path(record.namespace, record.name)

    def reference(self, record: Record) -> dict[str, str]:
        identity = {"name": record.name, "uid": record.uid}
        return {"apiVersion": self.api_version, "kind": self.name} | identity


Kinds = tuple[Kind[Any], ...]


def unreadable(kind: str, body: Json, error: Exception) -> Unreadable:
    """Describes an object that cannot be parsed, from the few fields that every version has.

    Any of them may be missing.
    """

    def text(*path: str) -> str:
        return str(_at(body, *path) or "")

    name, version = text("metadata", "name"), text("metadata", "resourceVersion")
    steered = _at(body, "status", "steering", "nodes")
    return Unreadable(
        uid=text("metadata", "uid"),
        name=name,
        namespace=text("metadata", "namespace"),
        version=int(version) if version.isdecimal() else 0,
        kind=kind,
        cause=" ".join(str(error).splitlines()[:3]),
        node=name if kind == "Node" else text("spec", "node", "name"),
        may_be_fencing=bool(text("status", "fence", "startedAt")),
        workload=text("spec", "workload", "uid"),
        policy="" if _at(body, "status", "holdsSlot") is False else text("spec", "policy"),
        steered=tuple(map(str, steered)) if isinstance(steered, list) else (),
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
