"""Only healthy, quiet workloads move."""

from datetime import datetime, timedelta

from respread.decisions.spread.case import Case, Obstacle
from respread.decisions.wording import some_of
from respread.model.objects import LONG_AGO
from respread.model.pods import Pod
from respread.model.reasons import Unmet
from respread.model.schema import timestamp
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload, WorkloadKind

_CLOCK_SLACK = timedelta(seconds=1)


def available_at(snapshot: Snapshot, workload: Workload, pod: Pod) -> datetime | None:
    """None unless it is Ready, on a node that is Ready and so can be believed."""
    node = snapshot.nodes.named(pod.node)
    if pod.ready_since is None or node is None or not node.ready:
        return None
    return pod.ready_since + workload.min_ready


def rolling_out(case: Case) -> Obstacle | None:
    workload = case.workload
    if not workload.settled or len(case.replicas) > workload.wanted:
        return Obstacle(Unmet.ROLLING_OUT, "waiting for a rollout or scaling to end")
    if outdated := [pod.name for pod in case.replicas if not _is_current(case, pod)]:
        message = f"waiting for pods of an old revision to be replaced: {some_of(outdated)}"
        return Obstacle(Unmet.ROLLING_OUT, message)
    return None


def degraded(case: Case) -> Obstacle | None:
    times = [available_at(case.snapshot, case.workload, pod) for pod in case.replicas]
    available = sum(time is not None and time <= case.now for time in times)
    if available >= case.workload.wanted:
        return None
    return Obstacle(
        Unmet.DEGRADED,
        f"{available} of {case.workload.wanted} replicas are available; all have to be",
        until=min((time for time in times if time and time > case.now), default=None),
    )


def draining(case: Case) -> Obstacle | None:
    nodes = (case.snapshot.nodes.named(pod.node) for pod in case.replicas)
    if cordoned := {node.name for node in nodes if node and node.cordoned}:
        message = f"a replica is on cordoned {some_of(cordoned)}; waiting for the drain or uncordon"
        return Obstacle(Unmet.DRAINING, message)
    return None


def settling(case: Case) -> Obstacle | None:
    ours = {m.status.replacement.uid: m.ended for m in case.history if m.status.replacement}
    arrivals = (
        arrival
        for pod in case.replicas
        if (arrival := max(pod.created, pod.ready_since or pod.created))
        > ours.get(pod.uid, LONG_AGO) + _CLOCK_SLACK
    )
    until = max((case.workload.changed_at, *arrivals)) + case.spread.stable_for
    if until <= case.now:
        return None
    return Obstacle(Unmet.SETTLING, f"it changed lately; waiting until {timestamp(until)}", until)


def _is_current(case: Case, pod: Pod) -> bool:
    workload = case.workload
    match workload.kind:
        case WorkloadKind.DEPLOYMENT:
            replica_set = case.snapshot.workloads.get(pod.owner.uid) if pod.owner else None
            return replica_set is not None and replica_set.revision == workload.revision
        case WorkloadKind.STATEFUL_SET:
            return pod.labels.get("controller-revision-hash") == workload.revision
        case WorkloadKind.REPLICA_SET:
            # It has no revisions, and an edit of its template leaves the running pods as they are.
            return workload.template.needs.images <= pod.needs.images
