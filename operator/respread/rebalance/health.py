"""Only healthy, quiet workloads move."""

from datetime import datetime, timedelta
from functools import partial

from respread.api import Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import some_of
from respread.meta import LONG_AGO
from respread.rebalance.candidate import Candidate
from respread.state import Pod, Snapshot, Workload
from respread.workloads import ADAPTERS

_CLOCK_SLACK = timedelta(seconds=1)


def available_at(snapshot: Snapshot, workload: Workload, pod: Pod) -> datetime | None:
    """None unless it is Ready, on a node that is Ready and so can be believed."""
    node = snapshot.nodes.named(pod.node)
    if pod.ready_since is None or node is None or not node.ready:
        return None
    return pod.ready_since + workload.min_ready


def rolling_out(candidate: Candidate) -> Blocker[Unmet] | None:
    workload = candidate.workload
    if not workload.settled or len(candidate.replicas) > workload.wanted:
        return Blocker(Unmet.ROLLING_OUT, "waiting for a rollout or scaling to end")
    is_current = partial(ADAPTERS[workload.kind].is_current, candidate.snapshot, workload)
    if outdated := [pod.name for pod in candidate.replicas if not is_current(pod)]:
        message = f"waiting for pods of an old revision to be replaced: {some_of(outdated)}"
        return Blocker(Unmet.ROLLING_OUT, message)
    return None


def degraded(candidate: Candidate) -> Blocker[Unmet] | None:
    times = [available_at(candidate.snapshot, candidate.workload, p) for p in candidate.replicas]
    available = sum(time is not None and time <= candidate.now for time in times)
    if available >= candidate.workload.wanted:
        return None
    return Blocker(
        Unmet.DEGRADED,
        f"{available} of {candidate.workload.wanted} replicas are available; all have to be",
        until=min((time for time in times if time and time > candidate.now), default=None),
    )


def draining(candidate: Candidate) -> Blocker[Unmet] | None:
    nodes = (candidate.snapshot.nodes.named(pod.node) for pod in candidate.replicas)
    if cordoned := {node.name for node in nodes if node and node.cordoned}:
        message = f"a replica is on cordoned {some_of(cordoned)}; waiting for the drain or uncordon"
        return Blocker(Unmet.DRAINING, message)
    return None


def settling(candidate: Candidate) -> Blocker[Unmet] | None:
    ours = {m.status.replacement.uid: m.ended for m in candidate.history if m.status.replacement}
    arrivals = (
        arrival
        for pod in candidate.replicas
        if (arrival := max(pod.created, pod.ready_since or pod.created))
        > ours.get(pod.uid, LONG_AGO) + _CLOCK_SLACK
    )
    until = max((candidate.workload.changed_at, *arrivals)) + candidate.spread.stable_for
    if until <= candidate.now:
        return None
    return Blocker(Unmet.SETTLING, f"it changed lately; waiting until {timestamp(until)}", until)
