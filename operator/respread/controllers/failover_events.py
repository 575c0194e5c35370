"""Emits Events and updates metrics as a NodeFailover's status changes."""

from dataclasses import dataclass

from respread.api import CaughtWorkload, Fate, NodeFailover
from respread.api.v1alpha1.nodefailover import (
    FailoverPhase,
    FailoverStatus,
    FencePhase,
    PowerOnPhase,
)
from respread.failover.devices import Power
from respread.failover.events import Switch
from respread.kube.events import Recorder
from respread.meta import Record
from respread.runtime.metrics import Totals
from respread.state import Snapshot, kinds
from respread.workloads import adapter_for

_TROUBLES = (Fate.STRANDED, Fate.STALLED, Fate.WILL_NOT_RESTART)
_POWER_ON_REASONS = {  # With whether the Event is a warning.
    PowerOnPhase.STAYS_OFF: ("StaysOff", True),
    PowerOnPhase.FAILED: ("PowerOnFailed", True),
    PowerOnPhase.POWERED_ON: ("PoweredOn", False),
}


@dataclass(frozen=True)
class FailoverEvents:
    snapshot: Snapshot
    events: Recorder
    totals: Totals

    def on_status(self, record: NodeFailover, status: FailoverStatus) -> None:
        earlier, message = record.status, status.message or ""
        if status.node_deleted_at:
            return
        if status.false_proof and not earlier.false_proof:
            self._about_node(record, "FalseProof", message, warning=True)
        elif (status.phase, status.waiting_for) != (earlier.phase, earlier.waiting_for):
            self._about_node(record, status.phase, message, status.phase == FailoverPhase.STRANDED)
        if status.obstacle and not earlier.obstacle:
            self._about_node(record, "Obstructed", status.obstacle, warning=True)
        if status.vetoed_by and not earlier.vetoed_by:
            self._about_node(record, "Vetoed", status.vetoed_by.message, warning=True)
        if status.watchdog_closed_at and not earlier.watchdog_closed_at:
            closed = "Respread ordered a watchdog reset; the machine resets if it still has power"
            self._about_node(record, "SelfFencing", closed, warning=False)
        self._on_power(record, status)
        fates = {each.key: each.fate for each in earlier.workloads}
        for caught in status.workloads:
            if caught.fate != fates.get(caught.key):
                self._about_workload(record, caught)

    def _on_power(self, record: NodeFailover, status: FailoverStatus) -> None:
        fence, power_on, earlier = status.fence, status.power_on, record.status
        if fence and fence.phase != (earlier.fence and earlier.fence.phase):
            if fence.phase == FencePhase.OFF and fence.levels:
                message = f"the fence device ({fence.levels[-1].name}) reports the machine off"
                self._about_node(record, "Fenced", message, warning=False)
            elif fence.phase == FencePhase.FAILED:
                message = f"attempt {fence.attempts}: {fence.failure}"
                self._about_node(record, "FencingFailed", message, warning=True)
        if power_on and power_on != earlier.power_on and power_on.phase in _POWER_ON_REASONS:
            reason, warning = _POWER_ON_REASONS[power_on.phase]
            self._about_node(record, reason, power_on.message, warning)

    def on_switch(self, record: NodeFailover, switch: Switch) -> None:
        is_on = switch.power is Power.ON
        reason, verb = ("PoweringOn", "restore") if is_on else ("PoweringOff", "cut")
        message = f"asking the fence device ({switch.level.name}) to {verb} the power"
        self._about_node(record, reason, message, warning=False)

    def on_retraction(self, record: NodeFailover) -> None:
        if record.status.phase == FailoverPhase.RELEASED:
            return  # The confirmation has done its job, and the node is expected back.
        message = "the node sent a heartbeat, so the confirmation no longer counts"
        self._about_node(record, "ProofVoid", message, warning=True)

    def _about_node(self, record: NodeFailover, reason: str, message: str, warning: bool) -> None:
        node = Record(uid=record.spec.node.uid, name=record.spec.node.name)
        message = f"NodeFailover {record.name}: {message}"
        self.events.emit(kinds.NODE, node, reason, message, warning=warning)

    def _about_workload(self, record: NodeFailover, caught: CaughtWorkload) -> None:
        if caught.fate == Fate.RUNNING and caught.running_at:
            self.totals.failover.observe((caught.running_at - record.spec.since).total_seconds())
        message = f"NodeFailover {record.name}: {caught.name}: {caught.message}"
        pod = Record(uid=caught.pods[-1].uid, name=caught.name, namespace=caught.namespace)
        kind, subject = adapter_for(caught.kind).subject(self.snapshot, caught) or (kinds.POD, pod)
        self.events.emit(kind, subject, caught.fate, message, warning=caught.fate in _TROUBLES)
