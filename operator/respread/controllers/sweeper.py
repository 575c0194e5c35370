"""Makes steering taints and surge marks match the records: what no open move explains, goes."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from http import HTTPStatus

from respread.controllers import clock
from respread.controllers.calls import Call, Calls
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store
from respread.decisions.spread import undo
from respread.decisions.spread.steering import MOST_NODES, taint_changes
from respread.kube import edits
from respread.kube.answers import ApiError, HeldBackError
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.kube.eviction import evict
from respread.model.kinds import POD
from respread.model.nodes import STEER, Node
from respread.model.objects import Record
from respread.model.podmove import PodMove
from respread.model.pods import Pod
from respread.model.policy import Policy
from respread.model.unreadable import Unreadable
from respread.model.workloads import Workload

_ALL = ""
_AT_ONCE = 2 * MOST_NODES


class Sweeper:
    def __init__(self, gate: Gate, store: Store, events: Recorder) -> None:
        self._store, self._events, self._snapshot = store, events, store.feed.snapshot
        self.queue = WorkQueue[str](gate, self._handle)
        self._calls = Calls(self.queue.spawn, self.wake_all)

    def wake_all(self) -> None:
        self.queue.wake(_ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case PodMove() | Node() | Policy() | Unreadable():
                self.wake_all()
            case Pod() | Workload() as record if self._snapshot.surge_marked_in[record.namespace]:
                self.wake_all()

    async def _handle(self, _: str) -> datetime | None:
        snapshot, now = self._snapshot, clock.now()
        wanted: dict[Call, Callable[[], Awaitable[object]]] = {}
        # The answers are not noted: once our watch shows a taint, the scheduler's does too.
        for node, present in taint_changes(snapshot, now):
            call = Call.on("tainting node" if present else "untainting node", node)
            wanted[call] = partial(edits.set_taint, self._store.api, node, STEER, present)
        for namespace in snapshot.surge_marked_in:
            for step in undo.undo_steps(snapshot, namespace):
                wanted[Call.on("undoing the surge of pod", step.pod)] = partial(self._undo, step)
        self._calls.keep_only(wanted)
        for call in self._calls.due(wanted, self._calls.in_flight(overdue_too=False), _AT_ONCE):
            self._calls.start(call, wanted[call])
        return self._calls.next_look()

    async def _undo(self, step: undo.Undo) -> None:
        try:
            if isinstance(step, undo.Dismiss) and not await self._may_evict(step.pod):
                raise HeldBackError("no policy acts on its workload; run: respread cleanup")
            await take_undo_step(self._store.api, step)
        except ApiError as error:
            if isinstance(step, undo.Dismiss) or not error.is_overtaken:
                self._events.tell(POD, step.pod, "UndoStalled", str(error), warning=True)
            raise

    async def _may_evict(self, pod: Pod) -> bool:
        is_current = await self._store.confirms_policies()
        return is_current and undo.may_dismiss(self._snapshot, pod, clock.now())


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
