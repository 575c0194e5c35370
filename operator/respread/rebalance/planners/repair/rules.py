"""Finds the required rules of its own spec that a running pod breaks, and asks for its move."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from respread.api import Cause, PodMove
from respread.rebalance.planners.repair.base import RepairRequest
from respread.scheduling.neighbours import Company, Place, companions_of
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet
from respread.workloads.launchers import runs_its_vm, vmi_of

REQUIRED = (Cause.NODE_AFFINITY, Cause.NODE_TAINTS, Cause.POD_AFFINITY)


class Breach(NamedTuple):
    pod: Pod
    cause: Cause
    message: str


class RequiredMove(RepairRequest):
    """Asks to move a pod for a required rule: its own, or that of the pod it makes way for."""

    @property
    def earlier_moves(self) -> list[PodMove]:
        """Only the moves for required rules, so that no failure of a lesser move delays these."""
        return [move for move in self.candidate.history if move.spec.cause in REQUIRED]

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        # The scheduler itself enforces the rule, so only a move that makes way has to be steered.
        return super().unhelpful_nodes(pod) if self.way_for else 0


def breach_of(snapshot: Snapshot, pod: Pod, rules: Collection[Cause]) -> Breach | None:
    return next(breaches_among(snapshot, [pod], rules), None)


def breaches_among(
    snapshot: Snapshot, pods: Iterable[Pod], rules: Collection[Cause]
) -> Iterator[Breach]:
    """For each replica on a Ready node, the first of these rules that it breaks there."""
    company = Company(snapshot, partial(_runs, snapshot))
    index = snapshot.node_index
    for pod in pods:
        is_plain = not (pod.needs.affinity or pod.is_launcher)
        if is_plain and index.named(pod.node) & index.eligible_for(pod.needs.node_rules):
            continue  # The scheduler could put it there again, as is true of most pods.
        if (node := snapshot.nodes.named(pod.node)) and node.ready:
            yield from islice(_breaches(snapshot, pod, node, rules, company), 1)


def _breaches(
    snapshot: Snapshot, pod: Pod, node: Node, rules: Collection[Cause], company: Company
) -> Iterator[Breach]:
    # A launcher also selects labels that KubeVirt manages, which are not the VM's own rules.
    asked = (vmi_of(snapshot, pod) or pod).needs.node_rules
    if Cause.NODE_AFFINITY in rules and not asked.select(node):
        message = f"{node.name} no longer matches the node selector or affinity of pod {pod.name}"
        yield Breach(pod, Cause.NODE_AFFINITY, message)
    for taint in node.lasting_taints if Cause.NODE_TAINTS in rules else ():
        if not pod.needs.node_rules.tolerate(taint):
            message = f"pod {pod.name} does not tolerate the taint {taint} of {node.name}"
            yield Breach(pod, Cause.NODE_TAINTS, message)
    for key in _lonely_in(snapshot, pod, company) if Cause.POD_AFFINITY in rules else ():
        message = f"the required pod affinity of pod {pod.name} on {key} is not met"
        yield Breach(pod, Cause.POD_AFFINITY, message)


def _lonely_in(snapshot: Snapshot, pod: Pod, company: Company) -> list[str]:
    """The topology keys of the pod's required pod affinity in whose domain it has no companion."""
    if not (terms := pod.needs.affinity):
        return []
    simulation, keys = Simulation(snapshot, pod), dict.fromkeys(t.topology_key for t in terms)

    def is_alone(place: Place) -> bool:
        return company.within(pod, place) <= {pod.uid}

    if is_alone(None) and all(simulation.matches(term, pod) for term in terms):
        return []  # The only pod of a set that is attracted to itself may be anywhere.
    places = ((key, simulation.domain_of(pod, key)) for key in keys)
    return [key for key, own in places if own is None or is_alone((key, own))]


def running_companions(snapshot: Snapshot, pod: Pod) -> list[Pod]:
    return [each for each in companions_of(Simulation(snapshot, pod)) if _runs(snapshot, each)]


def _runs(snapshot: Snapshot, pod: Pod) -> bool:
    return runs_its_vm(snapshot, pod) if pod.is_launcher else pod.live
