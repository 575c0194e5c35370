"""Filters on the node itself and on the room that it has left."""

from collections import Counter

from respread.scheduling.simulation import Filter, Simulation
from respread.state import Node
from respread.state.nodes import CORDON


def cordon(simulation: Simulation) -> Filter:
    tolerated = simulation.pod.needs.node_rules.tolerate(CORDON)
    return lambda node: "cordoned" if node.cordoned and not tolerated else None


def taints(simulation: Simulation) -> Filter:
    def check(node: Node) -> str | None:
        untolerated = simulation.pod.needs.node_rules.untolerated(node)
        return f"taint {untolerated[0]} is not tolerated" if untolerated else None

    return check


def node_affinity(simulation: Simulation) -> Filter:
    rules = simulation.pod.needs.node_rules
    return lambda node: None if rules.select(node) else "node selector or affinity does not match"


def host_ports(simulation: Simulation) -> Filter:
    def check(node: Node) -> str | None:
        for wanted in simulation.pod.needs.host_ports:
            taken = (
                port for other in simulation.others_on(node) for port in other.needs.host_ports
            )
            if any(wanted.collides_with(port) for port in taken):
                return f"host port {wanted.port}/{wanted.protocol} is taken"
        return None

    return check


def resources(simulation: Simulation) -> Filter:
    wanted = {resource: amount for resource, amount in simulation.pod.needs.requests if amount > 0}
    wanted["pods"] = 1

    def check(node: Node) -> str | None:
        used = Counter[str]()
        for other in simulation.others_on(node):
            used["pods"] += 1
            for resource, amount in other.needs.requests:
                used[resource] += amount
        for resource, amount in wanted.items():
            if used[resource] + amount > node.allocatable.get(resource, 0):
                return "too many pods" if resource == "pods" else f"not enough {resource}"
        return None

    return check
