"""What the last look at each node's fence devices showed, while the node was up."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from respread.failover.fencing import Power, Trouble, by_level, is_spared_as_control_plane
from respread.failover.members import FailoverPolicy, failover_policy
from respread.state import Node, Snapshot

OFF_WHILE_UP = "a device reports off while the node is up, so it may be another machine's"


class LevelCheck(NamedTuple):
    name: str
    driver: str
    devices: str
    report: Power | Trouble
    off_since: datetime | None
    """The first check since which a device has been off, with none that found it on."""

    @property
    def problem(self) -> str | None:
        if isinstance(self.report, Trouble):
            return self.report.cause
        return None if self.report is Power.ON else OFF_WHILE_UP


FenceChecks = Mapping[str, list[LevelCheck]]
"""By node name. A driver without a Secret has no level."""


@dataclass
class FenceReport:
    """On the nodes that one policy would fence, by name."""

    working: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    unfenceable: dict[str, str] = field(default_factory=dict)
    """No level works, and why."""
    degraded: dict[str, str] = field(default_factory=dict)
    """One level works, and why another does not."""


def level_check(
    earlier: list[LevelCheck], level: tuple[str, str, str], report: Power | Trouble, now: datetime
) -> LevelCheck:
    """`level` is its name, driver and devices."""
    since = next((each.off_since for each in earlier if each.devices == level[2]), None)
    if isinstance(report, Power):
        since = None if report is Power.ON else since or now
    return LevelCheck(*level, report, since)


def drivers_to_check(snapshot: Snapshot) -> dict[str, frozenset[str]]:
    """By node name."""
    found = defaultdict[str, frozenset[str]](frozenset)
    for policy in filter(None, (failover_policy(snapshot, p.name) for p in snapshot.policies)):
        if spec := policy.failover.fencing:
            for node in _fenced_by(snapshot, policy):
                found[node.name] |= spec.drivers
    return dict(found)


def fence_report(snapshot: Snapshot, policy: FailoverPolicy, checks: FenceChecks) -> FenceReport:
    report = FenceReport()
    drivers = policy.failover.fencing.drivers if policy.failover.fencing else ()
    for name, is_ready in sorted((n.name, n.ready) for n in _fenced_by(snapshot, policy)):
        levels = [level for level in checks.get(name, ()) if level.driver in drivers]
        problems = {level.name: level.problem for level in levels if level.problem}
        if name in checks and len(problems) == len(levels):
            report.unfenceable[name] = by_level(problems) or "it has no Secret"
        elif name not in checks or not is_ready:  # Then its last check only gets older.
            report.unchecked.append(name)
        elif problems:
            report.degraded[name] = by_level(problems)
        else:
            report.working.append(name)
    return report


def was_off_while_up(checks: list[LevelCheck], devices: str, life: datetime) -> bool:
    """If the node has shown life since, that level's Off would prove nothing."""
    same = (each for each in checks if each.devices == devices)
    return any(each.off_since and each.off_since < life for each in same)


def _fenced_by(snapshot: Snapshot, policy: FailoverPolicy) -> list[Node]:
    if not (spec := policy.failover.fencing):
        return []
    nodes = filter(policy.looks_after, snapshot.nodes)
    return [node for node in nodes if not is_spared_as_control_plane(node, spec)]
