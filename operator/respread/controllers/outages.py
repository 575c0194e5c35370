"""Stores each node's unplanned outages in an annotation, so that its probation survives a restart.

The annotation is written once the node is Ready again, and removed a day after its last outage.
"""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import Policy, intent_of
from respread.decisions import StoreOutages
from respread.meta import Record
from respread.rebalance.checks.probation import forgotten_at, outages_that_count
from respread.runtime import metrics
from respread.runtime.controller import Controller
from respread.state import Node
from respread.state.kinds import READ_BY_ALL


class OutagesController(Controller[str]):
    """The keys of its queue are the UIDs of nodes."""

    reads = READ_BY_ALL

    def enqueue_all(self) -> None:
        by_outages = self.snapshot.nodes_by_outages
        for node in by_outages.under_any(by_outages):
            self.queue.enqueue(node.uid)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if isinstance(after, Node) and after.outages:
            self.queue.enqueue(after.uid)
        elif isinstance(after, Policy) and intent_of(before) != intent_of(after):
            self.enqueue_all()

    def collect(self) -> Iterable[Metric]:
        return metrics.outage_gauges(self.snapshot, clock.now())

    async def reconcile(self, key: str) -> datetime | None:
        node, now = self.snapshot.nodes.get(key), clock.now()
        if not node or not node.ready or node.excluded:
            return None
        spreading = [each for each in self.snapshot.policies if each.spread]
        if not any(each.enforces(now) for each in spreading):
            pauses = filter(None, (each.paused_until for each in spreading))
            return min((until for until in pauses if until > now), default=None)
        if (outages := outages_that_count(node, now)) != node.stored_outages:
            await self.client.apply(StoreOutages(node, outages))
        return forgotten_at(node) if outages else None
