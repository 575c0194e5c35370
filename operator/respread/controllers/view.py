"""Knows whether the snapshot is complete and current.

Kopf tells handlers neither when a listing ends nor when a watch is down, so this follows the
requests that Kopf makes.
"""

import asyncio
import math
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import cast

import aiohttp
import structlog

from respread.controllers import clock
from respread.controllers.feed import Feed
from respread.controllers.listing import Listing, Page
from respread.kube.answers import retry_after
from respread.kube.backoff import backoff
from respread.model import kinds
from respread.model.errors import RespreadError
from respread.model.kinds import Kinds
from respread.model.objects import LONG_AGO

log = structlog.get_logger()

CATCH_UP_SECONDS = 0.5
"""A watch that resumes after trouble first replays what it missed, or says that it cannot."""
BLIND_AFTER_SECONDS = 3.0
"""Watches are renewed all the time; only a longer gap is worth reporting."""


@dataclass
class _Watch:
    listing: Listing | None = None
    """None for what Kopf watches for itself."""
    stream: aiohttp.ClientResponse | None = None
    trusted_from: float | None = None
    regained: datetime = LONG_AGO
    """The same moment, by the wall clock."""
    lost_at: float = -math.inf
    failures: int = 0

    @property
    def current(self) -> bool:
        return (
            self.stream is not None
            and not self.stream.closed
            and self.trusted_from is not None
            and self.trusted_from <= time.monotonic()
        )

    @property
    def blind(self) -> bool:
        """A stream that the server has ended is no loss while Kopf is still reading it out."""
        is_draining = (
            self.stream is not None and self.trusted_from is not None and _ended_well(self.stream)
        )
        return (
            not (self.current or is_draining)
            and self.lost_at < time.monotonic() - BLIND_AFTER_SECONDS
        )

    def begin_request(self) -> None:
        if self.stream:
            self.lost_at = time.monotonic()
        if self.stream and not _ended_well(self.stream):
            self.trusted_from = None
        self.stream = None


class View:
    def __init__(self, feed: Feed) -> None:
        self._of = {kind.plural: _Watch(Listing(feed, kind)) for kind in kinds.WATCHED}
        self._watches = {kind.path(): self._of[kind.plural] for kind in kinds.WATCHED}
        required = (kind for kind in kinds.WATCHED if kind not in kinds.OPTIONAL)
        self._required = tuple(required)
        self._progress = asyncio.Event()

    def current(self, of: Kinds) -> bool:
        return all(self._of[kind.plural].current for kind in of)

    def seeing_since(self, of: Kinds) -> datetime:
        """When the last trouble with these kinds ended."""
        watches = (self._of[kind.plural] for kind in of)
        return max(w.regained if w.trusted_from else clock.now() for w in watches)

    def blind_to(self, of: Kinds | None = None) -> list[str]:
        """Those that have been out of sight for more than a moment."""
        return [kind.plural for kind in of or self._required if self._of[kind.plural].blind]

    async def until_current(self, of: Kinds | None = None) -> None:
        while not self.current(of or self._required):
            self._progress.clear()
            await self._progress.wait()

    async def follow(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """The middleware on Kopf's session."""
        query = request.url.query
        if not query:  # Discovery.
            return await send(request)
        # The server's address may have a path of its own, behind a proxy.
        path = next((p for p in self._watches if request.url.path.endswith(p)), request.url.path)
        watch = self._watches.setdefault(path, _Watch())
        watch.begin_request()
        response = await _send_or_back_off(watch, request, send)
        if response.ok and "watch" in query:
            self._on_stream(watch, response)
        elif response.ok:
            watch.trusted_from = None
            if watch.listing:
                await watch.listing.take(cast(Page, response), is_first="continue" not in query)
        return response

    def _on_stream(self, watch: _Watch, response: aiohttp.ClientResponse) -> None:
        watch.stream, watch.failures = response, 0
        if watch.trusted_from is None:
            watch.trusted_from = time.monotonic() + CATCH_UP_SECONDS
            watch.regained = clock.now() + timedelta(seconds=CATCH_UP_SECONDS)
            asyncio.get_running_loop().call_later(CATCH_UP_SECONDS + 0.01, self._progress.set)
        self._progress.set()


def _ended_well(stream: aiohttp.ClientResponse) -> bool:
    return stream.content.is_eof() and not stream.content.exception()


async def _send_or_back_off(
    watch: _Watch, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Kopf stops at most errors but starts again after a broken connection, so all become that."""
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
    watch.trusted_from = None
    watch.failures += 1
    await asyncio.sleep(backoff(watch.failures - 1, asked_to_wait))
    raise aiohttp.ClientConnectionError(cause)
