"""Builds a PlacementPolicy's status, with its conditions, from the controllers' results."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from respread.api import LoadGoal, Policy, PolicyReason, Unmet, WorkloadKind, timestamp
from respread.api.steering_policy import ExactSteering
from respread.api.v1alpha1.policy import PolicySpec, Spread, SteeringName
from respread.api.v1alpha1.policy_status import (
    AVAILABLE,
    EXACT_STEERING,
    FENCEABLE,
    GUARDED,
    HANDLED,
    LOAD_BALANCED,
    MOVES_ALLOWED,
    SURVIVABLE,
    AvoidedNode,
    CoverageSummary,
    DrainedNode,
    FailoverSummary,
    Override,
    PolicyCondition,
    PolicyStatus,
    SpreadStatus,
    UnmetWorkload,
)
from respread.availability.reports import Reports, summary_for
from respread.coverage import READ_BY_COVERAGE, DaemonSetCoverage
from respread.failover import READ_BY_FAILOVER, READ_FOR_MEMBERS
from respread.failover.fence_checks import FenceReport, fence_report
from respread.failover.members import FailoverPolicy
from respread.failover.vetoes import FailoverOverview
from respread.findings import Findings
from respread.messages import count_of, no_view_of, some_of
from respread.meta import Kinds
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.assessments import Assessment, Assessments
from respread.rebalance.checks import timetable
from respread.rebalance.checks.probation import avoided_nodes
from respread.rebalance.planners.drain.reports import DrainReport
from respread.rebalance.planners.load.reports import PoolReport
from respread.rebalance.planners.room.outlook import Outlook
from respread.state import Snapshot
from respread.state.kinds import READ_BY_ALL, READ_FOR_VMS, VM, VMI
from respread.state.selection import Assignments
from respread.survival.verdicts import READ_FOR_SURVIVAL, Verdict, extents_for
from respread.workloads import REQUIRED_WORKLOAD_KINDS
from respread.workloads.apps import REPLICA_SET
from respread.workloads.census import name_of
from respread.workloads.selected_pods import SelectedPods, advice, selects_nothing, unhandled

LISTED = 20
LONGEST_WAIT = timedelta(minutes=30)
"""How long, on top of stableFor, a temporary cause may hold up a workload's move before the
workload is reported as overdue."""


class _State(NamedTuple):
    status: Literal["True", "False", "Unknown"]
    reason: PolicyReason
    message: str


def status_of(
    snapshot: Snapshot,
    policy: Policy,
    found: Findings,
    overview: FailoverOverview,
    selected: SelectedPods,
    now: datetime,
) -> PolicyStatus:
    spec, states = policy.spec, {"Ready": _ready(policy, now)}
    availability = spread = failover = coverage = None
    if found.admission_problem:
        states[GUARDED] = _State("False", PolicyReason.GUARD_MISSING, found.admission_problem)
    if spec and (spec.spread or spec.failover):
        availability = summary_for(policy.name, found.availability)
        states[AVAILABLE] = _available(policy.name, found.availability)
    if spec and spec.spread:
        spread = _spread_status(policy, spec.spread, found.assessments, now)
        states["Balanced"] = _balanced(snapshot, spec.spread, spread)
        in_force, states[EXACT_STEERING] = _steering(spec.spread.steering, snapshot.exact_steering)
        spread = spread.replace(steering=in_force, unhandled=unhandled(selected.spread) or None)
        spread = spread.replace(avoided_nodes=_avoided(snapshot, spec.spread, now) or None)
        spread = spread.replace(
            drains=_drains(policy, found.drains, now) or None,
            pending=_pending(policy, spec.spread, found.pending) or None,
        )
        if timetable.is_restricted(policy):
            spread = spread.replace(moves_resume_at=timetable.resumes_at(snapshot, policy, now))
            states[MOVES_ALLOWED] = _moves_allowed(snapshot, policy, spread.moves_resume_at, now)
    if spec and spec.spread and spec.spread.load:
        states[LOAD_BALANCED] = _load_balanced(policy.name, spec.spread.load, found.pools)
    if spec and spec.failover:
        states["Vetoed"] = _vetoed(failover := _failover(snapshot, policy, overview))
        down = selected.unhandled_nodes & {n.name for n in snapshot.nodes_by_readiness[False]}
        failover = failover.replace(
            unhandled=unhandled(selected.failover + selected.left_out) or None,
            unhandled_nodes_down=sorted(down)[:LISTED] or None,
        )
    if spec and spec.failover and spec.failover.fencing and failover:
        fencing = FailoverPolicy(policy, spec.failover)
        report = fence_report(snapshot, fencing, found.fence_checks, found.agent_leases)
        states[FENCEABLE] = _fenceable(report, found.fence_secrets_error)
        # A node keeps its last result while it is unchecked, as after a change of leader.
        known = {*report.unfenceable, *set(policy.unfenceable_nodes) & set(report.unchecked)}
        failover = failover.replace(unfenceable_nodes=sorted(known) or None)
    if spec and spec.coverage:
        states["Covered"] = _covered(coverage := _coverage(policy, found.coverage))
    if extents_for(spec):
        states[SURVIVABLE] = _survivable(policy, found.verdicts.get(policy.name))
    if spec:
        states[HANDLED] = _handled(snapshot, spec, selected)
    states |= {name: state for name, state in _stale(snapshot, spec) if name in states}
    return PolicyStatus(
        observed_generation=policy.generation,
        conditions=[_condition(policy, *state, now) for state in states.items()],
        availability=availability,
        spread=spread,
        failover=failover,
        coverage=coverage,
    )


def _stale(snapshot: Snapshot, spec: PolicySpec | None) -> Iterator[tuple[str, _State]]:
    for name, kinds in _reads(snapshot, spec).items():
        if unseen := snapshot.unsynced & {kind.plural for kind in kinds}:
            yield name, _State("Unknown", PolicyReason.STALE_VIEW, no_view_of(unseen))


def _reads(snapshot: Snapshot, spec: PolicySpec | None) -> dict[str, Kinds]:
    """For each condition, the kinds it depends on. It is Unknown while one of them is unsynced."""
    spreads_vms = spec and spec.spread and WorkloadKind.VIRTUAL_MACHINE in spec.spread.workloads
    for_vms = READ_FOR_VMS if spreads_vms and snapshot.launchers[True] else ()
    vms = (VM, VMI) if snapshot.launchers[True] else ()
    return {
        "Balanced": (*READ_BY_REBALANCE, *for_vms),
        LOAD_BALANCED: (*READ_BY_REBALANCE, *for_vms),
        AVAILABLE: (*READ_BY_ALL, *REQUIRED_WORKLOAD_KINDS, *vms),
        "Vetoed": READ_BY_FAILOVER,
        "Covered": READ_BY_COVERAGE,
        SURVIVABLE: (*READ_FOR_SURVIVAL, *vms),
        HANDLED: (*READ_BY_ALL, *(READ_FOR_MEMBERS if spec and spec.failover else [REPLICA_SET])),
    }


def _available(policy: str, reports: Reports) -> _State:
    """It covers all the workloads that the policy selects, even those counted under another."""
    listed = [(each, each.found) for each in reports.listed_under[policy] if each.found]
    for reason, what, own in (
        (PolicyReason.WORKLOADS_DOWN, "down", [r for r, found in listed if not found.ready]),
        (PolicyReason.REPLICAS_DOWN, "short of a replica", [r for r, _ in listed]),
    ):
        if own:
            names = some_of(f"{each.kind} {each.path}" for each in own)
            return _State("False", reason, f"{what}: {names}")
    return _State("True", PolicyReason.ALL_UP, "every workload that it selects is up")


def _handled(snapshot: Snapshot, spec: PolicySpec, selected: SelectedPods) -> _State:
    if why := selects_nothing(snapshot, spec, selected):
        return _State("False", PolicyReason.NOTHING_SELECTED, why)
    if lacking := advice(selected):
        return _State("False", PolicyReason.PODS_UNHANDLED, "; ".join(lacking))
    message = "every selected pod that can be spread or failed over is handled by a policy"
    return _State("True", PolicyReason.ALL_HANDLED, message)


def _condition(policy: Policy, name: str, state: _State, now: datetime) -> PolicyCondition:
    earlier = policy.status.conditions if policy.status else []
    unchanged = (each for each in earlier if (each.type, each.status) == (name, state.status))
    return PolicyCondition(
        type=name,
        status=state.status,
        reason=state.reason.value,
        message=state.message,
        observed_generation=policy.generation,
        last_transition_time=next((each.last_transition_time for each in unchanged), now),
    )


def _ready(policy: Policy, now: datetime) -> _State:
    if policy.fault:
        reason, message = policy.fault
        return _State(
            "False", reason, f"{message}; the policy acts on nothing until that is corrected"
        )
    if policy.moves_fault:
        reason, message = policy.moves_fault
        return _State(
            "False", reason, f"{message}; it moves nothing, but its failover is not affected"
        )
    mode = policy.effective_mode(now)
    if mode == PolicyReason.PAUSED and policy.paused_until:
        return _State("True", mode, f"only reporting until {timestamp(policy.paused_until)}")
    acts = mode == PolicyReason.ENFORCING
    return _State("True", mode, "acting on what it finds" if acts else "only reporting")


def _moves_allowed(
    snapshot: Snapshot, policy: Policy, resumes: datetime | None, now: datetime
) -> _State:
    if not (blocker := timetable.held(snapshot, policy, now)):
        return _State(
            "True",
            PolicyReason.MAY_MOVE,
            "no moves-paused-until, window or hourly limit stops its moves",
        )
    is_later = resumes != blocker.until
    later = f"; moves resume at {timestamp(resumes)}" if resumes and is_later else ""
    return _State("False", PolicyReason(blocker.reason), blocker.message + later)


def _steering(asked: SteeringName, found: ExactSteering | None) -> tuple[str | None, _State]:
    """The name of the steering mode in use, and the state of the ExactSteering condition.

    The name is None if exact steering is untested, or if the policy requires it and it is broken.
    """
    if asked not in (SteeringName.AUTO, SteeringName.NOMINATE):
        message = f"spread.steering is set to {asked}"
        return asked.value, _State("False", PolicyReason.NOT_ASKED_FOR, message)
    if not found:
        message = "the steering admission policy has not been tested yet"
        return None, _State("Unknown", PolicyReason.STALE_VIEW, message)
    if found.works:
        return SteeringName.NOMINATE.value, _State("True", *found)
    if asked == SteeringName.NOMINATE:
        return None, _State("False", found.reason, f"nothing is moved, as {found.message}")
    message = f"moves are steered by soft taint, as {found.message}"
    return SteeringName.SOFT_TAINT.value, _State("False", found.reason, message)


def _load_balanced(policy: str, goal: LoadGoal, pools: Mapping[str, PoolReport]) -> _State:
    """The LoadBalanced condition, from the worst node pool that has any of the policy's nodes."""
    if policy not in pools or pools[policy].pool.goal != goal:
        return _State("Unknown", PolicyReason.STALE_VIEW, "the load has not been measured yet")
    selects = goal.node_selector.matches
    own = [each for each in pools.values() if any(selects(n.labels) for n in each.pool.eligible)]
    if not own:
        return _State("Unknown", PolicyReason.NO_POOL, "load.nodeSelector matches no eligible node")
    worst = max(own, key=lambda each: (bool(each.trouble), each.is_blocked, bool(each.blocker)))
    whose = "" if worst.pool.policy == policy else f"in the pool of policy {worst.pool.policy}, "
    if worst.trouble:
        return _State("Unknown", worst.reason_of_trouble, whose + worst.summary)
    if worst.blocker:
        reason = PolicyReason.LOAD_BLOCKED if worst.is_blocked else PolicyReason.OUTSIDE_BAND
        return _State("False", reason, whose + worst.summary)
    return _State("True", PolicyReason.WITHIN_BAND, whose + worst.summary)


