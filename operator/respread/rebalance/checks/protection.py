"""Checks that keep a pod from being moved, and whether a ResourceQuota allows an extra pod."""

from datetime import datetime

from respread.api import Unmet, timestamp
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.scheduling import unjudgeable
from respread.state import Pod, Snapshot
from respread.state.pods import DO_NOT_DISRUPT, DO_NOT_MOVE
from respread.workloads.admission import why_no_extra_pod
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import kinds_of


def protected(candidate: Candidate, pod: Pod, *, may_be_alone: bool) -> Blocker[Unmet] | None:
    is_needed = len(candidate.replicas) < 2 and not may_be_alone
    if why := _unmovable(candidate, pod) or ("is the only replica" if is_needed else None):
        until = pod.kept_until if pod.kept_until and candidate.now < pod.kept_until else None
        return Blocker(Unmet.UNMOVABLE, f"pod {pod.name} {why}", until)
    if (
        what := unjudgeable(candidate.snapshot, pod)
        or candidate.template_for(pod).needs.unjudgeable
    ):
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
        return opt_out(candidate.snapshot, pod, candidate.now)
    if pod.needs.runs_to_an_end:
        return "runs to completion, so its controller may not replace it"
    return tied_down(candidate.snapshot, pod, candidate.now)


def opt_out(snapshot: Snapshot, pod: Pod, now: datetime) -> str | None:
    """Which annotation forbids moving the pod, as the end of a sentence about the pod, or None."""
    if pod.kept_by:
        return f"is annotated {pod.kept_by}"
    vmi, namespace = vmi_of(snapshot, pod), snapshot.namespaces.named(pod.namespace)
    vm = snapshot.vms.get(vmi.controller.uid) if vmi and vmi.controller else None
    workload = snapshot.workload_over(pod)
    owners = (
        (workload and workload.kind, workload),
        ("VirtualMachine", vm),
        ("namespace", namespace),
    )
    for kind, owner in owners:
        if owner and owner.do_not_move:
            return f"belongs to {kind} {owner.name}, which is annotated {DO_NOT_MOVE}"
    if pod.kept_until and now < pod.kept_until:
        return f"is annotated {DO_NOT_DISRUPT}, which holds until {timestamp(pod.kept_until)}"
    return None


def tied_down(snapshot: Snapshot, pod: Pod, now: datetime) -> str | None:
    """Why Respread must not evict this pod, whatever the policy, or None.

    The reasons are an opt-out annotation, a VM, a written hostPath, and a shared ReadWriteOnce PVC.
    """
    if why := opt_out(snapshot, pod, now):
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
    return why_no_extra_pod(candidate.snapshot, pod)
