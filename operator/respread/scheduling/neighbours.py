"""The scheduler's filters for pod affinity, pod anti-affinity and topology spread constraints."""

from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec import structs

from respread.scheduling.simulation import Refusals, Simulation
from respread.state import Pod, Snapshot
from respread.state.needs import PodTerm, SpreadConstraint
from respread.state.node_index import Domains, NodeSet
from respread.state.nodes import UNREACHABLE

Place = tuple[str, str | None] | None
"""A topology key and one of its domains, or None for anywhere."""


def pod_affinity(simulation: Simulation) -> Refusals:
    terms, nodes = simulation.pod.needs.affinity, simulation.nodes
    if not terms:
        return
    companions = [
        (other, term.topology_key, domain)
        for other in companions_of(simulation)
        for term in terms
        if (domain := simulation.domain_of(other, term.topology_key)) is not None
    ]
    staying = {(key, at) for other, key, at in companions if not simulation.is_leaving(other)}
    # The first of a group that is attracted to itself may go anywhere.
    is_first = not companions and all(simulation.matches(term, simulation.pod) for term in terms)
    for key in (term.topology_key for term in terms):
        near = nodes.within(key, (domain for of, domain in staying if of == key))
        yield f"pod affinity on {key} is not met", ~(nodes.labelled(key) if is_first else near)


def companions_of(simulation: Simulation) -> list[Pod]:
    """The other pods that match all terms of the pod's required pod affinity, and have a node."""
    terms = simulation.pod.needs.affinity
    others = simulation.others_matching(terms[0]) if terms else ()
    return [other for other in others if all(simulation.matches(term, other) for term in terms)]


class Company:
    """Finds the companions of each distinct pod affinity once, for all the pods that have it.

    It is valid until the cluster changes.
    """

    def __init__(self, snapshot: Snapshot, counts: Callable[[Pod], bool]) -> None:
        self._snapshot, self._counts = snapshot, counts
        self._known: dict[tuple[PodTerm, ...], dict[Place, set[str]]] = {}

    def within(self, pod: Pod, place: Place) -> set[str]:
        """The UIDs of the pods in that place that meet the pod's affinity. The pod may be one."""
        if (terms := pod.needs.affinity) not in self._known:
            found = self._known[terms] = defaultdict(set)
            simulation = Simulation(self._snapshot, structs.replace(pod, uid=""))
            for other in filter(self._counts, companions_of(simulation)):
                found[None].add(other.uid)
                for key in (term.topology_key for term in terms):
                    found[key, simulation.domain_of(other, key)].add(other.uid)
        return self._known[terms][place]


def pod_anti_affinity(simulation: Simulation) -> Refusals:
    barred = defaultdict[str, set[str | None]](set)
    for other, term in simulation.conflicts():
        barred[term.topology_key].add(simulation.domain_of(other, term.topology_key))
    for key, domains in barred.items():
        yield f"pod anti-affinity on {key} forbids it", simulation.nodes.within(key, domains)


def topology_spread(simulation: Simulation) -> Refusals:
    nodes = simulation.nodes
    for constraint in simulation.pod.needs.spread:
        key, counted = constraint.topology_key, counted_nodes(simulation, constraint)
        counts = _counts(simulation, constraint, counted)
        most = _most(simulation, constraint, counts, len(Domains(nodes, key, counted)))
        counts.update(_arrivals(simulation, constraint))
        full = nodes.within(key, (domain for domain, count in counts.items() if count > most))
        yield f"topology spread constraint on {key} forbids it", full | ~nodes.labelled(key)


def counted_nodes(simulation: Simulation, constraint: SpreadConstraint) -> NodeSet:
    """The nodes whose pods count for one of the pod's topology spread constraints."""
    nodes, needs = simulation.nodes, simulation.pod.needs
    counted = nodes.selected_by(needs.node_rules) if constraint.honors_affinity else nodes.all
    for each in (constraint, *needs.spread):
        counted &= nodes.labelled(each.topology_key)
    if constraint.honors_taints:
        counted &= nodes.tolerated_by(needs.node_rules)
        if not all(map(needs.node_rules.tolerate, UNREACHABLE)):
            counted &= ~simulation.unreachable
    return counted


def _counts(
    simulation: Simulation, constraint: SpreadConstraint, counted: NodeSet
) -> Counter[str | None]:
    """How many other live pods on the `counted` nodes match the constraint, by topology domain.

    Domains with none are left out.
    """
    if not constraint.selector.requirements:  # The scheduler counts nothing for an empty selector.
        return Counter()
    pod, nodes, counts = simulation.pod, simulation.nodes, Counter[str | None]()
    matching = simulation.snapshot.pods.matching(pod.namespace, constraint.selector)
    for node, count in Counter([p.node for p in matching if p.live and p.uid != pod.uid]).items():
        if nodes.named(node) & counted:
            counts[nodes.labels[node].get(constraint.topology_key)] += count
    return counts


def _most(
    simulation: Simulation, constraint: SpreadConstraint, counts: Counter[str | None], domains: int
) -> int:
    """The most matching pods that a domain may already hold and still take the pod within
    maxSkew."""
    none_is_empty = len(counts) == domains >= constraint.min_domains
    fewest = min(counts.values(), default=0) if none_is_empty else 0
    return fewest + constraint.max_skew - constraint.selector.matches(simulation.pod.labels)


def _arrivals(simulation: Simulation, constraint: SpreadConstraint) -> list[str | None]:
    places = {
        (pod.uid, simulation.domain_of(pod, constraint.topology_key))
        for pod in simulation.expected
        if pod.namespace == simulation.pod.namespace and constraint.selector.matches(pod.labels)
    }
    return [domain for _, domain in places]
