"""The moves that the operator would make, if each landed on its best destination."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from msgspec import structs

from respread.api import MoveSpec, MoveStatus, Outcome, PodMove, Policy, PolicyReason, Shortage
from respread.api.steering_policy import WORKING, ExactSteering
from respread.api.v1alpha1.policy import Mode
from respread.api.v1alpha1.policy_status import EXACT_STEERING
from respread.decisions import Blocker
from respread.rebalance.assessments import Assessment, assessment_of
from respread.rebalance.candidate import Candidate, candidate_of, candidate_with, mover_of
from respread.rebalance.checks.timetable import may_move
from respread.rebalance.membership import keys_in
from respread.rebalance.planners import decide
from respread.rebalance.planners.drain.requests import drained_nodes
from respread.rebalance.planners.drain.schedule import DrainPlan
from respread.rebalance.planners.load.pools import Pool, pools_of, shares_of
from respread.rebalance.planners.load.reports import PoolReport, report_of
from respread.rebalance.planners.load.schedule import Rehearsal
from respread.rebalance.planners.repair.required import breaches_of
from respread.rebalance.planners.room.outlook import Outlook, RoomPlan
from respread.state import Pod, Snapshot, Workload
from respread.state.selection import is_repairing
from respread.workloads.launchers import relocate
from respread.workloads.selected_pods import (
    SelectedPods,
    selected_pods_in,
    selects_nothing,
    total_selected,
)

Placement = dict[str, int]


@dataclass(frozen=True)
class PlannedMove:
    workload: Workload
    spec: MoveSpec
    enforced: bool
    """Whether the operator would really make this move now.

    False if the workload's policy, or for a load move the pool's, only observes, is paused or is
    outside its windows.
    """


@dataclass
class Plan:
    after: Snapshot
    """The simulated cluster after all planned moves, including those that are not enforced."""
    namespace: str | None = None
    workloads: int = 0
    moves: list[PlannedMove] = field(default_factory=list)
    unmet: list[Assessment] = field(default_factory=list)
    """The workloads whose spread the operator would still report as unmet after its moves.

    Under a policy that may not move pods now, that includes those which the simulated moves fix.
    """
    pending: list[Outlook] = field(default_factory=list)
    """The pods that the scheduler cannot place, each with the moves that would place it."""
    pictures: dict[str, tuple[Workload, Placement, Placement]] = field(default_factory=dict)
    """By UID, each workload that moves, with its replicas per node before and after all moves."""
    reach: dict[str, SelectedPods] = field(default_factory=dict)
    pools: list[tuple[PoolReport, PoolReport]] = field(default_factory=list)
    """The load report of each pool of nodes, before and after the moves."""
    idle: dict[str, str] = field(default_factory=dict)
    """By policy name, why a policy selects no namespace, node or pod.

    Empty in a plan for one namespace.
    """

    def covers(self, namespace: str) -> bool:
        return self.namespace in (None, namespace)


def play_out(snapshot: Snapshot, now: datetime, namespace: str | None = None) -> Plan:
    """Simulates all moves, as if every policy were enforced now.

    Given a namespace, only the workloads of that namespace move.
    """
    snapshot = as_the_operator_sees(snapshot)
    plan = Plan(snapshot, namespace)
    _survey(snapshot, plan)
    before = [report_of(pool, shares_of(snapshot, pool, now)) for pool in pools_of(snapshot)]
    _drain(snapshot, plan, now)
    _make_room(snapshot, plan, now)
    while True:
        _spread(snapshot, plan, now)
        made = len(plan.moves)
        plan.pools = [(each, _level(snapshot, plan, each.pool, now)) for each in before]
        # Moves for load may make room to spread, or let a pod return to a node that it prefers.
        if len(plan.moves) == made or not (plan.unmet or is_repairing(snapshot)):
            return plan


def _drain(snapshot: Snapshot, plan: Plan, now: datetime) -> None:
    """Simulates the drains that are under way."""
    for each in DrainPlan(snapshot, drained_nodes(snapshot), now, {}).finished().departures:
        if each.move and plan.covers(each.pod.namespace):
            _make_for(plan, each.pod, each.move, now)


def _make_room(snapshot: Snapshot, plan: Plan, now: datetime) -> None:
    found = RoomPlan(snapshot, now, {}).finished().outlooks
    plan.pending = [each for each in found if plan.covers(each.pod.namespace)]
    for each in plan.pending:
        is_covered = all(plan.covers(step.pod.namespace) for step in each.steps)
        if each.reason == Shortage.MAKING_ROOM and each.is_counted_on and each.node and is_covered:
            for step in each.steps:
                _make_for(plan, *step, now)
            ready = {"unschedulable_since": None, "ready_since": now}
            snapshot.put(structs.replace(each.pod, node=each.node, **ready))


def _make_for(plan: Plan, pod: Pod, move: MoveSpec, now: datetime) -> None:
    if found := candidate_with(plan.after, pod, now):
        _make(plan, found[0], move, not move.is_freezable or may_move(found[0].policy, now))


def _spread(snapshot: Snapshot, plan: Plan, now: datetime) -> None:
    """Simulates the moves for spread and for pods' own rules. Each workload gets one move per
    round, as it does under the operator."""
    unmet = {}
    names = (each.name for each in snapshot.namespaces if plan.covers(each.name))
    keys = (key for name in names for key in keys_in(snapshot, name))
    found = filter(None, (candidate_of(snapshot, key, now) for key in keys))
    # Broken required rules go first, so that no lesser move takes the room that they need.
    places = ((not breaches_of(each), each.workload) for each in found)
    ordered = sorted(
        places, key=lambda each: (each[0], each[1].namespace, each[1].name, each[1].kind)
    )
    everyone = turn = [workload for _, workload in ordered]
    plan.workloads, may_have_news = len(turn), False
    while True:
        made, still_unmet = len(plan.moves), []
        for candidate in filter(None, (candidate_of(snapshot, each.uid, now) for each in turn)):
            enforced = may_move(candidate.policy, now)
            decision = decide(candidate)
            if enforced or candidate.workload.uid not in unmet:
                unmet[candidate.workload.uid] = assessment_of(candidate, decision, None)
            if decision:
                still_unmet.append(candidate.workload)
            if isinstance(decision, Blocker) and not enforced:
                decision = decide(as_if_enforced(candidate))
            if isinstance(decision, MoveSpec):
                _make(plan, mover_of(candidate, decision), decision, enforced)
        if len(plan.moves) > made:
            # A move for one workload's own rules can give another workload something to repair.
            turn, may_have_news = still_unmet, is_repairing(snapshot)
        elif may_have_news:
            turn, may_have_news = everyone, False
        else:
            plan.unmet = sorted((f for f in unmet.values() if f.reason), key=lambda f: f.severity)
            return


def _level(snapshot: Snapshot, plan: Plan, pool: Pool, now: datetime) -> PoolReport:
    """Simulates the moves that balance one pool's load, and returns the pool's report after them.

    A pod may move again in a later round, as it may under the operator after retryAfter.
    """
    if isinstance(shares := shares_of(snapshot, pool, now), str):
        return report_of(pool, shares)

    def prepare(candidate: Candidate) -> Candidate | None:
        return as_if_enforced(candidate) if plan.covers(candidate.workload.namespace) else None

    tried = replace(pool, record=pool.record and _enforcing(pool.record, now))
    rehearsal = Rehearsal(snapshot, tried, shares, now, prepare)
    for candidate, spec in filter(None, rehearsal.grants()):
        enforced = may_move(snapshot.policies.named(spec.policy), now) and may_move(
            pool.record, now
        )
        _note(plan, candidate, PlannedMove(candidate.workload, spec, enforced))
    return replace(report_of(pool, shares), blocker=rehearsal.blocker)


def _survey(snapshot: Snapshot, plan: Plan) -> None:
    names = filter(plan.covers, snapshot.pods_in)
    namespaces = [selected_pods_in(snapshot, name) for name in names]
    for policy in sorted(snapshot.policies, key=lambda each: each.name):
        plan.reach[policy.name] = reach = total_selected(policy.name, namespaces)
        why = policy.spec and not plan.namespace and selects_nothing(snapshot, policy.spec, reach)
        if why:
            plan.idle[policy.name] = why


def as_the_operator_sees(snapshot: Snapshot) -> Snapshot:
    """A copy-on-write view of the snapshot, with `exact_steering` set from the policies' status.

    Exact steering means that the operator can put a replacement pod on the very node that it chose.
    """
    what_if = snapshot.what_if()
    what_if.exact_steering = _reported_steering(snapshot)
    return what_if


def _reported_steering(snapshot: Snapshot) -> ExactSteering:
    """Whether replacement pods can be steered to an exact node: yes if any policy's status says so.

    Testing it directly would need a write.
    """
    conditions = (c for each in snapshot.policies if each.status for c in each.status.conditions)
    if any((each.type, each.status) == (EXACT_STEERING, "True") for each in conditions):
        return WORKING
    message = "no policy's status says that the steering admission policy works"
    return ExactSteering(PolicyReason.ADMISSION_POLICY_MISSING, message)


def as_if_enforced(candidate: Candidate) -> Candidate:
    policy = _enforcing(candidate.policy, candidate.now)
    return candidate if policy is candidate.policy else replace(candidate, policy=policy)


def _enforcing(policy: Policy, now: datetime) -> Policy:
    if may_move(policy, now) or not policy.spec:
        return policy
    spread = policy.spread and policy.spread.replace(windows=None)
    spec = policy.spec.replace(mode=Mode.ENFORCE, spread=spread)
    return structs.replace(policy, spec=spec, paused_until=None, moves_paused_until=None)


def _make(plan: Plan, candidate: Candidate, move: MoveSpec, enforced: bool) -> None:
    snapshot, now = candidate.snapshot, candidate.now
    _note(plan, candidate, PlannedMove(candidate.workload, move, enforced))
    relocate(snapshot, candidate.replica(move.pod.uid), move.destinations[0])
    if move.makes_way_for:  # Only its record keeps the node for the pod that it made way for.
        done = MoveStatus().ended(Outcome.IMPROVED, "", now)
        name, namespace = f"planned-{len(plan.moves)}", candidate.workload.namespace
        snapshot.put(
            PodMove(uid=name, name=name, namespace=namespace, created=now, spec=move, status=done)
        )


def _note(plan: Plan, candidate: Candidate, move: PlannedMove) -> None:
    workload, uid, node = candidate.workload, move.spec.pod.uid, move.spec.destinations[0]
    earlier = plan.pictures.get(workload.uid)
    before = earlier[1] if earlier else _placement(pod.node for pod in candidate.replicas)
    after = _placement(node if pod.uid == uid else pod.node for pod in candidate.replicas)
    plan.moves.append(move)
    plan.pictures[workload.uid] = workload, before, after


def _placement(nodes: Iterable[str]) -> Placement:
    return dict(sorted(Counter(nodes).items()))
