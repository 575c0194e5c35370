"""What happened in an outage and when, and each workload's downtime, from its record alone."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from respread.api import CaughtWorkload, Fate, NodeFailover


class Ending(StrEnum):
    """How a workload's downtime ended."""

    RUNNING = "Running"
    STILL_DOWN = "StillDown"
    NOT_WANTED = "NotWanted"
    UNKNOWN = "Unknown"
    """The workload was not seen to run again, so its downtime is only a lower bound."""


class WorkloadDowntime(NamedTuple):
    caught: CaughtWorkload
    ending: Ending
    until: datetime
    downtime: timedelta


class OutageHistory(NamedTuple):
    record: NodeFailover
    workloads: list[WorkloadDowntime]

    @property
    def downtime(self) -> timedelta:
        return sum((each.downtime for each in self.workloads), timedelta())

    @property
    def longest(self) -> timedelta:
        return max((each.downtime for each in self.workloads), default=timedelta())

    def milestones(self) -> Iterator[tuple[str, datetime]]:
        """What happened to the node and its workloads as a whole, as far as it has."""
        status, workloads = self.record.status, [each.caught for each in self.workloads]
        yield "not Ready", self.record.spec.since
        if status.proof:
            yield f"proof ({status.proof.kind})", status.proof.at
        if releases := [each.released_at for each in workloads if each.released_at]:
            yield "released", max(releases)
        awaited = [each for each in self.workloads if each.ending != Ending.NOT_WANTED]
        if awaited and all(each.ending == Ending.RUNNING for each in awaited):
            yield "running again", max(each.until for each in awaited)
        if status.recovered_at:
            yield "node back", status.recovered_at
        elif status.node_deleted_at:
            yield "Node deleted", status.node_deleted_at

    def last_time(self) -> datetime:
        return max((*(at for _, at in self.milestones()), *(w.until for w in self.workloads)))


def outage_history(
    record: NodeFailover, now: datetime, namespace: str | None = None
) -> OutageHistory:
    own = (each for each in record.status.workloads if namespace in (None, each.namespace))
    return OutageHistory(record, [_downtime(record, each, now) for each in own])


def _downtime(record: NodeFailover, caught: CaughtWorkload, now: datetime) -> WorkloadDowntime:
    """Downtime runs from when the node stopped being Ready until the workload was Ready again."""
    if caught.running_at:
        ending, until = Ending.RUNNING, caught.running_at
    elif not caught.fate.is_final:
        ending, until = Ending.STILL_DOWN, now.replace(microsecond=0)
    else:
        ending = Ending.NOT_WANTED if caught.fate == Fate.NOT_WANTED else Ending.UNKNOWN
        until = caught.left_at or caught.released_at or record.status.recovered_at or record.created
    until = max(until, record.spec.since)
    return WorkloadDowntime(caught, ending, until, until - record.spec.since)
