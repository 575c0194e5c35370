"""Kubernetes Events: Respread's own, sent in the background and without repeats, and reading those
of others."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, NamedTuple, NoReturn

import structlog

from respread.api import timestamp
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import LONG_AGO, Json, Kind, Record

log = structlog.get_logger()

_BACKLOG = 200
_SENDERS = 4
_LONGEST_MESSAGE = 1024
_SCALE_UPS = ("TriggeredScaleUp", "Nominated")
"""The reasons by which the cluster autoscaler and Karpenter say that a pod is getting a node."""


class SeenEvent(NamedTuple):
    at: datetime
    reason: str
    message: str
    about: str
    """The name of the object."""
    is_news: bool
    """Whether it is a warning, or comes from Respread."""


async def read_events(api: Api, namespace: str, query: Mapping[str, str]) -> list[SeenEvent]:
    """The namespace's Events, oldest first."""
    bodies = api.list(f"/api/v1/namespaces/{namespace}/events", query)
    return sorted([_seen(each) async for each in bodies])


def _seen(event: Json) -> SeenEvent:
    is_ours = event.get("source", {}).get("component") == "respread"
    return SeenEvent(
        datetime.fromisoformat(
            event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
        ),
        event.get("reason", ""),
        event.get("message", ""),
        event["involvedObject"].get("name", ""),
        is_ours or event.get("type") == "Warning",
    )


async def last_scale_up(api: Api, pod: Record) -> datetime:
    """When an autoscaler last said that it is adding a node for the pod, or LONG_AGO."""
    own = await read_events(api, pod.namespace, {"fieldSelector": f"involvedObject.uid={pod.uid}"})
    return max((each.at for each in own if each.reason in _SCALE_UPS), default=LONG_AGO)


class Recorder:
    """Sends Events. An Event's name is a hash of its subject, reason and message, so the API server
    refuses a repeat until the first has expired.

    Events are best effort: one that cannot be sent is lost. Each of four senders serves one
    namespace at a time, so one slow namespace does not delay the others.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._backlogs: dict[str, deque[Json]] = {}
        self._namespaces = asyncio.Queue[str]()
        """The namespaces that have Events waiting, and no task sending them yet."""

    def emit(
        self, kind: Kind[Any], subject: Record, reason: str, message: str, *, warning: bool = False
    ) -> None:
        about = {"kind": kind.name, "namespace": subject.namespace, "name": subject.name}
        (log.warning if warning else log.info)(message, reason=reason, **about)
        digest = hashlib.sha256(f"{subject.uid} {reason} {message}".encode()).hexdigest()
        now, namespace = timestamp(datetime.now(UTC)), subject.namespace or "default"
        event = {
            "metadata": {"name": f"respread.{digest[:24]}", "namespace": namespace},
            "involvedObject": about | kind.reference(subject),
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[:_LONGEST_MESSAGE],
            "source": {"component": "respread"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        if namespace not in self._backlogs:
            self._namespaces.put_nowait(namespace)
        self._backlogs.setdefault(namespace, deque(maxlen=_BACKLOG)).append(event)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as senders:
            for _ in range(_SENDERS):
                senders.create_task(self._send_backlogs())

    async def _send_backlogs(self) -> NoReturn:
        while True:
            namespace = await self._namespaces.get()
            while backlog := self._backlogs[namespace]:
                path = f"/api/v1/namespaces/{namespace}/events"
                try:
                    await self._api.request("POST", path, backlog.popleft())
                except ApiError as error:
                    if error.status != HTTPStatus.CONFLICT:
                        log.warning("an Event was not recorded", cause=str(error))
                        await asyncio.sleep(error.retry_after)
            del self._backlogs[namespace]
