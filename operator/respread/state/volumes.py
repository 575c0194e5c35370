"""PVCs, PersistentVolumes, VolumeAttachments, CSI drivers and each node's attach limits."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert

from respread.meta import Json, Record, Wire, WireObject
from respread.meta.objects import shared
from respread.meta.selectors import NodeAffinity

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


class PersistentVolumeClaim(Record, frozen=True, kw_only=True):
    volume: str
    access_modes: frozenset[str]

    @property
    def single_node(self) -> bool:
        return "ReadWriteMany" not in self.access_modes and self.access_modes != {"ReadOnlyMany"}


class Disk(Struct, frozen=True):
    driver: str
    handle: str


class PersistentVolume(Record, frozen=True, kw_only=True):
    affinity: NodeAffinity | None
    places: Mapping[str, list[str]]
    """For each zone or region label on the volume, the zones or regions that it lists."""
    disk: Disk | None
    is_host_path: bool
    is_local: bool
    multi_attach: bool
    """Whether its access modes let Kubernetes attach it to several nodes."""


class CSIDriver(Record, frozen=True, kw_only=True):
    """A CSIDriver object. `attaches` is its spec.attachRequired.

    A driver that has no CSIDriver object is treated as one that requires attaching.
    """

    attaches: bool


class CSINode(Record, frozen=True, kw_only=True):
    """A node's attach limits. A CSINode has the same name as its node."""

    attach_limits: Mapping[str, int]


class VolumeAttachment(Record, frozen=True, kw_only=True):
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
    """The spec fields that Respread reads, from all the storage kinds in this module."""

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


def parse_pvc(body: Json) -> PersistentVolumeClaim:
    wire = convert(body, _Storage)
    return PersistentVolumeClaim(
        **wire.metadata.identity(),
        volume=wire.spec.volume_name,
        access_modes=shared(wire.spec.access_modes),
    )


def parse_pv(body: Json) -> PersistentVolume:
    wire = convert(body, _Storage)
    labels, csi, modes = wire.metadata.labels, wire.spec.csi, wire.spec.access_modes
    return PersistentVolume(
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


def parse_driver(body: Json) -> CSIDriver:
    wire = convert(body, _Storage)
    return CSIDriver(**wire.metadata.identity(), attaches=wire.spec.attach_required)


def parse_csi_node(body: Json) -> CSINode:
    wire = convert(body, _Storage)
    return CSINode(
        **wire.metadata.identity(),
        attach_limits={
            driver.name: driver.allocatable.count
            for driver in wire.spec.drivers or ()
            if driver.allocatable.count is not None
        },
    )


def parse_attachment(body: Json) -> VolumeAttachment:
    wire = convert(body, _Storage)
    return VolumeAttachment(
        **wire.metadata.identity(),
        node=wire.spec.node_name,
        volume=wire.spec.source.persistent_volume_name,
    )
