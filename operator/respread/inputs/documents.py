"""Turns the bytes of a file into documents, however it was saved."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import yaml

from respread.model.errors import RespreadError

LARGEST_YAML = 256 << 20
DEEPEST = 200
MOST_ALIASED_NODES = 1_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# `kubectl cluster-info dump` prints these between its JSON lists.
_LOGS = re.compile(rb"^==== START logs for .*?^==== END logs for [^\n]*", re.MULTILINE | re.DOTALL)
_JSON_START = re.compile(rb'\s*(\{\s*"|\[\s*\{\s*")')
_SPACE = re.compile(r"\s*")


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """Leaves times as text, as they are in JSON."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


class _List(msgspec.Struct):
    items: list[msgspec.Raw]
    kind: str = ""
    api_version: str = msgspec.field(name="apiVersion", default="")


def documents(name: str, content: bytes) -> Iterator[tuple[int, Any]]:
    """Each with the line on which it starts."""
    content = _as_utf8(name, content)
    try:
        yield from _json(name, content) if _JSON_START.match(content) else _yaml(name, content)
    except RecursionError:
        raise RespreadError(f"{name}: nested too deeply") from None


def _as_utf8(name: str, content: bytes) -> bytes:
    encoding = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), None)
    if not encoding and 0 in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        content = content.decode(encoding).encode() if encoding else content
    except UnicodeError:
        raise RespreadError(f"{name}: not text in UTF-8 or UTF-16") from None
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"==== START logs" in content:
        content = _LOGS.sub(lambda logs: b"\n" * logs[0].count(b"\n"), content)
    return content


def _json(name: str, content: bytes) -> Iterator[tuple[int, Any]]:
    whole = None
    with suppress(msgspec.MsgspecError, UnicodeError):
        whole = msgspec.json.decode(content, type=_List)
    if whole:  # One item at a time, as a large cluster would not fit in memory at once.
        items = (_item(name, raw) for raw in whole.items)
        yield 1, {"kind": whole.kind, "apiVersion": whole.api_version, "items": items}
        return
    text, position, line = _text(name, content), 0, 1
    while (start := _after_space(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            document, position = json.JSONDecoder().raw_decode(text, start)
        except ValueError as error:
            if text.startswith("---", start):  # JSON documents in a YAML stream.
                yield from _yaml(name, ("\n" * (line - 1) + text[start:]).encode())
                return
            problem = getattr(error, "msg", error)
            raise RespreadError(
                f"{name}:{getattr(error, 'lineno', line)}: broken JSON: {problem}"
            ) from None
        yield line, document
        line += text.count("\n", start, position)


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _item(name: str, raw: msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise RespreadError(f"{name}: broken JSON in an item: {error}") from None


def _text(name: str, content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RespreadError(f"{name}:{line}: not text in UTF-8 or UTF-16") from None


def _yaml(name: str, content: bytes) -> Iterator[tuple[int, Any]]:
    if len(content) > LARGEST_YAML:
        raise RespreadError(
            f"{name}: YAML is read up to {LARGEST_YAML >> 20} MiB; dump with -o json"
        )
    text, line = _text(name, content), 1
    try:
        _check_limits(name, text)
        loader = _Loader(text)
        while loader.check_node():
            node = loader.get_node()
            line = node.start_mark.line + 1
            yield line, loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else line
        raise RespreadError(f"{name}:{line}: broken YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise RespreadError(f"{name}:{line}: broken YAML: {error.reason}") from None
    except (ValueError, LookupError) as error:
        raise RespreadError(f"{name}:{line}: broken YAML: bad value {error}") from None


def _check_limits(name: str, text: str) -> None:
    """On the events alone, before anything is built from them."""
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
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor or "", 1)
            nodes, aliased = nodes + size, aliased + size
        if len(unclosed) > DEEPEST or aliased > MOST_ALIASED_NODES:
            problem = (
                "nested too deeply" if len(unclosed) > DEEPEST else "its aliases expand too far"
            )
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise RespreadError(f"{name}:{line}: {problem}")
