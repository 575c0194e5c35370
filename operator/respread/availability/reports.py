"""The availability of each workload that a policy selects, as the operator keeps it."""

import heapq
from datetime import datetime

from respread.api.v1alpha1.policy_status import AvailabilitySummary, DownWorkload
from respread.availability import Availability, availability_of
from respread.availability.units import unit_of
from respread.state import Snapshot
from respread.state.selection import Assigned, Assignments, selecting

_MOST_LISTED = 20


class Report(Assigned, frozen=True, kw_only=True):
    kind: str
    found: Availability | None = None
    """None while the workload is up, or only has a replica that is still starting."""
    began: datetime | None = None
    """When the present trouble began, even if it is not reported yet."""
    is_down: bool = False
    next_look: datetime | None = None


class Reports(Assignments[Report]):
    def __init__(self) -> None:
        super().__init__()
        self.in_trouble = self.by(lambda each: each.began is not None)
        self.listed_under = self.index(lambda r: (r.policy, *r.overridden) if r.found else ())


def report_of(snapshot: Snapshot, uid: str, last: Report | None, now: datetime) -> Report | None:
    """None for a workload that is stopped, or that no policy with spread or failover selects."""
    if not (unit := unit_of(snapshot, uid)) or not unit.wanted:
        return None
    specs = selecting(snapshot, unit.namespace, unit.labels)
    if not (names := [policy.name for policy, spec in specs if spec.spread or spec.failover]):
        return None
    found, began = availability_of(snapshot, unit, now), None
    if found.trouble:
        stamp = now.replace(microsecond=0)
        # A kubelet's clock may be ahead.
        known = found.trouble.since if (found.trouble.since or stamp) <= stamp else None
        is_alike = last and last.is_down == (not found.ready)
        began = known or (last.began if last and is_alike else None) or stamp
        # A workload whose pods keep being replaced has been down since before its newest pod.
        if last and last.began and last.is_down and not found.ready:
            began = min(began, last.began)
        found = found._replace(trouble=found.trouble._replace(since=began))
    is_news_from = found.is_news_from
    return Report(
        uid=uid,
        name=unit.name,
        namespace=unit.namespace,
        kind=unit.kind,
        policy=names[0],
        overridden=tuple(names[1:]),
        found=found if is_news_from and is_news_from <= now else None,
        began=began,
        is_down=not found.ready,
        next_look=is_news_from if is_news_from and is_news_from > now else None,
    )


def summary_for(policy: str, reports: Reports) -> AvailabilitySummary:
    listed = [_listed(each) for each in reports.listed_under[policy] if each.policy == policy]
    down = sum(not each.ready for each in listed)
    return AvailabilitySummary(
        workloads=len(reports.won_by[policy]),
        down=down,
        degraded=len(listed) - down,
        worst=heapq.nsmallest(_MOST_LISTED, listed, key=severity),
    )


def severity(each: DownWorkload) -> tuple[bool, bool, datetime, str, str]:
    """A sort key that puts the worst first."""
    return (
        bool(each.ready),
        not each.deadline,
        each.deadline or each.since,
        each.namespace,
        each.name,
    )


def _listed(report: Report) -> DownWorkload:
    assert report.found
    assert report.found.trouble
    assert report.began
    (ready, wanted, _), trouble = report.found, report.found.trouble
    return DownWorkload(
        kind=report.kind,
        namespace=report.namespace,
        name=report.name,
        ready=ready,
        wanted=wanted,
        reason=trouble.reason,
        message=trouble.message,
        node=trouble.node,
        since=report.began,
        deadline=report.found.deadline,
    )
