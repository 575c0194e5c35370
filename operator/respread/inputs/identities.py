"""Identifies objects by kind, namespace and name, since a sanitised dump's UIDs may be unusable.

An object with a missing or repeated UID gets a made-up UID, and owner references are changed to
match.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import structs

from respread.meta import Kind, Owner, Record
from respread.state import Pod, Workload
from respread.state.kubevirt import VirtualMachine, VirtualMachineInstance


class _Name(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


class Catalogue:
    def __init__(self) -> None:
        self._records: dict[_Name, tuple[Record, str]] = {}
        """Each record, with the file that it came from."""
        self._bearers: dict[str, _Name | None] = {"": None}
        """For each UID, the name of its object. None if the UID is empty or not unique."""
        self.clashes: set[str] = set()

    def add(self, kind: Kind[Any], record: Record, file: str) -> None:
        """Adds an object. If its name is already known, the higher resourceVersion is kept.

        Two different objects of one name in the same file are also noted in `clashes`.
        """
        name = _Name(kind.group, kind.name, record.namespace, record.name)
        self._note(record.uid, name)
        if owner := _controller_of(record):
            self._note(owner.uid, _name_of(owner, record))
        earlier, source = self._records.get(name, (None, ""))
        is_known_twin = earlier and earlier.uid == record.uid and self._bearers[record.uid]
        if source == file and not is_known_twin and not record.same_as(earlier):
            self.clashes.add(f"{kind.name} {record.path}: {file} has several of that name")
        if not earlier or (record.version, file) > (earlier.version, source):
            self._records[name] = record, file

    def records(self) -> Iterator[tuple[str, Record]]:
        """The records with their kinds, sorted, and with missing or repeated UIDs replaced."""
        for name, (record, _) in sorted(self._records.items(), key=lambda each: each[0]):
            with_uid = structs.replace(record, uid=self._uid(name, record.uid))
            yield name.kind, self._relinked(with_uid)

    def _note(self, uid: str, name: _Name) -> None:
        if self._bearers.setdefault(uid, name) != name:
            self._bearers[uid] = None

    def _uid(self, name: _Name, claimed: str) -> str:
        uid = self._records[name][0].uid if name in self._records else claimed
        return uid if self._bearers[uid] else "/".join(name)

    def _relinked(self, record: Record) -> Record:
        owner = _controller_of(record)
        if not owner or (uid := self._uid(_name_of(owner, record), owner.uid)) == owner.uid:
            return record
        owner = structs.replace(owner, uid=uid)
        if isinstance(record, Pod):
            return structs.replace(record, owner=owner)
        if isinstance(record, Workload) and record.parent is not None:
            return structs.replace(record, controller=owner, parent=uid)
        return structs.replace(record, controller=owner)


def _controller_of(record: Record) -> Owner | None:
    if isinstance(record, Workload | VirtualMachine | VirtualMachineInstance):
        return record.controller
    return record.owner if isinstance(record, Pod) else None


def _name_of(owner: Owner, owned: Record) -> _Name:
    group = owner.api_version.rpartition("/")[0]
    namespace = "" if (group, owner.kind) == ("", "Node") else owned.namespace
    return _Name(group, owner.kind, namespace, owner.name)
