"""The scheduler's filters for cordons, taints, node affinity, host ports and free resources."""

from functools import lru_cache

from respread.scheduling.simulation import Filter, Refusals, Simulation
from respread.state import Node, Taint
from respread.state.node_index import union
from respread.state.nodes import CORDON


def cordon(simulation: Simulation) -> Refusals:
    cordoned = simulation.nodes.cordoned
    if cordoned and not simulation.pod.needs.node_rules.tolerate(CORDON):
        yield "cordoned", cordoned


def taints(simulation: Simulation) -> Refusals:
    untolerated = simulation.nodes.untolerated(simulation.pod.needs.node_rules)
    return zip(map(not_tolerated, untolerated), untolerated.values(), strict=True)


@lru_cache(maxsize=256)
def not_tolerated(taint: Taint) -> str:
    return f"taint {taint} is not tolerated"


def node_affinity(simulation: Simulation) -> Refusals:
    selected = simulation.nodes.selected_by(simulation.pod.needs.node_rules)
    yield "node selector or affinity does not match", ~selected


def host_ports(simulation: Simulation) -> Filter:
    def check(node: Node) -> str | None:
        for wanted in simulation.pod.needs.host_ports:
            taken = (port for pod in simulation.others_on(node) for port in pod.needs.host_ports)
            if any(wanted.collides_with(port) for port in taken):
                return f"host port {wanted.port}/{wanted.protocol} is taken"
        return None

    return check


def resources(simulation: Simulation) -> Filter:
    wanted = simulation.pod.needs.room

    def check(node: Node) -> str | None:
        used = simulation.requested_on(node)
        for resource, amount in wanted.items():
            if used.get(resource, 0) + amount > node.allocatable.get(resource, 0):
                return shortage_of(resource)
        return None

    return check


def full_nodes(simulation: Simulation) -> Refusals:
    """The nodes that the snapshot's FreeCapacity index shows to be too full for the pod.

    This is only a shortcut. Nodes whose pods the simulation changes are left to `resources`.
    """
    room, unlike = simulation.snapshot.free_capacity, simulation.unlike_the_snapshot
    alike = ~union(map(simulation.nodes.named, unlike))
    for resource, amount in simulation.pod.needs.room.items():
        yield shortage_of(resource), room.short_of(resource, amount) & alike


def shortage_of(resource: str) -> str:
    return "too many pods" if resource == "pods" else f"not enough {resource}"
