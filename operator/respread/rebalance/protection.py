"""Pods that never move."""

from respread.api import Unmet
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.state import Pod, Snapshot


def protected(candidate: Candidate, pod: Pod) -> Blocker[Unmet] | None:
    if why := _unmovable(candidate, pod):
        return Blocker(Unmet.UNMOVABLE, f"pod {pod.name} {why}")
    if what := pod.needs.unjudgeable or candidate.workload.template.needs.unjudgeable:
        message = f"pod {pod.name} uses {what}, so there is no telling whether a replacement fits"
        return Blocker(Unmet.CANNOT_JUDGE, message)
    return None


def _unmovable(candidate: Candidate, pod: Pod) -> str | None:
    if not candidate.pod_selector.matches(pod.labels):
        return "is not selected by the policy's podSelector"
    if len(candidate.replicas) < 2:
        return "is the only replica"
    return tied_down(candidate.snapshot, pod)


def tied_down(snapshot: Snapshot, pod: Pod) -> str | None:
    """Why this pod must not be evicted, whatever its workload."""
    if pod.kept_by:
        return f"is annotated {pod.kept_by}"
    if pod.is_launcher:
        return "runs a virtual machine, which an eviction can shut down"
    written = snapshot.pvcs_named(pod.written_claims, pod.namespace)
    volumes = filter(None, (snapshot.pvs.named(pvc.volume) for pvc in written))
    if pod.needs.writes_host_path or any(volume.is_host_path for volume in volumes):
        return "writes to a hostPath volume"
    for pvc in snapshot.pvcs_named(pod.claims, pod.namespace):
        users = snapshot.pods_claiming[pod.namespace, pvc.name]
        if pvc.single_node and any(each.uid != pod.uid and not each.finished for each in users):
            return f"shares the ReadWriteOnce claim {pvc.name} with another pod"
    return None
