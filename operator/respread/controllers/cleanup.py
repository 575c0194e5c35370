"""Removes our marks from pods and nodes. It needs no record, since each mark names us."""

from collections.abc import AsyncIterator, Awaitable, Callable

from respread.controllers.store import unless_overtaken
from respread.kube import edits
from respread.kube.api import Api
from respread.model.errors import RespreadError
from respread.model.kinds import NODE, POD
from respread.model.nodes import OUT_OF_SERVICE
from respread.model.pods import STRANDED

_ROUNDS = 10


async def clean_up(api: Api, report: Callable[[str], None]) -> int:
    """Looks again until nothing is found, as an edit fails if its object changes meanwhile."""
    done = 0
    for _ in range(_ROUNDS):
        found = False
        async for description, edit in _leftovers(api):
            found = True
            with unless_overtaken():
                await edit
                report(description)
                done += 1
        if not found:
            return done
    raise RespreadError("marks keep coming back; uninstall the operator first")


async def _leftovers(api: Api) -> AsyncIterator[tuple[str, Awaitable[object]]]:
    async for body in api.list(POD.path(), {"labelSelector": STRANDED}):
        pod = POD.parse(body)
        edit = edits.set_labels(api, pod, {STRANDED: None})
        yield f"pod {pod.namespace}/{pod.name}: removed the label {STRANDED}", edit
    async for body in api.list(NODE.path(), {}):
        node = NODE.parse(body)
        if node.carries(taint := OUT_OF_SERVICE):
            yield (
                f"node {node.name}: removed the taint {taint}",
                edits.remove_taint(api, node, taint),
            )
