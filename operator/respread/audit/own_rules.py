"""Finds a workload's own placement rules that select nothing, or that keep its replicas Pending."""

from typing import NamedTuple

from msgspec import structs

from respread.audit.subjects import Audited
from respread.meta.selectors import parse_selector
from respread.scheduling import misfit, unjudgeable
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.needs import PodTerm
from respread.state.pods import newest_of
from respread.state.podspec import Constraint
from respread.workloads.owners import pods_under, top_owner


class Blockage(NamedTuple):
    pending: int
    by_anti_affinity: bool
    """True if an anti-affinity blocks the replica, and False if a spread constraint does."""
    why: str


def idle_constraints(workload: Audited) -> list[Constraint]:
    """The spread constraints whose selector matches none of the workload's own pods."""
    if not workload.source:
        return []
    template = workload.source.template
    own = [template.labels, *(pod.labels for pod in workload.replicas)]
    selectors = ((each, parse_selector(each.label_selector)) for each in template.constraints)
    return [each for each, selector in selectors if not any(map(selector.matches, own))]


def idle_terms(snapshot: Snapshot, workload: Audited) -> list[PodTerm]:
    """The anti-affinity terms that apply only to the workload's namespace, and match no pod or pod
    template there."""
    if not workload.source or not workload.replicas:
        return []
    namespace, needs = workload.subject.namespace, workload.source.template.needs
    return [
        term
        for term in (*needs.anti_affinity, *needs.soft_rules.avoided)
        if term.namespaces == (namespace,) and not term.namespace_selector
        if not term.selector.matches(workload.source.template.labels)
        if not snapshot.pods.matching(namespace, term.selector)
        if not any(
            term.selector.matches(w.template.labels) for w in snapshot.workloads_in[namespace]
        )
    ]


def blockage(snapshot: Snapshot, workload: Audited) -> Blockage | None:
    """Returns a Blockage if a replica fits on no node, but would fit without the rules that keep it
    from the other replicas."""
    pending = [pod for pod in workload.replicas if not pod.node]
    pod = newest_of(pending) if pending else None
    if not pod or unjudgeable(snapshot, pod) or not pod.needs.neighbour_rules:
        return None
    nodes = list(snapshot.node_index.members(snapshot.node_index.ready))
    check = misfit(Simulation(snapshot, pod))
    if not all(map(check, nodes)):
        return None
    unspread = structs.replace(pod, needs=structs.replace(pod.needs, spread=()))
    alone = _without_siblings(snapshot, pod)
    without_terms = structs.replace(unspread.needs, anti_affinity=())
    unbound = structs.replace(unspread, labels={}, needs=without_terms)
    for by_anti_affinity, freed in (
        (False, misfit(Simulation(snapshot, unspread))),
        # The first simulation checks resources with the other replicas in place. The second
        # checks anti-affinity with the pods of other workloads only.
        (True, misfit(Simulation(snapshot, unbound), Simulation(alone, unspread))),
    ):
        if node := next((each for each in nodes if not freed(each)), None):
            return Blockage(len(pending), by_anti_affinity, f"on {node.name}, its {check(node)}")
    return None


def _without_siblings(snapshot: Snapshot, pod: Pod) -> Snapshot:
    """A what-if snapshot without any pod of this pod's workload.

    Terminating pods are removed too, as their anti-affinity applies until they are gone.
    """
    owner, what_if = top_owner(snapshot, pod), snapshot.what_if()
    for sibling in pods_under(snapshot, owner.uid) if owner else ():
        what_if.remove(sibling)
    return what_if
