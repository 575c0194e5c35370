"""Pods that never move, and budgets that say not now."""

from respread.decisions.spread.case import Case, Obstacle
from respread.decisions.wording import some_of
from respread.model.pods import Pod
from respread.model.policy_spec import Method
from respread.model.reasons import Unmet
from respread.model.snapshot import Snapshot


def protected(case: Case, pod: Pod) -> Obstacle | None:
    if why := _unmovable(case, pod):
        return Obstacle(Unmet.UNMOVABLE, f"pod {pod.name} {why}")
    if what := pod.needs.unjudgeable or case.workload.template.needs.unjudgeable:
        message = f"pod {pod.name} uses {what}, so there is no telling whether a replacement fits"
        return Obstacle(Unmet.CANNOT_JUDGE, message)
    return None


def over_budget(case: Case, pod: Pod, method: Method) -> Obstacle | None:
    budgets = [b for b in case.snapshot.budgets_in[pod.namespace] if b.selector.matches(pod.labels)]
    names = some_of(budget.name for budget in budgets)
    if len(budgets) > 1:
        message = f"the PodDisruptionBudgets {names} overlap, which bars every eviction; keep one"
        return Obstacle(Unmet.OVERLAPPING_BUDGETS, message)
    if budgets and method == Method.SURGE and budgets[0].short:
        message = f"PodDisruptionBudget {names} would refuse even with an extra pod; relax it"
        return Obstacle(Unmet.BLOCKED_BY_BUDGET, message)
    if budgets and method == Method.EVICT and budgets[0].allowed < 1:
        message = f"PodDisruptionBudget {names} allows no disruption; relax it, or use method Surge"
        return Obstacle(Unmet.BLOCKED_BY_BUDGET, message)
    return None


def _unmovable(case: Case, pod: Pod) -> str | None:
    if not case.pod_selector.matches(pod.labels):
        return "is not selected by the policy's podSelector"
    if len(case.replicas) < 2:
        return "is the only replica"
    return tied_down(case.snapshot, pod)


def tied_down(snapshot: Snapshot, pod: Pod) -> str | None:
    """Why this pod must not be evicted, whatever its workload."""
    if pod.kept_by:
        return f"is annotated {pod.kept_by}"
    if pod.is_launcher:
        return "runs a virtual machine, which an eviction can shut down"
    if pod.needs.writes_host_path or _claims_host_path(snapshot, pod):
        return "writes to a hostPath volume"
    if claim := _shared_single_node_claim(snapshot, pod):
        return f"shares the ReadWriteOnce claim {claim} with another pod"
    return None


def _claims_host_path(snapshot: Snapshot, pod: Pod) -> bool:
    claims = filter(
        None, (snapshot.claims.named(name, pod.namespace) for name in pod.written_claims)
    )
    return any((v := snapshot.volumes.named(claim.volume)) and v.is_host_path for claim in claims)


def _shared_single_node_claim(snapshot: Snapshot, pod: Pod) -> str | None:
    for name in pod.claims:
        claim = snapshot.claims.named(name, pod.namespace)
        users = snapshot.pods_claiming[pod.namespace, name]
        if claim and claim.single_node and any(p.uid != pod.uid and not p.finished for p in users):
            return name
    return None
