"""Whether a second copy of a workload could write to its disks. In doubt, it could."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from respread.decisions.failover.guests import Guest
from respread.model.kinds import CLAIM, CSI_DRIVER, VMI, VOLUME, Kind
from respread.model.objects import Record
from respread.model.pods import FailoverKind
from respread.model.snapshot import Snapshot


class Evidence(NamedTuple):
    """An object that the answer rests on, or that it rests on there being none of."""

    kind: Kind[Any]
    name: str
    namespace: str
    known: Record | None


def shared_storage(snapshot: Snapshot, guest: Guest) -> str | None:
    if guest.kind == FailoverKind.VIRTUAL_MACHINE:
        if not (vmi := snapshot.vmis.named(guest.name, guest.namespace)):
            return "its VirtualMachineInstance, which lists its disks, cannot be seen"
        if vmi.shares_host_disk:
            return "it writes to a shared hostDisk"
    for pod in guest.pods:
        if pod.written_share:
            return f"it writes to the inline volume {pod.written_share}"
    for name in _written_claims(snapshot, guest):
        if why := _open_to_others(snapshot, guest.namespace, name):
            return f"it writes to the shared volume {name}, which {why}"
    return None


def evidence_on(snapshot: Snapshot, guest: Guest) -> Iterator[Evidence]:
    """What has to be current before it is released without proof."""
    namespace = guest.namespace
    if guest.kind == FailoverKind.VIRTUAL_MACHINE:
        yield Evidence(VMI, guest.name, namespace, snapshot.vmis.named(guest.name, namespace))
    for name in _written_claims(snapshot, guest):
        yield Evidence(CLAIM, name, namespace, claim := snapshot.claims.named(name, namespace))
        if claim and (volume := snapshot.volumes.named(claim.volume)):
            yield Evidence(VOLUME, volume.name, "", volume)
            if driver := volume.disk and volume.disk.driver:
                yield Evidence(CSI_DRIVER, driver, "", snapshot.drivers.named(driver))


def _written_claims(snapshot: Snapshot, guest: Guest) -> list[str]:
    is_vm = guest.kind == FailoverKind.VIRTUAL_MACHINE
    vmi = snapshot.vmis.named(guest.name, guest.namespace) if is_vm else None
    of_pods = (name for pod in guest.pods for name in pod.written_claims)
    return sorted({*of_pods, *(vmi.written_claims if vmi else ())})


def _open_to_others(snapshot: Snapshot, namespace: str, name: str) -> str | None:
    """Access modes are enforced when a volume is attached, and so on no other volume."""
    claim = snapshot.claims.named(name, namespace)
    if not claim or not (volume := snapshot.volumes.named(claim.volume)):
        return "cannot be seen"
    if volume.multi_attach or "ReadWriteMany" in claim.access_modes:
        return "several nodes may use at once"
    driver = snapshot.drivers.named(volume.disk.driver) if volume.disk else None
    if volume.is_local or (volume.disk and (not driver or driver.attaches)):
        return None
    return "is never attached, so that nothing enforces its access mode"
