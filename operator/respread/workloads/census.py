"""Finds the replicas of every workload, whether or not a policy selects it.

The audit and the failure simulation use this module.
"""

from collections import defaultdict

from respread.api import kind_name
from respread.meta import Owner
from respread.state import Pod, Snapshot
from respread.state.kinds import POD, VM
from respread.workloads import KINDS, Member, member_of
from respread.workloads.launchers import as_replica, runs_its_vm
from respread.workloads.owners import pods_under, top_owner


def is_read(owner: Owner) -> bool:
    return kind_name(owner) in KINDS


def replicas_by_owner(snapshot: Snapshot) -> dict[Owner, list[Pod]]:
    """The replicas of each top-level controller, oldest first. A migrating VM counts once."""
    replicas = defaultdict[Owner, list[Pod]](list)
    for pod in sorted(snapshot.pods, key=lambda pod: pod.recency):
        if is_replica(snapshot, pod) and (owner := top_owner(snapshot, pod)):
            replicas[owner].append(as_replica(snapshot, pod))
    return dict(replicas)


def is_replica(snapshot: Snapshot, pod: Pod) -> bool:
    return pod.live and (runs_its_vm(snapshot, pod) if pod.is_launcher else lasts(pod))


def is_sole_replica(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod has a workload, and that has no other replica and wants none."""
    if not (owner := top_owner(snapshot, pod)):
        return False
    if known := snapshot.workloads.get(owner.uid):
        return known.wanted == 1
    others = (each for each in pods_under(snapshot, owner.uid) if each.uid != pod.uid)
    return not any(is_replica(snapshot, each) for each in others)


def name_of(pod: Pod) -> tuple[str, str]:
    """The kind and name to show for the pod. For a virt-launcher pod, they are its VM's."""
    return (VM.name, pod.owner.name) if pod.is_launcher and pod.owner else (POD.name, pod.name)


def title_of(pod: Pod) -> str:
    """The pod or its VM as messages name it: `Pod shop/web-0` or `VirtualMachine shop/db`."""
    kind, name = name_of(pod)
    return f"{kind} {pod.namespace}/{name}"


def stranded_member(snapshot: Snapshot, pod: Pod) -> Member | None:
    """The VM or stateful pod that would be stranded if this pod's node failed."""
    return member_of(snapshot, pod) if lasts(pod) else None


def lasts(pod: Pod) -> bool:
    """Whether the pod is meant to keep running: its restartPolicy is Always, or it runs a VM."""
    return pod.is_launcher or not pod.needs.runs_to_an_end
