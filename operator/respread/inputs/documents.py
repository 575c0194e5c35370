"""Parses the text of a file into JSON or YAML documents."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import yaml

from respread.messages import RespreadError

LARGEST_YAML = 256 << 20
DEEPEST = 200
MOST_ALIASED_NODES = 1_000_000

_CHARACTERS_PER_NODE = 32
# `kubectl cluster-info dump` prints logs between its lists, and a sentence after them.
_LOGS_START = re.compile(r"^==== START logs for ", re.MULTILINE)
_LOGS_END = re.compile(r"==== END logs for [^\n]*")
_CLOSING = "\nCluster info dumped to "
_NOT_SPACE = re.compile(r"\S")
_JSON_START = re.compile(r'\s*+(\{\s*+"|\[\s*+\{\s*+")')


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """Leaves times as text, as they are in JSON."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


class _List(msgspec.Struct):
    items: list[msgspec.Raw]
    kind: str = ""
    api_version: str = msgspec.field(name="apiVersion", default="")


def documents(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Yields each document with the line on which it starts."""
    text = _without_logs(name, text) if "==== START logs" in text else text
    if (closing := text.rfind(_CLOSING, -200)) >= 0:
        text = text[:closing]
    try:
        yield from _json(name, text) if _JSON_START.match(text) else _yaml(name, text)
    except RecursionError:
        raise RespreadError(f"{name}: nested too deeply") from None


def _without_logs(name: str, text: str) -> str:
    """Blanks out the logs in the output of `kubectl cluster-info dump`.

    The line breaks stay, so that errors name the right line.
    """
    parts, position = list[str](), 0
    while start := _LOGS_START.search(text, position):
        if not (end := _LOGS_END.search(text, start.end())):
            line = text.count("\n", 0, start.start()) + 1
            raise RespreadError(f"{name}:{line}: these logs have no end; is the file cut short?")
        parts += text[position : start.start()], "\n" * text.count("\n", start.start(), end.end())
        position = end.end()
    return "".join([*parts, text[position:]])


def _json(name: str, text: str) -> Iterator[tuple[int, Any]]:
    whole = None
    with suppress(msgspec.MsgspecError, UnicodeError):
        whole = msgspec.json.decode(text, type=_List)
    if whole:  # One item at a time, as a large cluster would not fit in memory at once.
        items = (_item(name, raw) for raw in whole.items)
        yield 1, {"kind": whole.kind, "apiVersion": whole.api_version, "items": items}
        return
    position, line = 0, 1
    while found := _NOT_SPACE.search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        try:
            document, position = json.JSONDecoder().raw_decode(text, start)
        except ValueError as error:
            if text.startswith("---", start):  # JSON documents in a YAML stream.
                yield from _yaml(name, "\n" * (line - 1) + text[start:])
                return
            problem = getattr(error, "msg", error)
            where = f"{name}:{getattr(error, 'lineno', line)}"
            raise RespreadError(f"{where}: broken JSON: {problem}") from None
        yield line, document
        line += text.count("\n", start, position)


def _item(name: str, raw: msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise RespreadError(f"{name}: broken JSON in an item: {error}") from None


def _yaml(name: str, text: str) -> Iterator[tuple[int, Any]]:
    if len(text) > LARGEST_YAML:
        limit = f"{LARGEST_YAML >> 20} MiB"
        raise RespreadError(f"{name}: YAML over {limit} is refused; dump with -o json")
    line = 1
    try:
        _check_limits(name, text)
        loader = _Loader(text)
        while loader.check_node():
            node = loader.get_node()
            line = node.start_mark.line + 1
            _check_keys(name, node)
            yield line, loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else line
        raise RespreadError(f"{name}:{line}: broken YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise RespreadError(f"{name}:{line}: broken YAML: {error.reason}") from None
    except (ValueError, LookupError) as error:
        raise RespreadError(f"{name}:{line}: broken YAML: bad value {error}") from None


def _check_keys(name: str, document: yaml.Node) -> None:
    """Refuses a document with a duplicate top-level key. Nested keys are not checked.

    After `kubectl get -o yaml >> dump`, only the last list would otherwise be read.
    """
    seen = set()
    for key, _ in document.value if isinstance(document, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode) and key.value in seen:
            problem = f"{key.value} is there twice; put a line of --- between two documents"
            raise RespreadError(f"{name}:{key.start_mark.line + 1}: {problem}")
        seen.add(str(key.value))


def _check_limits(name: str, text: str) -> None:
    """Refuses YAML that nests too deeply or whose aliases expand too far, before it is loaded."""
    sizes: dict[str, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    for event in yaml.parse(text, _Loader):
        nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, nodes))
            if event.anchor:
                sizes[event.anchor] = MOST_ALIASED_NODES + 1  # An alias inside it would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            if anchor:
                sizes[anchor] = nodes - start
        elif isinstance(event, yaml.ScalarEvent):
            size = len(event.value) // _CHARACTERS_PER_NODE
            nodes += size
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor or "", 1)
            nodes, aliased = nodes + size, aliased + size
        if len(unclosed) > DEEPEST or aliased > MOST_ALIASED_NODES:
            is_deep = len(unclosed) > DEEPEST
            problem = "nested too deeply" if is_deep else "its aliases expand too far"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise RespreadError(f"{name}:{line}: {problem}")
