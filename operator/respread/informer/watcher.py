"""Runs Kopf, and observes its HTTP requests to know whether each watch is up.

Kopf tells its handlers neither when a listing ends nor when a watch is down, and the operator must
not act on a stale view. tests/e2e/informer/test_kopf_contract.py checks what this assumes of Kopf.
"""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, NoReturn, cast

import aiohttp
import kopf
import msgspec
import structlog

from respread.informer.cache import Informer
from respread.informer.handlers import registry
from respread.informer.listing import Listing
from respread.informer.sync import WATCH_SECONDS, SyncState, Watch
from respread.kube.api import PAGE_SIZE, READ_SECONDS, Api, Page, open_session
from respread.kube.errors import backoff, retry_after
from respread.messages import RespreadError
from respread.meta import Json
from respread.workloads import WATCHED

log = structlog.get_logger()


async def watch_cluster(
    api: Api, informer: Informer, sync: SyncState, on_start: Callable[[], None]
) -> NoReturn:
    """Runs Kopf, and restarts it if it stops.

    Kopf replaces the signal handlers whenever it starts, so `on_start` is called to restore them.
    """
    failures, follow = 0, _Requests(informer, sync).follow
    while True:
        async with open_session(api.credentials, follow, response_class=_Response) as session:
            login = kopf.AiohttpSession(server=api.server, aiohttp_session=session)
            # Not kopf.operator(): on its way out, that cancels tasks which are not its own.
            tasks = await kopf.spawn_tasks(
                registry=registry,
                memo=kopf.Memo(informer=informer, login=login),
                settings=_settings(),
                # Else Kopf looks up our user, who has no name in a pod.
                identity=cast(Any, "respread"),
                standalone=True,
                clusterwide=True,
            )
            on_start()
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                results = await asyncio.gather(*tasks, return_exceptions=True)
        causes = [repr(result) for result in results if isinstance(result, Exception)]
        log.warning("the watches stopped, and will start again", causes=causes)
        await asyncio.sleep(backoff(failures))
        failures += 1


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None  # It would kill us after Kopf had restarted.
    # Under its default name, Kopf would strip the finalizers of other Kopf operators.
    settings.persistence.finalizer = "respread.io/never-set"
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.queueing.idle_timeout = 0.05  # Each waiting worker holds on to a raw body.
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + 5
    settings.networking.request_timeout = 60
    settings.networking.connect_timeout = READ_SECONDS
    settings.networking.error_backoffs = []  # We back off ourselves, and report the gap.
    return settings


class _NoDiffs(kopf.DiffBaseStorage):
    """A diff store that does nothing. Kopf's own would copy every object, for unused diffs."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


class _Response(aiohttp.ClientResponse):
    substitute: Json | None = None
    """If set, Kopf gets this in place of the response's body."""

    @property
    def ended_well(self) -> bool:
        # Not content.exception(): aiohttp sets one on every response that Kopf lets go of.
        return self.content.is_eof()

    async def json(self, **options: Any) -> Any:
        return self.substitute or await super().json(**options)


class _Requests:
    def __init__(self, informer: Informer, sync: SyncState) -> None:
        self._sync = sync
        self._listings = {kind.name: Listing(informer, kind) for kind in WATCHED}

    async def follow(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """The middleware on Kopf's session: records each list and watch request in the sync state.

        Listed objects go straight to the informer, and Kopf gets an empty page in their place.
        """
        path, query = request.url.path, request.url.query
        if not query:  # Discovery.
            return await send(request)
        # Behind a proxy, the server's address may have a path of its own. Kopf also watches CRDs.
        kind = next((kind for kind in WATCHED if path.endswith(kind.path())), None)
        watch = self._sync.watches[kind.plural if kind else path]
        watch.on_request()
        request.headers["Accept-Encoding"] = "identity"  # Near the server, gzip only costs time.
        response = cast(_Response, await _send_or_back_off(watch, request, send))
        if response.ok and "watch" in query:
            watch.on_stream(response)
        elif response.ok:
            watch.on_listing()
            if kind:
                page = msgspec.json.decode(await response.read(), type=Page)
                await self._listings[kind.name].take(page, is_first="continue" not in query)
                response.substitute = {"metadata": page.metadata, "items": []}
        return response


async def _send_or_back_off(
    watch: Watch, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Sends a list or watch request once. If it fails, waits, then raises a connection error.

    Kopf stops at most errors, but reconnects after a broken connection. Only a watch's 410 Gone is
    passed on to Kopf as it is.
    """
    asked_to_wait = 0.0
    try:
        response = await send(request)
    except (aiohttp.ClientError, RespreadError) as error:
        cause = str(error)
    else:
        # Retrying a watch that is too old cannot help, so that one does stop Kopf.
        if response.ok or (response.status == HTTPStatus.GONE and "watch" in request.url.query):
            return response
        cause, asked_to_wait = f"HTTP {response.status}", retry_after(response.headers)
        response.release()
    log.warning("a watch is down", path=request.url.path, cause=cause)
    watch.on_failure()
    # A long back-off would turn a short outage of the server into a loss of sight.
    doublings = watch.failures - 1 if watch.has_lost_sight else min(watch.failures - 1, 1)
    await asyncio.sleep(backoff(doublings, asked_to_wait))
    raise aiohttp.ClientConnectionError(cause)
