"""Finds the Kubernetes objects in a parsed YAML or JSON document, and turns them into records."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from respread.api import POLICY, Policy, PolicyReason
from respread.inputs.inventory import READ
from respread.inputs.spellings import tidied
from respread.messages import is_typo_of
from respread.meta import Json, Kind, Record, Unreadable
from respread.meta.kinds import unreadable
from respread.state import DaemonSet, Node, Pod

_BY_NAME = {kind.name: kind for kind in READ}
_SPELLINGS = {name.lower(): name for each in ("", *_BY_NAME) for name in (each, f"{each}List")}
_KIND = re.compile(rf"""kind["']?\s*:\s*["']?({"|".join(_BY_NAME)})(?:List)?\b""")
_GROUP = re.compile(r"""api_?[vV]ersion["']?\s*:\s*["']?(?:([a-z0-9.-]{1,253})/)?v[0-9]""")
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status"}
_SNAKE_CASE = {"api_version", "resource_version", "owner_references", "creation_timestamp"}


class FoundObject(NamedTuple):
    kind: Kind[Any] | None
    """None for a kind that Respread does not read."""
    body: Json | None
    """The object, or None if this entry only marks that a list was found; its items follow.

    Even an empty list shows that the kind was collected.
    """


def mentions_our_kinds(text: str) -> bool:
    return _KIND.search(text) is not None


def may_hold_our_kinds(text: str) -> bool:
    """Guesses from its text whether a file that cannot be parsed holds a kind that Respread reads.

    The API group has to match too, if the text names any, as other groups reuse the same kind
    names.
    """
    groups = set(_GROUP.findall(text))
    return any(not groups or _BY_NAME[name].group in groups for name in set(_KIND.findall(text)))


def objects_in(document: Any, implied: Kind[Any] | None) -> Iterator[FoundObject]:
    if isinstance(document, list):
        document = {"kind": "List", "items": document}
    if not isinstance(document, dict):
        yield FoundObject(implied if document is None else None, None)
        return
    name, version = str(document.get("kind") or ""), str(document.get("apiVersion") or "")
    _refuse_misspelt(name, version)
    kind = _kind(name.removesuffix("List"), version) if name not in ("", "List") else implied
    if "items" in document and version and not name and not implied:
        raise ValueError("a list without a kind; is the file cut short?")
    if "items" in document or name.endswith("List"):
        items = document.get("items") or ()
        yield FoundObject(kind, None)
        if isinstance(items, list | tuple | Iterator):
            is_foreign = not kind and name not in ("", "List")
            for item in items:
                yield from [FoundObject(None, {})] if is_foreign else objects_in(item, kind)
        elif kind or name == "List":
            raise ValueError("`items` is not a list")
    elif not name and not implied and {"metadata", "spec"} <= document.keys():
        raise ValueError("an object without a kind")
    else:
        yield FoundObject(kind, document)


def has_never_run(record: Record, body: Json) -> bool:
    """Whether this is a Node, Pod or DaemonSet manifest that never came from a cluster.

    It has no UID, owner or status, and so says nothing about where pods are. False for other kinds.
    """
    metadata = body.get("metadata")
    was_stored = isinstance(metadata, dict) and (
        metadata.get("uid") or metadata.get("ownerReferences")
    )
    is_placed = isinstance(record, Node | Pod | DaemonSet)
    return is_placed and not was_stored and not body.get("status")


def record_of(kind: Kind[Any], body: Json, *, is_ranchers: bool = False) -> Record:
    body = tidied(body) if is_ranchers else body
    metadata = body.get("metadata")
    if not isinstance(metadata, dict) or not (metadata.get("name") or metadata.get("generateName")):
        return unreadable(kind.name, body, ValueError("it has no name"))
    if _SNAKE_CASE & (body.keys() | metadata.keys()):
        raise ValueError("its fields are in snake_case; dump it with kubectl")
    version = str(metadata.get("resourceVersion"))
    identity = {
        "name": metadata.get("name") or metadata["generateName"],
        "namespace": (metadata.get("namespace") or "default") if kind.namespaced else "",
        "uid": str(metadata.get("uid") or ""),
        "resourceVersion": version if version.isdecimal() and len(version) < 40 else "",
    }
    body = {**body, "metadata": metadata | identity}
    if kind is POLICY:
        return _strict_policy({**body, "metadata": tidied(body["metadata"])})
    record: Record = kind.read(body)
    return kind.read(tidied(body)) if isinstance(record, Unreadable) else record


def _kind(name: str, api_version: str) -> Kind[Any] | None:
    kind = _BY_NAME.get(name)
    is_own_group = kind and (not api_version or api_version.rpartition("/")[0] == kind.group)
    return kind if is_own_group else None


def _refuse_misspelt(name: str, api_version: str) -> None:
    """Refuses a kind with wrong capitals or a typo, which would otherwise be skipped as unknown."""
    if not api_version or name in _SPELLINGS.values():
        return
    group = api_version.rpartition("/")[0]
    for right in _SPELLINGS.values():
        kind = _BY_NAME.get(right.removesuffix("List"))
        if (right == "List" or (kind and kind.group == group)) and is_typo_of(name, right):
            raise ValueError(f"the kind {name} is spelt {right}")


def _strict_policy(body: Json) -> Policy:
    try:
        policy = POLICY.parse({key: value for key, value in body.items() if value is not None})
    except ValueError as error:
        raise ValueError(f"PlacementPolicy: {error}") from None
    problems = [f"{key}: unknown field" for key in sorted(map(str, body.keys() - _TOP_LEVEL))]
    if policy.fault and policy.fault[0] == PolicyReason.INVALID_SPEC:
        problems.append(policy.fault[1])
    if problems:
        raise ValueError(f"PlacementPolicy {policy.name}: {problems[0]}")
    return policy
