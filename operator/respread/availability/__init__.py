"""Whether a workload is up, and if not, why and since when."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from respread.api import Downtime
from respread.availability.troubles import (
    Trouble,
    of_missing_pod,
    of_pod,
    of_refusal,
    of_vm,
    serves,
)
from respread.availability.units import Unit, unit_of, unit_uids
from respread.state import Pod, Snapshot
from respread.workloads.adapter import holds_a_volume

PATIENCE = timedelta(minutes=5)
"""How long a trouble that can pass by itself may last before it needs a person."""
_REPLACED_WITHIN = timedelta(minutes=10)
"""Kubernetes evicts a dead node's pods after five minutes, unless they tolerate it longer."""
_STARTING = (Downtime.NOT_READY, Downtime.NO_POD)


class State(StrEnum):
    UP = "Up"
    DEGRADED = "Degraded"
    DOWN = "Down"
    STOPPED = "Stopped"
    UNKNOWN = "Unknown"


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
            is_placed = _is_starting(trouble) or trouble.reason == Downtime.FAILING
            return None if is_placed else trouble.since + PATIENCE
        return trouble.since + PATIENCE * (not trouble.reason.needs_a_person)

    @property
    def is_news_from(self) -> datetime | None:
        """From when on the trouble is reported. Every rollout has a replica that is starting."""
        if not (trouble := self.trouble) or not trouble.since:
            return None
        return trouble.since + PATIENCE * (self.ready > 0 and _is_starting(trouble))


def _is_starting(trouble: Trouble) -> bool:
    return trouble.reason in _STARTING and not trouble.is_refusal


def availability_of(snapshot: Snapshot, unit: Unit, now: datetime) -> Availability:
    ready = sum(serves(snapshot, pod) for pod in unit.pods)
    if ready >= unit.wanted:
        return Availability(min(ready, unit.wanted), unit.wanted)
    waiting = [pod for pod in unit.pods if not serves(snapshot, pod)]
    troubles = _troubles(snapshot, unit, waiting, now)
    worst = min(troubles, key=lambda each: (list(Downtime).index(each.reason), each.message))
    is_short = sum(pod.live for pod in unit.pods) < unit.wanted
    if is_short and (refusal := of_refusal(snapshot, unit, ready)):
        troubles = [refusal, *(each for each in troubles if each.reason != Downtime.NO_POD)]
        worst = refusal if worst.reason in (Downtime.NODE_DOWN, *_STARTING) else worst
    # A workload is short of a replica from the first loss, and down from the last.
    since = (min if ready else max)((each.since for each in troubles if each.since), default=None)
    if outages := _outages_behind(snapshot, unit, waiting, since):
        began = min(outages) if ready else max((*outages, *_served_until(unit, max(outages))))
        since = min(since or began, began)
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
    needed = {claim for p in waiting if p.live and not _has_served(p) for claim in p.claims}
    in_the_way = (
        pod
        for pod in waiting
        if pod.deleting and not pod.finished
        if is_short or (needed.intersection(pod.claims) and holds_a_volume(snapshot, pod))
    )
    causes = [*(pod for pod in waiting if pod.live), *in_the_way]
    found = list(filter(None, (of_pod(snapshot, pod, now) for pod in causes)))
    if unit.is_a_vm and (of_the_vm := of_vm(snapshot, unit)):
        found.append(of_the_vm)
    return found or [of_missing_pod(snapshot, unit)]


def _outages_behind(
    snapshot: Snapshot, unit: Unit, waiting: Sequence[Pod], since: datetime | None
) -> list[datetime]:
    """When the nodes failed that this workload has yet to recover from.

    `since` is when its present pods' trouble began, which may be that of mere replacements.
    """
    nodes = (snapshot.nodes.named(pod.node) for pod in waiting if not pod.finished)
    failed = (node.since for node in nodes if node and not node.ready)
    return [
        *(record.spec.since for record in snapshot.failovers_awaiting[unit.caught_as]),
        *(time for time in failed if since and since <= time + _REPLACED_WITHIN),
    ]


def _served_until(unit: Unit, outage: datetime) -> Iterator[datetime]:
    """When each replica that the outage left alone stopped being Ready."""
    for pod in unit.pods if unit.wanted > 1 else ():
        if pod.live and pod.unready_since and (pod.created < outage or _has_served(pod)):
            yield pod.unready_since


def _has_served(pod: Pod) -> bool:
    """A pod that has never been Ready is not Ready from about its creation."""
    return pod.unready_since is not None and pod.unready_since > pod.created + PATIENCE
