"""The result of the last check of each node's fence devices, made while the node was Ready."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from respread.failover.arming import check_watchdog
from respread.failover.devices import OFF_WHILE_UP, Power, Trouble, by_level
from respread.failover.members import FailoverPolicy, failover_policies, is_spared_as_control_plane
from respread.state import Node, Snapshot
from respread.watchdog.proof import Sightings


class LevelCheck(NamedTuple):
    name: str
    driver: str
    report: Power | Trouble

    @property
    def problem(self) -> str | None:
        if isinstance(self.report, Trouble):
            return self.report.cause
        return None if self.report is Power.ON else OFF_WHILE_UP


FenceChecks = Mapping[str, list[LevelCheck]]
"""The result for each fence level, by node name.

If the node has no Secret for a fence driver, that driver adds nothing to the list.
"""


@dataclass
class FenceReport:
    """The state of the fences of the nodes that one policy would fence.

    Each part is keyed by node name.
    """

    working: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    unfenceable: dict[str, str] = field(default_factory=dict)
    """The nodes on which no level works, each with the cause."""
    degraded: dict[str, str] = field(default_factory=dict)
    """The nodes on which one level works and another does not, each with the cause."""


def drivers_to_check(snapshot: Snapshot) -> dict[str, frozenset[str]]:
    """For each node name, the fence drivers that some policy turns on."""
    found = defaultdict[str, frozenset[str]](frozenset)
    for policy in failover_policies(snapshot):
        if (spec := policy.failover.fencing) and spec.drivers:
            for node in _fenced_by(snapshot, policy):
                found[node.name] |= spec.drivers
    return dict(found)


def fence_report(
    snapshot: Snapshot, policy: FailoverPolicy, checks: FenceChecks, watchdogs: Sightings | None
) -> FenceReport:
    """Sorts the nodes that the policy would fence by whether their fencing works, as last checked.

    The watchdog counts as one more fence level. `watchdogs` is None until its agents' Leases have
    been listed.
    """
    report = FenceReport()
    drivers = policy.failover.fencing.drivers if policy.failover.fencing else ()
    for node in sorted(_fenced_by(snapshot, policy), key=lambda each: each.name):
        name, spec = node.name, policy.watchdog_of(node)
        levels = [level for level in checks.get(name, ()) if level.driver in drivers]
        problems = {level.name: level.problem for level in levels if level.problem}
        works, is_checked = len(problems) < len(levels), name in checks or not drivers
        if spec and (watchdogs is None or not node.ready):
            is_checked = False
        elif spec and watchdogs is not None:
            watchdog = check_watchdog(node, watchdogs.get(name), spec)
            works = works or watchdog.works
            if watchdog.is_degraded or not watchdog.works:
                problems["watchdog"] = watchdog.detail
        if is_checked and not works:
            report.unfenceable[name] = by_level(problems) or "it has no Secret"
        elif not is_checked or not node.ready:  # Then its last check only gets older.
            report.unchecked.append(name)
        elif problems:
            report.degraded[name] = by_level(problems)
        else:
            report.working.append(name)
    return report


def _fenced_by(snapshot: Snapshot, policy: FailoverPolicy) -> list[Node]:
    if not (spec := policy.failover.fencing):
        return []
    nodes = filter(policy.fencing_of, filter(policy.looks_after, snapshot.nodes))
    return [node for node in nodes if not is_spared_as_control_plane(node, spec)]
