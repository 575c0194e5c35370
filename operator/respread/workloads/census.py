"""Every controller's pods, whether or not a policy names it: what the audit and what-ifs see."""

from collections import defaultdict

from respread.api import kind_name
from respread.meta import Owner
from respread.state import Pod, Snapshot
from respread.state.kinds import POD, VM
from respread.workloads import KINDS, Member, member_of
from respread.workloads.launchers import as_replica, runs_its_vm
from respread.workloads.owners import top_owner


def is_read(owner: Owner) -> bool:
    return kind_name(owner) in KINDS


def replicas_by_owner(snapshot: Snapshot) -> dict[Owner, list[Pod]]:
    """The live pods, oldest first. A VM that is migrating counts once."""
    replicas = defaultdict[Owner, list[Pod]](list)
    for pod in sorted(snapshot.pods, key=lambda pod: pod.recency):
        if is_replica(snapshot, pod) and (owner := top_owner(snapshot, pod)):
            replicas[owner].append(as_replica(snapshot, pod))
    return dict(replicas)


def is_replica(snapshot: Snapshot, pod: Pod) -> bool:
    return pod.live and (runs_its_vm(snapshot, pod) if pod.is_launcher else lasts(pod))


def name_of(pod: Pod) -> tuple[str, str]:
    """The kind and the name that people know it by."""
    return (VM.name, pod.owner.name) if pod.is_launcher and pod.owner else (POD.name, pod.name)


def title_of(pod: Pod) -> str:
    """Such as `VirtualMachine shop/db`."""
    kind, name = name_of(pod)
    return f"{kind} {pod.namespace}/{name}"


def stranded_member(snapshot: Snapshot, pod: Pod) -> Member | None:
    """What would wait for this pod, were its node dead."""
    return member_of(snapshot, pod) if lasts(pod) else None


def lasts(pod: Pod) -> bool:
    """Unless a policy says otherwise, one that runs to an end is a step of a pipeline."""
    return pod.is_launcher or not pod.needs.runs_to_an_end