def _spread_status(
    policy: Policy, spread: Spread, assessments: Assessments, now: datetime
) -> SpreadStatus:
    own = assessments.won_by[policy.name]
    unmet = [assessment for assessment in own if assessment.reason]
    worst = heapq.nsmallest(LISTED, unmet, key=lambda each: each.severity)
    # The stored status keeps each deadline through a change of leader, and of the reason.
    earlier = policy.status.spread.worst if policy.status and policy.status.spread else ()
    deadlines = {(each.kind, each.namespace, each.name): each.deadline for each in earlier}
    new_deadline = (now + spread.stable_for + LONGEST_WAIT).replace(microsecond=0)

    def listed(found: Assessment) -> UnmetWorkload:
        deadline = deadlines.get((found.kind, found.namespace, found.name)) or new_deadline
        is_timed = found.reason and found.reason.has_a_deadline
        return _listed(found.kind, found).replace(deadline=deadline if is_timed else None)

    return SpreadStatus(
        workloads=len(own),
        unmet=len(unmet),
        moving=sum(assessment.reason == Unmet.MOVING for assessment in unmet),
        worst=[listed(each) for each in worst],
        overridden_by=_overrides(policy, assessments.winners_over(policy.name)),
    )


def _drains(policy: Policy, reports: list[DrainReport], now: datetime) -> list[DrainedNode]:
    earlier = policy.status.spread.drains if policy.status and policy.status.spread else None
    deadlines = {each.node: each.deadline for each in earlier or ()}
    own = (each for each in reports if each.policy == policy.name)
    return [
        DrainedNode(
            node=each.node,
            pods=each.pods,
            reason=each.state,
            message=each.message,
            deadline=deadlines.get(each.node) or (now + LONGEST_WAIT).replace(microsecond=0),
        )
        for each in heapq.nsmallest(LISTED, own, key=lambda each: each.state.urgency)
    ]


