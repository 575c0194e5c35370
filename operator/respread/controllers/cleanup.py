"""Removes our marks from pods and nodes. It needs no record, since each mark names us."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import NamedTuple

from respread.controllers.store import unless_overtaken
from respread.controllers.sweeper import take_undo_step
from respread.decisions.marks import is_marked_stranded, marked_by_surges
from respread.decisions.spread import undo
from respread.kube import edits
from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.errors import RespreadError
from respread.model.kinds import NODE, POD, VMI, WORKLOADS
from respread.model.nodes import OUT_OF_SERVICE, STEER
from respread.model.pods import STRANDED, SURGE
from respread.model.snapshot import Snapshot

_ROUNDS = 60
_AT_ONCE = 32
_DONE = {
    undo.MarkExtra: "marked as the extra replica of a surge, for its ReplicaSet to remove",
    undo.Rejoin: "handed back to its ReplicaSet",
    undo.Unmark: "removed the marks of a surge",
    undo.Dismiss: "evicted, as a surge left it without a ReplicaSet",
}


class Removal(NamedTuple):
    description: str
    edit: Callable[[], Awaitable[object]]


async def clean_up(api: Api, report: Callable[[str], None]) -> int:
    """Looks again until nothing is found: edits can be overtaken, and a surge takes several."""
    done, turns = 0, asyncio.Semaphore(_AT_ONCE)
    refusals: list[ApiError] = []

    async def take(removal: Removal) -> None:
        nonlocal done
        async with turns:
            try:
                with unless_overtaken():
                    await removal.edit()
                    report(removal.description)
                    done += 1
            except ApiError as error:
                refusals.append(error)

    for _ in range(_ROUNDS):
        snapshot = await _marked_objects(api)
        removals = list(_removals(api, snapshot))
        if not removals and not any(
            marked_by_surges(snapshot, ns) for ns in snapshot.surge_marked_in
        ):
            return done
        await asyncio.gather(*map(take, removals))
        if refusals and len(refusals) == len(removals):
            raise refusals[0]
        refusals.clear()
        await asyncio.sleep(0.25)
    raise RespreadError("some marks stay or come back; is the operator still running?")


async def _marked_objects(api: Api) -> Snapshot:
    """With the templates, in which a label may only look like ours."""
    snapshot = Snapshot()
    await api.load(snapshot, NODE)
    for label in (STRANDED, SURGE):
        await api.load(snapshot, POD, labelSelector=label)
    for namespace in list(snapshot.pods_in):
        for kind in (POD, *WORKLOADS.values()):
            await api.load(snapshot, kind, namespace)
        if any(pod.is_launcher for pod in snapshot.pods_in[namespace]):
            with unless_overtaken():
                await api.load(snapshot, VMI, namespace)
    return snapshot


def _removals(api: Api, snapshot: Snapshot) -> Iterator[Removal]:
    for node in snapshot.nodes:
        for taint in filter(node.carries, (OUT_OF_SERVICE, STEER)):
            description = f"node {node.name}: removed the taint {taint}"
            yield Removal(description, partial(edits.set_taint, api, node, taint, False))
    for pod in snapshot.pods:
        if is_marked_stranded(snapshot, pod):
            description = f"pod {pod.namespace}/{pod.name}: removed the label {STRANDED}"
            yield Removal(description, partial(edits.set_stranded, api, pod, False))
    for namespace in snapshot.surge_marked_in:
        for step in undo.undo_steps(snapshot, namespace):
            description = f"pod {namespace}/{step.pod.name}: {_DONE[type(step)]}"
            yield Removal(description, partial(take_undo_step, api, step))
