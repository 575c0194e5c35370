"""Predicts in the background what the loss of any one node or zone would take down.

The simulation uses little CPU, and changes nothing in the cluster.
"""

from collections.abc import Iterable
from datetime import datetime

from prometheus_client import Metric

from respread import clock
from respread.api import NodeFailover, PodMove, Policy
from respread.meta import Record
from respread.runtime import metrics
from respread.runtime.controller import ClusterController
from respread.runtime.slices import in_slices
from respread.state import Node, places_differently
from respread.state.pod_selectors import Adopter, Service
from respread.survival.verdicts import READ_FOR_SURVIVAL, Verdict, basis_of, judge_policies

_GATHER_SECONDS = 3.0
_SHARE_OF_A_CORE = 0.03


class SurvivalController(ClusterController):
    reads = READ_FOR_SURVIVAL

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy():
                if basis_of(before) != basis_of(after):
                    self.enqueue_all()
            case Node() if not places_differently(before, after):
                pass
            case PodMove() | NodeFailover() | Service() | Adopter():
                pass
            case _:
                self.queue.enqueue_within(None, _GATHER_SECONDS)

    async def reconcile(self, key: None) -> datetime | None:
        verdicts: dict[str, Verdict] = {}
        await in_slices(judge_policies(self.snapshot, verdicts, clock.now()), _SHARE_OF_A_CORE)
        earlier, self.findings.verdicts = self.findings.verdicts, verdicts
        changed = (name for name, verdict in verdicts.items() if verdict != earlier.get(name))
        self.findings.announce_policies(changed)
        return None

    def collect(self) -> Iterable[Metric]:
        return metrics.survival_gauges(self.findings.verdicts)
