"""Whether a workload's storage would let copies on two nodes write to it at the same time.

If so, failing the workload over normally needs proof that its old node is off. When in doubt, the
answer is yes.
"""

from collections.abc import Iterator

from respread.decisions import Evidence
from respread.failover.members import StatefulMember
from respread.meta.selectors import NodeAffinity
from respread.state import Snapshot
from respread.state.kinds import CSI_DRIVER, PV, PVC
from respread.workloads import adapter_for
from respread.workloads.adapter import Disks


def shared_storage(snapshot: Snapshot, member: StatefulMember) -> str | None:
    if why := _disks(snapshot, member).shared:
        return why
    for pod in member.pods:
        if pod.written_share:
            return f"it writes to the inline volume {pod.written_share}"
    for name in _written_claims(snapshot, member):
        if why := _open_to_others(snapshot, member.who.namespace, name):
            return f"it writes to the shared volume {name}, which {why}"
    return None


def evidence_on(snapshot: Snapshot, member: StatefulMember) -> Iterator[Evidence]:
    """The objects that show whether this VM's or pod's storage is shared, such as PVCs and PVs.

    Before a force-delete without proof that the node is off, they are read again from the API
    server, in case the cached copies are stale.
    """
    namespace = member.who.namespace
    yield from _disks(snapshot, member).evidence
    for name in _written_claims(snapshot, member):
        yield Evidence(PVC, name, namespace, claim := snapshot.pvcs.named(name, namespace))
        if claim and (volume := snapshot.pvs.named(claim.volume)):
            yield Evidence(PV, volume.name, "", volume)
            if driver := volume.disk and volume.disk.driver:
                yield Evidence(CSI_DRIVER, driver, "", snapshot.drivers.named(driver))


def _disks(snapshot: Snapshot, member: StatefulMember) -> Disks:
    who = member.who
    return adapter_for(who.kind).disks(snapshot, who.namespace, who.name)


def _written_claims(snapshot: Snapshot, member: StatefulMember) -> list[str]:
    of_pods = (name for pod in member.pods for name in pod.written_claims)
    return sorted({*of_pods, *_disks(snapshot, member).claims})


def _open_to_others(snapshot: Snapshot, namespace: str, name: str) -> str | None:
    """Why a second node could write to this PVC at the same time, or None if it could not.

    Access modes are enforced only for volumes that get attached. A PVC or PV that is not in the
    snapshot counts as open to other nodes.
    """
    claim = snapshot.pvcs.named(name, namespace)
    if not claim or not (volume := snapshot.pvs.named(claim.volume)):
        return "cannot be seen"
    if volume.multi_attach or "ReadWriteMany" in claim.access_modes:
        return "several nodes may use at once"
    driver = snapshot.drivers.named(volume.disk.driver) if volume.disk else None
    if volume.disk and (not driver or driver.attaches):
        return None
    if volume.is_local and volume.affinity and _selected(snapshot, volume.affinity) == 1:
        return None
    return "is mounted without being attached, so nothing enforces its access mode"


def _selected(snapshot: Snapshot, affinity: NodeAffinity) -> int:
    """How many nodes a `local` volume's affinity selects.

    If there are several, the volume's path may be on a SAN or a cluster file system, so the volume
    counts as shared.
    """
    return snapshot.node_index.matching(affinity).bit_count()
