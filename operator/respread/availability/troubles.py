"""Why one replica does not serve."""

from datetime import datetime
from typing import NamedTuple

from respread.api import Downtime
from respread.availability.units import Unit
from respread.state import Pod, Snapshot
from respread.state.kinds import VM
from respread.state.pods import newest_of
from respread.survival.stranding import stranded
from respread.workloads import adapter_for
from respread.workloads.launchers import vmi_of


class Trouble(NamedTuple):
    reason: Downtime
    message: str
    since: datetime | None
    node: str | None = None
    """The node that is not Ready, if that is the cause."""
    is_refusal: bool = False


def serves(snapshot: Snapshot, pod: Pod) -> bool:
    """A pod's own Ready condition lags behind the failure of its node, so both are checked."""
    node, vmi = snapshot.nodes.named(pod.node), vmi_of(snapshot, pod)
    runs_its_vm = not vmi or (vmi.running and vmi.node == pod.node)
    return pod.live and bool(pod.ready_since) and (not node or node.ready) and runs_its_vm


def of_pod(snapshot: Snapshot, pod: Pod, now: datetime) -> Trouble | None:
    """None for a pod that is being deleted from a working node."""
    name, node = f"pod {pod.name}", snapshot.nodes.named(pod.node)
    if node and not node.ready:
        wait = next(stranded(snapshot, [pod], [node], now), None)
        outlook = wait.message if wait else "Kubernetes replaces it" if pod.owner else "it is lost"
        is_stranded = wait.needs_a_person if wait else not pod.owner
        reason = Downtime.STRANDED if is_stranded else Downtime.NODE_DOWN
        message = f"{name} is on {node.name}, which is not Ready: {outlook}"
        return Trouble(reason, message, min(node.since, pod.unready_since or node.since), node.name)
    if pod.deleting:
        return None
    if pod.unschedulable_since:
        return Trouble(Downtime.UNSCHEDULABLE, f"{name} {pod.progress}", pod.unschedulable_since)
    if pod.failure:
        message = f"{name} fails on {pod.node}: {pod.failure}"
        return Trouble(Downtime.FAILING, message, pod.unready_since)
    if vmi := vmi_of(snapshot, pod) if pod.ready_since else None:
        phase = vmi.phase or "new"
        message = f"its VirtualMachineInstance is {phase}, and not Running on {pod.node}"
        return Trouble(Downtime.NOT_READY, message, vmi.not_running_since)
    message = f"{name} is not Ready on {pod.node}" if pod.node else f"{name} is not scheduled yet"
    return Trouble(Downtime.NOT_READY, message, pod.unready_since)


def of_vm(snapshot: Snapshot, unit: Unit) -> Trouble | None:
    """The trouble of a VM that has no VMI, or whose VMI or launcher has ended."""
    if not (vmi := snapshot.vmis.named(unit.name, unit.namespace)):
        vm = snapshot.vms.get(unit.uid)
        said = f"; KubeVirt says {vm.printable_status}" if vm and vm.printable_status else ""
        return Trouble(Downtime.NO_POD, f"it has no VirtualMachineInstance{said}", None)
    if vmi.phase == "Failed":
        what, since = "its VirtualMachineInstance has failed", vmi.not_running_since
    elif unit.pods and all(pod.finished for pod in unit.pods):
        last = newest_of(unit.pods)
        what = f"its launcher {last.name} has ended" + f" ({last.failure})" * bool(last.failure)
        since = last.unready_since or vmi.not_running_since
    else:
        return None
    _, advice = adapter_for(VM.name).restart(snapshot, unit.namespace, unit.name)
    if advice:
        return Trouble(Downtime.FAILING, f"{what}; {advice}", since)
    return Trouble(Downtime.NO_POD, f"{what}, and KubeVirt has yet to start it again", since)


def of_refusal(snapshot: Snapshot, unit: Unit, ready: int) -> Trouble | None:
    parts = filter(None, (snapshot.workloads.get(unit.uid), *snapshot.replica_sets_of[unit.uid]))
    if not (refusal := next(filter(None, (each.creation_failure for each in parts)), None)):
        return None
    # The last replica may have served long after the first was refused.
    since = refusal.last_transition_time if ready or unit.wanted == 1 else None
    message = f"its new pods are refused: {refusal.message[:300]}"
    return Trouble(Downtime.NO_POD, message, since, is_refusal=True)


def of_missing_pod(snapshot: Snapshot, unit: Unit) -> Trouble:
    if ended := [pod for pod in unit.pods if not pod.live]:
        last = newest_of(ended)
        what = (
            "is still being deleted" if last.deleting else f"has ended ({last.failure or 'done'})"
        )
        # A controller leaves evicted pods behind, which may have ended long before this trouble.
        is_leftover = last.finished and not last.deleting and snapshot.workloads.get(unit.uid)
        since = None if is_leftover else last.unready_since
        return Trouble(Downtime.NO_POD, f"pod {last.name} {what}", since)
    quotas = sorted(snapshot.quotas_in[unit.namespace], key=lambda quota: quota.name)
    spent = (f"{r} of ResourceQuota {q.name}" for q in quotas for r, n in q.left.items() if n <= 0)
    hint = next((f"; nothing is left of the {each}" for each in spent), "")
    return Trouble(Downtime.NO_POD, f"its controller has not created a pod{hint}", None)