def _pending(policy: Policy, spread: Spread, outlooks: list[Outlook]) -> list[UnmetWorkload]:
    def listed(found: Outlook) -> UnmetWorkload:
        (kind, name), since = name_of(found.pod), found.pod.unschedulable_since
        is_timed = since and not found.reason.needs_a_person
        return UnmetWorkload(
            kind=kind,
            namespace=found.pod.namespace,
            name=name,
            reason=found.reason,
            message=found.message,
            deadline=since + spread.stable_for + LONGEST_WAIT if since and is_timed else None,
        )

    return [listed(each) for each in outlooks if each.policy.record.name == policy.name][:LISTED]


def _avoided(snapshot: Snapshot, spread: Spread, now: datetime) -> list[AvoidedNode]:
    first = heapq.nsmallest(LISTED, avoided_nodes(snapshot, spread, now), key=lambda each: each[0])
    return [AvoidedNode(node=node, message=why.message, until=why.until) for node, why in first]


def _failover(snapshot: Snapshot, policy: Policy, overview: FailoverOverview) -> FailoverSummary:
    winners, vetoes = overview.winners[policy.name], overview.vetoes[policy.name]
    caught = (each for record in snapshot.failovers for each in record.status.stranded)
    return FailoverSummary(
        workloads=winners[policy.name],
        stranded=len({each.key for each in caught if each.policy == policy.name}),
        vetoed_by=[vetoes[name] for name in sorted(vetoes)[:LISTED]] or None,
        overridden_by=_overrides(policy, winners),
    )


