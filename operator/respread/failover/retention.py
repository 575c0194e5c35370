"""How long NodeFailovers are kept, and what becomes of those whose Node is deleted."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import CaughtWorkload, Fate, NodeFailover
from respread.api.v1alpha1.nodefailover import (
    FailoverPhase,
    FailoverStatus,
    FencePhase,
    PowerOn,
    PowerOnPhase,
)
from respread.failover import guards
from respread.failover.summary import NODE_IS_DUE_AFTER
from respread.meta import LONG_AGO
from respread.state import Snapshot

KEPT_FOR = timedelta(days=7)
KEPT_PER_NODE = 10
KEPT_OF_DELETED_NODES = 200

_Expiries = Iterator[tuple[NodeFailover, datetime]]


def expiries(records: list[NodeFailover]) -> _Expiries:
    """When each of one node's records may be deleted. `records` has the oldest first."""
    for newer, record in enumerate(reversed(records)):
        status = record.status
        if status.recovered_at and not (status.holds_taint or status.false_proof):
            expiry = status.recovered_at + KEPT_FOR * (newer < KEPT_PER_NODE)
            yield record, max(expiry, (status.power_on_at or LONG_AGO) + guards.PROBATION)


def expiries_without_node(snapshot: Snapshot) -> _Expiries:
    """The same for the closed records of all deleted Nodes."""
    ends = [
        (record, status.recovered_at or status.node_deleted_at)
        for record in snapshot.failovers
        if (status := record.status).node_deleted_at
    ]
    for newer, (record, end) in enumerate(sorted(ends, key=lambda each: each[1], reverse=True)):
        yield record, end + KEPT_FOR * (newer < KEPT_OF_DELETED_NODES)


def without_node(record: NodeFailover, now: datetime, *, is_back: bool) -> FailoverStatus:
    """The status of a NodeFailover whose Node is deleted.

    It stays open while the machine may be off on our command, unless `is_back` says that a new Node
    of that name is Ready. Otherwise it is closed, and only tells what happened.
    """
    status, stamp = record.status, now.replace(microsecond=0)
    if status.node_deleted_at:
        return status
    past = FailoverStatus(
        phase=FailoverPhase.RECOVERED,
        message=status.message if status.false_proof else "the Node was deleted",
        false_proof=status.false_proof,
        silent_since=status.silent_since,
        proof=status.proof,
        recovered_at=status.recovered_at,
        workloads=[_left(each, status.recovered_at, stamp) for each in status.workloads],
    )
    may_be_off = record.may_be_off_on_our_command or _may_yet_go_off(record, now)
    if is_back or not may_be_off or not (fence := status.fence):
        return past.replace(node_deleted_at=stamp)
    message = (
        "the Node was deleted, and its machine may be off on Respread's command; "
        "power it on if it is still wanted, and delete this NodeFailover"
    )
    phase = FencePhase.CALLED_OFF if fence.is_running else fence.phase
    return past.replace(
        phase=FailoverPhase.RELEASED,
        message=message,
        deadline=record.created + NODE_IS_DUE_AFTER,
        fence=fence.replace(phase=phase, started_at=None, commanded_at=None),
        power_on=PowerOn(
            phase=PowerOnPhase.STAYS_OFF, message=message, commanded_at=status.power_on_at
        ),
    )


def _left(caught: CaughtWorkload, back: datetime | None, now: datetime) -> CaughtWorkload:
    if not caught.is_followed:
        return caught
    if caught.fate == Fate.NODE_RETURNED:
        return caught.replace(left_at=back or now)
    message = "its node was deleted"
    return caught.replace(fate=Fate.LEFT_TO_OWNER, waiting_for=None, message=message, left_at=now)


def _may_yet_go_off(record: NodeFailover, now: datetime) -> bool:
    """Whether a slow device may still carry out our power-off command: the command is less than an
    hour old, and no device has reported Off."""
    sent = record.status.fence
    if not sent or not sent.last_command_at or sent.off_at:
        return False
    return now < sent.last_command_at + guards.COMMAND_EXPLAINS_FOR
