"""What to do next about a node: create and end its NodeFailovers, advance them, and label its
pods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from respread.api import Fate, NodeFailover, Reference
from respread.api.v1alpha1.nodefailover import FailoverSpec, FailoverStatus
from respread.decisions import EditPod, FailoverWrite, ForceDelete, SetTaint
from respread.failover import fence, guards
from respread.failover.events import Ask, DeviceCall, Event, LastCheck, News, RetractConfirmation
from respread.failover.fates import followed_until, stalls_at
from respread.failover.machine import transition
from respread.failover.marks import mark_edits
from respread.failover.outage import Facts, Outage
from respread.failover.release import may_store_later
from respread.failover.retention import expiries, expiries_without_node, without_node
from respread.meta import LONG_AGO
from respread.state import Snapshot
from respread.state.nodes import OUT_OF_SERVICE

ASKED_AHEAD = timedelta(seconds=10)
"""How long before `after` ends a fence device is asked. Its answer counts for FRESH_FOR."""


@dataclass(frozen=True)
class CreateRecord:
    spec: FailoverSpec


@dataclass(frozen=True)
class UpdateStatus:
    record: NodeFailover
    status: FailoverStatus


@dataclass(frozen=True)
class Retract:
    record: NodeFailover


@dataclass(frozen=True)
class DeleteRecord:
    record: NodeFailover


RecordStep = CreateRecord | UpdateStatus | Retract | DeleteRecord


class Steps(NamedTuple):
    first: RecordStep | None = None
    """A write to a NodeFailover, if one is needed. The rest waits until it succeeds."""
    writes: Sequence[EditPod | FailoverWrite] | None = None
    """The pod labels, taints, force-deletes and Lease closings that are wanted, in any order.

    None if they were not worked out in this turn; an empty list means that none is wanted.
    """
    device: DeviceCall | None = None
    expired: Sequence[DeleteRecord] = ()
    until: datetime | None = None
    """When to decide again, even if the cluster has not changed."""
    early: Ask | None = None
    """The first question of a fence that is about to start. It can be put to the device now."""


def next_steps(snapshot: Snapshot, name: str, facts: Facts | None, now: datetime) -> Steps:
    """The next steps for a node. `facts` is None if the Node has been deleted."""
    is_unreadable = snapshot.unreadable_about(name) is not None
    uid = facts.node.uid if facts else None
    orphans = [record for record in snapshot.failovers_of(name) if record.spec.node.uid != uid]
    for record in () if is_unreadable else orphans:
        status = without_node(record, now, is_back=bool(facts and facts.node.ready))
        if status != record.status:
            return Steps(UpdateStatus(record, status))
    kept = [*expiries(facts.records if facts else [])]
    if orphans:
        kept += (each for each in expiries_without_node(snapshot) if each[0].spec.node.name == name)
    expired = [] if is_unreadable else [DeleteRecord(record) for record, at in kept if at <= now]
    until = min((at for _, at in kept if at > now), default=None)
    if not facts:
        marks = [] if is_unreadable else mark_edits(snapshot, name, [])
        return Steps(writes=marks, expired=expired, until=until)
    outages = [Outage(facts, record, now) for record in facts.records]
    first: RecordStep | None = None
    writes: list[EditPod | FailoverWrite] = []
    device = None
    for record in facts.records:
        status, effects = transition(record, Event(facts), now)
        if RetractConfirmation() in effects:
            return Steps(Retract(record))
        if _says_nothing(status):
            return Steps(DeleteRecord(record))
        deletes = sum(isinstance(each, ForceDelete) for each in effects)
        is_news = status != record.status and not may_store_later(record.status, status, deletes)
        if is_news and not first:
            first = UpdateStatus(record, status)
        writes += [each for each in effects if isinstance(each, FailoverWrite)]
        device = next((each for each in effects if isinstance(each, DeviceCall)), device)
    until = min((t for t in (until, *_deadlines(facts, outages)) if t and t > now), default=None)
    if is_unreadable:  # That record may explain the taint and the marks, and may be the open one.
        return Steps(first, writes, device, until=until)
    if not first and (opening := _opening(facts, now)):
        return Steps(opening)
    stranded = [member for outage in outages for member in outage.stranded]
    marked = [pod for m in stranded if m.policy.record.enforces(now) for pod in m.pods]
    writes += [*_untaint(facts), *mark_edits(snapshot, name, marked)]
    return Steps(first, writes, device, expired, until, _early_question(facts, now))


def steps_after(news: News, facts: Facts, now: datetime) -> Steps:
    """The next steps after a fence device has answered, a power command has failed, or a power
    command is ready for its last check."""
    if not (record := next((each for each in facts.records if each.is_open), None)):
        return Steps()
    status, effects = transition(record, Event(facts, news), now)
    device = next((each for each in effects if isinstance(each, DeviceCall)), None)
    return Steps(UpdateStatus(record, status) if status != record.status else None, None, device)


def still_due(write: FailoverWrite, facts: Facts, now: datetime) -> FailoverWrite | None:
    """Decides a write again on fresh facts, just before it is sent.

    Returns the up-to-date write, or None if it is no longer needed or allowed.
    """
    if isinstance(write, SetTaint) and not write.present:
        is_unreadable = facts.snapshot.unreadable_about(facts.node.name)
        return None if is_unreadable else next(_untaint(facts), None)
    event = Event(facts, LastCheck(write))
    effects = (each for record in facts.records for each in transition(record, event, now).effects)
    return next((each for each in effects if isinstance(each, FailoverWrite)), None)


def _opening(facts: Facts, now: datetime) -> CreateRecord | None:
    node, records = facts.node, facts.records
    if node.ready or any(record.is_open for record in records):
        return None
    is_due = any(node.since + member.policy.failover.after <= now for member in facts.members)
    if is_due or (records and fence.inherited(records[-1], node, node.since)):
        reference = Reference(name=node.name, uid=node.uid)
        return CreateRecord(FailoverSpec(node=reference, since=node.since))
    return None


def _early_question(facts: Facts, now: datetime) -> Ask | None:
    """What the fence device will be asked when `after` ends, if that is soon and no guard would
    bar the power-off then."""
    node = facts.node
    due = min((node.since + m.policy.failover.after for m in facts.members), default=None)
    if not due or not due - ASKED_AHEAD <= now < due or any(r.is_open for r in facts.records):
        return None
    record = NodeFailover(
        uid="",
        name="",
        created=due,
        spec=FailoverSpec(node=Reference(name=node.name, uid=node.uid), since=node.since),
        status=FailoverStatus(),
        confirmed_at=None,
        confirmer_wrote_more=False,
    )
    outage = Outage(facts, record, due)
    # A device that refuses its password may lock the account after a few more calls.
    if not outage.node_policy or node.name in outage.node_policy.record.unfenceable_nodes:
        return None
    started = outage.recording(fence=fence.started_or_called_off(outage))
    return fence.question(started, needs_fresh_proof=False)


def _says_nothing(status: FailoverStatus) -> bool:
    may_be_off = status.fence and status.fence.to_restore
    return not (
        status.workloads
        or status.holds_taint
        or status.false_proof
        or status.power_on
        or may_be_off
    )


def _untaint(facts: Facts) -> Iterator[SetTaint]:
    is_held = any(record.status.holds_taint for record in facts.records)
    if facts.node.carries(OUT_OF_SERVICE) and not is_held:
        yield SetTaint(facts.node, OUT_OF_SERVICE, present=False)


def _deadlines(facts: Facts, outages: list[Outage]) -> Iterator[datetime | None]:
    """The times at which `next_steps` may decide differently, even if the cluster is unchanged."""
    since = next((o.record.spec.since for o in outages if not o.is_over), facts.node.since)
    for member in facts.members:
        due = since + member.policy.failover.after
        yield from (due, member.policy.record.paused_until)
        yield due - ASKED_AHEAD if member.policy.failover.fencing else None
    for outage in outages:
        restarting = (w for w in outage.status.workloads if w.fate == Fate.RESTARTING)
        yield from (stalls_at(facts.snapshot, caught) for caught in restarting)
        yield followed_until(outage) if outage.is_over and outage.status.awaited else None
    for outage in (each for each in outages if not each.is_over):
        bars = [
            guards.bar_on_taint(outage, guards.SHOWN),
            guards.bar_on_power_off(outage, guards.SHOWN),
            guards.bar_on_reset(outage, guards.SHOWN),
            guards.bar_on_power_on(outage, guards.SHOWN),
            *(bar for _, bar in guards.bars_on_deletes(outage, outage.stranded, guards.EVERY)),
        ]
        yield from (bar.until for bar in bars if bar)
        yield (outage.fence.last_command_at or LONG_AGO) + guards.COMMAND_EXPLAINS_FOR
