"""Sends failover's labels, taints, force-deletes and Lease closings, each in its own task.

All but the labels are decided again just before they are sent.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from respread import clock
from respread.decisions import EditPod, Evidence, FailoverWrite, ForceDelete
from respread.failover.outage import Facts
from respread.failover.release import DELETES_IN_FLIGHT, STUCK_AFTER
from respread.failover.steps import still_due
from respread.kube.errors import HeldBackError
from respread.runtime.calls import Call, Calls
from respread.runtime.client import CachedClient
from respread.runtime.queue import WorkQueue

_MARKS_IN_FLIGHT = 16
_GATHER_SECONDS = 0.005
"""How long a fresh read waits for other writes that can share it."""


@dataclass
class _Backlog:
    calls: Calls
    deletes: dict[Call, ForceDelete]
    """The force-deletes that were due at the last decision, and have not succeeded since."""

    @property
    def deleting(self) -> list[Call]:
        return [call for call in self.calls.in_flight() if call.verb == ForceDelete.verb]


class FailoverWrites:
    def __init__(
        self,
        client: CachedClient,
        queue: WorkQueue[str | None],
        fresh_facts: Callable[[str], Awaitable[Facts]],
    ) -> None:
        self._client, self._queue, self._fresh_facts = client, queue, fresh_facts
        self._backlogs: dict[str, _Backlog] = {}
        self._next_read: dict[str, asyncio.Task[Facts]] = {}

    def start(
        self, node: str, writes: Sequence[EditPod | FailoverWrite], *, forget_others: bool
    ) -> None:
        """Starts those of the node's wanted writes that are not in flight or backing off, up to the
        in-flight limits.

        `forget_others` drops the back-off and the errors of writes that are no longer wanted.
        """
        earlier = self._backlogs.pop(node, None)
        calls = earlier.calls if earlier else Calls(self._queue.spawn, partial(self._on_end, node))
        wanted = {Call.of(write): write for write in writes}
        if forget_others:
            calls.keep_only(wanted)
        deletes = {call: each for call, each in wanted.items() if isinstance(each, ForceDelete)}
        others = [call for call in wanted if call not in deletes]
        for call in calls.due(others, calls.in_flight(overdue_too=False), _MARKS_IN_FLIGHT):
            calls.start(call, partial(self._take, node, wanted[call]))
        self._start_deletes(node, backlog := _Backlog(calls, deletes))
        if calls:
            self._backlogs[node] = backlog

    def is_releasing(self, node: str) -> bool:
        """Whether the node's force-deletes follow one another, and no call has failed."""
        backlog = self._backlogs.get(node)
        return bool(backlog and backlog.deletes and backlog.deleting and not backlog.calls.failing)

    def obstacles(self, node: str) -> dict[str, str]:
        """The error of each failing or hanging API request, by the UID of its pod or node.

        If both the force-delete and the labelling of a pod fail, the force-delete is reported.
        """
        found = self._backlogs[node].calls.obstacles() if node in self._backlogs else ()
        deletions_last = sorted(found, key=lambda each: each[0].verb == ForceDelete.verb)
        return {call.uid: why for call, why in deletions_last}

    def stuck_deletes(self, node: str) -> set[str]:
        if not (backlog := self._backlogs.get(node)):
            return set()
        deletes = (call for call, _ in backlog.calls.obstacles() if call.verb == ForceDelete.verb)
        return {call.uid for call in deletes if backlog.calls.has_failed_for(call, STUCK_AFTER)}

    def next_look(self, node: str) -> datetime | None:
        return self._backlogs[node].calls.next_look() if node in self._backlogs else None

    def _start_deletes(self, node: str, backlog: _Backlog) -> None:
        for call in backlog.calls.due(backlog.deletes, backlog.deleting, DELETES_IN_FLIGHT):
            backlog.calls.start(call, partial(self._take, node, backlog.deletes[call]))

    def _on_end(self, node: str) -> None:
        """Goes on to the next force-delete, since deciding on a full node takes longer than one."""
        if not (backlog := self._backlogs[node]).calls.failing:
            self._start_deletes(node, backlog)
        if not self.is_releasing(node):
            self._queue.enqueue(node, first=True)

    async def _take(self, node: str, write: EditPod | FailoverWrite) -> None:
        if not isinstance(write, EditPod):
            write = await self._decided_anew(node, write)
        await self._client.apply(write)
        self._backlogs[node].deletes.pop(Call.of(write), None)

    async def _decided_anew(self, node: str, write: FailoverWrite) -> FailoverWrite:
        evidence = write.evidence if isinstance(write, ForceDelete) else ()
        if not all(await asyncio.gather(*map(self._confirms, evidence))):
            raise HeldBackError("the operator's cache of its volumes is out of date")
        if node not in self._next_read:
            self._next_read[node] = asyncio.create_task(self._read_soon(node))
        if current := still_due(write, await self._next_read[node], clock.now()):
            return current
        raise HeldBackError("a fresh read shows that it is no longer needed or allowed")

    async def _read_soon(self, node: str) -> Facts:
        """One read for all writes that ask before it begins. A later write gets a later read."""
        try:
            await asyncio.sleep(_GATHER_SECONDS)
        finally:
            del self._next_read[node]
        return await self._fresh_facts(node)

    async def _confirms(self, evidence: Evidence) -> bool:
        if evidence.known:
            return await self._client.confirms(evidence.kind, evidence.known)
        return await self._client.confirms_absence(evidence.kind, evidence.name, evidence.namespace)
