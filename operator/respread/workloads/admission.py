"""Whether the API server would admit one more pod like an existing one, or a pod in its place."""

from collections.abc import Iterator
from decimal import Decimal

from respread.state import Pod, Snapshot
from respread.state.namespaces import ResourceQuota
from respread.state.pod_security import ENFORCE, LEVELS

_CPU = ("cpu", "requests.cpu", "limits.cpu")
_MUST_BE_SET = (*_CPU, "memory", "requests.memory", "limits.memory")


def why_no_extra_pod(snapshot: Snapshot, pod: Pod) -> str | None:
    for quota, name, cost, left in _charges(snapshot, pod):
        if cost and cost > left:
            return f"ResourceQuota {quota.name} has too little {name} left for an extra pod"
    return None


def why_not_replaced(snapshot: Snapshot, pod: Pod) -> str | None:
    """Why a new pod might be refused once this one is gone, as after a rule was tightened."""
    for quota, name, cost, left in _charges(snapshot, pod):
        if cost and left < 0:
            return f"ResourceQuota {quota.name} is overdrawn in {name}"
        if cost is None and name in _MUST_BE_SET:
            return f"ResourceQuota {quota.name} requires {name}, which the pod does not set"
    namespace = snapshot.namespaces.named(pod.namespace)
    level = namespace.labels.get(ENFORCE) if namespace else None
    if level in LEVELS and LEVELS.index(level) > LEVELS.index(pod.needs.security_level):
        return f"its namespace enforces the Pod Security level {level}, which the pod breaks"
    return None


def _charges(
    snapshot: Snapshot, pod: Pod
) -> Iterator[tuple[ResourceQuota, str, int | None, Decimal]]:
    """For each limit of each quota over the pod: what the pod costs, and what is left."""
    if not (quotas := snapshot.quotas_in[pod.namespace]):
        return
    needs = pod.needs
    costs = {"pods": 1, "count/pods": 1}
    costs |= {prefix + name: n for name, n in needs.requests for prefix in ("", "requests.")}
    costs |= {f"limits.{name}": n for name, n in needs.limits}
    sized = any(n and name in ("cpu", "memory") for name, n in needs.requests + needs.limits)
    scopes = {"NotTerminating": "", "NotBestEffort" if sized else "BestEffort": ""}
    scopes |= {"PriorityClass": needs.priority_class} if needs.priority_class else {}
    for quota in quotas:
        for name, left in quota.left.items() if quota.scope.matches(scopes) else ():
            yield quota, name, costs.get(name), left * (1000 if name in _CPU else 1)
