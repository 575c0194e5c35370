"""Which labels are ours: those in the form that we write, where we could have written them."""

from respread.model.objects import Labels
from respread.model.pods import STRANDED, SURGE, TEMPLATE_HASH, Pod
from respread.model.snapshot import Snapshot
from respread.model.workloads import WorkloadKind


def is_marked_stranded(snapshot: Snapshot, pod: Pod) -> bool:
    return (
        pod.labels.get(STRANDED) == "true"
        and (pod.stands_for is not None or pod.is_hotplug)
        and STRANDED not in _inherited(snapshot, pod)
    )


def marked_by_surges(snapshot: Snapshot, namespace: str) -> list[Pod]:
    pods = (pod for pod in snapshot.surge_marked_in[namespace] if not pod.terminating)
    return [p for p in pods if p.released_from or _is_extra(snapshot, p) or _is_orphan(snapshot, p)]


def _is_extra(snapshot: Snapshot, pod: Pod) -> bool:
    return pod.is_extra and TEMPLATE_HASH in pod.labels and SURGE not in _inherited(snapshot, pod)


def _is_orphan(snapshot: Snapshot, pod: Pod) -> bool:
    """Released, and then its Deployment was deleted with --cascade=orphan."""
    return (
        not pod.owner
        and TEMPLATE_HASH not in pod.labels
        and any(
            each.kind == WorkloadKind.REPLICA_SET
            and each.template.labels.get(TEMPLATE_HASH) == pod.labels[SURGE]
            for each in snapshot.workloads_in[pod.namespace]
        )
    )


def _inherited(snapshot: Snapshot, pod: Pod) -> Labels:
    if not pod.owner:
        return {}
    if workload := snapshot.workloads.get(pod.owner.uid):
        return workload.template.labels
    vmi = snapshot.vmis.get(pod.owner.uid)
    return vmi.labels if vmi else {}
