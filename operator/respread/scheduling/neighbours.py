"""Filters on the other pods in a node's domains."""

from collections import Counter, defaultdict

from respread.scheduling.simulation import Filter, Simulation
from respread.state import Node
from respread.state.needs import SpreadConstraint


def pod_affinity(simulation: Simulation) -> Filter:
    terms = simulation.pod.needs.affinity
    if not terms:
        return lambda node: None
    # A companion counts only if it matches all the terms at once.
    companions = [
        (other, term.topology_key, domain)
        for other in simulation.others_matching(terms[0])
        if all(simulation.matches(term, other) for term in terms)
        for term in terms
        if (domain := simulation.domain_of(other, term.topology_key)) is not None
    ]
    domains = {
        (key, domain) for other, key, domain in companions if not simulation.is_leaving(other)
    }
    # The first of a group that is attracted to itself may go anywhere.
    is_first = not companions and all(simulation.matches(term, simulation.pod) for term in terms)

    def check(node: Node) -> str | None:
        for term in terms:
            domain = node.labels.get(term.topology_key)
            if domain is None or not (is_first or (term.topology_key, domain) in domains):
                return f"pod affinity on {term.topology_key} is not met"
        return None

    return check


def pod_anti_affinity(simulation: Simulation) -> Filter:
    barred: dict[str, set[str]] = defaultdict(set)
    for other, term in simulation.conflicts():
        if (domain := simulation.domain_of(other, term.topology_key)) is not None:
            barred[term.topology_key].add(domain)

    def check(node: Node) -> str | None:
        for topology_key, domains in barred.items():
            if node.labels.get(topology_key) in domains:
                return f"pod anti-affinity on {topology_key} forbids it"
        return None

    return check


def topology_spread(simulation: Simulation) -> Filter:
    limits = []
    for constraint in simulation.pod.needs.spread:
        counts = _counts(simulation, constraint)
        most = _most(simulation, constraint, counts)
        limits.append((constraint.topology_key, counts + _arrivals(simulation, constraint), most))

    def check(node: Node) -> str | None:
        for topology_key, counts, most in limits:
            domain = node.labels.get(topology_key)
            if domain is None or counts[domain] > most:
                return f"topology spread constraint on {topology_key} forbids it"
        return None

    return check


def _most(simulation: Simulation, constraint: SpreadConstraint, counts: Counter[str]) -> int:
    """How many matching pods a domain may hold before this one joins."""
    fewest = min(counts.values(), default=0) if len(counts) >= constraint.min_domains else 0
    return fewest + constraint.max_skew - constraint.selector.matches(simulation.pod.labels)


def _arrivals(simulation: Simulation, constraint: SpreadConstraint) -> Counter[str]:
    places = {
        (pod.uid, simulation.domain_of(pod, constraint.topology_key))
        for pod in simulation.expected
        if pod.namespace == simulation.pod.namespace and constraint.selector.matches(pod.labels)
    }
    return Counter(domain for _, domain in places if domain is not None)


def _counts(simulation: Simulation, constraint: SpreadConstraint) -> Counter[str]:
    needs = simulation.pod.needs
    domains = {
        node.name: node.labels[constraint.topology_key]
        for node in simulation.snapshot.nodes
        if all(each.topology_key in node.labels for each in needs.spread)
        and (not constraint.honors_affinity or needs.node_rules.select(node))
        and not (constraint.honors_taints and needs.node_rules.untolerated(node))
    }
    counts = Counter(dict.fromkeys(domains.values(), 0))
    if constraint.selector.requirements:  # The scheduler counts nothing for an empty selector.
        counts.update(
            domains[other.node]
            for other in simulation.others_in(simulation.pod.namespace)
            if other.live and other.node in domains and constraint.selector.matches(other.labels)
        )
    return counts
