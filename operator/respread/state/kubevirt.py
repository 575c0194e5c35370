"""KubeVirt's VirtualMachines, their running instances, and its own configuration."""

from msgspec import convert

from respread.meta import Json, Labels, Owner, Record, Wire, WireObject
from respread.meta.objects import shared, shared_labels
from respread.state.nodes import Toleration


class VirtualMachine(Record, frozen=True, kw_only=True):
    controller: Owner | None
    run_strategy: str


class VirtualMachineInstance(Record, frozen=True, kw_only=True):
    controller: Owner | None
    labels: Labels
    """Its launcher inherits them."""
    running: bool
    shares_host_disk: bool
    written_claims: tuple[str, ...]
    """Hotplugged disks too, whose pods Kubernetes may have removed already."""


class Installation(Record, frozen=True, kw_only=True):
    """A KubeVirt or HyperConverged resource, from which virt-handler gets its tolerations."""

    kind: str
    managed: bool
    tolerations: tuple[Toleration, ...]


class _Placement(Wire, frozen=True):
    tolerations: tuple[Toleration, ...] = ()


class _Components(Wire, frozen=True):
    node_placement: _Placement = _Placement()


class _Source(Wire, frozen=True):
    claim_name: str = ""
    name: str = ""
    read_only: bool = False
    shared: bool = False


class _Volume(Wire, frozen=True):
    persistent_volume_claim: _Source | None = None
    data_volume: _Source | None = None
    host_disk: _Source = _Source()


class _Spec(Wire, frozen=True):
    volumes: tuple[_Volume, ...] = ()
    workloads: _Components = _Components()
    run_strategy: str = ""
    running: bool | None = None


class _Status(Wire, frozen=True):
    phase: str = ""


class _Object(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_vm(body: Json) -> VirtualMachine:
    wire = convert(body, _Object)
    implied = "Always" if wire.spec.running else "Halted"
    return VirtualMachine(
        **wire.metadata.identity(),
        controller=wire.metadata.controller(),
        run_strategy=shared(wire.spec.run_strategy or implied),
    )


def parse_vmi(body: Json) -> VirtualMachineInstance:
    wire = convert(body, _Object)
    sources = filter(None, (v.persistent_volume_claim or v.data_volume for v in wire.spec.volumes))
    return VirtualMachineInstance(
        **wire.metadata.identity(),
        controller=wire.metadata.controller(),
        labels=shared_labels(wire.metadata.labels),
        shares_host_disk=any(volume.host_disk.shared for volume in wire.spec.volumes),
        running=wire.status.phase == "Running",
        written_claims=tuple(s.claim_name or s.name for s in sources if not s.read_only),
    )


def parse_installation(kind: str, body: Json) -> Installation:
    wire = convert(body, _Object)
    manager = wire.metadata.manager() or ""
    return Installation(
        **wire.metadata.identity(),
        kind=kind,
        managed=manager.startswith(("HyperConverged", "hco-operator")),
        tolerations=wire.spec.workloads.node_placement.tolerations,
    )
