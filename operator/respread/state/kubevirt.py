"""KubeVirt's VirtualMachines, their running instances and migrations, and its configuration."""

from datetime import datetime

from msgspec import convert

from respread.api import MOVE
from respread.meta import HOSTNAME, LONG_AGO, Json, Labels, Owner, Record, Wire, WireObject
from respread.meta.objects import Metadata, Moment, bounded, shared, shared_labels
from respread.state.needs import Needs, needs_of
from respread.state.nodes import Toleration
from respread.state.pods import keep_in_place_annotation, says_do_not_move
from respread.state.podspec import Affinity, Constraint, PodSpec

MOVE_LABEL = "respread.io/move"
"""The label on each migration that Respread creates. Its value is the UID of the PodMove."""


class VirtualMachine(Record, frozen=True, kw_only=True):
    controller: Owner | None
    run_strategy: str
    do_not_move: bool
    labels: Labels
    """The labels that its VMI gets."""
    printable_status: str


class VirtualMachineInstance(Record, frozen=True, kw_only=True):
    controller: Owner | None
    labels: Labels
    """The VMI's labels, which its launcher pod inherits."""
    phase: str
    since: datetime | None
    """When the VMI entered its phase. None if KubeVirt has not noted that."""
    node: str
    needs: Needs
    """The VMI's placement rules. Its resource requests are read from the launcher pod instead."""
    cpu_model: str
    unmigratable: str | None
    """Why the VM cannot be live-migrated. None if its LiveMigratable condition is True."""
    eviction_strategy: str
    """What KubeVirt does when the launcher is evicted. Empty if the cluster's default applies."""
    is_evacuating: bool
    """Whether an eviction has asked KubeVirt to migrate the VM off its node."""
    kept_by: str | None
    shares_host_disk: bool
    claims: tuple[str, ...]
    """The names of all the VM's PVCs, including hotplugged ones.

    They are read from the VMI, since the pod that attaches a hotplugged PVC may be gone already.
    """
    written_claims: tuple[str, ...]

    @property
    def running(self) -> bool:
        return self.phase == "Running"

    @property
    def not_running_since(self) -> datetime | None:
        return None if self.running else self.since


class Migration(Record, frozen=True, kw_only=True):
    vmi_name: str
    phase: str
    failure: str
    hostname: str | None
    """The target node's hostname label, from `addedNodeSelector`. None if that names no host."""
    move: str | None
    """The UID of the PodMove that created it, if Respread did."""

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class MigrationLimits(Wire, frozen=True):
    """The limits on concurrent migrations. The defaults are KubeVirt's."""

    parallel_migrations_per_cluster: int = 5
    parallel_outbound_migrations_per_node: int = 2


class Installation(Record, frozen=True, kw_only=True):
    """A KubeVirt or HyperConverged resource."""

    kind: str
    is_v1: bool
    """Whether it is a HyperConverged of version v1, which keeps its placement rules in another
    field."""
    managed: bool
    tolerations: tuple[Toleration, ...]
    """The tolerations that virt-handler gets."""
    node_selector: Labels
    """The cluster-wide node selector that KubeVirt adds to every virt-launcher pod."""
    limits: MigrationLimits
    eviction_strategy: str


def migration_name(move_uid: str) -> str:
    return f"respread-{move_uid}"


class _Placement(Wire, frozen=True):
    tolerations: tuple[Toleration, ...] = ()


class _Components(Wire, frozen=True):
    node_placement: _Placement = _Placement()


class _Placements(Wire, frozen=True):
    workload: _Placement = _Placement()


class _Deployment(Wire, frozen=True):
    node_placements: _Placements = _Placements()


class _Developer(Wire, frozen=True):
    node_selectors: dict[str, str] = {}


class _Configuration(Wire, frozen=True):
    eviction_strategy: str = ""
    migrations: MigrationLimits = MigrationLimits()
    developer_configuration: _Developer = _Developer()


class _Source(Wire, frozen=True):
    claim_name: str = ""
    name: str = ""
    read_only: bool = False
    shared: bool = False


class _Overlay(Wire, frozen=True):
    persistent_volume_claim: _Source | None = None


class _Volume(Wire, frozen=True):
    persistent_volume_claim: _Source | None = None
    data_volume: _Source | None = None
    ephemeral: _Overlay = _Overlay()
    host_disk: _Source = _Source()


class _Cpu(Wire, frozen=True):
    model: str = ""


class _Domain(Wire, frozen=True):
    cpu: _Cpu = _Cpu()


class _Template(Wire, frozen=True):
    metadata: Metadata = Metadata()


