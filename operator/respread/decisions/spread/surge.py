"""Where an extra replica is unsafe or impossible."""

from collections.abc import Iterator

from respread.decisions.spread.case import Case, Obstacle
from respread.model.pods import SURGE, TEMPLATE_HASH, Pod
from respread.model.reasons import Unmet
from respread.model.workloads import Workload, WorkloadKind

_CPU = ("cpu", "requests.cpu", "limits.cpu")


def cannot_surge(case: Case, pod: Pod) -> Obstacle | None:
    checks = (_strategy, _look_alike, _single_writer, _hash_selector, _adopter, _quota)
    reasons = (check(case, pod) for check in checks)
    if why := next(filter(None, reasons), None):
        return Obstacle(Unmet.CANNOT_SURGE, f"{why}; change that, or use method SurgeOrEvict")
    return None


def _strategy(case: Case, pod: Pod) -> str | None:
    if case.workload.kind != WorkloadKind.DEPLOYMENT or TEMPLATE_HASH not in pod.labels:
        return "only a Deployment can run an extra replica"
    return None if case.workload.surges else "its strategy is Recreate, or has maxSurge 0"


def _look_alike(case: Case, pod: Pod) -> str | None:
    return f"its pods have the label {SURGE} already" if SURGE in pod.labels else None


def _single_writer(case: Case, pod: Pod) -> str | None:
    claims = filter(None, (case.snapshot.claims.named(name, pod.namespace) for name in pod.claims))
    return next((f"its claim {c.name} takes one writer" for c in claims if c.single_node), None)


def _hash_selector(case: Case, pod: Pod) -> str | None:
    """The old pod loses that label while it still serves."""
    snapshot, without = case.snapshot, pod.as_released().labels
    for kind, holders in (
        ("Service", snapshot.services_in[pod.namespace]),
        ("PodDisruptionBudget", snapshot.budgets_in[pod.namespace]),
    ):
        for holder in holders:
            if holder.selector.matches(pod.labels) != holder.selector.matches(without):
                return f"{kind} {holder.name} selects on {TEMPLATE_HASH}"
    return None


def _adopter(case: Case, pod: Pod) -> str | None:
    """Whoever adopts the old pod deletes it as one too many, and asks no budget."""
    snapshot, namespace, labels = case.snapshot, pod.namespace, pod.as_released().labels
    rivals = (
        *(("DaemonSet", each.name, each.selector) for each in snapshot.daemon_sets_in[namespace]),
        *((each.kind, each.name, each.selector) for each in snapshot.adopters_in[namespace]),
        *((each.kind, each.name, each.selector) for each in _adopting_workloads(case, pod)),
    )
    for kind, name, selector in rivals:
        if selector.matches(labels):
            return f"{kind} {name} would adopt the old pod, and delete it"
    return None


def _adopting_workloads(case: Case, pod: Pod) -> Iterator[Workload]:
    snapshot = case.snapshot
    for each in snapshot.workloads_in[pod.namespace]:
        if each.kind == WorkloadKind.DEPLOYMENT:
            yield from snapshot.replica_sets_of[each.uid]
        elif each.kind == WorkloadKind.REPLICA_SET or pod.name.rpartition("-")[0] == each.name:
            yield each  # A StatefulSet adopts only pods that are named like its own.


def _quota(case: Case, pod: Pod) -> str | None:
    needs = pod.needs
    costs = {"pods": 1, "count/pods": 1}
    costs |= {prefix + name: n for name, n in needs.requests for prefix in ("", "requests.")}
    costs |= {f"limits.{name}": n for name, n in needs.limits}
    sized = any(n and name in ("cpu", "memory") for name, n in needs.requests + needs.limits)
    scopes = {"NotTerminating": "", "NotBestEffort" if sized else "BestEffort": ""}
    scopes |= {"PriorityClass": needs.priority_class} if needs.priority_class else {}
    for quota in case.snapshot.quotas_in[pod.namespace]:
        for name, left in quota.left.items() if quota.scope.matches(scopes) else ():
            cost = costs.get(name, 0)
            if cost and cost > left * (1000 if name in _CPU else 1):
                return f"ResourceQuota {quota.name} has too little {name} left for an extra pod"
    return None
