"""Keeps the status of policies up to date, writing only what has changed."""

import asyncio
from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import POLICY, NodeFailover, PodMove, Policy, intent_of
from respread.api.v1alpha1.policy_status import PolicyStatus
from respread.failover.vetoes import FailoverOverview, fill_in
from respread.findings import Topic
from respread.meta import Record
from respread.rebalance.checks import timetable
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller, Controllers
from respread.runtime.slices import in_slices
from respread.state import Namespace, Node, Pod, Workload, places_differently
from respread.state.kinds import READ_BY_ALL
from respread.state.selection import keeps_its_standing
from respread.state.volumes import PersistentVolumeClaim
from respread.status import status_of
from respread.workloads import member_of
from respread.workloads.selected_pods import SelectedPods, selected_pods_in, total_selected

_ALL = ""
_GATHER_SECONDS = 0.25
_CHECKS_SECONDS = 2.0
_RECOUNT_SECONDS = 5.0


class StatusController(Controller[str]):
    reads = READ_BY_ALL

    def __init__(self, context: Context, after: Controllers) -> None:
        """A policy's status is written only after the controllers in `after` have caught up with
        their queues, so that it does not mix old and new results."""
        super().__init__(context)
        self._policies, self._after = self.snapshot.policies, after
        self._overview: FailoverOverview | None = None
        self._counting = asyncio.Lock()
        self._selected: dict[str, dict[str, SelectedPods]] = {}
        """A cache of the pods that each policy selects, by namespace.

        A change in a namespace drops its entry.
        """

    def on_news(self, topic: Topic, policy: str) -> None:
        match topic:
            case Topic.POLICY:
                self._refresh(policy)
            case Topic.FENCES | Topic.WATCHDOGS:
                for each in self._policies:
                    if each.spec and each.spec.failover and each.spec.failover.fencing:
                        self.queue.enqueue_within(each.name, _CHECKS_SECONDS)
            case Topic.ADMISSION | Topic.STEERING:
                self.enqueue_all()

    def _refresh(self, policy: str) -> None:
        self.queue.enqueue_within(policy, _GATHER_SECONDS)

    def enqueue_all(self) -> None:
        self._selected.clear()
        self._recount(0)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy(name=name) if intent_of(before) == intent_of(after):
                self._refresh(name)
            case Node() if not places_differently(before, after):
                pass
            case Node(labels=labels) if not isinstance(before, Node) or before.labels == labels:
                self._recount(_GATHER_SECONDS)
            case Policy() | Node() | Namespace():
                self._selected.clear()
                self._recount(_GATHER_SECONDS)
            case PodMove(spec=spec):  # It may reach maxMovesPerHour.
                self.queue.enqueue_within(spec.policy, _CHECKS_SECONDS)
            case NodeFailover():
                self._recount(_GATHER_SECONDS)
            case Pod() if keeps_its_standing(self.snapshot, before, after):
                pass
            case Pod() | Workload() | PersistentVolumeClaim() as changed:
                self._on_count_changed(changed)

    def _on_count_changed(self, changed: Record) -> None:
        self._selected.pop(changed.namespace, None)
        for policy in self.snapshot.policies_over(changed.namespace):
            self.queue.enqueue_within(policy.name, _RECOUNT_SECONDS)
        is_member = isinstance(changed, Pod) and member_of(self.snapshot, changed)
        if is_member or isinstance(changed, PersistentVolumeClaim):
            self._recount(_RECOUNT_SECONDS)

    def collect(self) -> Iterable[Metric]:
        return metrics.policy_gauges(self.snapshot, clock.now())

    async def _summarize(self, policy: Policy) -> PolicyStatus:
        for controller in self._after:
            await controller.caught_up()
        async with self._counting:
            if not (overview := self._overview):
                self._overview = overview = await self._recounted()
            by_namespace = [await self._selected_in(each) for each in list(self.snapshot.pods_in)]
            await asyncio.sleep(0)  # Or hundreds of policies would be summed up in one go.
        selected = total_selected(policy.name, by_namespace)
        return status_of(self.snapshot, policy, self.findings, overview, selected, clock.now())

    async def _recounted(self) -> FailoverOverview:
        await in_slices(fill_in(overview := FailoverOverview(), self.snapshot, clock.now()))
        return overview

    async def _selected_in(self, namespace: str) -> dict[str, SelectedPods]:
        if (found := self._selected.get(namespace)) is None:
            found = self._selected[namespace] = selected_pods_in(self.snapshot, namespace)
            await asyncio.sleep(0)
        return found

    def _recount(self, seconds: float) -> None:
        self.queue.enqueue_within(_ALL, seconds)

    async def reconcile(self, name: str) -> datetime | None:
        if name == _ALL:
            async with self._counting:
                self._overview = None
            for each in self._policies:
                self.queue.enqueue(each.name)
            pauses = filter(None, (each.paused_until for each in self._policies))
            return min((until for until in pauses if until > clock.now()), default=None)
        policy = self._policies.named(name)
        # Once it is known whether exact steering works, all policies are enqueued again.
        if not policy or not self.snapshot.exact_steering:
            return None
        decided_at = clock.now()
        status = await self._summarize(policy)
        if policy is not self._policies.named(name):
            self._refresh(name)
        elif status != policy.status:
            await self.client.set_status(POLICY, policy, status)
        probations = (each.until for each in (status.spread and status.spread.avoided_nodes) or ())
        return clock.earliest(timetable.next_change(self.snapshot, policy, decided_at), *probations)
