"""Follows each workload of a failed node, until it runs again or never will."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from respread.api import CaughtWorkload, Fate, Hold, Reference
from respread.api.v1alpha1.nodefailover import Restart
from respread.api.v1alpha1.policy import Failover
from respread.decisions import Blocker
from respread.failover.guards import SHOWN, bars_on_deletes, unsynced_members
from respread.failover.members import StatefulMember, failover_policy
from respread.failover.outage import Outage
from respread.state import Pod, Snapshot
from respread.workloads import adapter_for

_FOLLOWED_AFTER_RETURN = timedelta(minutes=30)


def caught_workloads(outage: Outage) -> list[CaughtWorkload]:
    earlier = (_followed(outage, each) for each in outage.status.workloads)
    bars = bars_on_deletes(outage, outage.stranded, SHOWN)
    stranded = (_stranded(outage, member, bar) for member, bar in bars)
    by_key = {each.key: each for each in (*filter(None, earlier), *stranded)}
    return [by_key[key] for key in sorted(by_key)]


def stalls_at(snapshot: Snapshot, caught: CaughtWorkload) -> datetime | None:
    policy = failover_policy(snapshot, caught.policy)
    patience = (policy.failover if policy else Failover()).after
    return caught.released_at + patience if caught.released_at else None


def followed_until(outage: Outage) -> datetime:
    """Until when a workload whose node has come back is watched for becoming Ready."""
    return (outage.status.recovered_at or outage.facts.node.since) + _FOLLOWED_AFTER_RETURN


def old_pods(snapshot: Snapshot, caught: CaughtWorkload) -> Iterator[Pod]:
    return filter(None, (snapshot.pods.get(pod.uid) for pod in caught.pods))


def _stranded(
    outage: Outage, member: StatefulMember, blocker: Blocker[Hold] | None
) -> CaughtWorkload:
    namespace, kind, name, owner = member.who
    blocker = blocker or _finalizer_on(member.pods)
    restart, advice = adapter_for(kind).restart(outage.facts.snapshot, namespace, name)
    return CaughtWorkload(
        kind=kind,
        namespace=namespace,
        name=name,
        owner=Reference(name=owner.name, uid=owner.uid),
        policy=member.policy.name,
        pods=[Reference(name=pod.name, uid=pod.uid) for pod in member.pods],
        restart=restart,
        fate=Fate.STRANDED,
        waiting_for=blocker.reason if blocker else None,
        obstacle=next(filter(None, (outage.facts.obstacles.get(p.uid) for p in member.pods)), None),
        message="; ".join(filter(None, (blocker.message if blocker else "being released", advice))),
    )


def _finalizer_on(pods: Iterable[Pod]) -> Blocker[Hold] | None:
    if stuck := next((pod for pod in pods if pod.force_deleted and pod.has_finalizers), None):
        return Blocker(Hold.FINALIZER, f"pod {stuck.name} is deleted, but a finalizer keeps it")
    return None


def _followed(outage: Outage, caught: CaughtWorkload) -> CaughtWorkload | None:
    """Returns the workload's entry in the NodeFailover, with its `fate` brought up to date.

    Returns None if the old pod is still on the failed node. The caller then builds the entry anew,
    or drops it if no policy selects the pod any more.
    """
    snapshot = outage.facts.snapshot
    if not caught.is_followed:
        return caught
    if caught.fate == Fate.NODE_RETURNED:
        return _after_return(outage, caught)
    caught = caught.replace(waiting_for=None)
    if any(not pod.finished for pod in _old_main_pods(snapshot, caught)):
        if outage.is_over:
            message = "its node came back before the release"
            return _after_return(outage, caught.replace(fate=Fate.NODE_RETURNED, message=message))
        unsynced = unsynced_members(snapshot)
        return (
            caught.replace(waiting_for=unsynced.reason, message=unsynced.message)
            if unsynced
            else None
        )
    released = caught.replace(released_at=caught.released_at or outage.stamp)
    successor = _successor(outage, released)
    if successor and (running_at := _running_at(outage, released, successor)):
        where = {"node": successor.node, "message": f"runs on {successor.node}"}
        return released.replace(fate=Fate.RUNNING, running_at=running_at, **where)
    fate, why = _starting(outage, released, successor) if successor else _absent(outage, released)
    is_awaited = not successor and fate in (Fate.RESTARTING, Fate.STALLED)
    # Kubernetes soon marks a deleted pod on a tainted node Failed, but it is still in the way.
    if is_awaited and (hold := _finalizer_on(_old_main_pods(snapshot, caught))):
        if not (caught.released_at or outage.is_over):
            return caught.replace(waiting_for=hold.reason, obstacle=None, message=hold.message)
        why = hold.message
    return released.replace(fate=fate, message=why, left_at=outage.stamp if fate.is_final else None)


def _after_return(outage: Outage, caught: CaughtWorkload) -> CaughtWorkload:
    """Notes when a workload whose node has come back is Ready, in its old pod or a new one."""
    back = outage.status.recovered_at or outage.facts.node.since
    if outage.now >= followed_until(outage) or not outage.facts.node.ready:
        return caught.replace(left_at=back)
    pods = (*_old_main_pods(outage.facts.snapshot, caught), _successor(outage, caught))
    times = filter(None, (_running_at(outage, caught, pod) for pod in pods if pod and pod.live))
    return caught.replace(running_at=next((max(time, back) for time in times), None))


def _running_at(outage: Outage, caught: CaughtWorkload, pod: Pod) -> datetime | None:
    since = adapter_for(caught.kind).running_since(outage.facts.snapshot, caught, pod)
    # That time is by a kubelet's clock, which may be wrong.
    return since and max(min(since, outage.stamp), outage.record.spec.since)


def _old_main_pods(snapshot: Snapshot, caught: CaughtWorkload) -> Iterator[Pod]:
    return (pod for pod in old_pods(snapshot, caught) if not pod.is_hotplug)


def _successor(outage: Outage, caught: CaughtWorkload) -> Pod | None:
    """The pod that replaces this workload's old one.

    A replacement with a new name, as under a Deployment, has no link to the old pod. So the owner's
    new pods are paired with its old ones in order.
    """
    adapter, record = adapter_for(caught.kind), outage.record
    pods = adapter.successors(outage.facts.snapshot, caught, record.spec.since)
    if not (live := sorted((pod for pod in pods if pod.live), key=lambda pod: pod.recency)):
        return None
    if namesakes := [pod for pod in live if adapter.keeps_names or pod.name == caught.name]:
        return namesakes[-1]
    peers = {each.name for each in record.status.workloads if each.owner.uid == caught.owner.uid}
    waiting = sorted(peers - {pod.name for pod in live})
    return dict(zip(waiting, (p for p in live if p.name not in peers), strict=False)).get(
        caught.name
    )


def _absent(outage: Outage, caught: CaughtWorkload) -> tuple[Fate, str]:
    snapshot, adapter = outage.facts.snapshot, adapter_for(caught.kind)
    if caught.restart == Restart.REPLACED:
        return Fate.LEFT_TO_OWNER, "its controller starts a replacement VM under a new name"
    is_wanted = adapter.is_wanted(snapshot, caught)
    if is_wanted is None and outage.is_over:
        return Fate.LEFT_TO_OWNER, "its controller made no new pod while the node was down"
    if is_wanted is False:
        return Fate.NOT_WANTED, "it was stopped, scaled down or deleted"
    restart, advice = adapter.restart(snapshot, caught.namespace, caught.name)
    if restart == Restart.MANUAL:
        return Fate.WILL_NOT_RESTART, advice
    return _starting(outage, caught, None)


def _starting(outage: Outage, caught: CaughtWorkload, successor: Pod | None) -> tuple[Fate, str]:
    node, deadline = outage.facts.node, stalls_at(outage.facts.snapshot, caught)
    fate = Fate.STALLED if deadline and deadline <= outage.now else Fate.RESTARTING
    if not successor:
        return fate, "its old pod is gone, and its controller has made no new one"
    if successor.node == node.name and not node.ready:
        return fate, f"its new pod {successor.name} is on the dead node, whose taints it tolerates"
    return fate, f"its new pod {successor.name} {successor.progress}"
