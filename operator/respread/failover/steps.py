"""What to do next about a node. Nothing is touched until its record is up to date."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from respread.api import Fate, NodeFailover, Reference
from respread.api.v1alpha1.nodefailover import FailoverSpec, FailoverStatus
from respread.decisions import EditPod, ForceDelete, SetTaint, Wait, Write
from respread.failover import fencing
from respread.failover.fates import stalls_at
from respread.failover.guards import settling
from respread.failover.holds import holds, may_taint
from respread.failover.outage import NodeState, Outage, StormFree
from respread.failover.phases import status_now
from respread.failover.power_on import PROBATION
from respread.failover.writers import evidence_on
from respread.meta import LONG_AGO
from respread.state import Lease, Node, Pod, Snapshot
from respread.state.nodes import OUT_OF_SERVICE
from respread.state.pods import STRANDED
from respread.workloads import inherited_labels
from respread.workloads.owners import keeps_replicas

KEPT_FOR = timedelta(days=7)
KEPT_PER_NODE = 10


@dataclass(frozen=True)
class CreateRecord:
    spec: FailoverSpec


@dataclass(frozen=True)
class UpdateStatus:
    record: NodeFailover
    status: FailoverStatus


@dataclass(frozen=True)
class RetractConfirmation:
    """Take back a void confirmation, so that it can be given again."""

    record: NodeFailover


@dataclass(frozen=True)
class DeleteRecord:
    record: NodeFailover


RecordStep = CreateRecord | UpdateStatus | RetractConfirmation | DeleteRecord
Step = RecordStep | Write


def next_steps(
    snapshot: Snapshot,
    name: str,
    lease: Lease | None,
    storm_free: StormFree,
    now: datetime,
    obstacles: Mapping[str, str],
) -> list[Step] | Wait:
    """The steps are independent, so one that hangs or is refused need not hold up the others."""
    if snapshot.unreadable_about(name):
        return Wait()
    node, records = snapshot.nodes.named(name), snapshot.failovers_of(name)
    if orphans := [each for each in records if not node or each.spec.node.uid != node.uid]:
        return [DeleteRecord(record) for record in orphans]
    if not node:
        return list(_marks(snapshot, name, [])) or Wait()
    state = NodeState(snapshot, node, lease, storm_free, now, obstacles)
    outages = [Outage(state, record) for record in records]
    if intent := next(filter(None, map(_record_step, outages)), None) or _opening(state, records):
        return [intent]
    steps: list[Step] = [
        *disruptions(state),
        *_marks(snapshot, name, list(_to_mark(outages))),
        *(DeleteRecord(record) for record, expiry in _expiries(records) if expiry <= now),
    ]
    if steps:
        return steps
    return Wait(min((t for t in _deadlines(state, outages) if t and t > now), default=None))


def disruptions(state: NodeState) -> list[SetTaint | ForceDelete]:
    """Asked again right before each call. None is made on facts that the record lacks."""
    outages = [Outage(state, record) for record in state.records]
    if state.snapshot.unreadable_about(state.node.name) or not all(map(_is_recorded, outages)):
        return []
    return [*_taint(state.node, outages), *_deletions(outages)]


def is_marked_stranded(snapshot: Snapshot, pod: Pod) -> bool:
    return (
        pod.labels.get(STRANDED) == "true"
        and (keeps_replicas(pod.owner) or pod.is_hotplug)
        and STRANDED not in inherited_labels(snapshot, pod)
    )


def stranded_mark(pod: Pod, present: bool) -> EditPod:
    verb, done = ("marking", "added") if present else ("unmarking", "removed")
    labels = {STRANDED: "true" if present else None}
    return EditPod(pod, {"labels": labels}, f"{done} the label {STRANDED}", f"{verb} pod")


def _is_recorded(outage: Outage) -> bool:
    status = outage.record.status
    is_same = outage.life == status.last_sign_of_life and outage.proof in (None, status.proof)
    return outage.record.spec.node.uid == outage.state.node.uid and (outage.is_over or is_same)


def _record_step(outage: Outage) -> Step | None:
    record, status = outage.record, status_now(outage)
    if record.spec.confirmed_off and not outage.is_confirmed and not outage.is_over:
        return RetractConfirmation(record)
    if not (status.workloads or status.holds_taint or status.false_proof or status.power_on):
        return DeleteRecord(record)
    return UpdateStatus(record, status) if status != record.status else None


def _opening(state: NodeState, records: list[NodeFailover]) -> Step | None:
    node = state.node
    if any(record.is_open for record in records):
        return None
    if any(node.since + member.policy.failover.after <= state.now for member in state.members):
        return CreateRecord(
            FailoverSpec(node=Reference(name=node.name, uid=node.uid), since=node.since)
        )
    return None


def _to_mark(outages: list[Outage]) -> Iterator[Pod]:
    for outage in outages:
        for member in outage.stranded:
            if member.policy.record.enforces(outage.state.now):
                yield from member.pods


def _marks(snapshot: Snapshot, node_name: str, wanted: list[Pod]) -> Iterator[EditPod]:
    uids = {pod.uid for pod in wanted}
    marked = (pod for pod in snapshot.marked_on[node_name] if is_marked_stranded(snapshot, pod))
    yield from (stranded_mark(pod, False) for pod in marked if pod.uid not in uids)
    yield from (stranded_mark(pod, True) for pod in wanted if STRANDED not in pod.labels)


def _taint(node: Node, outages: list[Outage]) -> Iterator[SetTaint]:
    holders = [outage for outage in outages if outage.record.status.holds_taint]
    present = node.carries(OUT_OF_SERVICE)
    wanted = bool(holders) if present else any(map(may_taint, holders))
    if wanted != present:
        yield SetTaint(node, OUT_OF_SERVICE, wanted)


def _deletions(outages: list[Outage]) -> Iterator[ForceDelete]:
    for outage in outages:
        for member, blocker in holds(outage):
            pod = next((pod for pod in member.pods if not pod.force_deleted), None)
            # The mark is a courtesy: it is tried first, and waited for only while nothing is wrong.
            was_tried = pod and (STRANDED in pod.labels or pod.uid in outage.state.obstacles)
            if pod and was_tried and not blocker:
                is_safe = outage.proof or member.policy.failover.allow_shared_volumes
                evidence = () if is_safe else evidence_on(outage.state.snapshot, member)
                yield ForceDelete(pod, tuple(evidence))


def _expiries(records: list[NodeFailover]) -> Iterator[tuple[NodeFailover, datetime]]:
    for newer, record in enumerate(reversed(records)):
        status = record.status
        if status.recovered_at and not (status.holds_taint or status.false_proof):
            expiry = status.recovered_at + KEPT_FOR * (newer < KEPT_PER_NODE)
            yield record, max(expiry, (status.power_on_at or LONG_AGO) + PROBATION)


def _deadlines(state: NodeState, outages: list[Outage]) -> Iterator[datetime | None]:
    """Every moment at which the answer may change although the cluster has not."""
    yield from (expiry for _, expiry in _expiries([outage.record for outage in outages]))
    since = next((o.record.spec.since for o in outages if not o.is_over), state.node.since)
    for member in state.members:
        yield from (since + member.policy.failover.after, member.policy.record.paused_until)
    for outage in outages:
        restarting = (w for w in outage.record.status.workloads if w.fate == Fate.RESTARTING)
        yield from (stalls_at(state.snapshot, caught) for caught in restarting)
        yield from (hold.until for _, hold in holds(outage) if hold)
        yield blocker.until if (blocker := fencing.fence_objection(outage)) else None
        yield outage.node_policy.record.paused_until if outage.node_policy else None
        if (node_policy := outage.node_policy) and node_policy.name in state.storm_free:
            yield blocker.until if (blocker := settling(outage, node_policy)) else None
