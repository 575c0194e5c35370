"""Filters on the node itself and on the room that it has left."""

from collections import Counter

from respread.decisions.fit.trial import Filter, Trial
from respread.model.nodes import CORDON, Node


def cordon(trial: Trial) -> Filter:
    tolerated = trial.pod.needs.node_rules.tolerate(CORDON)
    return lambda node: "cordoned" if node.cordoned and not tolerated else None


def taints(trial: Trial) -> Filter:
    def check(node: Node) -> str | None:
        untolerated = trial.pod.needs.node_rules.untolerated(node)
        return f"taint {untolerated[0]} is not tolerated" if untolerated else None

    return check


def node_affinity(trial: Trial) -> Filter:
    rules = trial.pod.needs.node_rules
    return lambda node: None if rules.select(node) else "node selector or affinity does not match"


def host_ports(trial: Trial) -> Filter:
    def check(node: Node) -> str | None:
        for wanted in trial.pod.needs.host_ports:
            taken = (port for other in trial.others_on(node) for port in other.needs.host_ports)
            if any(wanted.collides_with(port) for port in taken):
                return f"host port {wanted.port}/{wanted.protocol} is taken"
        return None

    return check


def resources(trial: Trial) -> Filter:
    wanted = {resource: amount for resource, amount in trial.pod.needs.requests if amount > 0}
    wanted["pods"] = 1

    def check(node: Node) -> str | None:
        used = Counter[str]()
        for other in trial.others_on(node):
            used["pods"] += 1
            for resource, amount in other.needs.requests:
                used[resource] += amount
        for resource, amount in wanted.items():
            if used[resource] + amount > node.allocatable.get(resource, 0):
                return "too many pods" if resource == "pods" else f"not enough {resource}"
        return None

    return check
