"""Runs the failover state machine for each failed node, and carries out its decisions.

This controller is the only writer of a NodeFailover's status.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from prometheus_client import Metric

from respread import clock
from respread.api import FAILOVER, NodeFailover, Policy
from respread.api.v1alpha1.nodefailover import FailoverStatus
from respread.controllers.failover_devices import DeviceCalls
from respread.controllers.failover_events import FailoverEvents
from respread.controllers.failover_writes import FailoverWrites
from respread.failover import READ_BY_FAILOVER, steps
from respread.failover.events import Ask, LastCheck, News, Switch
from respread.failover.outage import Facts
from respread.failover.retention import expiries_without_node
from respread.findings import Topic
from respread.kube.errors import HeldBackError
from respread.meta import Record, Unreadable
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.runtime.storms import bears_on_storms
from respread.state import Lease, Namespace, Node, Pod
from respread.state.kinds import LEASE, NODE
from respread.state.nodes import NODE_LEASES, OUT_OF_SERVICE
from respread.state.pods import STRANDED
from respread.state.volumes import CSIDriver, PersistentVolume
from respread.workloads.launchers import launchers_beside

_EVERY_OUTAGE = None
_LOOK_AGAIN = timedelta(seconds=1)


class FailoverController(Controller[str | None]):
    reads = READ_BY_FAILOVER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._announce = FailoverEvents(self.snapshot, self.events, self.totals)
        self._storms, self._agent_leases = context.storms, context.agent_leases
        self._leases: dict[str, Lease | None] = {}
        """The kubelets' heartbeat Leases, as last read, for nodes that are not Ready."""
        self._starting_fences: dict[str, str | None] = {}
        self._unrecorded: set[str] = set()
        """The failed nodes for which a write of the NodeFailover is due, and has not succeeded yet.

        The set only feeds a metric.
        """
        self._writes = FailoverWrites(self.client, self.queue, self._fresh_facts)
        self._devices = DeviceCalls(self.client, self.queue)

    def enqueue_all(self) -> None:
        snapshot = self.snapshot
        tainted = (node.name for node in snapshot.nodes if node.carries(OUT_OF_SERVICE))
        recorded = (record.spec.node.name for record in snapshot.failovers)
        for name in (_EVERY_OUTAGE, *tainted, *recorded, *snapshot.marked_on):
            self.queue.enqueue(name)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if bears_on_storms(before, after):
            self.queue.enqueue(_EVERY_OUTAGE, first=True)
        match after or before:
            case Node(name=name):
                self.queue.enqueue(name)
            case Policy():
                pass
            case Namespace():
                self.queue.enqueue(_EVERY_OUTAGE, first=True)
            case NodeFailover() as record:
                self._on_record(before, record)
            case Pod() as pod:
                self._enqueue_hosts(pod, *launchers_beside(self.snapshot, pod))
                self._enqueue_followers(pod.namespace)
            case PersistentVolume() | CSIDriver():
                self.queue.enqueue_within(_EVERY_OUTAGE, clock.A_MOMENT.total_seconds())
            case Unreadable(node=name) if name:
                self.queue.enqueue(name)
                self.queue.enqueue(_EVERY_OUTAGE)
            case Record(namespace=namespace):  # Such as a VM, a StatefulSet or a claim.
                self._enqueue_followers(namespace)
                if self.snapshot.nodes_by_readiness[False]:  # It may strand a pod there.
                    self.queue.enqueue_within(_EVERY_OUTAGE, _LOOK_AGAIN.total_seconds())

    def _on_record(self, before: Record | None, record: NodeFailover) -> None:
        self.queue.enqueue(record.spec.node.name, first=True)
        if not isinstance(before, NodeFailover):
            return
        if before.status.is_fencing:
            self.queue.enqueue(_EVERY_OUTAGE)  # It may be another node's turn.
        if record.status.node_deleted_at and not before.status.node_deleted_at:
            for older, at in expiries_without_node(self.snapshot):
                if at <= clock.now():
                    self.queue.enqueue(older.spec.node.name)

    def on_news(self, topic: Topic, policy: str) -> None:
        if topic is Topic.WATCHDOGS:
            self.queue.enqueue(_EVERY_OUTAGE)

    def _enqueue_hosts(self, *pods: Pod) -> None:
        for pod in pods:
            is_down = not self._is_ready_or_gone(pod.node)
            if is_down or STRANDED in pod.labels or self.snapshot.failovers_of(pod.node):
                if self._writes.is_releasing(pod.node):
                    self.queue.enqueue_within(pod.node, _LOOK_AGAIN.total_seconds())
                else:
                    self.queue.enqueue(pod.node)

    def _enqueue_followers(self, namespace: str) -> None:
        for record in self.snapshot.failovers_following[namespace]:
            name = record.spec.node.name
            delay = _LOOK_AGAIN if self._writes.is_releasing(name) else clock.A_MOMENT
            self.queue.enqueue_within(name, delay.total_seconds())

    async def reconcile(self, name: str | None) -> datetime | None:
        if name is _EVERY_OUTAGE:
            for each in self.snapshot.nodes_by_readiness[False]:
                self.queue.enqueue(each.name)
            return None
        if news := self._devices.news_of(name):
            await self._hear(name, news)
            return clock.now()
        found = self._next_steps(name)
        if found.first and not self._is_ready_or_gone(name):
            self._unrecorded.add(name)
            await self._fresh_facts(name)
            found = self._next_steps(name)
        if found.first:
            await self._write(found.first)
        self._unrecorded.discard(name)
        if found.writes is not None:
            # While a proof is being renewed, its deletes are not due, and keep their back-off.
            self._writes.start(name, found.writes, forget_others=not isinstance(found.device, Ask))
        node = self.snapshot.nodes.named(name)
        if node and found.device:
            self._devices.start(node, found.device)
        else:
            self._devices.hang_up(name)
        if node and found.early:
            self._devices.ask_early(node, found.early)
        elif not (found.first or found.device):  # A person may work on the machine meanwhile.
            self._devices.forget_early(name)
        for step in found.expired:
            await self._write(step)
        again = clock.now() + _LOOK_AGAIN if found.first or found.writes else None
        return clock.earliest(found.until, again, self._writes.next_look(name))

    async def _hear(self, name: str, news: News) -> None:
        """Feeds news to the state machine: a fence device's answer or refusal, or the request for a
        last check before a power command.

        It stores the result, and starts any next device call. If it raises before that, the news is
        kept and fed in again.
        """
        if isinstance(news, LastCheck):
            await self.permit.confirm()
        facts = await self._fresh_facts(name) if self.snapshot.nodes.named(name) else None
        found = steps.steps_after(news, facts, clock.now()) if facts else steps.Steps()
        if found.first:
            await self._write(found.first)
        self.permit.check()
        self._devices.drop_news(name)
        if facts and found.device:
            self._devices.start(facts.node, found.device)
        if facts and isinstance(found.device, Switch):
            self._announce.on_switch(facts.records[-1], found.device)

    def collect(self) -> Iterable[Metric]:
        return metrics.failover_gauges(self.snapshot, self._unrecorded, clock.now())

    def _is_ready_or_gone(self, name: str) -> bool:
        node = self.snapshot.nodes.named(name)
        return not node or node.ready

    def _next_steps(self, name: str) -> steps.Steps:
        if self._is_ready_or_gone(name):
            self._leases.pop(name, None)
            self._devices.forget_early(name)
        return steps.next_steps(self.snapshot, name, self._facts(name), clock.now())

    def _facts(self, name: str) -> Facts | None:
        if not (node := self.snapshot.nodes.named(name)):
            return None
        return Facts(
            self.snapshot,
            node,
            self._leases.get(name),
            self._storms.free_since(),
            self.permit.sync.seeing_since(self.reads),
            self._writes.obstacles(name),
            self._agent_leases.sightings,
            self._starting_fences,
            self._writes.stuck_deletes(name),
        )

    async def _fresh_facts(self, name: str) -> Facts:
        """Returns the node's facts, after checking the cache against the API server.

        Raises HeldBackError if the cached policies, Node or open NodeFailovers are out of date. The
        node's Leases are read anew. Pods and all else come from the cache, unchecked.
        """
        snapshot, confirms = self.snapshot, self.client.confirms
        checks = (
            self.client.confirms_policies(),
            *(confirms(FAILOVER, each) for each in snapshot.failovers_of(name) if each.is_open),
            confirms(NODE, snapshot.nodes.named(name)),
        )
        if all(await asyncio.gather(*checks)):
            if name in self._agent_leases.sightings:
                await self._agent_leases.read(only=name)
            # Leases are too many to watch. Read last, as a returning kubelet renews it first.
            self._leases[name] = await self.client.api.read(LEASE, name, NODE_LEASES)
            if facts := self._facts(name):
                return facts
        raise HeldBackError("the operator's cache is out of date")

    async def _write(self, step: steps.RecordStep) -> None:
        client = self.client
        match step:
            case steps.CreateRecord(spec):
                name = f"{spec.node.name[:230].rstrip('.-')}-{spec.since:%Y%m%d-%H%M%S}"
                await client.create(FAILOVER, {"name": name}, spec)
            case steps.UpdateStatus(record, status):
                with self._counted_as_starting(record, status):
                    await client.set_status(FAILOVER, record, status)
                self._announce.on_status(record, status)
            case steps.Retract(record):
                retraction = {"spec": {"confirmedOff": False}}
                client.note(FAILOVER, await client.api.merge(FAILOVER, record, retraction))
                self._announce.on_retraction(record)
            case steps.DeleteRecord(record):
                await client.delete(FAILOVER, record)

    @contextmanager
    def _counted_as_starting(self, record: NodeFailover, status: FailoverStatus) -> Iterator[None]:
        """Shows a fence to other nodes' decisions while the status that starts it is being
        stored."""
        name, fence = record.spec.node.name, status.fence
        if fence and status.is_fencing and not record.status.is_fencing:
            self._starting_fences[name] = fence.policy
        try:
            yield
        except Exception:
            if name in self._starting_fences:
                self.queue.enqueue(_EVERY_OUTAGE)  # It may be another node's turn after all.
            raise
        finally:
            self._starting_fences.pop(name, None)
