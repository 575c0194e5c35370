"""Keeps the snapshot in step with the cluster, and tells listeners what really changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import structlog

from respread import clock
from respread.meta import Json, Kind, Record, Unreadable
from respread.state import Snapshot

log = structlog.get_logger()

Listener = Callable[[Record | None, Record | None], None]
"""Called with an object before and after a change.

None means that it did not, or does not, exist.
"""


class Informer:
    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.received = Counter[str]()
        """How many watch events and listed objects have been received, by kind."""
        self._known: dict[str, dict[str, Record]] = defaultdict(dict)
        self._listeners: tuple[Listener, ...] = ()

    @contextmanager
    def notifying(self, *listeners: Listener) -> Iterator[None]:
        self._listeners += listeners
        try:
            yield
        finally:
            self._listeners = tuple(each for each in self._listeners if each not in listeners)

    def on_event(self, kind: Kind[Any], event_type: str | None, body: Json) -> None:
        if event_type == "DELETED":
            self.received[kind.name] += 1
            self.forget(kind, body["metadata"]["uid"])
        else:
            self.receive(kind, kind.read(body), listed=event_type is None)

    def receive(self, kind: Kind[Any], record: Record, *, listed: bool = False) -> None:
        self.received[kind.name] += 1
        if isinstance(record, Unreadable):
            where = {"kind": kind.name, "namespace": record.namespace, "name": record.name}
            log.warning("an object cannot be read", **where, cause=record.cause)
        self.accept(kind, record, listed=listed)

    def accept(self, kind: Kind[Any], record: Record, *, listed: bool = False) -> None:
        """Stores a record, and tells the listeners if more than its resourceVersion changed.

        A record older than the known one is dropped, unless it comes from a listing. Our own writes
        arrive here before the watch reports them, and an older event must not undo them.
        """
        earlier = self._known[kind.name].get(record.uid)
        if earlier and record.version < earlier.version and not listed:
            return
        if earlier and type(earlier) is not type(record):  # It can be read now, or no longer.
            self.forget(kind, earlier.uid)
            earlier = None
        if earlier:
            record = record.following(earlier, clock.now(), gap=listed)
        self._known[kind.name][record.uid] = record
        self.snapshot.put(record)
        if not record.same_as(earlier):
            self._notify(earlier, record)

    def knows(self, kind: Kind[Any], uid: str, version: int = 0) -> bool:
        """Whether the object is known in that version or a later one."""
        known = self._known[kind.name].get(uid)
        return known is not None and known.version >= version

    def forget(self, kind: Kind[Any], uid: str) -> None:
        if record := self._known[kind.name].pop(uid, None):
            self.snapshot.remove(record)
            self._notify(record, None)

    def keep_only(self, kind: Kind[Any], uids: Collection[str]) -> None:
        """Forgets the objects that a complete listing lacks.

        They were deleted while the watch was down.
        """
        for uid in [uid for uid in self._known[kind.name] if uid not in uids]:
            self.forget(kind, uid)

    def _notify(self, before: Record | None, after: Record | None) -> None:
        for listener in self._listeners:
            listener(before, after)
