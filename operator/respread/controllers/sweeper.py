"""Makes steering taints and surge marks match the records: what no open move explains, goes."""

from datetime import datetime
from functools import partial
from http import HTTPStatus

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store, take_each
from respread.decisions.spread import undo
from respread.decisions.spread.steering import taint_changes
from respread.kube import edits
from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.kube.eviction import evict
from respread.model.nodes import STEER, Node
from respread.model.objects import Record
from respread.model.podmove import PodMove
from respread.model.pods import Pod
from respread.model.workloads import Workload

_NODES = ""
"""The key for the taints. Every other key is a namespace."""


class Sweeper:
    def __init__(self, gate: Gate, store: Store) -> None:
        self._api, self._snapshot = store.api, store.feed.snapshot
        self.queue = WorkQueue[str](gate, self._handle)

    def wake_all(self) -> None:
        for key in (_NODES, *self._snapshot.surge_marked_in):
            self.queue.wake(key)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        record = after or before
        if isinstance(record, PodMove | Node):
            self.queue.wake(_NODES)
        if (
            isinstance(record, PodMove | Pod | Workload)
            and self._snapshot.surge_marked_in[record.namespace]
        ):
            self.queue.wake(record.namespace)

    async def _handle(self, key: str) -> datetime | None:
        # The answers are not noted: once our watch shows a taint, the scheduler's does too.
        changes = taint_changes(self._snapshot, clock.now()) if key == _NODES else []
        await take_each(
            changes, lambda change: edits.set_taint(self._api, change[0], STEER, change[1])
        )
        steps = list(undo.undo_steps(self._snapshot, key))
        await take_each(steps, partial(take_undo_step, self._api))
        return clock.now() + clock.A_MOMENT if changes or steps else None


async def take_undo_step(api: Api, step: undo.Undo) -> None:
    match step:
        case undo.MarkExtra(pod):
            await edits.mark_extra(api, pod)
        case undo.Rejoin(pod):
            await edits.rejoin(api, pod)
        case undo.Unmark(pod):
            await edits.remove_surge_marks(api, pod)
        case undo.Dismiss(pod):
            if refused := await evict(api, pod):
                message = f"pod {pod.namespace}/{pod.name}: {refused.message}"
                raise ApiError(message, HTTPStatus.TOO_MANY_REQUESTS)
