"""The out-of-service taint and the force-deletes: which are due, and how long the taint stays."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from respread.api import CaughtWorkload
from respread.api.v1alpha1.nodefailover import FailoverPhase, FailoverStatus
from respread.decisions import ForceDelete, SetTaint
from respread.failover import guards
from respread.failover.fates import old_pods
from respread.failover.members import StatefulMember
from respread.failover.outage import Outage
from respread.failover.writers import evidence_on
from respread.state.nodes import OUT_OF_SERVICE
from respread.state.pods import STRANDED

DELETES_IN_FLIGHT = 4
"""The most force-deletes in flight for one node.

No force-delete but these can still take effect once a paused policy or a heartbeat is noticed.
"""
STUCK_AFTER = timedelta(seconds=10)
"""How long the taint waits for a force-delete that fails or hangs."""


def due_calls(outage: Outage, which: frozenset[guards.Lasts]) -> list[SetTaint | ForceDelete]:
    """The force-deletes and the out-of-service taint to send now. `which` selects the guards.

    The taint comes last, since the evictions that it starts could hit the replacements: see
    `evictions`. It does not wait for a namespace in which a force-delete is stuck.
    """
    node = outage.facts.node
    lacks_taint = outage.status.holds_taint and not node.carries(OUT_OF_SERVICE)
    taints = lacks_taint and not _is_deleting(outage) and not guards.bar_on_taint(outage, which)
    return [*_deletes(outage, which), *[SetTaint(node, OUT_OF_SERVICE, present=True)] * taints]


def may_store_later(stored: FailoverStatus, status: FailoverStatus, deletes: int) -> bool:
    """Whether a new status only tells of progress, while many force-deletes are still due.

    The NodeFailover of a full node is large, and each write of it holds up the deletes.
    """

    def gist(each: FailoverStatus) -> tuple[object, ...]:
        caught = [(w.key, w.pods, w.waiting_for, w.obstacle) for w in each.workloads]
        return each.replace(workloads=[], message=None, deadline=None), caught

    return deletes > DELETES_IN_FLIGHT and not status.obstacle and gist(status) == gist(stored)


def holds_taint(outage: Outage, workloads: list[CaughtWorkload]) -> bool:
    """Whether Respread's out-of-service taint should be on the node.

    The taint is wanted once a workload has to run elsewhere, since it detaches their volumes, and
    for as long as no guard bars it. Once on, it stays for as long as `_keeps_taint` says.
    """
    is_wanted = outage.status.holds_taint or any(not each.fate.is_final for each in workloads)
    is_allowed = not outage.is_over and not guards.bar_on_taint(outage, guards.SHOWN)
    return (is_wanted and is_allowed) or _keeps_taint(outage)


def has_acted(status: FailoverStatus) -> bool:
    released = any(each.released_at for each in status.workloads)
    return released or status.holds_taint or status.phase == FailoverPhase.RELEASING


def was_never_off(outage: Outage) -> bool:
    """Whether the proof was false: Respread acted on it, and the node came back with its old boot
    ID.

    Boot IDs are compared only after the Node's status has been updated, since a booting kubelet
    renews its Lease first.
    """
    status, node = outage.status, outage.facts.node
    if not outage.record.is_open or not status.proof or not has_acted(status):
        return False
    life = status.last_sign_of_life
    has_reported = node.unknown_since is None or bool(life and life.heartbeat != node.heartbeat)
    return has_reported and node.boot_id == status.proof.boot_id


def _keeps_taint(outage: Outage) -> bool:
    """Whether Respread's out-of-service taint, once on the node, has to stay.

    The taint stays until the node has rebooted and the old pods are gone, and after a false proof
    until the NodeFailover is deleted. Its removal does not wait for Ready, which may need pods that
    the taint keeps off.
    """
    status, facts = outage.status, outage.facts
    if not (status.holds_taint and status.proof and facts.node.carries(OUT_OF_SERVICE)):
        return False
    if status.false_proof or facts.node.boot_id == status.proof.boot_id:
        return True
    return any(p.deleting for each in status.workloads for p in old_pods(facts.snapshot, each))


def _deletes(outage: Outage, which: frozenset[guards.Lasts]) -> Iterator[ForceDelete]:
    """The force-deletes that are due: only those of the highest pod priority that is left.

    So their replacements get the capacity on other nodes first. A pod that a guard holds, or whose
    namespace has failing requests, does not delay pods of a lower priority.
    """
    facts, free = outage.facts, list(_free(outage, which))
    # Pods of a lower priority do not wait for a namespace in which requests hang or fail.
    stuck = _namespaces_of(free, facts.obstacles)
    ranks = [_priority(member) for member in free if member.who.namespace not in stuck]
    for member in sorted(free, key=_priority, reverse=True):
        if ranks and _priority(member) < max(ranks):
            return
        pod = next(pod for pod in member.pods if not pod.force_deleted)
        # The stranded label goes on first, but failing to set it does not hold up the delete.
        if STRANDED in pod.labels or pod.uid in facts.obstacles:
            is_safe = outage.proof or member.policy.failover.allow_shared_volumes
            yield ForceDelete(pod, () if is_safe else tuple(evidence_on(facts.snapshot, member)))


def _is_deleting(outage: Outage) -> bool:
    stuck = _namespaces_of(outage.members, outage.facts.stuck_deletes)
    return any(member.who.namespace not in stuck for member in _free(outage, guards.SHOWN))


def _free(outage: Outage, which: frozenset[guards.Lasts]) -> Iterator[StatefulMember]:
    """The members that have a pod to force-delete, and that no guard holds."""
    bars = guards.bars_on_deletes(outage, outage.members, which)
    return (m for m, bar in bars if not bar and not all(pod.force_deleted for pod in m.pods))


def _namespaces_of(members: list[StatefulMember], pod_uids: Collection[str]) -> set[str]:
    return {m.who.namespace for m in members if any(pod.uid in pod_uids for pod in m.pods)}


def _priority(member: StatefulMember) -> int:
    return member.pods[-1].needs.priority
