"""Reads Kubernetes objects from files, directories and standard input."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from respread.api import POLICY, Policy, PolicyReason
from respread.inputs.documents import documents
from respread.inputs.inventory import BUILT_IN, READ, Inventory, OnRead
from respread.messages import RespreadError, some_of
from respread.meta import Json, Kind

LARGEST_FILE = 2 << 30
_SUFFIXES = (".json", ".yaml", ".yml")
_KINDS = {(kind.group, kind.name): kind for kind in READ}
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status"}


def read_files(
    paths: Sequence[str], namespace: str | None, on_read: OnRead | None = None
) -> Inventory:
    inventory, seen = Inventory(on_read=on_read), set()
    for place, kind, body in _objects(paths):
        seen.add(kind)
        if body is None or (
            kind.namespaced and namespace not in (None, body["metadata"]["namespace"])
        ):
            continue
        if kind is POLICY:
            inventory.snapshot.put(_strict_policy(place, body))
        else:
            inventory.add(kind, body)
    if not seen:
        raise RespreadError(f"no nodes, pods or workloads in {', '.join(paths)}")
    inventory.missing = {k.name: f"no {k.plural} in the input" for k in BUILT_IN if k not in seen}
    snapshot = inventory.snapshot
    unseen = [name for name in snapshot.pods_on if not snapshot.nodes.named(name)]
    if unseen and snapshot.nodes:
        inventory.unreadable.append(f"Node {some_of(unseen)}: has pods, but is not in the input")
    inventory.assume_namespaces()
    return inventory


def read_policies(path: str) -> list[Policy]:
    found = ((place, body) for place, kind, body in _objects([path]) if kind is POLICY and body)
    if policies := [_strict_policy(place, body) for place, body in found]:
        for policy in policies:
            if policy.moves_fault:
                raise RespreadError(
                    f"{path}: PlacementPolicy {policy.name}: {policy.moves_fault[1]}"
                )
        return policies
    raise RespreadError(f"no PlacementPolicy of {POLICY.api_version} in {path}")


def _strict_policy(place: str, body: Json) -> Policy:
    try:
        policy = POLICY.parse(body)
    except ValueError as error:
        raise RespreadError(f"{place}: PlacementPolicy: {error}") from None
    problems = [f"{key}: unknown field" for key in sorted(map(str, body.keys() - _TOP_LEVEL))]
    if policy.fault and policy.fault[0] == PolicyReason.INVALID_SPEC:
        problems.append(policy.fault[1])
    if problems:
        raise RespreadError(f"{place}: PlacementPolicy {policy.name}: {problems[0]}")
    return policy


def _objects(paths: Sequence[str]) -> Iterator[tuple[str, Kind[Any], Json | None]]:
    """No body means a list of that kind, which tells even if it is empty."""
    for name, text in _contents(paths):
        for line, document in documents(name, text):
            place = f"{name}:{line}"
            if isinstance(document, dict) and "items" in document and not document.get("kind"):
                raise RespreadError(f"{place}: a list without a kind; is the file cut short?")
            try:
                yield from ((place, kind, body) for kind, body in _unwrapped(document, {}))
            except RecursionError:
                raise RespreadError(f"{place}: nested too deeply") from None


def _unwrapped(document: Any, implied: Json) -> Iterator[tuple[Kind[Any], Json | None]]:
    if isinstance(document, list):
        document = {"kind": "List", "items": document}
    if not isinstance(document, dict):
        return
    document = {**implied, **document}
    name, version = str(document.get("kind")), str(document.get("apiVersion"))
    kind = _KINDS.get((version.rpartition("/")[0], name.removesuffix("List")))
    if name.endswith("List"):
        if kind:
            yield kind, None
        items = document.get("items")
        for item in items if isinstance(items, list | Iterator) else ():
            yield from _unwrapped(item, {"kind": name.removesuffix("List"), "apiVersion": version})
    elif kind:
        yield kind, _as_stored(kind, document)


def _as_stored(kind: Kind[Any], body: Json) -> Json:
    """Fill in what the API server would have, for a manifest that never went through it."""
    metadata = body.get("metadata")
    if (
        isinstance(metadata, dict)
        and metadata.get("uid")
        and kind.namespaced == ("namespace" in metadata)
    ):
        return body
    body = _without_nulls(body) | ({"spec": body.get("spec")} if kind is POLICY else {})
    metadata = body["metadata"] if isinstance(metadata, dict) else {}
    namespace = (metadata.get("namespace") or "default") if kind.namespaced else ""
    uid = metadata.get("uid") or f"{kind.name}/{namespace}/{metadata.get('name')}"
    return {**body, "metadata": metadata | {"namespace": namespace, "uid": uid}}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _contents(paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        if path == "-":
            yield "stdin", _read("stdin", sys.stdin.buffer)
            continue
        try:
            for file in _files_under(Path(path)):
                if file.stat().st_size > LARGEST_FILE:
                    raise _too_large(str(file))
                with file.open("rb") as stream:
                    yield str(file), _read(str(file), stream)
        except OSError as error:
            raise RespreadError(f"cannot read {error.filename or path}: {error.strerror}") from None


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (
        each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES and each.is_file()
    )
    return sorted(f for f in files if not any(p.startswith(".") for p in f.relative_to(path).parts))


def _read(name: str, stream: BinaryIO) -> str:
    content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise _too_large(name)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RespreadError(f"{name}:{line}: not text in UTF-8 or UTF-16") from None


def _too_large(name: str) -> RespreadError:
    return RespreadError(f"{name}: a file is read up to {LARGEST_FILE >> 30} GiB; split it")
