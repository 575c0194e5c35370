"""Builds the answer of `respread explain` for one workload: whether it is up, what moves next or
why nothing does, and what the failure of its nodes would do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from respread.api import MoveSpec, Unmet
from respread.api.reasons import EDIT
from respread.availability import State
from respread.decisions import Blocker
from respread.failover.members import FailoverPolicy, policies_over_pod
from respread.messages import some_of
from respread.plan.moves import as_the_operator_sees, play_out
from respread.plan.remedies import remedy_for
from respread.plan.standing import MOST_RECORDS, Standing, standing_of
from respread.plan.subjects import Subject
from respread.rebalance.arbiter.reservations import Reservations
from respread.rebalance.assessments import assessment_of, problem_of
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks.probation import why_avoided
from respread.rebalance.checks.protection import opt_out
from respread.rebalance.membership import pool_policy_of
from respread.rebalance.methods import MIGRATE, methods_of
from respread.rebalance.planners import decide, requests_for
from respread.rebalance.planners.drain.departure import Departure
from respread.rebalance.planners.drain.requests import drained_nodes
from respread.rebalance.planners.drain.schedule import DrainPlan
from respread.rebalance.planners.load.balancer import PoolBalancer
from respread.rebalance.planners.load.pools import Pool, pools_of, shares_of
from respread.rebalance.planners.repair.rules import REQUIRED, breaches_among
from respread.rebalance.planners.room.outlook import Outlook, RoomPlan
from respread.scheduling.host import not_tolerated
from respread.state import Pod, Snapshot
from respread.state.selection import selecting
from respread.survival import damage_of
from respread.survival.capacity import Capacity
from respread.workloads.launchers import as_replica
from respread.workloads.owners import is_node_agent, kinds_of, pods_under

_MOST_FAILURES = 10
_ONE_REPLICA = ("Pod", "VirtualMachine", "VirtualMachineInstance")


@dataclass
class Explanation:
    subject: Subject
    standing: Standing
    placement: dict[str, int]
    candidate: Candidate | None = None
    message: str = ""
    blocker: Unmet | None = None
    remedy: str | None = None
    move: MoveSpec | None = None
    better_nodes: dict[str, list[str]] = field(default_factory=dict)
    """The nodes to which a move would improve the spread, grouped by verdict.

    The verdict is what keeps a replica off the node, or else `a replacement fits`.
    """
    opt_outs: dict[str, list[str]] = field(default_factory=dict)
    """The names of the pods that an annotation keeps in place, by what says so."""
    pending: list[Outlook] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    """What becomes of the subject's pods on nodes that are being drained."""
    failover: FailoverPolicy | None = None
    fates: dict[str, str] = field(default_factory=dict)
    """What would happen to the workload if a node failed, for up to ten of its nodes."""


class _PoolBlocker(NamedTuple):
    reason: Unmet
    message: str
    remedy: str


def explain(snapshot: Snapshot, subject: Subject, now: datetime) -> Explanation:
    snapshot = as_the_operator_sees(snapshot)
    candidate = next(filter(None, (candidate_of(snapshot, key, now) for key in subject.keys)), None)
    pods = candidate.replicas if candidate else [pod for pod in subject.pods if pod.live]
    placement = dict(sorted(Counter(pod.node for pod in pods if pod.node).items()))
    standing = standing_of(snapshot, subject, now)
    if candidate:  # A group's moves are not those of any one owner.
        standing = standing._replace(moves=candidate.history[-MOST_RECORDS:])
    found = Explanation(subject, standing, placement, candidate)
    hosted = ((pod, node) for pod in subject.pods if (node := snapshot.nodes.named(pod.node)))
    found.failover = next((p for each in hosted for p in policies_over_pod(snapshot, *each)), None)
    if candidate:
        _judge(found, candidate)
    else:
        found.message, found.remedy = _why_unhandled(snapshot, subject)
    if found.blocker == Unmet.DEGRADED and standing.remedy:  # That may not pass by itself.
        found.remedy = None
    own = {pod.uid for pod in subject.pods if pod.live}
    _add_pending_and_drains(found, snapshot, own, now)
    replicas = (as_replica(snapshot, pod) for pod in subject.pods if pod.live)
    for pod in sorted(replicas, key=lambda each: each.name):
        if why := opt_out(snapshot, pod, now):
            found.opt_outs.setdefault(why, []).append(pod.name)
    down = {node.name for node in snapshot.nodes_by_readiness[False]}
    hosts = sorted({pod.node for pod in subject.pods if pod.live and pod.node} - down)
    serving = {pod.node for pod in _peers(found, snapshot) if pod.live and pod.ready_since}
    for name in hosts[:_MOST_FAILURES]:
        found.fates[name] = _fate(snapshot, name, own, now, is_last=serving <= {name})
    if candidate and candidate.spread.load and not (found.move or found.blocker):
        _add_load(found, candidate)
    return found


