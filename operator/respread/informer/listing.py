"""Reads the pages of a LIST response straight into the informer, bypassing Kopf's handlers.

Kopf does not tell its handlers when a listing is complete, and only a complete one shows which
objects were deleted while a watch was down. Kopf would also take several times longer.
"""

import asyncio
from typing import Any

from respread.informer.cache import Informer
from respread.kube.api import AT_A_STRETCH, Page
from respread.meta import Kind


class Listing:
    """The listing of one kind. Each page is parsed while the next is fetched."""

    def __init__(self, informer: Informer, kind: Kind[Any]) -> None:
        self._informer, self._kind = informer, kind
        self._uids: set[str] = set()
        self._reading: asyncio.Task[None] | None = None

    async def take(self, page: Page, *, is_first: bool) -> None:
        await self._until_read()
        if is_first:
            self._uids = set()
        self._reading = asyncio.create_task(self._read(page))
        if not page.metadata.get("continue"):
            await self._until_read()
            self._informer.keep_only(self._kind, self._uids)
            self._uids = set()

    async def _until_read(self) -> None:
        reading, self._reading = self._reading, None
        if reading:
            await reading

    async def _read(self, page: Page) -> None:
        for count, text in enumerate(page.items or (), 1):
            record = self._kind.decode(text)
            self._uids.add(record.uid)
            self._informer.receive(self._kind, record, listed=True)
            if count % AT_A_STRETCH == 0:
                await asyncio.sleep(0)
