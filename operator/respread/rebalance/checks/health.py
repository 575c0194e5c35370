"""Checks that block a move while the workload is unhealthy or changing.

That covers a VM migration, a rollout, an unavailable replica, a replica on a cordoned node, and a
change within stableFor.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import product

from respread.api import Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import some_of
from respread.meta import LONG_AGO
from respread.rebalance.candidate import Candidate
from respread.rebalance.membership import Part
from respread.state import Pod, Snapshot, Workload
from respread.workloads import adapter_for

_CLOCK_SLACK = timedelta(seconds=1)


def available_at(snapshot: Snapshot, workload: Workload, pod: Pod) -> datetime | None:
    """When the pod became or will become available: the time it turned Ready, plus minReadySeconds.

    None unless both the pod and its node are Ready.
    """
    node = snapshot.nodes.named(pod.node)
    if pod.ready_since is None or node is None or not node.ready:
        return None
    return pod.ready_since + workload.min_ready


def problems(candidate: Candidate) -> Iterator[Blocker[Unmet]]:
    return _failed(candidate, _migrating, _rolling_out, _degraded, _draining)


def degraded(candidate: Candidate) -> Blocker[Unmet] | None:
    return next(_failed(candidate, _degraded), None)


def draining(candidate: Candidate) -> Blocker[Unmet] | None:
    return next(_failed(candidate, _draining), None)


def settling(candidate: Candidate) -> Blocker[Unmet] | None:
    ours = {m.status.replacement.uid: m.ended for m in candidate.history if m.status.replacement}
    arrivals = (
        arrival
        for part in candidate.parts
        for pod in part.replicas
        if (arrival := max(pod.created, pod.ready_since or pod.created))
        > ours.get(pod.uid, LONG_AGO) + _CLOCK_SLACK
    )
    changes = (part.workload.changed_at for part in candidate.parts)
    until = max((candidate.recounted_at, *changes, *arrivals)) + candidate.spread.stable_for
    if until <= candidate.now:
        return None
    message = f"the workload changed within stableFor; waiting until {timestamp(until)}"
    return Blocker(Unmet.SETTLING, message, until)


def _failed(
    candidate: Candidate, *checks: Callable[[Candidate, Part], Blocker[Unmet] | None]
) -> Iterator[Blocker[Unmet]]:
    """Yields the problems that these checks find, check by check.

    Each check runs on every controller of the workload. A `groupBy` group has several.
    """
    for check, part in product(checks, candidate.parts):
        if blocker := check(candidate, part):
            whose = f"{part.workload.kind} {part.workload.name}: " if candidate.group else ""
            yield replace(blocker, message=whose + blocker.message)


def _migrating(candidate: Candidate, part: Part) -> Blocker[Unmet] | None:
    vmis = (pod.owner for pod in part.replicas if pod.is_launcher and pod.owner)
    for vmi in vmis:
        for each in candidate.snapshot.migrations_of[part.workload.namespace, vmi.name]:
            if not each.deleting or each.phase == "Running":
                message = f"VM {vmi.name} is being migrated by {each.name}; waiting for its end"
                return Blocker(Unmet.WAITING_TO_MIGRATE, message)
    return None


def _rolling_out(candidate: Candidate, part: Part) -> Blocker[Unmet] | None:
    workload = part.workload
    if not workload.settled or len(part.replicas) > workload.wanted:
        return Blocker(Unmet.ROLLING_OUT, "waiting for a rollout or scaling to end")
    is_current = partial(adapter_for(workload.kind).is_current, candidate.snapshot, workload)
    if outdated := [pod.name for pod in part.replicas if not is_current(pod)]:
        message = f"waiting for pods of an old revision to be replaced: {some_of(outdated)}"
        return Blocker(Unmet.ROLLING_OUT, message)
    return None


def _degraded(candidate: Candidate, part: Part) -> Blocker[Unmet] | None:
    times = [available_at(candidate.snapshot, part.workload, pod) for pod in part.replicas]
    available = sum(time is not None and time <= candidate.now for time in times)
    wanted = part.workload.wanted + len(part.missing)
    if available >= wanted:
        return None
    message = f"{available} of {wanted} replicas are available, and a move needs all of them"
    if part.missing:
        message += f", and {some_of(pod.name for pod in part.missing)} may not have been replaced"
    elif part.workload.is_counted and part.workload.wanted > len(times):
        message += "; if the workload was scaled down, delete its last PodMove"
    until = min((time for time in times if time and time > candidate.now), default=None)
    return Blocker(Unmet.DEGRADED, message, until)


def _draining(candidate: Candidate, part: Part) -> Blocker[Unmet] | None:
    nodes = (candidate.snapshot.nodes.named(pod.node) for pod in part.replicas)
    if draining := {node.name for node in nodes if node and node.is_draining}:
        message = (
            f"a replica is on {some_of(draining)}, which is cordoned or being removed; "
            "waiting for the drain or an uncordon"
        )
        return Blocker(Unmet.DRAINING, message)
    return None
