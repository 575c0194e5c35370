"""Adds the soft taints that open PodMoves need, lifts Respread's scheduling gates, and cleans up
what ended moves have left: taints, labels, nominations, surge pods and migrations."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial

from respread import clock
from respread.api import PodMove, Policy
from respread.decisions import EvictPod, LiftGate, Write
from respread.kube.errors import ApiError, HeldBackError
from respread.kube.writes import LIFT_SECONDS
from respread.meta import Kinds, Record, Unreadable
from respread.rebalance.methods import METHODS
from respread.rebalance.progress import may_evict_to_undo
from respread.rebalance.steering.soft_taint import MOST_NODES
from respread.runtime.calls import Call, Calls
from respread.runtime.controller import ClusterController, Context
from respread.state import Node, Pod, Snapshot, Workload
from respread.state.kinds import POD
from respread.state.kubevirt import Migration

_AT_ONCE = 2 * MOST_NODES
_LOOK_AT_GATES = timedelta(seconds=1)
_GATE_PATIENCE = timedelta(seconds=LIFT_SECONDS)


class SweepController(ClusterController):
    """Sends the writes of one steering mode, or those that clean up after ended moves.

    Each has its own instance, so a watch that is down stops only the instances that need it.
    """

    def __init__(
        self,
        context: Context,
        reads: Kinds,
        writes: Callable[[Snapshot, datetime], Iterable[Write]],
    ) -> None:
        self.reads, self._writes = reads, writes
        super().__init__(context)
        self._calls = Calls(self.queue.spawn, self.enqueue_all)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case PodMove() | Node() | Policy() | Unreadable() | Migration():
                self.enqueue_all()
            case Pod(nominated_node=node) if node:
                self.enqueue_all()
            case Pod() | Workload() if self.snapshot.pods_gated[True]:
                self.enqueue_all()
            case Pod(namespace=namespace) | Workload(namespace=namespace):
                if any(method.marked(self.snapshot, namespace) for method in METHODS.values()):
                    self.enqueue_all()

    async def reconcile(self, key: None) -> datetime | None:
        wanted = {Call.of(write): write for write in self._writes(self.snapshot, clock.now())}
        self._calls.keep_only(wanted)
        for call in self._calls.due(wanted, self._calls.in_flight(overdue_too=False), _AT_ONCE):
            self._calls.start(call, partial(self._write, wanted[call]))
        soon = clock.now() + _LOOK_AT_GATES if self.snapshot.pods_gated[True] else None
        return clock.earliest(self._calls.next_look(), soon)

    async def _write(self, write: Write) -> None:
        try:
            if isinstance(write, EvictPod) and not await self._may_evict(write.subject):
                raise HeldBackError("no policy acts on its workload; run: respread cleanup")
            await self.client.apply(write)
        except ApiError as error:
            is_stalled = isinstance(write, EvictPod) or not error.is_conflict
            if is_stalled and isinstance(write.subject, Pod):
                self.events.emit(POD, write.subject, "UndoStalled", str(error), warning=True)
            if self._calls.has_failed_for(Call.of(write), _GATE_PATIENCE):
                await self._escape(Call.of(write))
            raise

    async def _escape(self, call: Call) -> None:
        """Evicts a pod whose gate cannot be lifted, so that its controller creates an ungated one.

        The writes are computed again, since the failed attempt may have set the pod's
        nominatedNodeName, and so changed its resourceVersion.
        """
        for write in list(self._writes(self.snapshot, clock.now())):
            if isinstance(write, LiftGate) and Call.of(write) == call:
                for step in write.escape:
                    await self.client.apply(step)

    async def _may_evict(self, pod: Pod) -> bool:
        is_current = await self.client.confirms_policies()
        return is_current and may_evict_to_undo(self.snapshot, pod, clock.now())
