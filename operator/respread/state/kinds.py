"""The kinds of object that Respread reads, apart from those that the workload adapters add."""

from dataclasses import replace
from functools import partial

from respread.api import FAILOVER, MOVE, POLICY
from respread.meta import Kind, Kinds
from respread.state import volumes
from respread.state.kubevirt import parse_installation, parse_migration, parse_vm, parse_vmi
from respread.state.namespaces import parse_namespace, parse_quota
from respread.state.nodes import WireNode, parse_lease, parse_node
from respread.state.pod_selectors import (
    parse_job,
    parse_pdb,
    parse_replication_controller,
    parse_service,
)
from respread.state.pods import WirePod, parse_pod
from respread.state.workloads import parse_daemon_set

_KUBEVIRT = "kubevirt.io/v1"
_STORAGE = "storage.k8s.io/v1"

NODE = Kind("v1", "Node", "nodes", parse_node, namespaced=False, wire=WireNode)
POD = Kind("v1", "Pod", "pods", parse_pod, wire=WirePod)
NAMESPACE = Kind("v1", "Namespace", "namespaces", parse_namespace, namespaced=False)
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets", parse_daemon_set)
JOB = Kind("batch/v1", "Job", "jobs", parse_job)
REPLICATION_CONTROLLER = Kind(
    "v1", "ReplicationController", "replicationcontrollers", parse_replication_controller
)
PDB = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", parse_pdb)
SERVICE = Kind("v1", "Service", "services", parse_service)
QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", parse_quota)
PVC = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", volumes.parse_pvc)
PV = Kind("v1", "PersistentVolume", "persistentvolumes", volumes.parse_pv, namespaced=False)
CSI_NODE = Kind(_STORAGE, "CSINode", "csinodes", volumes.parse_csi_node, namespaced=False)
CSI_DRIVER = Kind(_STORAGE, "CSIDriver", "csidrivers", volumes.parse_driver, namespaced=False)
ATTACHMENT = Kind(
    _STORAGE, "VolumeAttachment", "volumeattachments", volumes.parse_attachment, namespaced=False
)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", parse_lease)
VM = Kind(_KUBEVIRT, "VirtualMachine", "virtualmachines", parse_vm, optional=True)
VMI = Kind(_KUBEVIRT, "VirtualMachineInstance", "virtualmachineinstances", parse_vmi, optional=True)
MIGRATION = Kind(
    _KUBEVIRT,
    f"{VMI.name}Migration",
    "virtualmachineinstancemigrations",
    parse_migration,
    optional=True,
)
KUBEVIRT = Kind(
    _KUBEVIRT, "KubeVirt", "kubevirts", partial(parse_installation, "KubeVirt"), optional=True
)
HYPER_CONVERGED = Kind(
    "hco.kubevirt.io/v1beta1",
    "HyperConverged",
    "hyperconvergeds",
    partial(parse_installation, "HyperConverged"),
)
HYPER_CONVERGED_V1 = replace(HYPER_CONVERGED, api_version="hco.kubevirt.io/v1")

OURS: Kinds = (POLICY, MOVE, FAILOVER)
TRUST_RECORD = "respread-fence-trust"
"""The name of the ConfigMap that records what each node's fence devices (such as its BMC) reported
while the node was up."""

# A watch that is behind holds up only what reads its kind.
READ_BY_ALL: Kinds = (NODE, POD, NAMESPACE, POLICY)
READ_FOR_PVCS: Kinds = (PVC, PV, CSI_NODE, ATTACHMENT)
READ_FOR_SURGE: Kinds = (SERVICE, QUOTA, DAEMON_SET, JOB, REPLICATION_CONTROLLER)
READ_FOR_VMS: Kinds = (VM, VMI, MIGRATION)
_OTHERS: Kinds = (PDB, CSI_DRIVER, VMI, MIGRATION, KUBEVIRT, MOVE, FAILOVER)
ALWAYS_WATCHED = READ_BY_ALL + READ_FOR_PVCS + READ_FOR_SURGE + _OTHERS
