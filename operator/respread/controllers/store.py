"""Writes our own resources, and puts each result in the snapshot without waiting for the watch."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import TypeVar

from respread.controllers.feed import Feed
from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.kinds import OURS, POLICY, Kind
from respread.model.objects import Json, Record
from respread.model.policy import intent_of
from respread.model.schema import Schema

S = TypeVar("S")
R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Store:
    api: Api
    feed: Feed

    async def create(self, kind: Kind[R], metadata: Json, spec: Schema) -> R:
        record = await self.api.create(kind, metadata, spec.to_json())
        self.feed.accept(kind, record)
        return record

    async def set_status(self, kind: Kind[R], record: R, status: Schema) -> None:
        with self._unless_gone(kind, record):
            self.note(kind, await self.api.set_status(kind, record, status.to_json()))

    async def confirms(self, kind: Kind[R], *records: R | None, **query: str) -> bool:
        """Whether these records of one namespace are current. A watch can stall unnoticed."""
        known = [record for record in records if record]
        if not known:
            return True
        path = kind.path(known[0].namespace)
        listing = self.api.list(path, query or {"fieldSelector": f"metadata.name={known[0].name}"})
        fresh = {
            (each["metadata"]["uid"], each["metadata"]["resourceVersion"]) async for each in listing
        }
        if kind in OURS and not fresh:  # Its deletion overtook the answer to its creation.
            self.feed.forget(kind, known[0].uid)
        return fresh >= {(record.uid, str(record.version)) for record in known}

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


async def take_each(steps: Iterable[S], take: Callable[[S], Awaitable[object]]) -> None:
    """For steps that are independent, so that one which is refused does not hold up the others."""
    refusals = []
    for step in steps:
        try:
            with unless_overtaken():
                await take(step)
        except ApiError as error:
            if not error.status or error.retry_after:
                raise  # After a wait, the decision may be out of date.
            refusals.append(error)
    if refusals:
        raise refusals[0]


@contextmanager
def unless_overtaken() -> Iterator[None]:
    """A write fails if its object changed or went meanwhile. The watch is about to say which."""
    try:
        yield
    except ApiError as error:
        # A JSON patch whose path has gone fails before its preconditions are looked at.
        is_stale_path = error.status == HTTPStatus.UNPROCESSABLE_ENTITY and not error.causes
        if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT) and not is_stale_path:
            raise
