"""The adapters for Deployments, ReplicaSets and StatefulSets."""

from functools import partial

from respread.meta import Kind
from respread.state import Pod, Snapshot, Workload
from respread.state.pods import REVISION_HASH, TEMPLATE_HASH
from respread.state.workloads import WireWorkload, parse_workload
from respread.workloads.adapter import Adapter

REPLICA_SET = Kind(
    "apps/v1", "ReplicaSet", "replicasets", partial(parse_workload, "ReplicaSet"), wire=WireWorkload
)
DEPLOYMENT = Kind(
    "apps/v1",
    "Deployment",
    "deployments",
    partial(parse_workload, "Deployment", counts_updates=True),
    wire=WireWorkload,
)
STATEFUL_SET = Kind(
    "apps/v1", "StatefulSet", "statefulsets", partial(parse_workload, "StatefulSet")
)


class ReplicaSetAdapter(Adapter):
    kind = REPLICA_SET


class DeploymentAdapter(Adapter):
    kind = DEPLOYMENT
    rolls_out = True
    match_label_keys = (TEMPLATE_HASH,)

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        replica_set = snapshot.owner_of(pod)
        return replica_set is not None and replica_set.revision == workload.revision

    def holds_up_its_replacement(self, snapshot: Snapshot, pod: Pod) -> bool:
        deployment = snapshot.workload_over(pod)
        recreates = deployment is not None and deployment.recreates
        return recreates or super().holds_up_its_replacement(snapshot, pod)


class StatefulSetAdapter(Adapter):
    kind = STATEFUL_SET
    rolls_out = waits_for_old_pod = keeps_names = True

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        return pod.labels.get(REVISION_HASH) == workload.revision

    def holds_up_its_replacement(self, snapshot: Snapshot, pod: Pod) -> bool:
        return True
