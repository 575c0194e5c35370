"""Requests to the API server, with JSON in and records out."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import TypeVar

import aiohttp
from kubernetes.aio.client import ApiClient, Configuration

from respread.kube.access import Access
from respread.kube.answers import ApiError, decode
from respread.model.errors import RespreadError
from respread.model.kinds import Kind
from respread.model.objects import Json, Record
from respread.model.snapshot import Snapshot

REQUEST_TIMEOUT = 10.0
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
MERGE_PATCH = "application/merge-patch+json"

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Api:
    client: ApiClient
    access: Access
    namespace: str
    """That of the credentials."""
    before_write: Callable[[], None] = lambda: None

    @property
    def server(self) -> str:
        return str(self.client.configuration.host)

    def guarded_by(self, check: Callable[[], None]) -> "Api":
        """The same API, but the check may raise just before any write is sent."""
        return replace(self, before_write=check)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
    ) -> Json:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT):
                _, url, headers, body, _ = await self.client.param_serialize(
                    method,
                    path,
                    query_params=list((query or {}).items()),
                    header_params=headers,
                    body=body,
                    auth_settings=["BearerToken"],
                )
                if method != "GET":
                    self.before_write()
                response = await self.client.call_api(method, url, headers, body)
                content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or "no answer in time"
            raise ApiError(f"cannot reach the cluster at {self.server}: {cause}") from error
        if response.status == HTTPStatus.UNAUTHORIZED:
            await self.renew_credentials()
        return decode(response.status, response.headers, content)

    async def renew_credentials(self) -> None:
        await self.access.load(self.client.configuration)

    async def read(self, kind: Kind[R], name: str, namespace: str = "") -> R | None:
        try:
            return kind.parse(await self.request("GET", kind.path(namespace, name)))
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    async def list(self, path: str, query: Mapping[str, str]) -> AsyncIterator[Json]:
        page_query = {**query, "limit": "500"}
        while True:
            page = await self.request("GET", path, query=page_query)
            for item in page.get("items") or ():
                yield item
            if not (more := page["metadata"].get("continue")):
                return
            page_query["continue"] = more

    async def load(
        self, snapshot: Snapshot, kind: Kind[R], namespace: str = "", **query: str
    ) -> None:
        async for body in self.list(kind.path(namespace), query):
            snapshot.put(kind.parse(body))

    async def create(self, kind: Kind[R], metadata: Json, spec: Json) -> R:
        body = {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": metadata,
            "spec": spec,
        }
        path = kind.path(metadata.get("namespace", ""))
        return kind.parse(await self.request("POST", path, body))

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

    async def delete(self, kind: Kind[R], record: R, **options: object) -> None:
        """Fails if the object has changed since the record was made."""
        body = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": _preconditions(record),
        }
        await self.request("DELETE", kind.path_of(record), body | options)

    def open_session(
        self, middleware: aiohttp.ClientMiddlewareType, response_class: type[aiohttp.ClientResponse]
    ) -> aiohttp.ClientSession:
        """A session for Kopf that always sends the credentials of the moment."""
        configuration = self.client.configuration

        async def authenticate(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            if token := await configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token
            request.server_hostname = configuration.tls_server_name
            response = await send(request)
            if response.status == HTTPStatus.UNAUTHORIZED:
                await self.renew_credentials()
            return response

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self.client.rest_client.ssl_context, limit=0),
            middlewares=(middleware, authenticate),
            headers={"User-Agent": self.client.user_agent},
            proxy=configuration.proxy,
            trust_env=True,
            response_class=response_class,
        )


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Api]:
    configuration = Configuration()
    # Python 3.13 would refuse the CA certificates of many clusters that kubectl accepts.
    configuration.disable_strict_ssl_verification = True
    namespace = await access.load(configuration)
    try:
        client = ApiClient(configuration)
    except (ssl.SSLError, OSError) as error:
        raise RespreadError(f"cannot use the kubeconfig's certificates: {error}") from error
    client.user_agent = "respread"
    async with client:
        yield Api(client, access, namespace)


def _preconditions(record: Record) -> dict[str, str]:
    return {"uid": record.uid, "resourceVersion": str(record.version)}
