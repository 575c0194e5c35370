"""The workloads of the API group apps."""

from collections.abc import Iterable
from functools import partial

from respread.api import CaughtWorkload
from respread.meta import Kind, Owner
from respread.state import Pod, Snapshot, Workload
from respread.state.pods import TEMPLATE_HASH
from respread.state.workloads import parse_workload
from respread.workloads.adapter import Adapter, StatefulAdapter


class ReplicaSetAdapter(Adapter):
    kind = Kind("apps/v1", "ReplicaSet", "replicasets", partial(parse_workload, "ReplicaSet"))


class DeploymentAdapter(Adapter):
    kind = Kind(
        "apps/v1",
        "Deployment",
        "deployments",
        partial(parse_workload, "Deployment", counts_updates=True),
    )
    rolls_out = True
    match_label_keys = (TEMPLATE_HASH,)

    def replicas(self, snapshot: Snapshot, workload: Workload) -> Iterable[Pod]:
        owners = (workload, *snapshot.replica_sets_of[workload.uid])
        return [pod for owner in owners for pod in snapshot.pods_owned_by[owner.uid]]

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        replica_set = snapshot.workloads.get(pod.owner.uid) if pod.owner else None
        return replica_set is not None and replica_set.revision == workload.revision


class StatefulSetAdapter(StatefulAdapter):
    kind = Kind("apps/v1", "StatefulSet", "statefulsets", partial(parse_workload, "StatefulSet"))
    rolls_out = True
    waits_for_old_pod = True

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        return pod.labels.get("controller-revision-hash") == workload.revision

    def member_name(self, pod: Pod) -> str | None:
        match pod.owner:
            case Owner(kind="StatefulSet", api_version="apps/v1"):
                return pod.name
        return None

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool:
        if not (owner := snapshot.workloads.get(caught.owner.uid)) or owner.deleting:
            return False
        return sum(pod.live for pod in self.replicas(snapshot, owner)) < owner.wanted
