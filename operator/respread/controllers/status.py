"""Keeps the status of policies up to date, writing only what has changed."""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import POLICY, NodeFailover, Policy, intent_of
from respread.api.v1alpha1.policy_status import PolicyStatus
from respread.controllers.coverage import CoverageController
from respread.controllers.rebalance import RebalanceController
from respread.failover.vetoes import FailoverOverview, overview_of
from respread.meta import Record
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.state import Namespace, Node, Pod, places_differently
from respread.state.kinds import READ_BY_ALL
from respread.status import Found, status_of
from respread.workloads import member_of

_ALL = ""
_GATHER_SECONDS = 0.25
_RECOUNT_SECONDS = 5.0


class StatusController(Controller[str]):
    reads = READ_BY_ALL

    def __init__(
        self, context: Context, rebalance: RebalanceController, coverage: CoverageController
    ) -> None:
        super().__init__(context)
        self._policies = self.snapshot.policies
        self._rebalance, self._coverage = rebalance, coverage
        self._overview: FailoverOverview | None = None
        rebalance.assessments.on_change = coverage.found.on_change = self.refresh

    def refresh(self, policy_name: str) -> None:
        self.queue.enqueue_within(policy_name, _GATHER_SECONDS)

    def enqueue_all(self) -> None:
        self._recount(0)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy(name=name) if intent_of(before) == intent_of(after):
                self.refresh(name)
            case Node() if not places_differently(before, after):
                pass
            case Policy() | Node() | Namespace() | NodeFailover():
                self._recount(_GATHER_SECONDS)
            case Pod() as pod if member_of(pod):
                self._recount(_RECOUNT_SECONDS)

    def collect(self) -> Iterable[Metric]:
        return metrics.policy_gauges(self.snapshot)

    async def _summarize(self, policy: Policy) -> PolicyStatus:
        # Twice, since a group in a queue puts its members behind the first marker.
        for queue in (self._rebalance.queue, self._coverage.queue) * 2:
            await queue.caught_up()
        self._overview = self._overview or overview_of(self.snapshot, clock.now())
        found = Found(self._rebalance.assessments, self._overview, self._coverage.found)
        return status_of(self.snapshot, policy, found, clock.now())

    def _recount(self, seconds: float) -> None:
        self.queue.enqueue_within(_ALL, seconds)

    async def reconcile(self, name: str) -> datetime | None:
        if name == _ALL:
            self._overview = None
            for each in self._policies:
                self.queue.enqueue(each.name)
            pauses = filter(None, (each.paused_until for each in self._policies))
            return min((until for until in pauses if until > clock.now()), default=None)
        policy = self._policies.named(name)
        if not policy or not self.snapshot.exact_steering:  # Finding that out enqueues all again.
            return None
        status = await self._summarize(policy)
        if policy is not self._policies.named(name):
            self.refresh(name)
        elif status != policy.status:
            await self.client.set_status(POLICY, policy, status)
        return None
