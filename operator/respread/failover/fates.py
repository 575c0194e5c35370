"""Follows each workload that an outage caught, until it runs again or never will."""

from collections.abc import Iterator
from datetime import datetime

from respread.api import CaughtWorkload, Fate, Hold, Reference
from respread.api.v1alpha1.nodefailover import Restart
from respread.api.v1alpha1.policy import Failover, FailoverKind
from respread.decisions import Blocker
from respread.failover.holds import holds
from respread.failover.members import StatefulMember, failover_policy
from respread.failover.outage import NodeState, Outage
from respread.state import Pod, Snapshot
from respread.workloads import STATEFUL, member_of, pods_by_member


def caught_workloads(outage: Outage) -> list[CaughtWorkload]:
    earlier = (_followed(outage, each) for each in outage.record.status.workloads)
    stranded = (_stranded(outage, *each) for each in holds(outage))
    by_key = {each.key: each for each in (*filter(None, earlier), *stranded)}
    return [by_key[key] for key in sorted(by_key)]


def stalls_at(snapshot: Snapshot, caught: CaughtWorkload) -> datetime | None:
    policy = failover_policy(snapshot, caught.policy)
    patience = (policy.failover if policy else Failover()).after
    return caught.released_at + patience if caught.released_at else None


def old_pods(snapshot: Snapshot, caught: CaughtWorkload) -> Iterator[Pod]:
    return filter(None, (snapshot.pods.get(pod.uid) for pod in caught.pods))


def _stranded(
    outage: Outage, member: StatefulMember, blocker: Blocker[Hold] | None
) -> CaughtWorkload:
    namespace, kind, name = member.key
    if not blocker and (stuck := next((pod for pod in member.pods if pod.force_deleted), None)):
        blocker = Blocker(Hold.FINALIZER, f"pod {stuck.name} is deleted, but a finalizer keeps it")
    restart, advice = STATEFUL[kind].restart(outage.state.snapshot, namespace, name)
    return CaughtWorkload(
        kind=FailoverKind(kind),
        namespace=namespace,
        name=name,
        owner=Reference(name=member.owner.name, uid=member.owner.uid),
        policy=member.policy.name,
        pods=[Reference(name=pod.name, uid=pod.uid) for pod in member.pods],
        restart=restart,
        fate=Fate.STRANDED,
        waiting_for=blocker.reason if blocker else None,
        obstacle=next(filter(None, (outage.state.obstacles.get(p.uid) for p in member.pods)), None),
        message="; ".join(filter(None, (blocker.message if blocker else "being released", advice))),
    )


def _followed(outage: Outage, caught: CaughtWorkload) -> CaughtWorkload | None:
    """None if its pod is still there, but no policy looks after it any more."""
    state = outage.state
    if caught.fate.is_final:
        return caught
    caught = caught.replace(waiting_for=None)
    if any(member_of(pod) and not pod.finished for pod in old_pods(state.snapshot, caught)):
        returned = caught.replace(fate=Fate.NODE_RETURNED, message="its node returned first")
        return returned if outage.is_over else None
    caught = caught.replace(released_at=caught.released_at or state.now.replace(microsecond=0))
    successor = _successor(state.snapshot, caught)
    if successor and STATEFUL[caught.kind].runs_in(state.snapshot, caught, successor):
        return caught.replace(
            fate=Fate.RUNNING, node=successor.node, message=f"runs on {successor.node}"
        )
    fate, message = _starting(state, caught, successor) if successor else _absent(state, caught)
    return caught.replace(fate=fate, message=message)


def _successor(snapshot: Snapshot, caught: CaughtWorkload) -> Pod | None:
    live = (pod for pod in pods_by_member(snapshot)[caught.key] if pod.live)
    return max(live, key=lambda pod: pod.created, default=None)


def _absent(state: NodeState, caught: CaughtWorkload) -> tuple[Fate, str]:
    snapshot, adapter = state.snapshot, STATEFUL[caught.kind]
    if caught.restart == Restart.REPLACED:
        return Fate.LEFT_TO_OWNER, "its replica set starts another under a new name"
    if not adapter.is_wanted(snapshot, caught):
        return Fate.NOT_WANTED, "it was stopped, scaled down or deleted"
    restart, advice = adapter.restart(snapshot, caught.namespace, caught.name)
    if restart == Restart.MANUAL:
        return Fate.WILL_NOT_RESTART, advice
    return _starting(state, caught, None)


def _starting(state: NodeState, caught: CaughtWorkload, successor: Pod | None) -> tuple[Fate, str]:
    deadline = stalls_at(state.snapshot, caught)
    fate = Fate.STALLED if deadline and deadline <= state.now else Fate.RESTARTING
    if not successor:
        return fate, "its old pod is gone, and its controller has made no new one"
    if successor.node == state.node.name and not state.node.ready:
        return fate, f"its new pod {successor.name} is on the dead node, whose taints it tolerates"
    stage = f"is not yet running on {successor.node}" if successor.node else "has no node"
    return fate, f"its new pod {successor.name} {stage}"
