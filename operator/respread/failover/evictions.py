"""When Kubernetes itself is removing a dead node's pods, so that a force-delete has to wait.

Its taint eviction and its pod garbage collector each have one queue for all nodes, and delete by
name with no check of the UID. If the pod is force-deleted meanwhile, they delete its replacement.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.failover.outage import Outage
from respread.state import Pod, Taint
from respread.state.nodes import OUT_OF_SERVICE

# The defaults of kube-controller-manager, for each of its controllers.
_PER_REQUEST, _BURST = timedelta(seconds=1 / 20), 30
_COLLECTS_EVERY = timedelta(seconds=20)
_REQUESTS_TO_EVICT, _REQUESTS_TO_COLLECT = 3, 2
_MARGIN = timedelta(seconds=2)
"""A taint's time is in whole seconds, and by another clock."""
_LATE_BY = timedelta(seconds=20)
"""How much longer to wait for an eviction that has not shown yet."""


def evicted_until(outage: Outage, pod: Pod) -> datetime | None:
    """Until when Kubernetes may still send a delete for this pod's name. None if it has none
    queued, and is not about to."""
    margin = _MARGIN if pod.deleting else _MARGIN + _LATE_BY
    ends = (at + _busy_for(outage, pod, taint) + margin for taint, at in _evictions(outage, pod))
    return max((end for end in ends if outage.now < end), default=None)


def _evictions(outage: Outage, pod: Pod) -> Iterator[tuple[Taint, datetime]]:
    """Each taint that has begun to evict the pod or is about to, and when."""
    for taint in outage.facts.node.taints:
        if taint.effect == "NoExecute" and taint.time_added:
            seconds = pod.needs.node_rules.seconds_under(taint)
            age = outage.now + _MARGIN - taint.time_added
            # Compared as numbers, since a toleration may last longer than a datetime reaches.
            if seconds is not None and seconds <= age.total_seconds():
                yield taint, taint.time_added + timedelta(seconds=max(seconds, 0))


def _busy_for(outage: Outage, pod: Pod, taint: Taint) -> timedelta:
    """How long Kubernetes may take to go through the pods that the node had, and those ahead."""
    released = sum(each.released_at is not None for each in outage.status.workloads)
    pods = len(outage.facts.snapshot.pods_on[outage.facts.node.name]) + released
    is_collected = taint.key == OUT_OF_SERVICE.key
    # Other nodes count as full, since their pods vanish as Kubernetes goes. The longer wait
    # ends early, once Kubernetes has evicted this pod, or collected it.
    if is_collected or not pod.deleting:
        pods += outage.facts.pod_capacity_evicted_elsewhere
    if pods * _REQUESTS_TO_EVICT <= _BURST:
        return timedelta()
    evicting = pods * _REQUESTS_TO_EVICT * _PER_REQUEST
    if not is_collected:
        return evicting
    return evicting + _COLLECTS_EVERY + pods * _REQUESTS_TO_COLLECT * _PER_REQUEST
