"""Lists the problems and the work under way for `respread status`, the most urgent first.

The list comes from the stored NodeFailovers, PodMoves and policy statuses.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from respread.api import (
    DrainState,
    Hold,
    NodeFailover,
    PodMove,
    Policy,
    PolicyReason,
    Shortage,
    Unmet,
    timestamp,
)
from respread.api.reason import Reason, Urgency
from respread.api.v1alpha1.nodefailover import PowerOnPhase
from respread.api.v1alpha1.policy_status import (
    AVAILABLE,
    AvailabilitySummary,
    DownWorkload,
    DrainedNode,
    SpreadStatus,
    UnmetWorkload,
)
from respread.availability.reports import severity
from respread.messages import count_of
from respread.state import Lease, Snapshot

_LEASE_IS_DEAD_AFTER = timedelta(minutes=1)
_NEED_PROOF = (Hold.NO_PROOF, Hold.STORM, Hold.SHARED_VOLUME)


class Item(NamedTuple):
    urgency: Urgency
    subject: str
    message: str
    command: str | None = None

    @property
    def needs_a_person(self) -> bool:
        return self.urgency.needs_a_person


def leads(lease: Lease | None, now: datetime) -> bool:
    return bool(lease and lease.holder and now < lease.renewed + _LEASE_IS_DEAD_AFTER)


def overview(snapshot: Snapshot, now: datetime) -> list[Item]:
    items = [item for record in snapshot.failovers for item in _of_outage(record, now)]
    items += [item for policy in snapshot.policies for item in _of_policy(policy, now)]
    items += filter(None, (_of_move(move, now) for move in snapshot.moves))
    named = {item.subject for item in items if item.needs_a_person}
    items += _of_downtime(snapshot, named, now)
    for each in snapshot.unreadable:
        message = f"this version cannot read it: {each.cause}"
        items.append(Item(Urgency.OPERATOR, f"{each.kind} {each.path}", message))
    return sorted(dict.fromkeys(items), key=lambda each: each[:2])  # Policies may agree on a node.


def availability_in(snapshot: Snapshot) -> AvailabilitySummary | None:
    """The sum of what the policies report. None if none of them reports on availability."""
    parts = [p.status.availability for p in snapshot.policies if p.status and p.status.availability]
    if not parts:
        return None
    return AvailabilitySummary(
        workloads=sum(each.workloads for each in parts),
        down=sum(each.down for each in parts),
        degraded=sum(each.degraded for each in parts),
        worst=sorted((entry for each in parts for entry in each.worst), key=severity),
    )


def is_current(policy: Policy) -> bool:
    """Whether the policy's status says how its workloads are now."""
    status = policy.status
    if not status or status.observed_generation != policy.generation:
        return False
    return all((each.type, each.status) != (AVAILABLE, "Unknown") for each in status.conditions)


def _of_downtime(snapshot: Snapshot, named: Collection[str], now: datetime) -> Iterator[Item]:
    """An item for each workload in trouble that needs a person, unless another item already sends
    one to it or to its node. The workloads of a dead node share one item."""
    summary, on_node = availability_in(snapshot), defaultdict[str, list[DownWorkload]](list)
    for each in summary.worst if summary else ():
        subject = f"{each.kind} {each.namespace}/{each.name}"
        if not each.deadline or each.deadline > now or {subject, f"Node {each.node}"} & {*named}:
            continue
        if each.node:
            on_node[each.node].append(each)
        else:
            yield Item(_urgency(each), subject, f"{each.reason}: {each.message}", _explain(each))
    for node, (first, *others) in on_node.items():
        more = f", and {count_of(len(others), 'more workload')}" if others else ""
        message = f"it is not Ready, and holds up {first.kind} {first.namespace}/{first.name}{more}"
        yield Item(_urgency(first), f"Node {node}", message, _explain(first))


def _urgency(entry: DownWorkload) -> Urgency:
    return Urgency.BLOCKED if entry.ready else Urgency.DOWN


def _explain(entry: DownWorkload | UnmetWorkload) -> str:
    return f"respread explain {entry.kind.lower()}/{entry.name} -n {entry.namespace}"


def no_leader(lease: Lease | None) -> Item:
    since = f" since {timestamp(lease.renewed)}" if lease else ""
    message = f"there has been no leader{since}, so nothing is repaired and this report may be old"
    command = "kubectl get pods -A -l app.kubernetes.io/name=respread"
    return Item(Urgency.OPERATOR, "Respread", message, command)


def pause_of(policy: Policy, now: datetime) -> str | None:
    """Says what the policy holds back now and until when, or None if nothing.

    `all until T` is a pause of the whole policy. `moves until T` is a pause of moves only, a closed
    window, or maxMovesPerHour.
    """
    if policy.paused_until and now < policy.paused_until:
        return f"all until {timestamp(policy.paused_until)}"
    resumes = policy.status and policy.status.spread and policy.status.spread.moves_resume_at
    return f"moves until {timestamp(resumes)}" if resumes else None


