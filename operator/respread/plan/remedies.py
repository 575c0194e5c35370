"""The change that would free a workload that is held."""

from respread.api import Policy, Unmet
from respread.api.v1alpha1.policy import MOVES_PAUSED_UNTIL, PAUSED_UNTIL, MethodName
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import timetable
from respread.rebalance.methods import METHODS, methods_of

EDIT = "kubectl edit placementpolicy {policy}"
_ANNOTATE = "kubectl annotate placementpolicy {policy}"
_ITS_MOVES = "kubectl get podmoves -n {namespace}"
REMEDIES = {
    Unmet.UNREADABLE_RECORD: f"upgrade Respread, or delete that PodMove: {_ITS_MOVES}",
    Unmet.BACKING_OFF: f"remove the cause, then wait or delete the failed PodMoves: {_ITS_MOVES}",
    Unmet.REPACKED: "stop whatever packs its replicas together, such as an autoscaler",
    Unmet.OVERLAPPING_BUDGETS: "let only one select its pods: kubectl get pdb -n {namespace}",
    Unmet.BLOCKED_BY_BUDGET: "let that budget allow a disruption: kubectl get pdb -n {namespace}",
    Unmet.CANNOT_SURGE: f"remove that obstacle, or set method: SurgeOrEvict: {EDIT}",
    Unmet.CANNOT_MIGRATE: "remove that obstacle to live migration, or restart the VM elsewhere",
    Unmet.NO_EXACT_STEERING: f"install the steering policy, or set steering: Auto: {EDIT}",
    Unmet.COULD_LAND_WORSE: "install the steering policy",
    Unmet.DOES_NOT_FIT: "lift what keeps it off one of those nodes, or add a node",
    Unmet.CANNOT_JUDGE: "move a replica by hand",
    Unmet.UNMOVABLE: "lift what ties one of its replicas down",
    Unmet.NO_HELPFUL_MOVE: f"add a node, or relax a goal: {EDIT}",
    Unmet.DEGRADED: "get every replica Ready: kubectl get pods -n {namespace}",
    Unmet.OBSERVING: f"set mode: Enforce: {EDIT}",
    Unmet.PAUSED: f"wait, or: {_ANNOTATE} {PAUSED_UNTIL}-",
    Unmet.MOVES_PAUSED: f"wait, or: {_ANNOTATE} {MOVES_PAUSED_UNTIL}-",
    Unmet.OUTSIDE_WINDOW: f"wait, or change spread.windows: {EDIT}",
    Unmet.HOURLY_LIMIT: f"wait, or raise maxMovesPerHour: {EDIT}",
    Unmet.TOO_MANY_MOVES: f"wait, or raise maxConcurrentMoves: {EDIT}",
    Unmet.STALE_VIEW: "wait for the operator to see the cluster again: respread status",
    Unmet.DRAINING: "finish the drain, or uncordon that node",
}
_WAIT = "nothing; it passes by itself"
_SURGE_HELPS = (Unmet.BLOCKED_BY_BUDGET, Unmet.COULD_LAND_WORSE)


def remedy_for(reason: Unmet, candidate: Candidate, pool_policy: Policy | None = None) -> str:
    policy, remedy = _holder(reason, candidate, pool_policy), REMEDIES.get(reason, _WAIT)
    if reason in (Unmet.PAUSED, Unmet.MOVES_PAUSED) and (policy.fault or policy.moves_fault):
        remedy = f"correct the fault that its condition Ready names: {EDIT}"
    elif reason in _SURGE_HELPS and _could_surge(candidate):
        remedy += f"; or set method: Surge: {EDIT}"
    return remedy.format(policy=policy.name, namespace=candidate.workload.namespace)


def _holder(reason: Unmet, candidate: Candidate, pool_policy: Policy | None) -> Policy:
    """The workload's own policy, unless only its pool's gives that reason."""
    own, now = candidate.policy, candidate.now

    def gives_it(policy: Policy) -> bool:
        if reason in (Unmet.OBSERVING, Unmet.PAUSED):
            return not policy.enforces(now)
        blocker = timetable.held(candidate.snapshot, policy, now)
        return bool(blocker and blocker.reason == reason)

    return next(filter(gives_it, (own, pool_policy or own)), own)


def _could_surge(candidate: Candidate) -> bool:
    surge = METHODS[MethodName.SURGE]
    is_tried = surge in methods_of(candidate.spread)
    return not is_tried and any(not surge.blocker(candidate, pod) for pod in candidate.replicas)
