"""Collections of records that keep their own indexes up to date."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, MutableMapping
from typing import Any, Generic, Self, TypeVar, cast

from respread.meta import Record
from respread.state.overlay import Overlay, Replacements, copy_with

R = TypeVar("R", bound=Record)
K = TypeVar("K", bound=Hashable)


class Index(Generic[K, R]):
    """Records grouped under the keys that a function gives for each."""

    def __init__(self, keys_of: Callable[[R], Iterable[K]]) -> None:
        self._keys_of = keys_of
        self._groups: MutableMapping[K, dict[str, R]] = {}

    def __getitem__(self, key: K) -> Collection[R]:
        group = self._groups.get(key)
        return group.values() if group else ()

    def __iter__(self) -> Iterator[K]:
        return iter(self._groups)

    def under_any(self, keys: Iterable[K]) -> list[R]:
        return [each for group in map(self._groups.get, keys) if group for each in group.values()]

    def add(self, record: R) -> None:
        for key in self._keys_of(record):
            self._groups.setdefault(key, {})[record.uid] = record

    def discard(self, record: R) -> None:
        for key in set(self._keys_of(record)):
            del self._groups[key][record.uid]
            if not self._groups[key]:
                del self._groups[key]


class IndexOverlay(Index[K, R]):
    """Shares the groups of another index, and copies a group when it first changes it."""

    _groups: Overlay[K, dict[str, R]]

    def __init__(self, base: Index[K, R]) -> None:
        self._keys_of, self._groups = base._keys_of, Overlay(base._groups)

    def __iter__(self) -> Iterator[K]:
        return (key for key in self._groups if self[key])

    def add(self, record: R) -> None:
        for key in self._keys_of(record):
            self._own_group(key)[record.uid] = record

    def discard(self, record: R) -> None:
        for key in self._keys_of(record):
            self._own_group(key).pop(record.uid, None)

    def _own_group(self, key: K) -> dict[str, R]:
        if (group := self._groups.changes.get(key)) is None:
            group = self._groups[key] = dict(self._groups.get(key, ()))
        return group


class Sums(Generic[K, R]):
    """Totals of the amounts that a function gives for each record."""

    def __init__(self, amounts_of: Callable[[R], Iterable[tuple[K, int]]]) -> None:
        self._amounts_of = amounts_of
        self._totals: dict[K, int] = {}

    def __getitem__(self, key: K) -> int:
        return self._totals.get(key, 0)

    def add(self, record: R, sign: int = 1) -> None:
        for key, amount in self._amounts_of(record):
            self._totals[key] = self[key] + sign * amount
            if not self._totals[key]:
                del self._totals[key]

    def discard(self, record: R) -> None:
        self.add(record, sign=-1)


class Table(Generic[R]):
    """Records of one type, by UID."""

    def __init__(self) -> None:
        self._records: MutableMapping[str, R] = {}
        self._indexes: dict[object, Index[Any, R] | Sums[Any, R]] = {}

    def __iter__(self) -> Iterator[R]:
        return iter(self._records.values())

    def __len__(self) -> int:
        return len(self._records)

    def get(self, uid: str) -> R | None:
        return self._records.get(uid)

    def index(self, keys_of: Callable[[R], Iterable[K]]) -> Index[K, R]:
        """Returns an index that lists each record under every key that `keys_of` gives for it.

        The index is built on the first call with this function, and kept up to date from then on.
        """
        return cast(Index[K, R], self._kept(Index, keys_of))

    def sums(self, amounts_of: Callable[[R], Iterable[tuple[K, int]]]) -> Sums[K, R]:
        """Returns the total for each key of the amounts that `amounts_of` gives for the records.

        The totals are built on the first call with this function, and kept up to date from then on.
        """
        return cast(Sums[K, R], self._kept(Sums, amounts_of))

    def _kept(
        self, kind: Callable[[Any], Index[Any, R] | Sums[Any, R]], function: object
    ) -> object:
        if function not in self._indexes:
            self._indexes[function] = index = kind(function)
            for record in self:
                index.add(record)
        return self._indexes[function]

    def by(self, key_of: Callable[[R], K | None]) -> Index[K, R]:
        """Returns an index with one key for each record. A record with a falsy key is left out."""
        return self.index(lambda record: (key,) if (key := key_of(record)) else ())

    def overlay(self, replacements: Replacements) -> Self:
        """Returns a copy-on-write view of this table.

        Adds the overlays of the table and its indexes to `replacements`, for `copy_with`.
        """
        indexes = {key: each for key, each in self._indexes.items() if isinstance(each, Index)}
        replacements |= {id(each): IndexOverlay(each) for each in indexes.values()}
        replacements[id(self._indexes)] = {key: replacements[id(i)] for key, i in indexes.items()}
        replacements[id(self._records)] = Overlay(self._records)
        twin = replacements[id(self)] = copy_with(self, replacements)
        return twin

    def put(self, record: R) -> None:
        self.remove(record.uid)
        self._records[record.uid] = record
        for index in self._indexes.values():
            index.add(record)

    def remove(self, uid: str) -> None:
        if record := self._records.pop(uid, None):
            for index in self._indexes.values():
                index.discard(record)


class NamedTable(Table[R]):
    """A table whose records can also be looked up by namespace and name."""

    def __init__(self) -> None:
        super().__init__()
        self._by_name = self.index(lambda record: [(record.namespace, record.name)])

    def named(self, name: str, namespace: str = "") -> R | None:
        # When a name is reused, the new object can arrive before the old one's deletion.
        newest = None
        for each in self._by_name[namespace, name]:
            if newest is None or each.version > newest.version:
                newest = each
        return newest
