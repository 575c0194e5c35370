"""Sends failover's labels, taints, force-deletes and Lease closings, each in its own task.

All but the labels are decided again just before they are sent.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from functools import partial

from respread import clock
from respread.decisions import EditPod, Evidence, FailoverWrite, ForceDelete
from respread.failover.outage import Facts
from respread.failover.release import DELETES_IN_FLIGHT
from respread.failover.steps import still_due
from respread.kube.errors import HeldBackError
from respread.runtime.calls import Call, Calls
from respread.runtime.client import CachedClient
from respread.runtime.queue import WorkQueue

_MARKS_IN_FLIGHT = 16


class FailoverWrites:
    def __init__(
        self,
        client: CachedClient,
        queue: WorkQueue[str | None],
        fresh_facts: Callable[[str], Awaitable[Facts]],
    ) -> None:
        self._client, self._queue, self._fresh_facts = client, queue, fresh_facts
        self._calls_on: dict[str, Calls] = {}

    def start(
        self, node: str, writes: Sequence[EditPod | FailoverWrite], *, forget_others: bool
    ) -> None:
        """Starts those of the node's wanted writes that are not in flight or backing off, up to the
        in-flight limits.

        `forget_others` drops the back-off and the errors of writes that are no longer wanted.
        """
        on_end = partial(self._queue.enqueue, node, first=True)
        calls = self._calls_on.pop(node, None) or Calls(self._queue.spawn, on_end)
        wanted = {Call.of(write): write for write in writes}
        if forget_others:
            calls.keep_only(wanted)
        deletes = [call for call in wanted if call.verb == ForceDelete.verb]
        deleting = [call for call in calls.in_flight() if call.verb == ForceDelete.verb]
        others = [call for call in wanted if call.verb != ForceDelete.verb]
        for call in (
            *calls.due(others, calls.in_flight(overdue_too=False), _MARKS_IN_FLIGHT),
            *calls.due(deletes, deleting, DELETES_IN_FLIGHT),
        ):
            calls.start(call, partial(self._take, node, wanted[call]))
        if calls:
            self._calls_on[node] = calls

    def obstacles(self, node: str) -> dict[str, str]:
        """The error of each failing or hanging API request, by the UID of its pod or node.

        If both the force-delete and the labelling of a pod fail, the force-delete is reported.
        """
        found = self._calls_on[node].obstacles() if node in self._calls_on else ()
        deletions_last = sorted(found, key=lambda each: each[0].verb == ForceDelete.verb)
        return {call.uid: why for call, why in deletions_last}

    def next_look(self, node: str) -> datetime | None:
        return self._calls_on[node].next_look() if node in self._calls_on else None

    async def _take(self, node: str, write: EditPod | FailoverWrite) -> None:
        if not isinstance(write, EditPod):
            write = await self._decided_anew(node, write)
        await self._client.apply(write)

    async def _decided_anew(self, node: str, write: FailoverWrite) -> FailoverWrite:
        evidence = write.evidence if isinstance(write, ForceDelete) else ()
        if not all(await asyncio.gather(*map(self._confirms, evidence))):
            raise HeldBackError("the operator's cache of its volumes is out of date")
        facts = await self._fresh_facts(node)
        if current := still_due(write, facts, clock.now()):
            return current
        raise HeldBackError("a fresh read shows that it is no longer needed or allowed")

    async def _confirms(self, evidence: Evidence) -> bool:
        if evidence.known:
            return await self._client.confirms(evidence.kind, evidence.known)
        return await self._client.confirms_absence(evidence.kind, evidence.name, evidence.namespace)
