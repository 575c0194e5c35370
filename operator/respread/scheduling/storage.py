"""The scheduler's filters for a pod's PVCs, their volumes' topology, and CSI attach limits."""

from collections.abc import Hashable, Iterator

from respread.scheduling.simulation import Filter, Refusals, Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeIndex, NodeSet, union
from respread.state.volumes import TOPOLOGY_LABELS, Disk, PersistentVolume


def usable_pvcs(simulation: Simulation) -> Refusals:
    problems = (_pvc_problem(simulation, name) for name in simulation.pod.claims)
    return ((problem, simulation.nodes.all) for problem in problems if problem)


def volume_topology(simulation: Simulation) -> Refusals:
    for claim, volume in _volumes(simulation.snapshot, simulation.pod):
        why = f"volume {volume.name} of PVC {claim} is restricted to other nodes"
        yield why, ~_selected(simulation.nodes, volume)


def attach_limits(simulation: Simulation) -> Filter:
    snapshot = simulation.snapshot
    wanted = {volume.disk for _, volume in _volumes(snapshot, simulation.pod) if volume.disk}

    def check(node: Node) -> str | None:
        if not wanted or not (csi_node := snapshot.csi_nodes.named(node.name)):
            return None
        limits = csi_node.attach_limits
        attached = _attached_disks(simulation, node)
        for driver in sorted({disk.driver for disk in wanted - attached} & limits.keys()):
            if sum(disk.driver == driver for disk in wanted | attached) > limits[driver]:
                return f"attach limit of {driver} is reached"
        return None

    return check


def likeness(snapshot: Snapshot, pod: Pod) -> Hashable:
    """A key that is equal for pods whose volumes these filters would judge the same."""
    simulation = Simulation(snapshot, pod)
    problems = tuple(_pvc_problem(simulation, name) for name in pod.claims)
    volumes = (volume for _, volume in _volumes(snapshot, pod))
    return problems, *((_selected(simulation.nodes, v), v.disk and v.disk.driver) for v in volumes)


def _pvc_problem(simulation: Simulation, name: str) -> str | None:
    snapshot, pod = simulation.snapshot, simulation.pod
    claim = snapshot.pvcs.named(name, pod.namespace)
    if not claim or claim.deleting:
        return f"PVC {name} is deleted"
    if not snapshot.pvs.named(claim.volume):
        return f"PVC {name} has no volume"
    users = (other for other in simulation.others_claiming(name) if other.node)
    if "ReadWriteOncePod" in claim.access_modes and any(users):
        return f"PVC {name} is in use by another pod"
    return None


def _volumes(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, PersistentVolume]]:
    for pvc in snapshot.pvcs_named(pod.claims, pod.namespace):
        if volume := snapshot.pvs.named(pvc.volume):
            yield pvc.name, volume


def _selected(nodes: NodeIndex, volume: PersistentVolume) -> NodeSet:
    reach = nodes.matching(volume.affinity)
    for key, allowed in volume.places.items():
        by_newer_label = nodes.within(TOPOLOGY_LABELS[key], allowed) & ~nodes.labelled(key)
        nowhere = ~union(map(nodes.labelled, TOPOLOGY_LABELS))
        reach &= nodes.within(key, allowed) | by_newer_label | nowhere
    return reach


def _attached_disks(simulation: Simulation, node: Node) -> set[Disk]:
    snapshot = simulation.snapshot
    in_use = (volume for pod in simulation.others_on(node) for _, volume in _volumes(snapshot, pod))
    lingering = (snapshot.pvs.named(each.volume) for each in snapshot.attachments_on[node.name])
    return {volume.disk for volume in (*in_use, *lingering) if volume and volume.disk}
