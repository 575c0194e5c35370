"""Whether a workload is up, and if not, why and since when."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from respread.api import Downtime
from respread.availability.troubles import Trouble, of_missing_pod, of_pod, of_vm, serves
from respread.availability.units import Unit, unit_of, unit_uids
from respread.state import Pod, Snapshot

PATIENCE = timedelta(minutes=5)
"""How long a trouble that can pass by itself may last before it needs a person."""
_STARTING = (Downtime.NOT_READY, Downtime.NO_POD)


class State(StrEnum):
    UP = "Up"
    DEGRADED = "Degraded"
    DOWN = "Down"
    STOPPED = "Stopped"


class Availability(NamedTuple):
    ready: int
    wanted: int
    trouble: Trouble | None = None

    @property
    def state(self) -> State:
        if not self.wanted:
            return State.STOPPED
        return State.UP if not self.trouble else State.DEGRADED if self.ready else State.DOWN

    @property
    def deadline(self) -> datetime | None:
        """From when on a person is needed.

        None for a workload that serves while a replica fails or is not Ready: a standby may be
        meant to stay so, and the rest is no matter of placement.
        """
        if not (trouble := self.trouble) or not trouble.since:
            return None
        if self.ready:
            is_placed = trouble.reason in (*_STARTING, Downtime.FAILING)
            return None if is_placed else trouble.since + PATIENCE
        return trouble.since + PATIENCE * (not trouble.reason.needs_a_person)

    @property
    def is_news_from(self) -> datetime | None:
        """From when on the trouble is reported. Every rollout has a replica that is starting."""
        if not (trouble := self.trouble) or not trouble.since:
            return None
        return trouble.since + PATIENCE * (self.ready > 0 and trouble.reason in _STARTING)


def availability_of(snapshot: Snapshot, unit: Unit, now: datetime) -> Availability:
    ready = sum(serves(snapshot, pod) for pod in unit.pods)
    if ready >= unit.wanted:
        return Availability(min(ready, unit.wanted), unit.wanted)
    waiting = [pod for pod in unit.pods if not serves(snapshot, pod)]
    troubles = _troubles(snapshot, unit, waiting, now)
    worst = min(troubles, key=lambda each: (list(Downtime).index(each.reason), each.message))
    # A workload is short of a replica from the first loss, and down from the last.
    times = [each.since for each in troubles if each.since]
    since = (min if ready else max)(times, default=None)
    earlier = (*_recorded_outages(snapshot, unit), *_lost_with_nodes(snapshot, waiting, ready))
    since = min(filter(None, (since, *earlier)), default=None)
    return Availability(ready, unit.wanted, worst._replace(since=since))


def down_in(snapshot: Snapshot, now: datetime) -> Iterator[tuple[Unit, Trouble]]:
    """The workloads and VMs that should run and have no Ready replica, by namespace and name."""
    units = filter(None, (unit_of(snapshot, uid) for uid in unit_uids(snapshot)))
    for unit in sorted(units, key=lambda each: (each.namespace, each.name, each.kind)):
        found = availability_of(snapshot, unit, now)
        if found.trouble and not found.ready:
            yield unit, found.trouble


def _troubles(
    snapshot: Snapshot, unit: Unit, waiting: Sequence[Pod], now: datetime
) -> list[Trouble]:
    live = [pod for pod in unit.pods if pod.live]
    # A pod that is being deleted matters only while it has not been replaced, or holds a volume.
    is_short = len(live) < unit.wanted
    causes = [p for p in waiting if p.live or (not p.finished and (is_short or p.claims))]
    found = list(filter(None, (of_pod(snapshot, pod, now) for pod in causes)))
    if unit.is_a_vm and (of_the_vm := of_vm(snapshot, unit)):
        found.append(of_the_vm)
    return found or [of_missing_pod(snapshot, unit)]


def _recorded_outages(snapshot: Snapshot, unit: Unit) -> list[datetime]:
    """When the outages began that this workload has yet to recover from."""
    return [
        record.spec.since
        for record in snapshot.failovers_following[unit.namespace]
        if any(each.is_followed and unit.includes(each) for each in record.status.workloads)
    ]


def _lost_with_nodes(snapshot: Snapshot, waiting: Sequence[Pod], ready: int) -> list[datetime]:
    """When the trouble began, if it began with dead nodes and only replacements wait now."""
    nodes = (snapshot.nodes.named(pod.node) for pod in waiting if not pod.finished)
    times = [node.since for node in nodes if node and not node.ready]
    if not times:
        return []
    began = (min if ready else max)(times)
    older = [p for p in waiting if p.live and p.created < began and p.unready_since]
    return [began] if ready or all((p.unready_since or began) <= began for p in older) else []
