"""Removes our marks from pods and nodes. It needs no record, since each mark names us."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from respread.controllers.store import unless_overtaken
from respread.controllers.sweeper import take_undo_step
from respread.decisions.spread import undo
from respread.kube import edits
from respread.kube.api import Api
from respread.model.errors import RespreadError
from respread.model.kinds import NODE, POD, WORKLOADS
from respread.model.nodes import OUT_OF_SERVICE, STEER
from respread.model.pods import STRANDED, SURGE
from respread.model.snapshot import Snapshot
from respread.model.workloads import WorkloadKind

_ROUNDS = 60
_DONE = {
    undo.MarkExtra: "marked as the extra replica of a surge, for its ReplicaSet to remove",
    undo.Rejoin: "handed back to its ReplicaSet",
    undo.Unmark: "removed the marks of a surge",
    undo.Dismiss: "evicted, as a surge left it without a ReplicaSet",
}


async def clean_up(api: Api, report: Callable[[str], None]) -> int:
    """Looks again until nothing is found: edits can be overtaken, and a surge takes several."""
    done = 0
    for _ in range(_ROUNDS):
        snapshot = await _marked_objects(api)
        found = any(
            not p.terminating
            for ns in snapshot.surge_marked_in
            for p in snapshot.surge_marked_in[ns]
        )
        for description, edit in _removals(api, snapshot):
            found = True
            with unless_overtaken():
                await edit
                report(description)
                done += 1
        if not found:
            return done
        await asyncio.sleep(0.25)
    raise RespreadError("some marks stay or come back; is the operator still running?")


async def _marked_objects(api: Api) -> Snapshot:
    snapshot = Snapshot()
    async for body in api.list(NODE.path(), {}):
        snapshot.put(NODE.parse(body))
    for label in (STRANDED, SURGE):
        async for body in api.list(POD.path(), {"labelSelector": label}):
            snapshot.put(POD.parse(body))
    for namespace in list(snapshot.surge_marked_in):
        for kind in (POD, WORKLOADS[WorkloadKind.REPLICA_SET]):
            async for body in api.list(kind.path(namespace), {}):
                snapshot.put(kind.parse(body))
    return snapshot


def _removals(api: Api, snapshot: Snapshot) -> Iterator[tuple[str, Awaitable[object]]]:
    for pod in snapshot.pods:
        if STRANDED in pod.labels:
            edit = edits.set_stranded(api, pod, False)
            yield f"pod {pod.namespace}/{pod.name}: removed the label {STRANDED}", edit
    for namespace in snapshot.surge_marked_in:
        for step in undo.undo_steps(snapshot, namespace):
            yield f"pod {namespace}/{step.pod.name}: {_DONE[type(step)]}", take_undo_step(api, step)
    for node in snapshot.nodes:
        for taint in filter(node.carries, (OUT_OF_SERVICE, STEER)):
            yield (
                f"node {node.name}: removed the taint {taint}",
                edits.set_taint(api, node, taint, False),
            )