class _Spec(Wire, frozen=True):
    """The spec fields that Respread reads, from all the KubeVirt kinds in this module."""

    run_strategy: str = ""
    eviction_strategy: str = ""
    running: bool | None = None
    template: _Template = _Template()
    domain: _Domain = _Domain()
    volumes: tuple[_Volume, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Constraint, ...] = ()
    vmi_name: str = ""
    added_node_selector: dict[str, str] = {}
    workloads: _Components = _Components()
    deployment: _Deployment = _Deployment()
    configuration: _Configuration = _Configuration()


class _Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _MigrationState(Wire, frozen=True):
    failure_reason: str = ""


class _Transition(Wire, frozen=True):
    phase: str = ""
    phase_transition_timestamp: Moment = LONG_AGO


class _Status(Wire, frozen=True):
    phase: str = ""
    phase_transition_timestamps: tuple[_Transition, ...] = ()
    printable_status: str = ""
    node_name: str = ""
    evacuation_node_name: str = ""
    conditions: tuple[_Condition, ...] | None = None
    migration_state: _MigrationState | None = None


class _Object(WireObject, frozen=True):
    api_version: str = ""
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_vm(body: Json) -> VirtualMachine:
    wire = convert(body, _Object)
    implied = "Always" if wire.spec.running else "Halted"
    return VirtualMachine(
        **wire.metadata.identity(),
        controller=wire.metadata.controller(),
        run_strategy=shared(wire.spec.run_strategy or implied),
        do_not_move=says_do_not_move(wire.metadata),
        labels=shared_labels(wire.spec.template.metadata.labels),
        printable_status=shared(wire.status.printable_status),
    )


def parse_vmi(body: Json) -> VirtualMachineInstance:
    wire = convert(body, _Object)
    metadata, spec = wire.metadata, wire.spec
    disks = [d for v in spec.volumes if (d := v.persistent_volume_claim or v.data_volume)]
    backing = [d for v in spec.volumes if (d := v.ephemeral.persistent_volume_claim)]
    transitions = wire.status.phase_transition_timestamps
    entered = {each.phase: each.phase_transition_timestamp for each in transitions}
    since = entered.get(wire.status.phase) if wire.status.phase else metadata.created
    placing = PodSpec(
        node_selector=spec.node_selector,
        affinity=spec.affinity,
        tolerations=spec.tolerations,
        topology_spread_constraints=spec.topology_spread_constraints,
    )
    return VirtualMachineInstance(
        **metadata.identity(),
        controller=metadata.controller(),
        labels=shared_labels(metadata.labels),
        phase=shared(wire.status.phase),
        since=since and bounded(since),
        node=shared(wire.status.node_name),
        needs=needs_of(placing, metadata.namespace, metadata.labels),
        cpu_model=shared(spec.domain.cpu.model),
        unmigratable=_unmigratable(wire.status),
        eviction_strategy=shared(spec.eviction_strategy),
        is_evacuating="" != wire.status.evacuation_node_name == wire.status.node_name,
        kept_by=keep_in_place_annotation(metadata.annotations),
        shares_host_disk=any(volume.host_disk.shared for volume in spec.volumes),
        claims=tuple(each.claim_name or each.name for each in (*disks, *backing)),
        written_claims=tuple(each.claim_name or each.name for each in disks if not each.read_only),
    )


def _unmigratable(status: _Status) -> str | None:
    for each in status.conditions or ():
        if each.type == "LiveMigratable":
            why = each.message or each.reason or "it is not LiveMigratable"
            return None if each.status == "True" else why
    return "KubeVirt has not said that it is LiveMigratable"


def parse_migration(body: Json) -> Migration:
    wire = convert(body, _Object)
    state = wire.status.migration_state
    return Migration(
        **wire.metadata.identity(),
        vmi_name=wire.spec.vmi_name,
        phase=shared(wire.status.phase),
        failure=state.failure_reason if state else "",
        hostname=wire.spec.added_node_selector.get(HOSTNAME),
        move=_move_of(wire.metadata),
    )


def _move_of(metadata: Metadata) -> str | None:
    uid = metadata.labels.get(MOVE_LABEL, "")
    owners = [(each.kind, each.uid) for each in metadata.owner_references]
    return uid if metadata.name == migration_name(uid) and owners == [(MOVE.name, uid)] else None


def parse_installation(kind: str, body: Json) -> Installation:
    wire = convert(body, _Object)
    manager, configuration = wire.metadata.manager() or "", wire.spec.configuration
    is_v1 = wire.api_version == "hco.kubevirt.io/v1"
    spec = wire.spec
    placement = spec.deployment.node_placements.workload if is_v1 else spec.workloads.node_placement
    return Installation(
        **wire.metadata.identity(),
        kind=kind,
        is_v1=is_v1,
        managed=manager.startswith(("HyperConverged", "hco-operator")),
        tolerations=placement.tolerations,
        node_selector=configuration.developer_configuration.node_selectors,
        limits=configuration.migrations,
        eviction_strategy=configuration.eviction_strategy,
    )
