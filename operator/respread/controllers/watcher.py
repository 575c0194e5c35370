"""Runs Kopf, whose handlers do one thing: pass each change on to the feed."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn, cast

import kopf
import structlog

from respread.controllers.feed import Feed
from respread.controllers.listing import Page
from respread.controllers.view import View
from respread.kube.api import REQUEST_TIMEOUT, Api, open_session
from respread.kube.backoff import backoff
from respread.model import kinds
from respread.model.kinds import Kind

log = structlog.get_logger()

WATCH_SECONDS = 20
"""The server ends each watch after this long, so one that outlasts it has gone silent."""


async def watch_cluster(api: Api, feed: Feed, view: View, on_start: Callable[[], None]) -> NoReturn:
    """Kopf takes over the signals whenever it starts; on_start is the chance to take them back."""
    failures = 0
    while True:
        async with open_session(api.credentials, view.follow, response_class=Page) as session:
            login = kopf.AiohttpSession(server=api.server, aiohttp_session=session)
            # Not kopf.operator(): on its way out, that cancels tasks which are not its own.
            tasks = await kopf.spawn_tasks(
                registry=_registry(feed, login),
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


def _registry(feed: Feed, login: kopf.AiohttpSession) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        return login

    def handle(kind: Kind[Any]) -> None:
        @kopf.on.event(kind.group, kind.version, kind.plural, id=kind.plural, registry=registry)
        async def pass_on(event: kopf.RawEvent, **_: Any) -> None:
            feed.on_event(kind, event["type"], event["object"])

    for kind in kinds.WATCHED:
        handle(kind)
    return registry


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None  # It would kill us after Kopf had restarted.
    # Under its default name, Kopf would strip the finalizers of other Kopf operators.
    settings.persistence.finalizer = "respread.io/never-set"
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.queueing.idle_timeout = 0.05  # Each waiting worker holds on to a raw body.
    settings.watching.chunk_size = 500
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + 5
    settings.networking.request_timeout = 60
    settings.networking.connect_timeout = REQUEST_TIMEOUT
    settings.networking.error_backoffs = []  # The view backs off, and reports the gap.
    return settings


class _NoDiffs(kopf.DiffBaseStorage):
    """Spares Kopf a deep copy of every object, for diffs that no handler asks for."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None