def _vetoed(status: FailoverSummary) -> _State:
    if not status.vetoed_by:
        return _State("False", PolicyReason.NO_VETO, "no other policy would block its failover")
    nodes = count_of(sum(veto.nodes for veto in status.vetoed_by), "node")
    message = f"its failover would be blocked on {nodes}: {status.vetoed_by[0].message}"
    return _State("True", PolicyReason.VETO_FOUND, message)


def _fenceable(report: FenceReport, secrets_error: str | None) -> _State:
    if secrets_error:
        return _State("Unknown", PolicyReason.CANNOT_CHECK, secrets_error)

    def named(problems: Mapping[str, str]) -> str:
        first, why = next(iter(problems.items()))
        return f"{some_of(problems, LISTED)}; on {first}, {why}"

    if report.unfenceable:
        message = f"no fence level works for {named(report.unfenceable)}"
        return _State("False", PolicyReason.NODES_UNFENCEABLE, message)
    if report.unchecked:
        nodes = some_of(report.unchecked, LISTED)
        message = f"fencing is unchecked on {nodes}: the check is pending, or the node is not Ready"
        return _State("Unknown", PolicyReason.NOT_CHECKED, message)
    if report.degraded:
        message = f"fencing works, but is degraded, for {named(report.degraded)}"
        return _State("True", PolicyReason.LEVELS_BROKEN, message)
    if not report.working:
        message = "it selects no node to fence; check its node selectors and allowControlPlane"
        return _State("Unknown", PolicyReason.NOT_CHECKED, message)
    message = f"every fence level passed its check for {count_of(len(report.working), 'node')}"
    return _State("True", PolicyReason.FENCES_WORK, message)


