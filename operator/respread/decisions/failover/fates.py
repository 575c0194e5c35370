"""Follows each workload that an outage caught, until it runs again or never will."""

from collections.abc import Iterator
from datetime import datetime

from respread.decisions.failover.guards import Held
from respread.decisions.failover.guests import Guest, rule_named
from respread.decisions.failover.holds import hold_on
from respread.decisions.failover.outage import Outage, Site
from respread.model.nodefailover import CaughtWorkload, Restart
from respread.model.pods import FailoverKind, Pod
from respread.model.policy_spec import Failover
from respread.model.reasons import Fate, Hold
from respread.model.schema import Reference
from respread.model.snapshot import Snapshot


def caught_workloads(outage: Outage) -> list[CaughtWorkload]:
    earlier = (_followed(outage, each) for each in outage.record.status.workloads)
    stranded = (_stranded(outage, guest) for guest in outage.stranded)
    by_key = {each.key: each for each in (*filter(None, earlier), *stranded)}
    return [by_key[key] for key in sorted(by_key)]


def stalls_at(snapshot: Snapshot, caught: CaughtWorkload) -> datetime | None:
    rule = rule_named(snapshot, caught.policy)
    patience = (rule.failover if rule else Failover()).after
    return caught.released_at + patience if caught.released_at else None


def old_pods(snapshot: Snapshot, caught: CaughtWorkload) -> Iterator[Pod]:
    return filter(None, (snapshot.pods.get(pod.uid) for pod in caught.pods))


def _stranded(outage: Outage, guest: Guest) -> CaughtWorkload:
    held = hold_on(outage, guest)
    if not held and (stuck := next((pod for pod in guest.pods if pod.force_deleted), None)):
        held = Held(Hold.FINALIZER, f"pod {stuck.name} is deleted, but a finalizer keeps it")
    restart, advice = _forecast(outage.site.snapshot, guest.kind, guest.namespace, guest.name)
    return CaughtWorkload(
        kind=guest.kind,
        namespace=guest.namespace,
        name=guest.name,
        owner=Reference(name=guest.owner.name, uid=guest.owner.uid),
        policy=guest.rule.policy.name,
        pods=[Reference(name=pod.name, uid=pod.uid) for pod in guest.pods],
        restart=restart,
        fate=Fate.STRANDED,
        waiting_for=held.reason if held else None,
        obstacle=next(filter(None, (outage.site.obstacles.get(p.uid) for p in guest.pods)), None),
        message="; ".join(filter(None, (held.message if held else "being released", advice))),
    )


def _forecast(
    snapshot: Snapshot, kind: FailoverKind, namespace: str, name: str
) -> tuple[Restart, str]:
    if kind == FailoverKind.STATEFUL_SET:
        return Restart.AUTOMATIC, ""
    vm, vmi = snapshot.vms.named(name, namespace), snapshot.vmis.named(name, namespace)
    if vmi and vmi.owner_kind not in (None, "VirtualMachine"):
        return Restart.REPLACED, ""
    if not vm or (vmi and not vmi.owner_kind):
        return (
            Restart.MANUAL,
            "it will not restart by itself, having no VirtualMachine: create it again",
        )
    if vm.run_strategy in ("Always", "RerunOnFailure"):
        return Restart.AUTOMATIC, ""
    remedy = (
        "set it to Always" if vm.run_strategy == "Once" else f"virtctl start -n {namespace} {name}"
    )
    return (
        Restart.MANUAL,
        f"it will not restart by itself, with runStrategy {vm.run_strategy}: {remedy}",
    )


def _followed(outage: Outage, caught: CaughtWorkload) -> CaughtWorkload | None:
    """None if its pod is still there, but no policy looks after it any more."""
    site = outage.site
    if caught.fate.is_final:
        return caught
    caught = caught.but(waiting_for=None)
    if any(pod.stands_for and not pod.finished for pod in old_pods(site.snapshot, caught)):
        returned = caught.but(fate=Fate.NODE_RETURNED, message="its node returned first")
        return returned if outage.is_over else None
    caught = caught.but(released_at=caught.released_at or site.now.replace(microsecond=0))
    successor = _successor(site.snapshot, caught)
    if successor and _runs(site.snapshot, caught, successor):
        return caught.but(
            fate=Fate.RUNNING, node=successor.node, message=f"runs on {successor.node}"
        )
    fate, message = _starting(site, caught, successor) if successor else _absent(site, caught)
    return caught.but(fate=fate, message=message)


def _successor(snapshot: Snapshot, caught: CaughtWorkload) -> Pod | None:
    live = (pod for pod in snapshot.pods_standing_for[caught.key] if pod.live)
    return max(live, key=lambda pod: pod.created, default=None)


def _runs(snapshot: Snapshot, caught: CaughtWorkload, pod: Pod) -> bool:
    vmi = snapshot.vmis.named(caught.name, caught.namespace) if pod.is_launcher else None
    return pod.ready_since is not None and (vmi is None or vmi.running)


def _absent(site: Site, caught: CaughtWorkload) -> tuple[Fate, str]:
    snapshot = site.snapshot
    if caught.restart == Restart.REPLACED:
        return Fate.LEFT_TO_OWNER, "its replica set starts another under a new name"
    if not _is_wanted(snapshot, caught):
        return Fate.NOT_WANTED, "it was stopped, scaled down or deleted"
    restart, advice = _forecast(snapshot, caught.kind, caught.namespace, caught.name)
    if restart == Restart.MANUAL:
        return Fate.WILL_NOT_RESTART, advice
    return _starting(site, caught, None)


def _is_wanted(snapshot: Snapshot, caught: CaughtWorkload) -> bool:
    if caught.kind == FailoverKind.VIRTUAL_MACHINE:
        vm = snapshot.vms.named(caught.name, caught.namespace)
        if not vm:
            return caught.restart == Restart.MANUAL  # Then it may never have had one.
        return not vm.deleting and vm.run_strategy != "Halted"
    owner = snapshot.workloads.get(caught.owner.uid)
    return bool(owner and not owner.deleting and len(snapshot.replicas_of(owner)) < owner.wanted)


def _starting(site: Site, caught: CaughtWorkload, successor: Pod | None) -> tuple[Fate, str]:
    deadline = stalls_at(site.snapshot, caught)
    fate = Fate.STALLED if deadline and deadline <= site.now else Fate.RESTARTING
    if not successor:
        return fate, "its old pod is gone, and its controller has made no new one"
    if successor.node == site.node.name and not site.node.ready:
        return fate, f"its new pod {successor.name} is on the dead node, whose taints it tolerates"
    state = f"is not yet running on {successor.node}" if successor.node else "has no node"
    return fate, f"its new pod {successor.name} {state}"
