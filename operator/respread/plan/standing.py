"""The first part of `respread explain`: whether the workload is up, and its outages and moves.

It needs nothing from outside the workload's namespace, and uses the nodes if they were read.
"""

from datetime import datetime
from typing import NamedTuple

from respread.api import Downtime, NodeFailover, PodMove
from respread.availability import Availability, availability_of
from respread.availability.units import Unit, counted, uid_of, unit_of
from respread.failover.history import WorkloadDowntime, outage_history
from respread.plan.subjects import Subject
from respread.scheduling.shortage import lack_of
from respread.state import Snapshot
from respread.workloads.owners import moves_about

MOST_RECORDS = 5


class Standing(NamedTuple):
    availability: Availability
    remedy: str | None
    outages: list[tuple[NodeFailover, WorkloadDowntime]]
    """The latest outages that stranded the workload, oldest first."""
    moves: list[PodMove]


def standing_of(snapshot: Snapshot, subject: Subject, now: datetime) -> Standing:
    unit = _unit(snapshot, subject)
    found = _with_what_it_lacks(snapshot, unit, availability_of(snapshot, unit, now))
    if found.trouble and not found.trouble.since:
        found = found._replace(trouble=found.trouble._replace(since=_seen_since(snapshot, unit)))
    names = {pod.name for pod in unit.pods} | {
        pod.owner.name for pod in unit.pods if pod.is_launcher and pod.owner
    }
    outages = [
        (record, each)
        for record in sorted(snapshot.failovers, key=lambda record: record.spec.since)
        for each in outage_history(record, now, unit.namespace).workloads
        if each.caught.whole == unit.caught_as or each.caught.name in names
    ]
    remedy = found.trouble and found.trouble.reason.remedy.format(namespace=unit.namespace)
    for record, each in outages if found.trouble else ():
        if hold := each.caught.waiting_for:
            remedy = hold.remedy.format(node=record.spec.node.name, policy=each.caught.policy)
    moves = {move.uid: move for pod in unit.pods for move in moves_about(snapshot, pod)}
    moves |= {move.uid: move for move in snapshot.moves_of(unit.uid)}
    latest = sorted(moves.values(), key=lambda move: (move.created, move.spec.sequence))
    return Standing(found, remedy or None, outages[-MOST_RECORDS:], latest[-MOST_RECORDS:])


def _seen_since(snapshot: Snapshot, unit: Unit) -> datetime | None:
    """When the operator saw the trouble begin, for a trouble that leaves no time on any object."""
    summaries = (each.status.availability for each in snapshot.policies if each.status)
    listed = (each for summary in summaries if summary for each in summary.worst)
    own = unit.kind, unit.namespace, unit.name
    return next((w.since for w in listed if (w.kind, w.namespace, w.name) == own), None)


def _unit(snapshot: Snapshot, subject: Subject) -> Unit:
    vmi = snapshot.vmis.get(subject.uid)
    if unit := unit_of(snapshot, uid_of(snapshot, vmi) if vmi else subject.uid):
        return unit
    # A pod, a group, a DaemonSet, or a part of a workload such as a ReplicaSet.
    pods = subject.pods
    known = snapshot.workloads.get(subject.uid)
    launchers = {pod.owner for pod in pods if pod.is_launcher and pod.live}
    others = [pod for pod in pods if not (pod.is_launcher and pod.live)]
    wanted = known.wanted if known else len(launchers) + counted(snapshot, others)
    return Unit(subject.kind, subject.namespace, subject.name, subject.uid, wanted, pods)


def _with_what_it_lacks(snapshot: Snapshot, unit: Unit, found: Availability) -> Availability:
    """Puts the amount that a Pending pod lacks in place of the scheduler's count of nodes."""
    trouble = found.trouble
    if not trouble or trouble.reason != Downtime.UNSCHEDULABLE or not snapshot.nodes:
        return found
    pod = min((p for p in unit.pods if p.live and p.unschedulable_since), key=lambda p: p.name)
    message = f"pod {pod.name} is Pending: {lack_of(snapshot, pod).message}"
    return found._replace(trouble=trouble._replace(message=message))