def _of_move(move: PodMove, now: datetime) -> Item | None:
    spec, status, subject = move.spec, move.status, f"PodMove {move.path}"
    way = f"{status.phase}: {spec.pod.name} from {spec.source} to {spec.destinations[0]}"
    message = "; ".join(filter(None, (way, status.message)))
    if not move.is_overdue(now):
        return Item(Urgency.UNDER_WAY, subject, message) if move.is_open else None
    news = "overdue" if move.is_open else f"{spec.workload.name} is still short of a replica"
    look = f"kubectl describe podmove {move.name} -n {move.namespace}"
    return Item(Urgency.BLOCKED, subject, f"{news}: {message}", look)


def _of_outage(record: NodeFailover, now: datetime) -> Iterator[Item]:
    status, node = record.status, record.spec.node.name
    subject, look = f"Node {node}", f"kubectl describe nodefailover {record.name}"
    message = status.message or ""
    holds = {each.waiting_for for each in status.workloads if each.waiting_for}
    left_off = (PowerOnPhase.STAYS_OFF, PowerOnPhase.FAILED)
    is_left_off = status.power_on and status.power_on.phase in left_off
    stranded = f"{count_of(len(status.stranded), 'workload')} stranded"
    if status.false_proof:
        yield Item(Urgency.DATA_AT_RISK, subject, message, look)
    elif any(hold.needs_a_person for hold in holds) or status.obstacle:
        command = look if holds.isdisjoint(_NEED_PROOF) else f"respread confirm-off {node}"
        yield Item(Urgency.DOWN, subject, f"{stranded}: {message}", command)
    elif status.is_overdue(now) and status.stranded:
        yield Item(Urgency.DOWN, subject, f"{stranded}, and overdue: {message}", look)
    elif status.is_overdue(now):
        yield Item(Urgency.BLOCKED, subject, f"it has not come back: {message}", look)
    elif record.is_open:
        urgency = Urgency.BLOCKED if is_left_off else Urgency.UNDER_WAY
        yield Item(urgency, subject, f"{status.phase}: {message}", look)
    for caught in status.workloads:
        if caught.fate.needs_a_person:
            name = f"{caught.kind} {caught.namespace}/{caught.name}"
            yield Item(caught.fate.urgency, name, f"{caught.fate}: {caught.message}", look)


def _of_policy(policy: Policy, now: datetime) -> Iterator[Item]:
    subject, status = f"Policy {policy.name}", policy.status
    look = f"kubectl describe placementpolicy {policy.name}"
    if not status or status.observed_generation != policy.generation:
        yield Item(Urgency.OPERATOR, subject, "its latest spec has not been processed yet", look)
        return
    for each in status.conditions:
        reason = PolicyReason(each.reason) if each.reason in list(PolicyReason) else None
        if reason and reason.urgency != Urgency.NONE:
            yield Item(reason.urgency, subject, f"{reason}: {each.message}", reason.remedy or look)
    for node in (status.failover and status.failover.unhandled_nodes_down) or ():
        message = f"it is down, and nothing fails over the pods that {policy.name} selects there"
        yield Item(Urgency.DOWN, f"Node {node}", message, look)
    if status.spread:
        yield from _of_spread(status.spread, now)


def _of_spread(status: SpreadStatus, now: datetime) -> Iterator[Item]:
    for avoided in status.avoided_nodes or ():
        subject = f"Node {avoided.node}"
        yield Item(
            Urgency.WAITING, subject, avoided.message, f"kubectl describe node {avoided.node}"
        )
    for drain in status.drains or ():
        urgency, message = _verdict(DrainState, drain, now)
        is_down = drain.reason == DrainState.NODE_DOWN
        command = (DrainState.NODE_DOWN if is_down else DrainState.BLOCKED).remedy
        yield Item(urgency, f"Node {drain.node}", message, command.format(node=drain.node))
    unmet = ((Unmet, each) for each in status.worst if each.reason != Unmet.MOVING)
    for reasons, each in (*((Shortage, each) for each in status.pending or ()), *unmet):
        urgency, message = _verdict(reasons, each, now)
        yield Item(urgency, f"{each.kind} {each.namespace}/{each.name}", message, _explain(each))


def _verdict(
    reasons: type[Reason], entry: UnmetWorkload | DrainedNode, now: datetime
) -> tuple[Urgency, str]:
    """The urgency and the message of an entry in a status. An unknown reason needs a person."""
    urgency = reasons(entry.reason).urgency if entry.reason in list(reasons) else Urgency.BLOCKED
    is_overdue = not urgency.needs_a_person and entry.deadline is not None and entry.deadline <= now
    message = f"{entry.reason}{', and overdue' * is_overdue}: {entry.message}"
    return Urgency.BLOCKED if is_overdue else urgency, message
