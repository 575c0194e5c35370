"""The fields of a pod spec that Respread decodes, from pods and from pod templates."""

import re
from typing import Self

from msgspec import field, structs, to_builtins

from respread.api.v1alpha1.podmove import GATE
from respread.meta import Wire
from respread.meta.objects import Metadata
from respread.meta.quantities import Quantity
from respread.meta.selectors import NodeAffinity, NodeTerm, WireSelector
from respread.state.nodes import Toleration

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HARD, SOFT = "DoNotSchedule", "ScheduleAnyway"
_HOLDS_NO_DATA = re.compile(
    r"\.sock(et)?$|^/dev/(kvm|fuse|net/tun)$|/kubelet/(plugins|plugins_registry|device-plugins)(/|$)"
)


class Resources(Wire, frozen=True):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Port(Wire, frozen=True):
    host_port: int = 0
    host_ip: str = field(name="hostIP", default="")
    protocol: str = "TCP"


class Mount(Wire, frozen=True):
    name: str
    read_only: bool = False


class Capabilities(Wire, frozen=True):
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


class SecurityContext(Wire, frozen=True):
    privileged: bool = False
    allow_privilege_escalation: bool | None = None
    run_as_non_root: bool | None = None
    capabilities: Capabilities = Capabilities()
    seccomp_profile: Wire | None = None


class OperatingSystem(Wire, frozen=True):
    name: str = ""


class Container(Wire, frozen=True):
    name: str = ""
    image: str = ""
    restart_policy: str = ""
    resources: Resources = Resources()
    ports: tuple[Port, ...] = ()
    volume_mounts: tuple[Mount, ...] = ()
    security_context: SecurityContext = SecurityContext()

    @property
    def is_sidecar(self) -> bool:
        return self.restart_policy == "Always"


class VolumeSource(Wire, frozen=True):
    claim_name: str = ""
    read_only: bool = False


class HostPath(Wire, frozen=True):
    path: str = ""
    type: str = ""

    @property
    def can_hold_data(self) -> bool:
        """False for a socket, a character device, or one of the kubelet's folders for sockets."""
        return self.type not in ("Socket", "CharDevice") and not _HOLDS_NO_DATA.search(self.path)


class Volume(Wire, frozen=True):
    name: str = ""
    persistent_volume_claim: VolumeSource | None = None
    ephemeral: VolumeSource | None = None
    host_path: HostPath | None = None
    aws_elastic_block_store: VolumeSource | None = None
    azure_disk: VolumeSource | None = None
    cinder: VolumeSource | None = None
    gce_persistent_disk: VolumeSource | None = None
    portworx_volume: VolumeSource | None = None
    vsphere_volume: VolumeSource | None = None
    fc: VolumeSource | None = None
    iscsi: VolumeSource | None = None
    rbd: VolumeSource | None = None
    nfs: VolumeSource | None = None
    azure_file: VolumeSource | None = None
    cephfs: VolumeSource | None = None
    glusterfs: VolumeSource | None = None
    csi: VolumeSource | None = None
    flex_volume: VolumeSource | None = None

    @property
    def inline_share(self) -> VolumeSource | None:
        """The volume's source, if it is inline storage that a second node could write to."""
        files = self.nfs or self.azure_file or self.cephfs or self.glusterfs
        return files or self.csi or self.flex_volume or self.inline_disk

    @property
    def inline_disk(self) -> VolumeSource | None:
        cloud = self.aws_elastic_block_store or self.azure_disk or self.gce_persistent_disk
        virtual = self.cinder or self.portworx_volume or self.vsphere_volume
        return cloud or virtual or self.fc or self.iscsi or self.rbd


class Term(Wire, frozen=True):
    topology_key: str = ""
    label_selector: WireSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: WireSelector | None = None


class Preference(Wire, frozen=True):
    pod_affinity_term: Term = Term()


class Terms(Wire, frozen=True):
    required: tuple[Term, ...] = field(name=REQUIRED, default=())
    preferred: tuple[Preference, ...] = field(name=_PREFERRED, default=())


class NodePreference(Wire, frozen=True):
    weight: int = 1
    preference: NodeTerm = NodeTerm()


class NodeTerms(Wire, frozen=True):
    required: NodeAffinity | None = field(name=REQUIRED, default=None)
    preferred: tuple[NodePreference, ...] = field(name=_PREFERRED, default=())


class Affinity(Wire, frozen=True):
    node_affinity: NodeTerms = NodeTerms()
    pod_affinity: Terms = Terms()
    pod_anti_affinity: Terms = Terms()


class Constraint(Wire, frozen=True, omit_defaults=True):
    topology_key: str = ""
    when_unsatisfiable: str = ""
    max_skew: int = 1
    min_domains: int = 1
    label_selector: WireSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"

    def softened(self) -> Self:
        return structs.replace(self, when_unsatisfiable=SOFT, min_domains=1)

    def to_json(self) -> dict[str, object]:
        return {"maxSkew": self.max_skew, **to_builtins(self)}


class SchedulingGate(Wire, frozen=True):
    name: str = ""


class PodSpec(Wire, frozen=True):
    node_name: str = ""
    host_network: bool = False
    host_pid: bool = field(name="hostPID", default=False)
    host_ipc: bool = field(name="hostIPC", default=False)
    host_users: bool = True
    os: OperatingSystem = OperatingSystem()
    security_context: SecurityContext = SecurityContext()
    priority_class_name: str = ""
    priority: int = 0
    preemption_policy: str = ""
    scheduler_name: str = ""
    restart_policy: str = "Always"
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Resources()
    overhead: dict[str, Quantity] = {}
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Constraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[Wire, ...] = ()
    scheduling_gates: tuple[SchedulingGate, ...] = ()
    scheduling_group: Wire | None = None
    workload_ref: Wire | None = None
    """The field that Kubernetes 1.35 has in place of schedulingGroup."""
    termination_grace_period_seconds: int = 30

    @property
    def gated(self) -> bool:
        return SchedulingGate(GATE) in self.scheduling_gates


class PodTemplate(Wire, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class _Cause(Wire, frozen=True):
    reason: str = ""


class _ContainerState(Wire, frozen=True):
    waiting: _Cause = _Cause()
    terminated: _Cause = _Cause()


class ContainerStatus(Wire, frozen=True):
    name: str = ""
    state: _ContainerState = _ContainerState()
    resources: Resources = Resources()
    allocated_resources: dict[str, Quantity] = {}