def _add_pending_and_drains(
    found: Explanation, snapshot: Snapshot, own: set[str], now: datetime
) -> None:
    pods, nodes = found.subject.pods, drained_nodes(snapshot)
    if any(pod.unschedulable_since for pod in pods):
        outlooks = RoomPlan(snapshot, now, {}).finished().outlooks
        found.pending = [each for each in outlooks if each.pod.uid in own]
    if {pod.node for pod in pods} & {node.name for node in nodes}:
        departures = DrainPlan(snapshot, nodes, now, {}).finished().departures
        found.departures = [each for each in departures if each.pod.uid in own]
    if found.pending:
        first = found.pending[0]
        remedy = first.reason.remedy.format(
            policy=first.policy.record.name, namespace=first.pod.namespace
        )
        found.remedy = remedy or found.remedy


def _judge(found: Explanation, candidate: Candidate) -> None:
    decision = decide(candidate)
    reason, message = _word_of_the_operator(candidate) or (None, "")
    if isinstance(decision, Blocker):
        reason, message = decision.reason, assessment_of(candidate, decision, None).message
    if decision and reason:
        found.blocker, found.message, found.remedy = reason, message, remedy_for(reason, candidate)
    else:
        found.move = decision if isinstance(decision, MoveSpec) else None
        found.message = problem_of(candidate) if decision else _why_at_rest(found.standing)
    breaches = breaches_among(candidate.snapshot, candidate.replicas, REQUIRED)
    if not decision and (breach := next(breaches, None)):
        found.message += f", but {breach.message}"
        found.remedy = (
            f"add {breach.cause} to spread.repair: {EDIT.format(policy=candidate.policy.name)}"
        )
    is_for_own_rule = decision and not candidate.balance.unmet and any(requests_for(candidate))
    if not is_for_own_rule and (victim := _victim(candidate, found)):
        found.better_nodes = _better_nodes(candidate, victim, found.placement)


def _why_at_rest(standing: Standing) -> str:
    state = standing.availability.state
    if state == State.UP:
        return "its goals are met"
    how = "short of a replica" if state == State.DEGRADED else state.lower()
    return f"it is {how}, and no move of its own would change that"


def _word_of_the_operator(candidate: Candidate) -> tuple[Unmet, str] | None:
    """The workload's blocker in the policy's status, if it is one that only the running operator
    can know of: a stale watch, or a wait for the workload to settle after a change."""
    status, workload = candidate.policy.status, candidate.workload
    for each in status.spread.worst if status and status.spread else ():
        is_own = (each.kind, f"{each.namespace}/{each.name}") == (workload.kind, workload.path)
        if is_own and each.reason in (Unmet.STALE_VIEW, Unmet.SETTLING):
            return Unmet(each.reason), f"{each.message} (as the operator last reported)"
    return None


def _victim(candidate: Candidate, found: Explanation) -> Pod | None:
    if found.move and not found.move.for_another_pod:
        return candidate.replica(found.move.pod.uid)
    placed = (pod for pod in candidate.replicas if pod.node)
    return max(placed, key=lambda pod: found.placement[pod.node], default=None)


def _better_nodes(
    candidate: Candidate, victim: Pod, placement: dict[str, int]
) -> dict[str, list[str]]:
    """The nodes to which moving `victim` would improve the spread, grouped by what prevents that.

    Nodes with no obstacle are under `a replacement fits`. Nodes that the pod may not use are
    included, since a taint or a selector may be the only obstacle.
    """
    if not candidate.balance.unmet and placement[victim.node] < 2:
        return {}
    snapshot, found = candidate.snapshot, defaultdict(list)
    method = MIGRATE if victim.is_launcher else methods_of(candidate.spread)[0]
    check = Reservations(candidate, method).fit(victim).refusal
    source = snapshot.node_labels(victim.node)
    for node in sorted(snapshot.nodes, key=lambda each: each.name):
        gap = placement[victim.node] - placement.get(node.name, 0)
        if gap > 1 or candidate.balance.if_helped(victim, source, node.labels):
            taint = next(filter(victim.needs.node_rules.shuns, node.taints), None)
            why = check(node) if node.ready else "it is not Ready"
            why = why or (not_tolerated(taint) if taint else None)
            if not why and (avoided := why_avoided(node, candidate.spread, candidate.now)):
                why = avoided.message
            if not why and node.since + candidate.spread.stable_for > candidate.now:
                why = "the node has been Ready for less than stableFor"
            found[why or "a replacement fits"].append(node.name)
    return dict(found)


