"""Checks that keep a pod from being moved, and whether a ResourceQuota allows an extra pod."""

from respread.api import Unmet
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.state import Pod, Snapshot
from respread.workloads.owners import kinds_of

_CPU = ("cpu", "requests.cpu", "limits.cpu")


def protected(candidate: Candidate, pod: Pod, *, keeps_serving: bool) -> Blocker[Unmet] | None:
    is_needed = len(candidate.replicas) < 2 and not keeps_serving
    if why := _unmovable(candidate, pod) or ("is the only replica" if is_needed else None):
        return Blocker(Unmet.UNMOVABLE, f"pod {pod.name} {why}")
    if what := pod.needs.unjudgeable or candidate.template_for(pod).needs.unjudgeable:
        message = f"pod {pod.name} uses {what}, so Respread cannot predict where a new pod fits"
        return Blocker(Unmet.CANNOT_JUDGE, message)
    return None


def _unmovable(candidate: Candidate, pod: Pod) -> str | None:
    if not candidate.pod_selector.matches(pod.labels):
        return "is not selected by the policy's podSelector"
    kinds = kinds_of(candidate.snapshot, pod)
    if kinds and not any(kind in candidate.spread.workloads for kind in kinds):
        return f"needs the entry {kinds[0]} in the policy's workloads"
    if not candidate.group and candidate.part_with(pod).group_of(pod.labels):
        return "belongs to a groupBy group, and is moved only as a replica of that group"
    if pod.is_launcher:
        return _asked_to_stay(pod)
    if pod.needs.runs_to_an_end:
        return "runs to completion, so its controller may not replace it"
    return tied_down(candidate.snapshot, pod)


def _asked_to_stay(pod: Pod) -> str | None:
    return f"is annotated {pod.kept_by}" if pod.kept_by else None


def tied_down(snapshot: Snapshot, pod: Pod) -> str | None:
    """Why Respread must not evict this pod, judging by the pod and its volumes alone, or None.

    The reasons are an opt-out annotation, a VM, a written hostPath, and a shared ReadWriteOnce PVC.
    """
    if why := _asked_to_stay(pod):
        return why
    if pod.is_launcher:
        return "runs a virtual machine, which an eviction can shut down"
    written = snapshot.pvcs_named(pod.written_claims, pod.namespace)
    volumes = filter(None, (snapshot.pvs.named(pvc.volume) for pvc in written))
    if pod.needs.writes_host_path or any(volume.is_host_path for volume in volumes):
        return "writes to a hostPath volume"
    for pvc in snapshot.pvcs_named(pod.claims, pod.namespace):
        users = snapshot.pods_claiming[pod.namespace, pvc.name]
        if pvc.single_node and any(each.uid != pod.uid and not each.finished for each in users):
            return f"shares the ReadWriteOnce PVC {pvc.name} with another pod"
    return None


def over_quota(candidate: Candidate, pod: Pod) -> str | None:
    needs = pod.needs
    costs = {"pods": 1, "count/pods": 1}
    costs |= {prefix + name: n for name, n in needs.requests for prefix in ("", "requests.")}
    costs |= {f"limits.{name}": n for name, n in needs.limits}
    sized = any(n and name in ("cpu", "memory") for name, n in needs.requests + needs.limits)
    scopes = {"NotTerminating": "", "NotBestEffort" if sized else "BestEffort": ""}
    scopes |= {"PriorityClass": needs.priority_class} if needs.priority_class else {}
    for quota in candidate.snapshot.quotas_in[pod.namespace]:
        for name, left in quota.left.items() if quota.scope.matches(scopes) else ():
            cost = costs.get(name, 0)
            if cost and cost > left * (1000 if name in _CPU else 1):
                return f"ResourceQuota {quota.name} has too little {name} left for an extra pod"
    return None
