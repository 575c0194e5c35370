"""Keeps an optional move from going against a pod's preferred pod affinity or anti-affinity.

The scheduler would weigh these, but a nominated node or a migration bypasses its scores.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from respread.scheduling.simulation import Refusals, Simulation
from respread.state import Pod


def against_its_wishes(
    simulation: Simulation, arriving: Sequence[tuple[Pod, str]] = ()
) -> Refusals:
    """The nodes that suit the pod less than its own, each reason as the end of a sentence about it.

    `arriving` are the pods that other moves will bring, each with its destination.
    """
    pod, nodes, labels_of = simulation.pod, simulation.nodes, simulation.snapshot.node_labels
    for term in pod.needs.soft_rules.company:
        key = term.topology_key
        domains = {simulation.domain_of(other, key) for other in simulation.others_matching(term)}
        if labels_of(pod.node).get(key) in domains:
            yield f"has a preferred affinity to pods on {pod.node}", ~nodes.within(key, domains)
    for term in pod.needs.soft_rules.avoided:
        key = term.topology_key
        counts = Counter(
            simulation.domain_of(each, key) for each in simulation.others_matching(term)
        )
        counts.update(
            labels_of(to).get(key) for each, to in arriving if simulation.matches(term, each)
        )
        here = counts[labels_of(pod.node).get(key)]
        fuller = (domain for domain, count in counts.items() if count > here)
        yield "prefers to stay away from pods", nodes.within(key, fuller)


def surroundings(simulation: Simulation) -> Hashable:
    """A key that is equal for replicas that `against_its_wishes` keeps off the same other nodes."""
    pod, soft, snapshot = simulation.pod, simulation.pod.needs.soft_rules, simulation.snapshot
    return tuple(
        simulation.nodes.shared_domain(snapshot.node_labels(pod.node), term.topology_key)
        or sum(simulation.matches(term, each) for each in snapshot.pods_on[pod.node] if each.node)
        for term in (*soft.company, *soft.avoided)
    )
