"""Workloads of any controller, known from owner references alone."""

from collections import defaultdict

from respread.api.v1alpha1.policy import WorkloadKind
from respread.meta import Owner
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import REPLICATION_CONTROLLER
from respread.workloads import ADAPTERS, member_of

# Their pods belong to one node, or to one other pod.
NO_WORKLOADS = ("DaemonSet", "Node", "Pod")


def top_owner(snapshot: Snapshot, pod: Pod) -> Owner | None:
    """The controller whose replica it is, past ReplicaSets, VMIs and VMs. None if it is none's."""
    owner = pod.owner
    if (
        not owner
        or owner.kind in NO_WORKLOADS
        or (pod.needs.runs_to_an_end and not pod.is_launcher)
    ):
        return None
    for table in (snapshot.workloads, snapshot.vmis, snapshot.vms):
        part = table.get(owner.uid)
        is_part = not isinstance(part, Workload) or part.kind == WorkloadKind.REPLICA_SET
        owner = (part and is_part and part.controller) or owner
    return owner


def has_adapter(owner: Owner) -> bool:
    adapter = ADAPTERS.get(owner.kind)
    return bool(adapter and adapter.kind.group == owner.api_version.rpartition("/")[0])


def replicas_by_owner(snapshot: Snapshot) -> dict[Owner, list[Pod]]:
    """The live pods. A VM that is migrating counts once, where it came from."""
    replicas: dict[Owner, dict[str, Pod]] = defaultdict(dict)
    for pod in sorted((pod for pod in snapshot.pods if pod.live), key=lambda pod: pod.recency):
        if (owner := top_owner(snapshot, pod)) and pod.owner:
            replicas[owner].setdefault(pod.owner.uid if pod.is_launcher else pod.uid, pod)
    return {owner: list(pods.values()) for owner, pods in replicas.items()}


def holds_up_its_replacement(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether, on a dead node, it is stranded. Of a controller that we do not know, assume so."""
    if member_of(pod):
        return True
    if not (owner := top_owner(snapshot, pod)) or not pod.owner:
        return False
    if pod.owner.kind != WorkloadKind.REPLICA_SET:
        return pod.owner.kind != REPLICATION_CONTROLLER.name or _has_one_writer(snapshot, pod)
    deployment = snapshot.workloads.get(owner.uid)
    return bool(deployment and deployment.recreates) or _has_one_writer(snapshot, pod)


def _has_one_writer(snapshot: Snapshot, pod: Pod) -> bool:
    """An ephemeral volume's claim is the pod's own, and its replacement gets another."""
    shared = (name for name in pod.claims if not name.startswith(f"{pod.name}-"))
    return any(pvc.single_node for pvc in snapshot.pvcs_named(shared, pod.namespace))
