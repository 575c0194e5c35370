"""Marks, taints and force-deletes. Each is a call of its own; one that harms is decided anew."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from respread.controllers.calls import Call, Calls
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store
from respread.decisions.failover.outage import Site
from respread.decisions.failover.steps import Action, ForceDelete, Mark, SetTaint, disruptions
from respread.decisions.failover.writers import Evidence
from respread.kube import edits
from respread.kube.answers import HeldBackError
from respread.model.kinds import POD
from respread.model.nodes import OUT_OF_SERVICE

DELETES_IN_FLIGHT = 4
"""For each node: all that can still land once a pause or a sign of life has reached us."""
_MARKS_IN_FLIGHT = 16
_DELETING = "deleting pod"


class FailoverActions:
    def __init__(
        self,
        store: Store,
        queue: WorkQueue[str | None],
        fresh_site: Callable[[str], Awaitable[Site]],
    ) -> None:
        self._store, self._queue, self._fresh_site = store, queue, fresh_site
        self._calls_on: dict[str, Calls] = {}

    def start(self, node: str, actions: list[Action]) -> None:
        """Takes all that is wanted on the node, and starts what is due."""
        calls = self._calls_on.pop(node, None) or Calls(
            self._queue.spawn, partial(self._queue.wake, node, first=True)
        )
        wanted = {_call_for(action): action for action in actions}
        calls.keep_only(wanted)
        deletes = [call for call in wanted if call.verb == _DELETING]
        deleting = [call for call in calls.in_flight() if call.verb == _DELETING]
        others = [call for call in wanted if call.verb != _DELETING]
        for call in (
            *calls.due(others, calls.in_flight(overdue_too=False), _MARKS_IN_FLIGHT),
            *calls.due(deletes, deleting, DELETES_IN_FLIGHT),
        ):
            calls.start(call, partial(self._take, node, wanted[call]))
        if calls:
            self._calls_on[node] = calls

    def obstacles(self, node: str) -> dict[str, str]:
        """By UID. That of a pod's deletion says more than that of its mark."""
        found = self._calls_on[node].obstacles() if node in self._calls_on else ()
        return {call.uid: why for call, why in sorted(found, key=lambda f: f[0].verb == _DELETING)}

    def next_look(self, node: str) -> datetime | None:
        return self._calls_on[node].next_look() if node in self._calls_on else None

    async def _take(self, node: str, action: Action) -> None:
        store = self._store
        match action if isinstance(action, Mark) else await self._decided_anew(node, action):
            case Mark(pod, stranded):
                store.note(POD, await edits.set_stranded(store.api, pod, stranded))
            case SetTaint(current, present):
                await edits.set_taint(store.api, current, OUT_OF_SERVICE, present)
            case ForceDelete(pod):
                await edits.force_delete(store.api, pod)

    async def _decided_anew(self, node: str, action: SetTaint | ForceDelete) -> Action:
        evidence = _evidence(action)
        if not all(await asyncio.gather(*map(self._confirms, evidence))):
            raise HeldBackError("what is known of its volumes is behind")
        for current in disruptions(await self._fresh_site(node)):
            if _call_for(current) == _call_for(action) and _evidence(current) in ((), evidence):
                return current
        raise HeldBackError("it is no longer called for")

    async def _confirms(self, evidence: Evidence) -> bool:
        if evidence.known:
            return await self._store.confirms(evidence.kind, evidence.known)
        return await self._store.confirms_absence(evidence.kind, evidence.name, evidence.namespace)


def _evidence(action: SetTaint | ForceDelete) -> tuple[Evidence, ...]:
    return action.evidence if isinstance(action, ForceDelete) else ()


def _call_for(action: Action) -> Call:
    match action:
        case Mark(pod, stranded):
            return Call.on("marking pod" if stranded else "unmarking pod", pod)
        case SetTaint(node, present):
            return Call.on("tainting node" if present else "untainting node", node)
        case ForceDelete(pod):
            return Call.on(_DELETING, pod)
