"""The failover loop: for each node that was woken, take the next step."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from respread.controllers import clock
from respread.controllers.failover_news import FailoverNews
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store, take_each
from respread.decisions.failover import steps
from respread.decisions.failover.outage import Site
from respread.decisions.failover.storms import Calm, calm_now
from respread.decisions.waiting import Wait
from respread.kube import edits
from respread.model.kinds import FAILOVER, LEASE, NODE, POD, VMI
from respread.model.kubevirt import Instance, VirtualMachine
from respread.model.leases import NODE_LEASES, Lease
from respread.model.namespaces import Namespace
from respread.model.nodefailover import FailoverPhase, NodeFailover
from respread.model.nodes import OUT_OF_SERVICE, Node
from respread.model.objects import Record
from respread.model.pods import STRANDED, Pod
from respread.model.policy import Policy, intent_of
from respread.model.reasons import Fate
from respread.model.volumes import Claim
from respread.model.workloads import Workload

_EVERY_OUTAGE = None


class FailoverController:
    def __init__(
        self, gate: Gate, store: Store, news: FailoverNews, seeing_since: Callable[[], datetime]
    ) -> None:
        self._store, self._news, self._seeing_since = store, news, seeing_since
        self._snapshot = store.feed.snapshot
        self._calm: Calm = {}
        self._calm_is_outdated = True
        self.queue = WorkQueue[str | None](gate, self._handle)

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
        decision = self._decide(name, lease=None)
        node = self._snapshot.nodes.named(name)
        if node and not node.ready and not isinstance(decision, Wait):
            if not (site := await self.fresh_site(name)):
                return clock.now() + clock.A_MOMENT
            decision = self._decide(name, site.lease)
        if isinstance(decision, Wait):
            return decision.until
        await take_each(decision, self._take)
        return clock.now() + clock.A_MOMENT

    async def fresh_site(self, name: str) -> Site | None:
        """The node as the API server has it now. None if the snapshot is behind."""
        node = self._snapshot.nodes.named(name)
        if not node or not await self._view_holds(node):
            return None
        # Leases are too many to watch. This is the last read, as they speak first.
        lease = await self._store.api.read(LEASE, name, NODE_LEASES)
        if node is not self._snapshot.nodes.named(name):
            return None
        return Site(self._snapshot, node, lease, self._calm_now(), clock.now())

    async def _view_holds(self, node: Node) -> bool:
        snapshot, confirms = self._snapshot, self._store.confirms
        records = [record for record in snapshot.failovers_of(node.name) if record.is_open]
        caught = [each for record in records for each in record.status.workloads]
        # Without proof, a release rests on the disks that a VMI lists.
        unproven = [] if any(record.status.proof for record in records) else caught
        going = (w for w in unproven if w.fate == Fate.STRANDED and not w.waiting_for)
        checks = (
            self._store.confirms_policies(),
            *(confirms(FAILOVER, record) for record in records),
            *(confirms(VMI, snapshot.vmis.named(w.name, w.namespace)) for w in going),
            confirms(NODE, node),
        )
        return all(await asyncio.gather(*checks))

    def _decide(self, name: str, lease: Lease | None) -> list[steps.Step] | Wait:
        return steps.next_steps(self._snapshot, name, lease, self._calm_now(), clock.now())

    def _calm_now(self) -> Calm:
        if self._calm_is_outdated:
            self._calm = calm_now(self._snapshot, self._calm, clock.now())
            self._calm_is_outdated = False
        seeing_since = self._seeing_since()
        return {policy: max(since, seeing_since) for policy, since in self._calm.items()}

    async def _take(self, step: steps.Step) -> None:
        store, api = self._store, self._store.api
        match step:
            case steps.Open(spec):
                name = f"{spec.node.name[:230].rstrip('.-')}-{spec.since:%Y%m%d-%H%M%S}"
                await store.create(FAILOVER, {"name": name}, spec)
            case steps.Note(record, status):
                await store.set_status(FAILOVER, record, status)
                self._news.on_status(record, status)
            case steps.Retract(record):
                retracted = await api.merge(FAILOVER, record, {"spec": {"confirmedOff": False}})
                store.note(FAILOVER, retracted)
                self._news.on_retraction(record)
            case steps.Discard(record):
                await store.delete(FAILOVER, record)
            case steps.Mark(pod, stranded):
                store.note(POD, await edits.set_stranded(api, pod, stranded))
            case steps.SetTaint(node, present):
                await edits.set_taint(api, node, OUT_OF_SERVICE, present)
            case steps.ForceDelete(pods):
                for pod in pods:
                    await edits.force_delete(api, pod)


def _standing(node: Record | None) -> object:
    """What a storm is counted from."""
    return (node.ready, node.labels) if isinstance(node, Node) else None
