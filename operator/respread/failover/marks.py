"""The label by which others can see that a pod is stranded."""

from respread.decisions import EditPod
from respread.state import Pod, Snapshot
from respread.state.pods import STRANDED
from respread.workloads import may_inherit
from respread.workloads.owners import keeps_replicas


def mark_edits(snapshot: Snapshot, node_name: str, wanted: list[Pod]) -> list[EditPod]:
    """The edits that put the stranded label on these pods, and remove it from all others of the
    node."""
    uids = {pod.uid for pod in wanted}
    marked = (pod for pod in snapshot.marked_on[node_name] if is_marked_stranded(snapshot, pod))
    return [
        *(stranded_mark(pod, False) for pod in marked if pod.uid not in uids),
        *(stranded_mark(pod, True) for pod in wanted if STRANDED not in pod.labels),
    ]


def is_marked_stranded(snapshot: Snapshot, pod: Pod) -> bool:
    return (
        pod.labels.get(STRANDED) == "true"
        and (keeps_replicas(pod.owner) or pod.is_hotplug)
        and not may_inherit(snapshot, pod, STRANDED)
    )


def stranded_mark(pod: Pod, present: bool) -> EditPod:
    verb, done = ("marking", "added") if present else ("unmarking", "removed")
    labels = {STRANDED: "true" if present else None}
    return EditPod(pod, {"labels": labels}, f"{done} the label {STRANDED}", f"{verb} pod")