def _survivable(policy: Policy, verdict: Verdict | None) -> _State:
    if not verdict or verdict.generation != policy.generation:
        # Until a new leader has simulated the failures, keep WouldNotSurvive, but not Survives.
        warning = PolicyReason.WOULD_NOT_SURVIVE
        for each in policy.status.conditions if policy.status else []:
            if (each.reason, each.observed_generation) == (warning, policy.generation):
                return _State("False", warning, each.message)
        return _State("Unknown", PolicyReason.NOT_TRIED, "the failures have not been simulated yet")
    tried = {extent: count_of(count, extent) for extent, count in verdict.tried.items()}
    if verdict.fatal:
        fatal = " or ".join(f"{count} of {tried[of]}" for of, count in verdict.fatal.items())
        message = f"its workloads would not survive the failure of {fatal}: {verdict.worst[1]}"
        return _State("False", PolicyReason.WOULD_NOT_SURVIVE, message)
    if verdict.doubt:
        return _State("Unknown", PolicyReason.CANNOT_TELL, verdict.doubt)
    message = (
        f"if any one of {' or '.join(tried.values())} failed, its workloads would keep serving, "
        "or come back without a person"
    )
    return _State("True", PolicyReason.SURVIVES, message)


def _coverage(policy: Policy, daemon_sets: Assignments[DaemonSetCoverage]) -> CoverageSummary:
    own = daemon_sets.won_by[policy.name]
    ordered = sorted(own, key=lambda covered: (-len(covered.gaps), covered.namespace, covered.name))
    return CoverageSummary(
        daemon_sets=len(own),
        gaps=sum(len(covered.gaps) for covered in own),
        worst=[_listed("DaemonSet", each) for each in ordered[:LISTED] if each.reason],
        overridden_by=_overrides(policy, daemon_sets.winners_over(policy.name)),
    )


def _covered(status: CoverageSummary) -> _State:
    checked = count_of(status.daemon_sets, "DaemonSet")
    if status.gaps:
        gaps = count_of(status.gaps, "gap")
        message = f"{gaps} in {checked}: a node has no Ready pod, or a taint would block a new one"
        return _State("False", PolicyReason.GAPS_FOUND, message)
    return _State("True", PolicyReason.NO_GAPS, f"no gaps in {checked}")


def _listed(kind: str, found: Assessment | DaemonSetCoverage) -> UnmetWorkload:
    where = {"kind": kind, "namespace": found.namespace, "name": found.name}
    return UnmetWorkload(**where, reason=str(found.reason), message=found.message)


def _overrides(policy: Policy, winners: Counter[str]) -> list[Override]:
    others = sorted(winners.keys() - {policy.name})[:LISTED]
    return [Override(policy=name, workloads=winners[name]) for name in others]


def _balanced(snapshot: Snapshot, spread: Spread, status: SpreadStatus) -> _State:
    workloads = count_of(status.workloads, "workload")
    winners = some_of(override.policy for override in status.overridden_by)
    lost = f"; other workloads that it selects are handled by {winners}" if winners else ""
    if status.unmet:
        message = f"goals are unmet for {status.unmet} of {workloads}{lost}"
        return _State("False", PolicyReason.GOALS_UNMET, message)
    if not status.workloads and not status.overridden_by:
        message = "it spreads no workload; see the condition Handled"
        return _State("Unknown", PolicyReason.NO_WORKLOADS, message)
    keys = (goal.topology_key for goal in spread.goals)
    if unknown := [key for key in keys if not any(key in node.labels for node in snapshot.nodes)]:
        message = f"no node has the label {some_of(unknown)}"
        return _State("Unknown", PolicyReason.UNKNOWN_TOPOLOGY_KEY, message)
    return _State("True", PolicyReason.GOALS_MET, f"goals are met for {workloads}{lost}")
