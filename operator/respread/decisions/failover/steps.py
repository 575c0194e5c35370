"""What to do next about a node. Nothing is touched until its record is up to date."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from respread.decisions.failover import fencing
from respread.decisions.failover.fates import stalls_at
from respread.decisions.failover.guards import settling
from respread.decisions.failover.holds import hold_on, may_taint
from respread.decisions.failover.outage import Outage, Site
from respread.decisions.failover.phases import status_now
from respread.decisions.failover.storms import Calm
from respread.decisions.failover.writers import Evidence, evidence_on
from respread.decisions.marks import is_marked_stranded
from respread.decisions.waiting import Wait
from respread.model.leases import Lease
from respread.model.nodefailover import FailoverSpec, FailoverStatus, NodeFailover
from respread.model.nodes import OUT_OF_SERVICE, Node
from respread.model.pods import STRANDED, Pod
from respread.model.reasons import Fate, PolicyReason
from respread.model.schema import Reference
from respread.model.snapshot import Snapshot

KEPT_FOR = timedelta(days=7)
KEPT_PER_NODE = 10


@dataclass(frozen=True)
class Open:
    spec: FailoverSpec


@dataclass(frozen=True)
class Note:
    record: NodeFailover
    status: FailoverStatus


@dataclass(frozen=True)
class Retract:
    """Take back a void confirmation, so that it can be given again."""

    record: NodeFailover


@dataclass(frozen=True)
class Discard:
    record: NodeFailover


@dataclass(frozen=True)
class Mark:
    pod: Pod
    stranded: bool


@dataclass(frozen=True)
class SetTaint:
    node: Node
    present: bool


@dataclass(frozen=True)
class ForceDelete:
    pod: Pod
    evidence: tuple[Evidence, ...]
    """Without proof, what shows that no second writer can reach its disks."""


Paperwork = Open | Note | Retract | Discard
Action = Mark | SetTaint | ForceDelete
Step = Paperwork | Action


def next_steps(
    snapshot: Snapshot,
    name: str,
    lease: Lease | None,
    calm: Calm,
    now: datetime,
    obstacles: Mapping[str, str],
) -> list[Step] | Wait:
    """The steps are independent, so one that hangs or is refused need not hold up the others."""
    if snapshot.unreadable_about(name):
        return Wait()
    node, records = snapshot.nodes.named(name), snapshot.failovers_of(name)
    if orphans := [each for each in records if not node or each.spec.node.uid != node.uid]:
        return [Discard(record) for record in orphans]
    if not node:
        return list(_marks(snapshot, name, [])) or Wait()
    site = Site(snapshot, node, lease, calm, now, obstacles)
    outages = [Outage(site, record) for record in records]
    if intent := next(filter(None, map(_paperwork, outages)), None) or _opening(site, records):
        return [intent]
    steps: list[Step] = [
        *disruptions(site),
        *_marks(snapshot, name, list(_to_mark(outages))),
        *(Discard(record) for record, expiry in _expiries(records) if expiry <= now),
    ]
    if steps:
        return steps
    return Wait(min((t for t in _deadlines(site, outages) if t and t > now), default=None))


def disruptions(site: Site) -> list[SetTaint | ForceDelete]:
    """Asked again right before each call. None is made on facts that the record lacks."""
    outages = [Outage(site, record) for record in site.records]
    if site.snapshot.unreadable_about(site.node.name) or not all(map(_is_recorded, outages)):
        return []
    return [*_taint(site.node, outages), *_deletions(outages)]


def _is_recorded(outage: Outage) -> bool:
    status = outage.record.status
    is_same = outage.life == status.last_sign_of_life and outage.proof in (None, status.proof)
    return outage.record.spec.node.uid == outage.site.node.uid and (outage.is_over or is_same)


def _paperwork(outage: Outage) -> Step | None:
    record, status = outage.record, status_now(outage)
    if record.spec.confirmed_off and not outage.is_confirmed and not outage.is_over:
        return Retract(record)
    if not (status.workloads or status.holds_taint or status.false_proof):
        return Discard(record)
    return Note(record, status) if status != record.status else None


def _opening(site: Site, records: list[NodeFailover]) -> Step | None:
    node = site.node
    if any(record.is_open for record in records):
        return None
    if any(node.since + guest.rule.failover.after <= site.now for guest in site.guests):
        return Open(FailoverSpec(node=Reference(name=node.name, uid=node.uid), since=node.since))
    return None


def _to_mark(outages: list[Outage]) -> Iterator[Pod]:
    for outage in outages:
        for guest in outage.stranded:
            if guest.rule.policy.stance(outage.site.now) == PolicyReason.ENFORCING:
                yield from guest.pods


def _marks(snapshot: Snapshot, node_name: str, wanted: list[Pod]) -> Iterator[Mark]:
    uids = {pod.uid for pod in wanted}
    marked = (pod for pod in snapshot.marked_on[node_name] if is_marked_stranded(snapshot, pod))
    yield from (Mark(pod, False) for pod in marked if pod.uid not in uids)
    yield from (Mark(pod, True) for pod in wanted if STRANDED not in pod.labels)


def _taint(node: Node, outages: list[Outage]) -> Iterator[SetTaint]:
    holders = [outage for outage in outages if outage.record.status.holds_taint]
    present = node.carries(OUT_OF_SERVICE)
    wanted = bool(holders) if present else any(map(may_taint, holders))
    if wanted != present:
        yield SetTaint(node, wanted)


def _deletions(outages: list[Outage]) -> Iterator[ForceDelete]:
    for outage in outages:
        for guest in outage.stranded:
            pod = next((pod for pod in guest.pods if not pod.force_deleted), None)
            # The mark is a courtesy: it is tried first, and waited for only while nothing is wrong.
            was_tried = pod and (STRANDED in pod.labels or pod.uid in outage.site.obstacles)
            if pod and was_tried and not hold_on(outage, guest):
                is_safe = outage.proof or guest.rule.failover.allow_shared_volumes
                evidence = () if is_safe else evidence_on(outage.site.snapshot, guest)
                yield ForceDelete(pod, tuple(evidence))


def _expiries(records: list[NodeFailover]) -> Iterator[tuple[NodeFailover, datetime]]:
    for newer, record in enumerate(reversed(records)):
        status = record.status
        if status.recovered_at and not (status.holds_taint or status.false_proof):
            yield record, status.recovered_at + KEPT_FOR * (newer < KEPT_PER_NODE)


def _deadlines(site: Site, outages: list[Outage]) -> Iterator[datetime | None]:
    """Every moment at which the answer may change although the cluster has not."""
    yield from (expiry for _, expiry in _expiries([outage.record for outage in outages]))
    since = next((o.record.spec.since for o in outages if not o.is_over), site.node.since)
    for guest in site.guests:
        yield from (since + guest.rule.failover.after, guest.rule.policy.paused_until)
    for outage in outages:
        restarting = (w for w in outage.record.status.workloads if w.fate == Fate.RESTARTING)
        yield from (stalls_at(site.snapshot, caught) for caught in restarting)
        yield from (held.until for guest in outage.stranded if (held := hold_on(outage, guest)))
        yield held.until if (held := fencing.objection(outage)) else None
        if (lead := outage.lead) and lead.policy.name in site.calm:
            yield held.until if (held := settling(outage, lead)) else None
