"""Claims, the volumes behind them, and how many of those a node can attach."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert

from respread.model.objects import Json, Record, Wire, WireObject, shared
from respread.model.selectors import NodeAffinity

# In-tree volume types are served by a CSI driver, and count against that driver's limit.
_DRIVERS_OF_IN_TREE_TYPES = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "azureDisk": "disk.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "portworxVolume": "pxd.portworx.com",
    "vsphereVolume": "csi.vsphere.vmware.com",
}

# Each label that ties a volume to a place, with the label that has replaced it on nodes.
TOPOLOGY_LABELS = {
    "topology.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}


class Claim(Record, frozen=True, kw_only=True):
    volume: str
    access_modes: frozenset[str]
    deleting: bool

    @property
    def single_node(self) -> bool:
        return "ReadWriteMany" not in self.access_modes and self.access_modes != {"ReadOnlyMany"}


class Disk(Struct, frozen=True):
    driver: str
    handle: str


class Volume(Record, frozen=True, kw_only=True):
    affinity: NodeAffinity | None
    places: Mapping[str, list[str]]
    """The zones or regions that its labels allow."""
    disk: Disk | None
    is_host_path: bool
    is_local: bool
    multi_attach: bool
    """Whether its access modes let Kubernetes attach it to several nodes."""


class Driver(Record, frozen=True, kw_only=True):
    """A CSIDriver. Kubernetes attaches the volumes of a driver that has none."""

    attaches: bool


class AttachLimits(Record, frozen=True, kw_only=True):
    """A CSINode. It has the name of its node."""

    by_driver: Mapping[str, int]


class Attachment(Record, frozen=True, kw_only=True):
    node: str
    volume: str


class _Required(Wire, frozen=True):
    required: NodeAffinity | None = None


class _Csi(Wire, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class _Count(Wire, frozen=True):
    count: int | None = None


class _Driver(Wire, frozen=True):
    name: str
    allocatable: _Count = _Count()


class _Source(Wire, frozen=True):
    persistent_volume_name: str = ""


class _Spec(Wire, frozen=True):
    """The fields that we read from the specs of all these kinds."""

    volume_name: str = ""
    access_modes: frozenset[str] = frozenset()
    node_affinity: _Required = _Required()
    csi: _Csi | None = None
    host_path: Wire | None = None
    local: Wire | None = None
    attach_required: bool = True
    drivers: tuple[_Driver, ...] | None = None
    node_name: str = ""
    source: _Source = _Source()


class _Storage(WireObject, frozen=True):
    spec: _Spec = _Spec()


def parse_claim(body: Json) -> Claim:
    wire = convert(body, _Storage)
    return Claim(
        **wire.metadata.identity(),
        volume=wire.spec.volume_name,
        access_modes=shared(wire.spec.access_modes),
        deleting=wire.metadata.deletion_timestamp is not None,
    )


def parse_volume(body: Json) -> Volume:
    wire = convert(body, _Storage)
    labels, csi, modes = wire.metadata.labels, wire.spec.csi, wire.spec.access_modes
    return Volume(
        **wire.metadata.identity(),
        affinity=shared(wire.spec.node_affinity.required),
        places={key: labels[key].split("__") for key in TOPOLOGY_LABELS if key in labels},
        is_host_path=wire.spec.host_path is not None,
        is_local=wire.spec.local is not None,
        multi_attach=not modes or not modes <= {"ReadWriteOnce", "ReadWriteOncePod"},
        disk=Disk(csi.driver, csi.volume_handle)
        if csi
        else _in_tree_disk(wire.metadata.name, body.get("spec", {})),
    )


def _in_tree_disk(name: str, spec: Mapping[str, Any]) -> Disk | None:
    drivers = (driver for kind, driver in _DRIVERS_OF_IN_TREE_TYPES.items() if kind in spec)
    return next((Disk(driver, name) for driver in drivers), None)


def parse_driver(body: Json) -> Driver:
    wire = convert(body, _Storage)
    return Driver(**wire.metadata.identity(), attaches=wire.spec.attach_required)


def parse_attach_limits(body: Json) -> AttachLimits:
    wire = convert(body, _Storage)
    return AttachLimits(
        **wire.metadata.identity(),
        by_driver={
            driver.name: driver.allocatable.count
            for driver in wire.spec.drivers or ()
            if driver.allocatable.count is not None
        },
    )


def parse_attachment(body: Json) -> Attachment:
    wire = convert(body, _Storage)
    return Attachment(
        **wire.metadata.identity(),
        node=wire.spec.node_name,
        volume=wire.spec.source.persistent_volume_name,
    )
