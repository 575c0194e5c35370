"""Writes our own resources, and puts each result in the snapshot without waiting for the watch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar

from respread.controllers.feed import Feed
from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.kinds import OURS, POLICY, Kind
from respread.model.objects import Json, Record
from respread.model.policy import intent_of
from respread.model.schema import Schema

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Store:
    api: Api
    feed: Feed

    async def create(self, kind: Kind[R], metadata: Json, spec: Schema) -> R:
        record = await self.api.create(kind, metadata, spec.to_json())
        self.feed.accept(kind, record)
        return record

    @contextmanager
    def assuming(self, kind: Kind[R], record: R) -> Iterator[None]:
        """Others decide as if the record were there, while its creation is on its way."""
        self.feed.accept(kind, record)
        try:
            yield
        finally:
            self.feed.forget(kind, record.uid)

    async def set_status(self, kind: Kind[R], record: R, status: Schema) -> None:
        with self._unless_gone(kind, record):
            self.note(kind, await self.api.set_status(kind, record, status.to_json()))

    async def confirms(self, kind: Kind[Any], *records: Record | None, **query: str) -> bool:
        """Whether these records of one namespace are current. A watch can stall unnoticed."""
        if not (known := [record for record in records if record]):
            return True
        selector = query or {"fieldSelector": f"metadata.name={known[0].name}"}
        fresh = await self._versions(kind, known[0].namespace, selector)
        if kind in OURS and not fresh:  # Its deletion overtook the answer to its creation.
            self.feed.forget(kind, known[0].uid)
        return all(r.uid in fresh and self.feed.knows(kind, r.uid, fresh[r.uid]) for r in known)

    async def confirms_absence(self, kind: Kind[Any], name: str, namespace: str) -> bool:
        return not await self._versions(kind, namespace, {"fieldSelector": f"metadata.name={name}"})

    async def _versions(self, kind: Kind[Any], namespace: str, query: Json) -> dict[str, int]:
        listing = (each["metadata"] async for each in self.api.list(kind.path(namespace), query))
        return {each["uid"]: int(each["resourceVersion"]) async for each in listing}

    async def confirms_policies(self) -> bool:
        """All of them, as a new one may win a workload and forbid the step."""
        bodies = [body async for body in self.api.list(POLICY.path(), {})]
        policies = self.feed.snapshot.policies

        def is_known(body: Json) -> bool:
            known = policies.get(body["metadata"]["uid"])
            if known and str(known.version) == body["metadata"]["resourceVersion"]:
                return True
            return intent_of(known) == intent_of(POLICY.parse(body))

        return len(bodies) == len(policies) and all(map(is_known, bodies))

    def note(self, kind: Kind[R], written: R) -> None:
        if self.feed.knows(kind, written.uid):  # Its deletion may have overtaken the answer.
            self.feed.accept(kind, written)

    async def delete(self, kind: Kind[R], record: R) -> None:
        with self._unless_gone(kind, record):
            await self.api.delete(kind, record)
            self.feed.forget(kind, record.uid)

    @contextmanager
    def _unless_gone(self, kind: Kind[R], record: R) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            self.feed.forget(kind, record.uid)


@contextmanager
def unless_overtaken() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.is_overtaken:
            raise
