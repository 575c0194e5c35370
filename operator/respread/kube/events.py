"""Kubernetes Events, sent in the background and without repeats."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, NoReturn

import structlog

from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.kinds import Kind
from respread.model.objects import Json, Record
from respread.model.schema import timestamp

log = structlog.get_logger()

_BACKLOG = 1000
_LONGEST_MESSAGE = 1024


class Recorder:
    """An Event is named after what it says, so the API server drops any repeat, whoever sends it.

    Events are a courtesy: one that cannot be sent is lost, and holds nothing up.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._backlog = asyncio.Queue[Json](_BACKLOG)

    def tell(
        self, kind: Kind[Any], subject: Record, reason: str, message: str, *, warning: bool = False
    ) -> None:
        about = {"kind": kind.name, "namespace": subject.namespace, "name": subject.name}
        (log.warning if warning else log.info)(message, reason=reason, **about)
        digest = hashlib.sha256(f"{subject.uid} {reason} {message}".encode()).hexdigest()
        now = timestamp(datetime.now(UTC))
        event = {
            "metadata": {
                "name": f"respread.{digest[:24]}",
                "namespace": subject.namespace or "default",
            },
            "involvedObject": about | {"apiVersion": kind.api_version, "uid": subject.uid},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[:_LONGEST_MESSAGE],
            "source": {"component": "respread"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with suppress(asyncio.QueueFull):
            self._backlog.put_nowait(event)

    async def run(self) -> NoReturn:
        while True:
            event = await self._backlog.get()
            path = f"/api/v1/namespaces/{event['metadata']['namespace']}/events"
            try:
                await self._api.request("POST", path, event)
            except ApiError as error:
                if error.status != HTTPStatus.CONFLICT:
                    log.warning("an Event was not recorded", cause=str(error))
                    await asyncio.sleep(error.retry_after)
