"""The kinds of object that Respread reads: where the API serves each, and how it is parsed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from respread.model import volumes
from respread.model.adopters import parse_job, parse_replication_controller
from respread.model.budgets import parse_budget
from respread.model.daemonsets import parse_daemon_set
from respread.model.kubevirt import parse_installation, parse_vm, parse_vmi
from respread.model.leases import parse_lease
from respread.model.namespaces import parse_namespace
from respread.model.nodefailover import parse_failover
from respread.model.nodes import parse_node
from respread.model.objects import Json, Record
from respread.model.podmove import parse_move
from respread.model.pods import parse_pod
from respread.model.policy import parse_policy
from respread.model.quotas import parse_quota
from respread.model.schema import API_VERSION
from respread.model.services import parse_service
from respread.model.unreadable import Unreadable, unreadable
from respread.model.workloads import Workload, WorkloadKind, parse_workload

R_co = TypeVar("R_co", bound=Record, covariant=True)


@dataclass(frozen=True)
class Kind(Generic[R_co]):
    api_version: str
    name: str
    plural: str
    parse: Callable[[Json], R_co]
    """Raises ValueError for an object that makes no sense."""
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    def read(self, body: Json) -> R_co | Unreadable:
        try:
            return self.parse(body)
        except (ValueError, ArithmeticError) as error:
            return unreadable(self.name, body, error)

    def path(self, namespace: str = "", name: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")

    def path_of(self, record: Record) -> str:
        return self.path(record.namespace, record.name)


def _workload(kind: WorkloadKind) -> Kind[Workload]:
    return Kind("apps/v1", kind.value, f"{kind.lower()}s", partial(parse_workload, kind))


_KUBEVIRT = "kubevirt.io/v1"
_STORAGE = "storage.k8s.io/v1"

NODE = Kind("v1", "Node", "nodes", parse_node, namespaced=False)
POD = Kind("v1", "Pod", "pods", parse_pod)
NAMESPACE = Kind("v1", "Namespace", "namespaces", parse_namespace, namespaced=False)
WORKLOADS = {kind: _workload(kind) for kind in WorkloadKind}
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets", parse_daemon_set)
JOB = Kind("batch/v1", "Job", "jobs", parse_job)
REPLICATION_CONTROLLER = Kind(
    "v1", "ReplicationController", "replicationcontrollers", parse_replication_controller
)
BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", parse_budget)
SERVICE = Kind("v1", "Service", "services", parse_service)
QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", parse_quota)
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", volumes.parse_claim)
VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", volumes.parse_volume, namespaced=False)
CSI_NODE = Kind(_STORAGE, "CSINode", "csinodes", volumes.parse_attach_limits, namespaced=False)
CSI_DRIVER = Kind(_STORAGE, "CSIDriver", "csidrivers", volumes.parse_driver, namespaced=False)
ATTACHMENT = Kind(
    _STORAGE, "VolumeAttachment", "volumeattachments", volumes.parse_attachment, namespaced=False
)
POLICY = Kind(API_VERSION, "PlacementPolicy", "placementpolicies", parse_policy, namespaced=False)
MOVE = Kind(API_VERSION, "PodMove", "podmoves", parse_move)
FAILOVER = Kind(API_VERSION, "NodeFailover", "nodefailovers", parse_failover, namespaced=False)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", parse_lease)
VM = Kind(_KUBEVIRT, "VirtualMachine", "virtualmachines", parse_vm)
VMI = Kind(_KUBEVIRT, "VirtualMachineInstance", "virtualmachineinstances", parse_vmi)
KUBEVIRT = Kind(_KUBEVIRT, "KubeVirt", "kubevirts", partial(parse_installation, "KubeVirt"))
HYPER_CONVERGED = Kind(
    "hco.kubevirt.io/v1beta1",
    "HyperConverged",
    "hyperconvergeds",
    partial(parse_installation, "HyperConverged"),
)

Kinds = tuple[Kind[Any], ...]

OPTIONAL: Kinds = (VM, VMI)
"""Watched while the cluster serves them. The view is current without them."""
OURS: Kinds = (POLICY, MOVE, FAILOVER)
WATCHED: Kinds = (
    NODE,
    POD,
    NAMESPACE,
    *WORKLOADS.values(),
    DAEMON_SET,
    JOB,
    REPLICATION_CONTROLLER,
    BUDGET,
    SERVICE,
    QUOTA,
    CLAIM,
    VOLUME,
    CSI_NODE,
    CSI_DRIVER,
    ATTACHMENT,
    *OURS,
    *OPTIONAL,
)

# A watch that is behind holds up only what reads its kind.
READ_BY_ALL: Kinds = (NODE, POD, NAMESPACE, POLICY)
READ_BY_FAILOVER: Kinds = (*READ_BY_ALL, FAILOVER, WORKLOADS[WorkloadKind.STATEFUL_SET])
READ_BY_COVERAGE: Kinds = (*READ_BY_ALL, DAEMON_SET)
READ_BY_SPREAD: Kinds = (*READ_BY_ALL, MOVE, BUDGET, *WORKLOADS.values())
READ_FOR_CLAIMS: Kinds = (CLAIM, VOLUME, CSI_NODE, ATTACHMENT)
READ_FOR_SURGE: Kinds = (SERVICE, QUOTA, DAEMON_SET, JOB, REPLICATION_CONTROLLER)
