"""Keeps track of which selected workloads are down, for the policies' status and the metrics."""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import NodeFailover, Policy
from respread.availability.reports import report_of
from respread.availability.units import uid_of, unit_uid, unit_uids
from respread.meta import Record
from respread.runtime import metrics
from respread.runtime.controller import Controller
from respread.state import Namespace, Node, Pod, Workload
from respread.state.kinds import READ_BY_ALL
from respread.state.kubevirt import VirtualMachine, VirtualMachineInstance
from respread.survival.verdicts import basis_of
from respread.workloads import REQUIRED_WORKLOAD_KINDS

_ALL = ""
_GATHER_SECONDS = 1.0


class AvailabilityController(Controller[str]):
    """The keys of its queue are the UIDs of workloads and VMs."""

    reads = (*READ_BY_ALL, *REQUIRED_WORKLOAD_KINDS)

    def enqueue_all(self) -> None:
        self.queue.enqueue(_ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        snapshot, troubled = self.snapshot, self.findings.availability.in_trouble[True]
        match changed := after or before:
            case Pod():
                pods = (each for each in (before, after) if isinstance(each, Pod))
                self._look_at(unit_uid(snapshot, pod) for pod in pods)
            case Workload() | VirtualMachine() | VirtualMachineInstance():
                self._look_at([changed.uid, uid_of(snapshot, changed)])
            case Node() if _state_of(before) != _state_of(after):
                self._look_at(unit_uid(snapshot, pod) for pod in snapshot.pods_on[changed.name])
                self._look_at(each.uid for each in troubled)  # A storm may begin or end.
            case NodeFailover():
                for namespace, key in _awaited(before) ^ _awaited(after):
                    vm = snapshot.vms.named(key, namespace) or snapshot.vmis.named(key, namespace)
                    self._look_at([vm.uid if vm else key])
                freed = map(snapshot.pods.get, _being_released(before) ^ _being_released(after))
                self._look_at(unit_uid(snapshot, pod) for pod in freed if pod)
            case Policy() if basis_of(before) != basis_of(after):
                self.enqueue_all()
            case Namespace() if isinstance(before, Namespace) and after:
                self.queue.enqueue_within(_ALL, _GATHER_SECONDS)

    def _look_at(self, uids: Iterable[str | None]) -> None:
        for uid in filter(None, uids):
            self.queue.enqueue_within(uid, _GATHER_SECONDS)

    async def reconcile(self, uid: str) -> datetime | None:
        reports, now = self.findings.availability, clock.now()
        if uid == _ALL:
            for each in (*unit_uids(self.snapshot), *(report.uid for report in reports)):
                self.queue.enqueue(each)
            pauses = filter(None, (each.paused_until for each in self.snapshot.policies))
            return min((until for until in pauses if until > now), default=None)
        found = report_of(self.snapshot, uid, reports.get(uid), now)
        self.findings.announce_policies(reports.update(uid, found))
        return found.next_look if found else None

    async def caught_up(self) -> None:
        for _ in range(2):  # The key for all workloads enqueues each behind the first marker.
            await self.queue.caught_up()

    def collect(self) -> Iterable[Metric]:
        return metrics.availability_gauges(self.findings.availability, clock.now())


def _state_of(node: Record | None) -> tuple[bool, bool] | None:
    return (node.ready, node.cordoned and not node.ready) if isinstance(node, Node) else None


def _awaited(record: Record | None) -> set[tuple[str, str]]:
    return record.status.awaited if isinstance(record, NodeFailover) else set()


def _being_released(record: Record | None) -> set[str]:
    return record.status.pods_being_released if isinstance(record, NodeFailover) else set()
