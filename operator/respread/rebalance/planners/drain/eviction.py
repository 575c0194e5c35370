"""Predicts what a plain `kubectl drain` would do to a pod that Respread does not move."""

from collections.abc import Sequence
from dataclasses import replace

from respread.api import Unmet
from respread.api.v1alpha1.policy import MethodName
from respread.decisions import Blocker
from respread.messages import some_of
from respread.rebalance.arbiter.search import over_budget
from respread.rebalance.methods import METHODS, MIGRATE
from respread.rebalance.planners.drain.departure import RESTART, Departure, Mover
from respread.rebalance.planners.drain.requests import eviction_strategy
from respread.scheduling import Placer, unjudgeable
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.workloads.census import is_replica
from respread.workloads.launchers import as_replica, as_restarted, vmi_of
from respread.workloads.owners import is_node_agent, pods_under, top_owner

NO_OTHER_NODE = "every other node is cordoned or not Ready"
ONLY_REPLICA = "it is the only replica, so its workload is down until the new pod is Ready"


def evicted(snapshot: Snapshot, what_if: Snapshot, pod: Pod, order: Sequence[str]) -> Departure:
    """`what_if` has the pods that were planned before this one, and `order` the nodes to try.

    PodDisruptionBudgets and replicas are judged as they are now, in `snapshot`.
    """
    if not pod.owner:
        message = "it has no controller to replace it, so kubectl drain needs --force"
        return Departure(pod, Mover.KUBECTL, blocker=Blocker(Unmet.UNMOVABLE, message))
    if pod.is_launcher:
        return _vm(snapshot, what_if, pod, order)
    if is_node_agent(pod):
        return _node_agent(snapshot, pod)
    found = Departure(pod, Mover.KUBECTL, MethodName.EVICT, downtime=_downtime(snapshot, pod))
    found = _placed(found, Simulation(what_if, pod), order)
    return replace(found, blocker=_refusal(snapshot, pod) or found.blocker)


def _node_agent(snapshot: Snapshot, pod: Pod) -> Departure:
    """A storage operator's agent needs no other node, and that operator decides when it may go."""
    blocker = _refusal(snapshot, pod)
    if blocker and blocker.reason == Unmet.BLOCKED_BY_BUDGET:
        message = f"{blocker.message} until the storage operator finds the node safe to drain"
        blocker = Blocker(Unmet.CANNOT_JUDGE, message)
    return Departure(pod, Mover.KUBECTL, MethodName.EVICT, blocker=blocker)


def _vm(snapshot: Snapshot, what_if: Snapshot, pod: Pod, order: Sequence[str]) -> Departure:
    if not (vmi := vmi_of(snapshot, pod)):
        message = "its VirtualMachineInstance cannot be seen"
        return Departure(pod, Mover.KUBECTL, blocker=Blocker(Unmet.CANNOT_JUDGE, message))
    strategy, why = eviction_strategy(snapshot, pod), None
    if strategy == "External":
        why = "its evictionStrategy is External, so a controller other than KubeVirt has to move it"
    elif strategy == "LiveMigrate" and vmi.unmigratable:
        why = f"it cannot migrate ({vmi.unmigratable}), and has evictionStrategy LiveMigrate"
    if why:
        return Departure(pod, Mover.KUBECTL, blocker=Blocker(Unmet.CANNOT_MIGRATE, why))
    if strategy != "None" and not vmi.unmigratable:
        replica = as_replica(what_if, pod)
        simulation = MIGRATE.simulate(Simulation(what_if, replica), replica)
        return _placed(Departure(pod, Mover.KUBECTL, MethodName.MIGRATE), simulation, order)
    cause = (
        "it cannot migrate"
        if vmi.unmigratable
        else "it was not started with evictionStrategy LiveMigrate"
    )
    found = Departure(pod, Mover.KUBECTL, RESTART, downtime=f"the VM is shut down, as {cause}")
    found = _placed(found, Simulation(what_if, as_restarted(what_if, pod)), order)
    return replace(found, blocker=_refusal(snapshot, pod) or found.blocker)


def _placed(found: Departure, simulation: Simulation, order: Sequence[str]) -> Departure:
    if what := unjudgeable(simulation.snapshot, found.pod):
        message = f"it uses {what}, so Respread cannot predict where it fits"
        return replace(found, blocker=Blocker(Unmet.CANNOT_JUDGE, message))
    index = simulation.nodes
    placer = Placer(simulation, among=index.taking_pods)
    if node := next(placer.nodes(map(index.named, order)), None):
        return replace(found, destination=node.name)
    reasons = some_of(f"{why} ({index.some_of(nodes)})" for why, nodes in placer.refused.items())
    message = f"it fits on no other node: {reasons}" if reasons else NO_OTHER_NODE
    return replace(found, blocker=Blocker(Unmet.DOES_NOT_FIT, message))


def _refusal(snapshot: Snapshot, pod: Pod) -> Blocker[Unmet] | None:
    blocker, pdbs = over_budget(snapshot, pod, METHODS[MethodName.EVICT]), snapshot.pdbs_over(pod)
    if not blocker or blocker.reason != Unmet.BLOCKED_BY_BUDGET:
        return blocker
    # A pod that is not Ready may go while its PodDisruptionBudget has the healthy pods it wants.
    is_spare = not pod.ready_since and not pdbs[0].short
    message = f"PodDisruptionBudget {pdbs[0].name} allows no disruption"
    return None if is_spare else Blocker(Unmet.BLOCKED_BY_BUDGET, message)


def _downtime(snapshot: Snapshot, pod: Pod) -> str | None:
    if pod.needs.runs_to_an_end:
        return "it runs to completion, so its unfinished work may be lost"
    if pod.needs.writes_host_path:
        return "its new pod will not have what it wrote to a hostPath volume"
    owner, index = top_owner(snapshot, pod), snapshot.node_index
    replicas = (
        [p for p in pods_under(snapshot, owner.uid) if is_replica(snapshot, p)] if owner else []
    )
    if len(replicas) < 2:
        return ONLY_REPLICA
    staying = (p for p in replicas if p.ready_since and index.named(p.node) & index.taking_pods)
    if not snapshot.pdbs_over(pod) and not any(staying):
        return "all Ready replicas are evicted at once, as no PodDisruptionBudget covers them"
    return None
