"""An object that cannot be parsed. It is unknown, not gone, so what it may explain stays."""

from typing import Any

from respread.model.objects import Json, Record


class Unreadable(Record, frozen=True, kw_only=True):
    kind: str
    cause: str
    node: str
    """The node that it is, or whose outage it records."""
    may_be_fencing: bool
    workload: str
    """The UID of the workload that it moves."""
    policy: str
    """The one whose slot it may hold."""
    steered: tuple[str, ...]


def unreadable(kind: str, body: Json, error: Exception) -> Unreadable:
    """Takes only fields that every version of our records has, and trusts none to be there."""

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
