"""Finds Ready nodes on which a DaemonSet lacks a Ready pod, or where a taint would keep its next
pod off.

Only DaemonSets that a policy's `coverage` selects are checked. Nothing is repaired: the gaps are
reported in Events, metrics and the policy's status.
"""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import Policy, intent_of
from respread.coverage import READ_BY_COVERAGE, coverage_of
from respread.meta import Owner, Record
from respread.runtime import metrics
from respread.runtime.controller import Controller
from respread.state import DaemonSet, Namespace, Node, Pod, places_differently
from respread.state.kinds import DAEMON_SET

_ALL = ""
_GATHER_SECONDS = 2.0
"""How long a check waits after a pod or node changes, so that a pod which the DaemonSet controller
is just replacing is not reported as missing."""


class CoverageController(Controller[str]):
    reads = READ_BY_COVERAGE

    def enqueue_all(self) -> None:
        self.queue.enqueue(_ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Pod(owner=Owner(kind="DaemonSet", uid=uid)):
                self.queue.enqueue_within(uid, _GATHER_SECONDS)
            case DaemonSet(uid=uid):
                self.queue.enqueue(uid)
            case Node() if places_differently(before, after):
                self.queue.enqueue_within(_ALL, _GATHER_SECONDS)
            case Policy() | Namespace() if intent_of(before) != intent_of(after):
                self.enqueue_all()

    async def reconcile(self, uid: str) -> datetime | None:
        if uid == _ALL:
            for each in self.snapshot.daemon_sets:
                self.queue.enqueue(each.uid)
            return None
        daemon_set = self.snapshot.daemon_sets.get(uid)
        found = coverage_of(self.snapshot, daemon_set, clock.now()) if daemon_set else None
        concerned = self.findings.coverage.update(uid, found)
        self.findings.announce_policies(concerned)
        if concerned and found and found.reason:
            self.events.emit(DAEMON_SET, found, found.reason, found.message, warning=True)
        return found.next_look if found else None

    async def caught_up(self) -> None:
        for _ in range(2):  # The key for all DaemonSets enqueues each behind the first marker.
            await self.queue.caught_up()

    def collect(self) -> Iterable[Metric]:
        return metrics.coverage_gauges(self.findings.coverage)
