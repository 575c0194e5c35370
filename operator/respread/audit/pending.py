"""The audit check for pods that the scheduler finds no node for."""

from collections import defaultdict
from collections.abc import Iterator

from respread.api import timestamp
from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.own_rules import blockage
from respread.audit.scope import Scope
from respread.availability import PATIENCE
from respread.meta import LONG_AGO, Record
from respread.scheduling.shortage import Lack, lack_of
from respread.state import Pod
from respread.state.kinds import POD
from respread.workloads.census import lasts, name_of
from respread.workloads.launchers import runs_its_vm


def unschedulable(scope: Scope) -> Iterator[Finding]:
    """Gives one finding for the Pending pods of each owner, about the one that has waited longest.

    A replica that only its workload's own rule keeps Pending is left to `blocked-by-own-rule`.
    """
    snapshot, by_owner = scope.snapshot, defaultdict[str, list[Pod]](list)
    for pod in snapshot.pods_unschedulable[True]:
        is_target = pod.is_launcher and not runs_its_vm(snapshot, pod)
        if scope.covers(pod) and not is_target:
            by_owner[pod.owner.uid if pod.owner else pod.uid].append(pod)
    for pods in by_owner.values():
        pod = min(pods, key=lambda each: (each.unschedulable_since, each.name))
        lack, since = lack_of(snapshot, pod), pod.unschedulable_since or LONG_AGO
        if (lack.fitting or pod.nominated_node) and scope.now < since + PATIENCE:
            continue
        if not lasts(pod) and (lack.fitting or lack.full):  # A Job may queue for room.
            continue
        workload = scope.workload_of.get(pod.uid)
        if workload and blockage(snapshot, workload):
            continue
        which = (
            f"{len(pods)} pods are Pending, {pod.name}" if pods[1:] else f"{pod.name} is Pending"
        )
        evidence, fix = f"{which} since {timestamp(since)}: {lack.message}", _fix(pod, lack)
        if workload and not pod.is_launcher:
            yield workload.finding(Risk.UNSCHEDULABLE, evidence, fix)
        else:
            yield Finding(Risk.UNSCHEDULABLE, *_subject(scope, pod), evidence, fix)


def _subject(scope: Scope, pod: Pod) -> tuple[str, Record]:
    snapshot, (kind, name) = scope.snapshot, name_of(pod)
    if pod.is_launcher and (vm := snapshot.vms.named(name, pod.namespace)):
        return kind, vm
    if pod.owner and (daemon_set := snapshot.daemon_sets.get(pod.owner.uid)):
        return pod.owner.kind, daemon_set
    return POD.name, pod


def _fix(pod: Pod, lack: Lack) -> Fix:
    if lack.full:
        summary = (
            f"free that much on {lack.full[0].name}, add a node, or lower the pod's requests; "
            "a policy with spread.makeRoom moves other pods to make the room"
        )
    else:
        summary = "remove what keeps the pod off one of those nodes, or add a node that suits it"
    return Fix(summary, fixes.kubectl("describe", f"pod/{pod.name}", "-n", pod.namespace))
