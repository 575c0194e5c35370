"""What controllers write through: a permit, and a client that keeps the snapshot in step."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any, TypeVar

from respread.api import MOVE, POLICY, intent_of
from respread.api.schema import Schema
from respread.decisions import DeleteMigration, Write
from respread.informer.cache import Informer
from respread.informer.sync import UNSYNCED_AFTER_SECONDS, SyncState
from respread.kube.api import Api
from respread.kube.errors import ApiError, HeldBackError
from respread.kube.writes import apply
from respread.meta import Json, Kind, Kinds, Record
from respread.runtime.election import Election
from respread.state import Pod
from respread.state.kinds import MIGRATION, OURS, POD, READ_BY_ALL
from respread.state.kubevirt import Migration


@dataclass(frozen=True)
class WritePermit:
    """Allows a write only while this replica leads and the watches of `reads` are current.

    Only Events and the leader election's Lease bypass it.
    """

    sync: SyncState
    election: Election | None
    reads: Kinds = READ_BY_ALL

    def reading(self, kinds: Kinds) -> "WritePermit":
        return replace(self, reads=kinds)

    @property
    def leading(self) -> bool:
        return self.election is None or self.election.leading

    @property
    def is_unsynced(self) -> bool:
        return bool(self.sync.unsynced(self.reads))

    def check(self) -> None:
        if not self.leading:
            raise HeldBackError("this replica does not lead")
        if not self.sync.current(self.reads):
            raise HeldBackError("a watch is down")

    async def confirm(self) -> None:
        if self.election:
            await self.election.confirm()

    async def until_open(self) -> None:
        await self.sync.until_current(self.reads)


R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class CachedClient:
    """Puts the result of a write in the snapshot without waiting for the watch."""

    api: Api
    informer: Informer
    permit: WritePermit

    async def create(self, kind: Kind[R], metadata: Json, spec: Schema) -> R:
        record = await self.api.create(kind, metadata, spec.to_json())
        self.informer.accept(kind, record)
        return record

    def create_assuming(
        self, kind: Kind[R], assumed: R, metadata: Json, spec: Schema
    ) -> Awaitable[R]:
        """Creates a PodMove, and puts a placeholder in the snapshot meanwhile, so that other
        decisions already count on it."""

        async def create() -> R:
            # A watch that is merely being renewed must not drop a move from a planned run.
            with suppress(TimeoutError):
                async with asyncio.timeout(UNSYNCED_AFTER_SECONDS):
                    await self.permit.until_open()
            return await self.create(kind, metadata, spec)

        self.informer.accept(kind, assumed)
        creating = asyncio.ensure_future(create())
        creating.add_done_callback(lambda _: self.informer.forget(kind, assumed.uid))
        return creating

    async def set_status(self, kind: Kind[R], record: R, status: Schema) -> None:
        with self._unless_gone(kind, record):
            self.note(kind, await self.api.set_status(kind, record, status.to_json()))

    async def apply(self, write: Write) -> None:
        """Sends the write. If it returns a pod, PodMove or migration, that goes into the snapshot.

        A taint is left to the watch: once our watch shows it, the scheduler has most likely seen it
        too.
        """
        if isinstance(write, DeleteMigration):
            with self._unless_gone(MIGRATION, write.subject):
                await apply(self.api, write)
        elif isinstance(answer := await apply(self.api, write), Migration):
            self.informer.accept(MIGRATION, answer)
        elif answer:
            self.note(POD if isinstance(answer, Pod) else MOVE, answer)

    async def confirms(self, kind: Kind[Any], *records: Record | None, **query: str) -> bool:
        """Whether the API server still has all these objects, and the snapshot is not behind on
        any.

        A watch can stall unnoticed. The records must share a namespace. To check more than one,
        pass a `query` that lists them all.
        """
        if not (known := [record for record in records if record]):
            return True
        selector = query or {"fieldSelector": f"metadata.name={known[0].name}"}
        fresh = await self._versions(kind, known[0].namespace, selector)
        if kind in OURS and not fresh:  # It was deleted before its create request returned.
            self.informer.forget(kind, known[0].uid)
        return all(r.uid in fresh and self.informer.knows(kind, r.uid, fresh[r.uid]) for r in known)

    async def confirms_absence(self, kind: Kind[Any], name: str, namespace: str) -> bool:
        return not await self._versions(kind, namespace, {"fieldSelector": f"metadata.name={name}"})

    async def _versions(self, kind: Kind[Any], namespace: str, query: Json) -> dict[str, int]:
        listing = (each["metadata"] async for each in self.api.list(kind.path(namespace), query))
        return {each["uid"]: int(each["resourceVersion"]) async for each in listing}

    async def confirms_policies(self) -> bool:
        """Whether a fresh read of all policies agrees with the snapshot.

        All are read, since a new policy could outrank the workload's own and forbid the write.
        """
        bodies = [body async for body in self.api.list(POLICY.path(), {})]
        policies = self.informer.snapshot.policies

        def is_known(body: Json) -> bool:
            known = policies.get(body["metadata"]["uid"])
            if known and str(known.version) == body["metadata"]["resourceVersion"]:
                return True
            return intent_of(known) == intent_of(POLICY.parse(body))

        return len(bodies) == len(policies) and all(map(is_known, bodies))

    def note(self, kind: Kind[R], written: R) -> None:
        if self.informer.knows(kind, written.uid):  # Its deletion may have overtaken the answer.
            self.informer.accept(kind, written)

    async def delete(self, kind: Kind[R], record: R) -> None:
        with self._unless_gone(kind, record):
            await self.api.delete(kind, record)
            self.informer.forget(kind, record.uid)

    @contextmanager
    def _unless_gone(self, kind: Kind[R], record: R) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            self.informer.forget(kind, record.uid)
