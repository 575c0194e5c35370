"""Feeds listed objects straight from each page, and leaves Kopf the changes that follow.

Kopf would spend several times longer on each listed object than parsing it takes.
"""

import asyncio
from typing import Any

import aiohttp
import msgspec

from respread.controllers.feed import Feed
from respread.model.kinds import Kind
from respread.model.objects import Json

_AT_A_STRETCH = 50


class Page(aiohttp.ClientResponse):
    substitute: Json | None = None
    """What Kopf is to read instead."""

    async def json(self, **options: Any) -> Any:
        return self.substitute or await super().json(**options)


class _Content(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[msgspec.Raw] | None = None


class Listing:
    def __init__(self, feed: Feed, kind: Kind[Any]) -> None:
        self._feed, self._kind = feed, kind
        self._uids: set[str] = set()

    async def take(self, page: Page, is_first: bool) -> None:
        if is_first:
            self._uids = set()
        content = msgspec.json.decode(await page.read(), type=_Content)
        for count, raw in enumerate(content.items or (), 1):
            body = msgspec.json.decode(raw)
            self._uids.add(body["metadata"]["uid"])
            self._feed.on_event(self._kind, None, body)
            if count % _AT_A_STRETCH == 0:
                await asyncio.sleep(0)
        page.substitute = {"metadata": content.metadata, "items": []}
        if not content.metadata.get("continue"):
            self._feed.keep_only(self._kind, self._uids)
            self._uids = set()
