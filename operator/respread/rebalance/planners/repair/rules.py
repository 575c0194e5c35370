"""Finds the required rules of its own spec that a running pod breaks, and asks for its move."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from respread.api import Cause, PodMove
from respread.rebalance.planners.repair.base import RepairRequest
from respread.scheduling.neighbours import companions_of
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
    """The first of these rules that the replica breaks on its node, if that node is Ready."""
    node = snapshot.nodes.named(pod.node)
    return next(_breaches(snapshot, pod, node, rules), None) if node and node.ready else None


def _breaches(
    snapshot: Snapshot, pod: Pod, node: Node, rules: Collection[Cause]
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
    for key in lonely_in(snapshot, pod) if Cause.POD_AFFINITY in rules else ():
        message = f"the required pod affinity of pod {pod.name} on {key} is not met"
        yield Breach(pod, Cause.POD_AFFINITY, message)


def lonely_in(snapshot: Snapshot, pod: Pod) -> list[str]:
    """The topology keys of the pod's required pod affinity in whose domain it has no companion."""
    if not (terms := pod.needs.affinity):
        return []
    simulation, others = Simulation(snapshot, pod), running_companions(snapshot, pod)
    if not others and all(simulation.matches(term, pod) for term in terms):
        return []  # The only pod of a set that is attracted to itself may be anywhere.
    keys = dict.fromkeys(term.topology_key for term in terms)
    places = {key: simulation.domain_of(pod, key) for key in keys}
    return [
        key
        for key, own in places.items()
        if own is None or all(simulation.domain_of(other, key) != own for other in others)
    ]


def running_companions(snapshot: Snapshot, pod: Pod) -> list[Pod]:
    found = companions_of(Simulation(snapshot, pod))
    return [
        each for each in found if (runs_its_vm(snapshot, each) if each.is_launcher else each.live)
    ]
