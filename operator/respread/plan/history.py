"""Chooses and counts the records that `respread history` shows."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from respread.api import Cause, PodMove
from respread.failover.history import Ending, OutageHistory, WorkloadDowntime, outage_history
from respread.meta import LONG_AGO
from respread.state import Snapshot


class History(NamedTuple):
    outages: list[OutageHistory]
    moves: list[PodMove]
    """Like the outages, oldest first."""

    @property
    def workloads(self) -> list[WorkloadDowntime]:
        return [each for outage in self.outages for each in outage.workloads]

    @property
    def distinct_workloads(self) -> int:
        return len({each.caught.key for each in self.workloads})

    @property
    def downtime(self) -> timedelta:
        return sum((each.downtime for each in self.outages), timedelta())

    @property
    def is_complete(self) -> bool:
        """Whether the end of every downtime is known."""
        return all(each.ending in (Ending.RUNNING, Ending.NOT_WANTED) for each in self.workloads)

    @property
    def move_counts(self) -> list[tuple[Cause, str, int]]:
        """How many moves had each cause and outcome. An open move has its phase instead."""
        counts = Counter((m.spec.cause, m.status.outcome or m.status.phase) for m in self.moves)
        return [(cause, outcome, count) for (cause, outcome), count in sorted(counts.items())]


def history_of(
    snapshot: Snapshot, start: datetime, now: datetime, namespace: str | None
) -> History:
    """The outages and moves that were not over before `start`. Each is shown whole."""
    records = sorted(snapshot.failovers, key=lambda each: (each.spec.since, each.name))
    found = (outage_history(record, now, namespace) for record in records)
    outages = [
        each
        for each in found
        if each.record.is_open or each.last_time() >= start
        if each.workloads or not namespace
    ]
    own = (move for move in snapshot.moves if namespace in (None, move.namespace))
    moves = (move for move in own if move.is_open or move.ended >= start)
    return History(outages, sorted(moves, key=lambda move: (move.created, move.path)))


def latest_time_in(snapshot: Snapshot) -> datetime:
    """The latest time that a dump's records show. It stands for the time of the dump."""
    outages = (outage_history(record, LONG_AGO) for record in snapshot.failovers)
    times = (
        *(time for each in outages for time in (each.last_time(), each.record.created)),
        *(move.ended for move in snapshot.moves),
    )
    return max(times, default=LONG_AGO)
