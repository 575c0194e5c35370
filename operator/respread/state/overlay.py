"""Copy-on-write helpers for `Snapshot.what_if`."""

from collections.abc import Iterator, Mapping, MutableMapping
from copy import copy
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

Replacements = dict[int, object]
"""Maps the id() of an original object, such as a table or an index, to the overlay for it."""


class Overlay(MutableMapping[K, V]):
    """A copy-on-write view of a mapping. Writes and deletes leave the base mapping unchanged."""

    def __init__(self, base: Mapping[K, V]) -> None:
        self._base = base
        self.changes: dict[K, V | None] = {}
        """None marks a key that was deleted."""

    def get(self, key: K, default: Any = None) -> Any:
        value = self.changes[key] if key in self.changes else self._base.get(key)
        return default if value is None else value

    def __getitem__(self, key: K) -> V:
        value: V | None = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: K, value: V) -> None:
        self.changes.pop(key, None)  # It goes to the end, as it would in a dict after a delete.
        self.changes[key] = value

    def __delitem__(self, key: K) -> None:
        self.changes[key] = None

    def __iter__(self) -> Iterator[K]:
        yield from (key for key in self._base if key not in self.changes)
        yield from (key for key, value in self.changes.items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def copy_with(original: V, replacements: Replacements) -> V:
    """A shallow copy, in which each attribute that has an overlay in `replacements` is that
    overlay."""
    twin = copy(original)
    vars(twin).update({k: replacements.get(id(v), v) for k, v in vars(original).items()})
    return twin
