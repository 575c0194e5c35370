"""The failover loop: for each node that was woken, take the next step."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import datetime, timedelta

from respread.controllers import clock
from respread.controllers.failover_actions import FailoverActions
from respread.controllers.failover_news import FailoverNews
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store
from respread.decisions.failover import steps
from respread.decisions.failover.outage import Site
from respread.decisions.failover.steps import Action
from respread.decisions.failover.storms import Calm, calm_now
from respread.decisions.waiting import Wait
from respread.kube.answers import HeldBackError
from respread.model.kinds import FAILOVER, LEASE, NODE
from respread.model.kubevirt import Instance, VirtualMachine
from respread.model.leases import NODE_LEASES, Lease
from respread.model.namespaces import Namespace
from respread.model.nodefailover import FailoverPhase, FailoverStatus, NodeFailover
from respread.model.nodes import OUT_OF_SERVICE, Node
from respread.model.objects import Record
from respread.model.pods import STRANDED, Pod
from respread.model.policy import Policy, intent_of
from respread.model.unreadable import Unreadable
from respread.model.volumes import Claim, Driver, Volume
from respread.model.workloads import Workload

_EVERY_OUTAGE = None
_LOOK_AGAIN = timedelta(seconds=1)


class FailoverController:
    def __init__(self, gate: Gate, store: Store, news: FailoverNews) -> None:
        self._gate, self._store, self._news = gate, store, news
        self._snapshot = store.feed.snapshot
        self._calm: Calm = {}
        self._calm_is_outdated = True
        self._leases: dict[str, Lease | None] = {}
        """As last read, for the nodes that are not Ready."""
        self._starting_a_fence = asyncio.Lock()
        self.unrecorded: set[str] = set()
        """The nodes whose record is waiting to be written, and with it all else."""
        self.queue = WorkQueue[str | None](gate, self._handle)
        self._actions = FailoverActions(store, self.queue, self.fresh_site)

    def wake_all(self) -> None:
        snapshot = self._snapshot
        tainted = (node.name for node in snapshot.nodes if node.carries(OUT_OF_SERVICE))
        recorded = (record.spec.node.name for record in snapshot.failovers)
        for name in (_EVERY_OUTAGE, *tainted, *recorded, *snapshot.marked_on):
            self.queue.wake(name)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Node(name=name):
                self.queue.wake(name)
                if _standing(before) != _standing(after):
                    self._reconsider_storms()
            case Policy() if intent_of(before) == intent_of(after):
                pass
            case Policy() | Namespace():
                self._reconsider_storms()
            case NodeFailover(spec=spec):
                self.queue.wake(spec.node.name, first=True)
                if (
                    isinstance(before, NodeFailover)
                    and before.status.phase == FailoverPhase.FENCING
                ):
                    self.queue.wake(_EVERY_OUTAGE)  # It may be another node's turn.
            case Pod() as pod if pod.stands_for or pod.is_hotplug or STRANDED in pod.labels:
                self.queue.wake(pod.node)
                self._wake_followers(pod.namespace)
            case VirtualMachine() | Instance() | Claim() | Workload() as record:
                self._wake_followers(record.namespace)
            case Volume() | Driver():
                self.queue.wake_within(_EVERY_OUTAGE, clock.A_MOMENT.total_seconds())
            case Unreadable(node=name) if name:
                self.queue.wake(name)
                self.queue.wake(_EVERY_OUTAGE)

    def _reconsider_storms(self) -> None:
        self._calm_is_outdated = True
        self.queue.wake(_EVERY_OUTAGE, first=True)

    def _wake_followers(self, namespace: str) -> None:
        for record in self._snapshot.failovers_following[namespace]:
            self.queue.wake_within(record.spec.node.name, clock.A_MOMENT.total_seconds())

    async def _handle(self, name: str | None) -> datetime | None:
        if name is _EVERY_OUTAGE:
            self._calm_now()
            for each in self._snapshot.nodes_by_readiness[False]:
                self.queue.wake(each.name)
            return None
        decision = self._decide(name)
        if _paperwork_in(decision) and not self._is_ready_or_gone(name):
            self.unrecorded.add(name)
            await self.fresh_site(name)
            decision = self._decide(name)
        paperwork = _paperwork_in(decision)
        if len(paperwork) < len(_steps_in(decision)) or isinstance(decision, Wait):
            self._actions.start(name, [s for s in _steps_in(decision) if isinstance(s, Action)])
        for step in paperwork:
            await self._write(step)
        self.unrecorded.discard(name)
        until = decision.until if isinstance(decision, Wait) else clock.now() + _LOOK_AGAIN
        return clock.earliest(until, self._actions.next_look(name))

    def _is_ready_or_gone(self, name: str) -> bool:
        node = self._snapshot.nodes.named(name)
        return not node or node.ready

    async def fresh_site(self, name: str) -> Site:
        """The node as the API server has it now. Raises if the snapshot is behind."""
        snapshot, confirms = self._snapshot, self._store.confirms
        checks = (
            self._store.confirms_policies(),
            *(confirms(FAILOVER, each) for each in snapshot.failovers_of(name) if each.is_open),
            confirms(NODE, snapshot.nodes.named(name)),
        )
        if all(await asyncio.gather(*checks)):
            # Leases are too many to watch. This is the last read, as they speak first.
            self._leases[name] = lease = await self._store.api.read(LEASE, name, NODE_LEASES)
            if node := snapshot.nodes.named(name):
                obstacles = self._actions.obstacles(name)
                return Site(snapshot, node, lease, self._calm_now(), clock.now(), obstacles)
        raise HeldBackError("a watch is behind")

    def _decide(self, name: str) -> list[steps.Step] | Wait:
        if self._is_ready_or_gone(name):
            self._leases.pop(name, None)
        lease, obstacles = self._leases.get(name), self._actions.obstacles(name)
        return steps.next_steps(
            self._snapshot, name, lease, self._calm_now(), clock.now(), obstacles
        )

    def _calm_now(self) -> Calm:
        if self._calm_is_outdated:
            self._calm = calm_now(self._snapshot, self._calm, clock.now())
            self._calm_is_outdated = False
        seeing_since = self._gate.view.seeing_since(self._gate.reads)
        return {policy: max(since, seeing_since) for policy, since in self._calm.items()}

    async def _write(self, step: steps.Paperwork) -> None:
        store = self._store
        match step:
            case steps.Open(spec):
                name = f"{spec.node.name[:230].rstrip('.-')}-{spec.since:%Y%m%d-%H%M%S}"
                await store.create(FAILOVER, {"name": name}, spec)
            case steps.Note(record, status):
                async with self._turn_to_fence(record.status, status):
                    await store.set_status(FAILOVER, record, status)
                self._news.on_status(record, status)
            case steps.Retract(record):
                retraction = {"spec": {"confirmedOff": False}}
                store.note(FAILOVER, await store.api.merge(FAILOVER, record, retraction))
                self._news.on_retraction(record)
            case steps.Discard(record):
                await store.delete(FAILOVER, record)

    def _turn_to_fence(
        self, before: FailoverStatus, after: FailoverStatus
    ) -> AbstractAsyncContextManager[None]:
        """Until the start of a fence is recorded, other nodes' decisions cannot see it."""
        if before.is_fencing or not after.is_fencing:
            return nullcontext()
        if self._starting_a_fence.locked():
            raise HeldBackError("another fence is starting")
        return self._starting_a_fence


def _steps_in(decision: list[steps.Step] | Wait) -> list[steps.Step]:
    return [] if isinstance(decision, Wait) else decision


def _paperwork_in(decision: list[steps.Step] | Wait) -> list[steps.Paperwork]:
    return [step for step in _steps_in(decision) if isinstance(step, steps.Paperwork)]


def _standing(node: Record | None) -> object:
    """What a storm is counted from."""
    return (node.ready, node.labels) if isinstance(node, Node) else None
