"""The moves that the operator would make, if each landed on its best destination."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

from msgspec import structs

from respread.decisions.spread.assessment import decide
from respread.decisions.spread.case import Case, Obstacle, case_of
from respread.decisions.spread.findings import Finding, finding_of
from respread.model.podmove import MoveSpec
from respread.model.policy_spec import Mode
from respread.model.reasons import PolicyReason
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload

Placement = dict[str, int]


@dataclass(frozen=True)
class Move:
    workload: Workload
    spec: MoveSpec
    enforced: bool
    """If not, its policy observes or is paused."""


@dataclass
class Plan:
    workloads: int = 0
    moves: list[Move] = field(default_factory=list)
    unmet: list[Finding] = field(default_factory=list)
    """What the operator would go on reporting."""
    pictures: dict[str, tuple[Workload, Placement, Placement]] = field(default_factory=dict)
    """For each workload that moves, its replicas per node before and after."""


def play_out(snapshot: Snapshot, now: datetime) -> Plan:
    """Changes the snapshot. Workloads take turns, as they do under the operator."""
    plan, unmet = Plan(), {}
    turn = sorted(snapshot.workloads, key=lambda w: (w.namespace, w.name, w.kind))
    turn = [workload for workload in turn if case_of(snapshot, workload, now)]
    plan.workloads = len(turn)
    while True:
        made, still_unmet = len(plan.moves), []
        for case in filter(None, (case_of(snapshot, workload, now) for workload in turn)):
            enforced = case.policy.stance(now) == PolicyReason.ENFORCING
            decision = decide(case)
            if enforced or case.workload.uid not in unmet:
                unmet[case.workload.uid] = finding_of(case, decision, None)
            if decision:
                still_unmet.append(case.workload)
            if isinstance(decision, Obstacle) and not enforced:
                decision = decide(_as_if_enforced(case))
            if isinstance(decision, MoveSpec):
                _make(plan, case, Move(case.workload, decision, enforced))
        if len(plan.moves) == made:
            plan.unmet = sorted((f for f in unmet.values() if f.reason), key=lambda f: f.severity)
            return plan
        turn = still_unmet


def _as_if_enforced(case: Case) -> Case:
    spec = case.policy.spec and case.policy.spec.but(mode=Mode.ENFORCE)
    return replace(case, policy=structs.replace(case.policy, spec=spec, paused_until=None))


def _make(plan: Plan, case: Case, move: Move) -> None:
    snapshot, workload = case.snapshot, case.workload
    before = (
        plan.pictures[workload.uid][1]
        if workload.uid in plan.pictures
        else _placement(snapshot, workload)
    )
    (victim,) = (pod for pod in case.replicas if pod.uid == move.spec.pod.uid)
    snapshot.put(structs.replace(victim, node=move.spec.destinations[0]))
    plan.moves.append(move)
    plan.pictures[workload.uid] = workload, before, _placement(snapshot, workload)


def _placement(snapshot: Snapshot, workload: Workload) -> Placement:
    return dict(sorted(Counter(pod.node for pod in snapshot.replicas_of(workload)).items()))
