"""What a NodeFailover tells people: the outage's phase, what it waits for, and until when."""

from datetime import datetime, timedelta

from respread.api import CaughtWorkload, Fate, Hold, timestamp
from respread.api.v1alpha1.nodefailover import FailoverPhase, FailoverStatus, FencePhase
from respread.api.v1alpha1.policy import Failover
from respread.failover.members import failover_policy
from respread.failover.outage import Outage
from respread.messages import count_of

NODE_IS_DUE_AFTER = timedelta(minutes=30)
_MARGIN = timedelta(minutes=1)
_TOLD_NOT_TO_ACT = (Hold.OBSERVING, Hold.PAUSED, Hold.RELEASE_NEVER)
_FALSE_PROOF = (
    "the node came back with its old boot ID, so it was never off and its workloads may have "
    "run twice; check their disks, reboot the node, and then delete this NodeFailover"
)


def summarized(outage: Outage) -> FailoverStatus:
    status, is_over = outage.status, outage.is_over
    held = [(each.waiting_for, each.message) for each in status.workloads if each.waiting_for]
    waiting_for, why = min(held, key=lambda each: list(Hold).index(each[0]), default=(None, None))
    lacks_taint = not status.holds_taint and any(not w.fate.is_final for w in status.workloads)
    status = status.replace(
        phase=_phase(outage),
        waiting_for=waiting_for,
        deadline=None if is_over else _deadline(outage),
        obstacle=_obstacle(outage),
        vetoed_by=outage.veto if lacks_taint and not is_over else None,
        recovered_at=(status.recovered_at or outage.facts.node.since) if is_over else None,
    )
    veto = status.vetoed_by.message if status.vetoed_by else None
    power = None if is_over else _power(status, is_held=bool(why))
    gist = _FALSE_PROOF if status.false_proof else why or _progress(status, outage)
    return status.replace(message="; ".join(filter(None, (gist, power, veto, status.obstacle))))


def _phase(outage: Outage) -> FailoverPhase:
    holds = {each.waiting_for for each in outage.status.stranded}
    if outage.is_over:
        return FailoverPhase.RECOVERED
    if outage.fence.is_running or (outage.status.watchdog_closed_at and Hold.FENCING in holds):
        return FailoverPhase.FENCING
    if outage.status.workloads and not holds:
        return FailoverPhase.RELEASED
    if holds & {None, Hold.FINALIZER}:
        return FailoverPhase.RELEASING
    return FailoverPhase.STRANDED


def _deadline(outage: Outage) -> datetime | None:
    """When the outage counts as overdue. None if its pods wait only for policies told not to act.

    While pods are stranded, this is when the first should have been force-deleted, and no restart
    or change of phase postpones it. Afterwards it is when the node should be back.
    """
    status = outage.status
    if status.stranded:
        awaited = (each for each in status.stranded if each.waiting_for not in _TOLD_NOT_TO_ACT)
        return min((_release_is_due(outage, each) for each in awaited), default=None)
    releases = filter(None, (each.released_at for each in status.workloads))
    return max([outage.record.created, *releases]) + NODE_IS_DUE_AFTER


def _release_is_due(outage: Outage, caught: CaughtWorkload) -> datetime:
    """The time by which this workload's pods should have been force-deleted.

    From when they became stranded, it allows one more `failover.after` (see `guards.settling`), one
    `fencing.timeout`, and a margin.
    """
    policy = failover_policy(outage.facts.snapshot, caught.policy)
    after = (policy.failover if policy else Failover()).after
    stranded_at = max(outage.record.created, outage.record.spec.since + after)
    fencing = outage.fencing.timeout if outage.fencing else timedelta()
    return (stranded_at + after + fencing + _MARGIN).replace(microsecond=0)


def _obstacle(outage: Outage) -> str | None:
    facts = outage.facts
    on_pods = (each.obstacle for each in outage.status.stranded)
    concerns_node = not outage.is_over or outage.record.uid == facts.records[-1].uid
    on_node = facts.obstacles.get(facts.node.uid) if concerns_node else None
    return next(filter(None, (on_node, *on_pods)), None)


def _power(status: FailoverStatus, *, is_held: bool) -> str | None:
    if status.power_on and not is_held:
        return status.power_on.message
    fence = status.fence
    if not fence or not fence.to_restore or fence.is_running or status.power_on_at:
        return None
    if fence.phase == FencePhase.OFF:
        return "Respread has powered the machine off"
    return "the machine has had a power-off command from Respread"


def _progress(status: FailoverStatus, outage: Outage) -> str:
    if status.phase == FailoverPhase.RECOVERED:
        return "the node is Ready again"
    if status.phase == FailoverPhase.FENCING:
        return "the machine is being powered off"
    if status.phase == FailoverPhase.RELEASING:
        proof = status.proof
        return f"releasing on proof: {proof.kind}" if proof else "releasing without proof"
    if not status.workloads:
        if due := min(map(outage.stranded_at, outage.members), default=None):
            return f"its pods count as stranded once failover.after has passed, at {timestamp(due)}"
        return "no policy asks for a release now"
    running = sum(each.fate == Fate.RUNNING for each in status.workloads)
    caught = count_of(len(status.workloads), "workload")
    return f"the old pods are gone; running elsewhere: {running} of {caught}"