def _add_load(found: Explanation, candidate: Candidate) -> None:
    """Adds to the explanation what load balancing would do with this workload.

    Load moves are chosen for a whole pool of nodes at once, so this simulates the whole plan.
    """
    snapshot, uid = candidate.snapshot, candidate.workload.uid
    holds = {pool.policy: _held_in(pool, candidate) for pool in pools_of(snapshot)}
    hosts = {policy.name for node in found.placement if (policy := pool_policy_of(snapshot, node))}
    plan = play_out(snapshot, candidate.now)
    if own := next((move for move in plan.moves if move.workload.uid == uid), None):
        pool_policy = pool_policy_of(snapshot, own.spec.source)
        hold = holds[pool_policy.name] if pool_policy else None
        found.move = None if hold else own.spec
        found.message += ", and it is picked to balance load" + (
            f": {hold.message}" if hold else ""
        )
    else:
        reports = (after for _, after in plan.pools if after.pool.policy in hosts)
        if not (uneven := next((each for each in reports if each.blocker or each.trouble), None)):
            return
        hold = holds[uneven.pool.policy]
        why = f"it could relieve a node: {hold.message}" if hold else uneven.summary
        found.message += f"; in the pool of policy {uneven.pool.policy}, {why}"
    if hold:
        found.blocker, found.remedy = hold.reason, hold.remedy


def _held_in(pool: Pool, candidate: Candidate) -> _PoolBlocker | None:
    """What blocks this workload from moving to balance the pool's load.

    The balancer is run with this workload as its only choice. None if the workload can move, if no
    move of it would help, or if the pool's load cannot be judged.
    """
    snapshot, now, uid = candidate.snapshot, candidate.now, candidate.workload.uid
    if isinstance(shares := shares_of(snapshot, pool, now), str):
        return None
    balancer = PoolBalancer(
        snapshot, pool, shares, now, lambda c: c if c.workload.uid == uid else None
    )
    if any(balancer.grants()) or (blocker := balancer.blocker()).reason == Unmet.NO_HELPFUL_MOVE:
        return None
    reason = blocker.reason
    return _PoolBlocker(reason, blocker.message, remedy_for(reason, candidate, pool.record))


def _why_unhandled(snapshot: Snapshot, subject: Subject) -> tuple[str, str | None]:
    if not (pod := next(iter(subject.pods), None)):
        return "it has no pod", None
    if not (kinds := kinds_of(snapshot, pod)):
        return "the pods of DaemonSets and Jobs, and those with no controller, never move", None
    if (namespace := snapshot.namespaces.named(pod.namespace)) and namespace.deleting:
        return "its namespace is being deleted", None
    specs = selecting(snapshot, pod.namespace, [pod.labels, as_replica(snapshot, pod).labels])
    spreads = {policy.name: spec.spread for policy, spec in specs if spec.spread}
    if any(kind in spread.workloads for spread in spreads.values() for kind in kinds):
        return "it has no running replica to move", None
    if names := list(spreads):
        remedy = f"add {kinds[0]} to spread.workloads: {EDIT.format(policy=names[0])}"
        return f"policy {some_of(names)} selects it, and does not list its kind", remedy
    return "no policy with spread selects it", "create one, or preview one with --policy FILE"


def _peers(found: Explanation, snapshot: Snapshot) -> list[Pod]:
    """All pods of the workload, the subject's included, even if the subject is one pod or VM."""
    subject = found.subject
    if subject.kind not in _ONE_REPLICA:
        return subject.pods
    if found.candidate:
        return found.candidate.replicas
    owners = filter(None, map(snapshot.workload_uid, subject.pods))
    return [*subject.pods, *(pod for uid in owners for pod in pods_under(snapshot, uid))]


def _fate(snapshot: Snapshot, name: str, own: set[str], now: datetime, *, is_last: bool) -> str:
    if not (node := snapshot.nodes.named(name)):
        return "cannot be predicted, because this node was not found"
    pods = list(filter(None, map(snapshot.pods.get, own)))
    if not any((kinds_of(snapshot, p) or not p.owner) and not is_node_agent(p) for p in pods):
        return "its pod there is lost with the node"
    damage = damage_of(Capacity(snapshot), [node], now)
    news = ["no replica is left"] if is_last else []
    news += [f"stranded: {why}" for pod, why, _ in damage.stranded if pod.uid in own][:1]
    unplaced = [
        f"cannot be placed again: {each.why}" if each.is_certain else each.why
        for each in damage.unplaceable
        if each.pod.uid in own
    ]
    return "; ".join([*news, next(iter(unplaced), "there is room elsewhere")])
