"""Requests to the API server, with JSON in and records out."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from respread.kube.credentials import Credentials, log_in
from respread.kube.errors import ApiError, decode
from respread.kube.kubeconfig import Access
from respread.meta import Json, Kind, Record, Unreadable
from respread.state import Snapshot

READ_SECONDS = 10
WRITE_SECONDS = 35
"""The timeout of a write. An admission webhook that hangs and fails open can delay one by 30 s."""
PAGE_SIZE = 500
AT_A_STRETCH = 25
"""How many listed objects are parsed before other asyncio tasks get a turn."""
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

R = TypeVar("R", bound=Record)


class Page(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[msgspec.Raw] | None = None


@dataclass(frozen=True)
class Api:
    credentials: Credentials
    session: aiohttp.ClientSession
    before_write: Callable[[], None] = lambda: None

    @property
    def server(self) -> str:
        return self.credentials.server

    @property
    def namespace(self) -> str:
        return self.credentials.namespace

    def checked_by(self, check: Callable[[], None]) -> "Api":
        """A copy of the client that calls `check` just before each write.

        The check may raise to stop the write.
        """
        return replace(self, before_write=check)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        into: Any = dict,
    ) -> Any:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        seconds = READ_SECONDS if method == "GET" else WRITE_SECONDS
        try:
            async with asyncio.timeout(seconds):
                await self.credentials.renew_if_expired()  # Now, so that no wait follows the check.
                if method != "GET":
                    self.before_write()
                async with self.session.request(
                    method,
                    self.server + quote(path),
                    # The server gives up when we do, so that no write lands long afterwards.
                    params={**(query or {}), "timeout": f"{seconds}s"},
                    headers=headers,
                    data=None if body is None else msgspec.json.encode(body),
                ) as response:
                    content = await response.read()
        except TimeoutError as error:
            message = f"the cluster at {self.server} gave no answer in {seconds} s"
            raise ApiError(message) from error
        except (aiohttp.ClientError, OSError) as error:
            # The text of a proxy's refusal would show its URL, with any password.
            is_refusal = isinstance(error, aiohttp.ClientHttpProxyError)
            cause = "the proxy refuses" if is_refusal else str(error)
            raise ApiError(f"cannot reach the cluster at {self.server}: {cause}") from error
        return decode(response.status, response.headers, content, into)

    async def read(self, kind: Kind[R], name: str, namespace: str = "") -> R | None:
        try:
            return kind.parse(await self.request("GET", kind.path(namespace, name)))
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    async def list(self, path: str, query: Mapping[str, str]) -> AsyncIterator[Json]:
        async for page in self.pages(path, query):
            for item in page.items or ():
                yield msgspec.json.decode(item)

    async def records(
        self, kind: Kind[R], namespace: str = "", **query: str
    ) -> AsyncIterator[R | Unreadable]:
        async for page in self.pages(kind.path(namespace), query):
            for count, item in enumerate(page.items or ()):
                if count % AT_A_STRETCH == 0:
                    await asyncio.sleep(0)
                yield kind.decode(item)

    async def pages(self, path: str, query: Mapping[str, str]) -> AsyncIterator[Page]:
        """Yields the pages of a listing.

        The next page is fetched while the caller reads the current one.
        """
        query = {"limit": str(PAGE_SIZE), **query}
        page = await self.request("GET", path, query=query, into=Page)
        while more := page.metadata.get("continue"):
            fetch = self.request("GET", path, query=query | {"continue": more}, into=Page)
            fetching = asyncio.create_task(fetch)
            try:
                yield page
                page = await fetching
            finally:
                fetching.cancel()
        yield page

    async def load(
        self, snapshot: Snapshot, kind: Kind[R], namespace: str = "", **query: str
    ) -> None:
        async for record in self.records(kind, namespace, **query):
            snapshot.put(record)

    async def create(self, kind: Kind[R], metadata: Json, spec: Json) -> R:
        body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        path = kind.path(metadata.get("namespace", ""))
        return kind.parse(await self.request("POST", path, body | {"spec": spec}))

    async def set_status(self, kind: Kind[R], record: R, status: Json) -> R:
        operation = {"op": "add", "path": "/status", "value": status}
        return await self.patch(kind, record, operation, part="/status")

    async def patch(self, kind: Kind[R], record: R, *operations: Json, part: str = "") -> R:
        """A JSON patch. Fails if the object has changed since the record was made."""
        guards = [
            {"op": "replace", "path": f"/metadata/{name}", "value": value}
            for name, value in _preconditions(record).items()
        ]
        path, body = kind.path_of(record) + part, [*guards, *operations]
        return kind.parse(await self.request("PATCH", path, body, content_type=JSON_PATCH))

    async def merge(self, kind: Kind[R], record: R, changes: Json, style: str = MERGE_PATCH) -> R:
        """A merge patch. Fails if the object has changed since the record was made."""
        body = {**changes, "metadata": {**changes.get("metadata", {}), **_preconditions(record)}}
        path = kind.path_of(record)
        return kind.parse(await self.request("PATCH", path, body, content_type=style))

    async def merge_anyhow(
        self,
        kind: Kind[Any],
        record: Record,
        changes: Json,
        part: str = "",
        style: str = MERGE_PATCH,
    ) -> None:
        """A merge patch that applies even if the object has changed since the record was made.

        It still fails if the object was deleted, or replaced by one with another UID.
        """
        body = {**changes, "metadata": {**changes.get("metadata", {}), "uid": record.uid}}
        await self.request("PATCH", kind.path_of(record) + part, body, content_type=style)

    async def delete(self, kind: Kind[R], record: R, **options: object) -> None:
        """Deletes the object. Fails if it has changed since the record was made."""
        body = {"kind": "DeleteOptions", "preconditions": _preconditions(record)}
        await self.request("DELETE", kind.path_of(record), body | options | {"apiVersion": "v1"})


def open_session(
    credentials: Credentials,
    *middlewares: aiohttp.ClientMiddlewareType,
    response_class: type[aiohttp.ClientResponse] = aiohttp.ClientResponse,
) -> aiohttp.ClientSession:
    """Opens a session with no limit on connections, so that calls which hang cannot block the
    renewal of the leader election Lease."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=credentials.tls, limit=0),
        middlewares=(*middlewares, credentials.sign),
        headers={"User-Agent": "respread"},
        proxy=credentials.proxy,
        response_class=response_class,
    )


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Api]:
    credentials = Credentials(access, await log_in(access))
    async with open_session(credentials) as session:
        yield Api(credentials, session)


def _preconditions(record: Record) -> dict[str, str]:
    return {"uid": record.uid, "resourceVersion": str(record.version)}
