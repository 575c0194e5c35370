"""The controllers' latest results, in memory. Status and metrics are built from them.

A controller writes its own part, then calls `announce` to tell the listeners. No controller reads
another controller's attributes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from respread.availability.reports import Reports
from respread.coverage import DaemonSetCoverage
from respread.failover.fence_checks import LevelCheck
from respread.rebalance.assessments import Assessments
from respread.rebalance.planners.drain.reports import DrainReport
from respread.rebalance.planners.load.reports import PoolReport
from respread.rebalance.planners.room.outlook import Outlook
from respread.state.selection import Assignments
from respread.survival.verdicts import Verdict
from respread.watchdog.proof import Sightings


class Topic(Enum):
    POLICY = auto()
    """The results for one policy have changed: its workloads, its DaemonSets, the load of its
    nodes, or whether its pods would survive a failure."""
    FENCES = auto()
    WATCHDOGS = auto()
    ADMISSION = auto()
    STEERING = auto()
    USAGE = auto()


@dataclass
class Findings:
    """The controllers' latest results. They start empty each time this replica becomes leader."""

    assessments: Assessments = field(default_factory=Assessments)
    availability: Reports = field(default_factory=Reports)
    coverage: Assignments[DaemonSetCoverage] = field(default_factory=Assignments)
    pools: dict[str, PoolReport] = field(default_factory=dict)
    """The load report of each pool of nodes, by the name of the pool's policy."""
    drains: list[DrainReport] = field(default_factory=list)
    pending: list[Outlook] = field(default_factory=list)
    """The pods that the scheduler cannot place, the highest priority first."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """By policy, whether its workloads would survive a failure."""
    fence_checks: dict[str, list[LevelCheck]] = field(default_factory=dict)
    """The last check of each node's fence levels, by node name."""
    fence_secrets_error: str | None = None
    agent_leases: Sightings | None = None
    """The Leases of the watchdog agents. None before the first list, or if the last one failed."""
    admission_problem: str | None = None
    """Why the admission policies that restrict the operator's own account may not be in force.

    None if they passed the last test, or have not been tested yet.
    """
    listeners: Sequence[Callable[[Topic, str], None]] = ()

    def announce(self, topic: Topic, policy: str = "") -> None:
        for listener in self.listeners:
            listener(topic, policy)

    def announce_policies(self, names: Iterable[str]) -> None:
        for name in names:
            self.announce(Topic.POLICY, name)
