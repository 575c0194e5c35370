"""Make before break: start the replacement first, and evict the old pod once it is available."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from respread.api import MovePhase, MoveStatus, Outcome, Unmet, WorkloadKind
from respread.api.v1alpha1.policy import MethodName
from respread.decisions import Blocker, EvictPod, MoveStep
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import health
from respread.rebalance.checks.protection import over_quota, tied_down
from respread.rebalance.methods.method import Method, Move
from respread.rebalance.methods.surge_marks import detach, marked_by_surges, undo_surges
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Workload
from respread.state.kinds import READ_FOR_SURGE
from respread.state.pod_selectors import PodDisruptionBudget
from respread.state.pods import SURGE, TEMPLATE_HASH


class Surge(Method):
    """Detaches a pod from its ReplicaSet, and evicts it once the replacement is available.

    The PodMove is Planned, then Surging after the detach, then Replacing after the eviction.
    """

    name = MethodName.SURGE
    reads = READ_FOR_SURGE
    keeps_serving = takes_back_a_miss = True
    label = SURGE
    marked = staticmethod(marked_by_surges)
    undo = staticmethod(undo_surges)

    def blocker(self, candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
        checks = (_strategy, _look_alike, _single_writer, _hash_selector, _adopter, over_quota)
        if why := next(filter(None, (check(candidate, victim) for check in checks)), None):
            return Blocker(Unmet.CANNOT_SURGE, f"{why}; change that, or use method SurgeOrEvict")
        return None

    def refusal_by(self, pdb: PodDisruptionBudget, victim: Pod) -> str | None:
        return "would refuse the eviction even with an extra pod; relax it" if pdb.short else None

    def simulate(self, simulation: Simulation, victim: Pod) -> Simulation:
        """In a surge the old pod still runs when the new one is scheduled, so both need room."""
        pod = structs.replace(simulation.pod, uid="")
        what_if = simulation.snapshot.what_if()
        what_if.put(victim.as_detached())
        return replace(simulation, snapshot=what_if, pod=pod)

    def observe(self, move: Move) -> MoveStep | None:
        if move.status.phase == MovePhase.SURGING and not move.victim and _is_drained(move):
            return move.status.evicted(move.now)  # The drain's own eviction came first.
        if move.status.phase != MovePhase.PLANNED:
            return super().observe(move)
        return move.status.detached(move.now) if move.victim and move.victim.is_detached else None

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        if move.status.phase == MovePhase.PLANNED:
            return move.announced(detach(victim, move.workload))
        if ending := _called_off(move, candidate, victim):
            return ending
        step = move.follow_replacement()
        if not isinstance(step, MoveStatus) or step.outcome != Outcome.IMPROVED:
            return step
        if step.replacement != move.status.replacement:
            return move.status.landed(step.replacement)
        if not (blocker := health.degraded(candidate)):
            return move.announced(EvictPod(victim))
        return move.wait(blocker.message, blocker.until)


def _called_off(move: Move, candidate: Candidate, victim: Pod) -> MoveStatus | None:
    if not victim.is_detached:
        return move.end(Outcome.INTERRUPTED, "someone else returned the old pod to its ReplicaSet")
    if owner := victim.owner:
        return move.end(Outcome.INTERRUPTED, f"{owner.kind} {owner.name} adopted the pod")
    if why := tied_down(move.snapshot, victim, move.now):
        return move.end(Outcome.WITHDRAWN, f"the pod {why}")
    if not _is_drained(move) and (blocker := health.draining(candidate)):
        return move.end(Outcome.WITHDRAWN, blocker.message)
    return None


def _is_drained(move: Move) -> bool:
    """Whether the old pod has to leave anyway, so that going on with the surge helps a drain."""
    source = move.snapshot.nodes.named(move.record.spec.source)
    return source is not None and source.is_draining


def _strategy(candidate: Candidate, pod: Pod) -> str | None:
    workload = candidate.part_with(pod).workload
    if workload.kind != WorkloadKind.DEPLOYMENT or TEMPLATE_HASH not in pod.labels:
        return "only a Deployment can run an extra replica"
    return None if workload.surges else "its strategy is Recreate, or has maxSurge 0"


def _look_alike(candidate: Candidate, pod: Pod) -> str | None:
    return f"its pods have the label {SURGE} already" if SURGE in pod.labels else None


def _single_writer(candidate: Candidate, pod: Pod) -> str | None:
    claims = candidate.snapshot.pvcs_named(pod.claims, pod.namespace)
    return next((f"its PVC {c.name} is limited to one node" for c in claims if c.single_node), None)


def _hash_selector(candidate: Candidate, pod: Pod) -> str | None:
    """Finds a Service or PodDisruptionBudget that selects on pod-template-hash.

    The old pod loses that label while it still serves.
    """
    snapshot, without = candidate.snapshot, pod.as_detached().labels
    for kind, holders in (
        ("Service", snapshot.services_in[pod.namespace]),
        ("PodDisruptionBudget", snapshot.pdbs_in[pod.namespace]),
    ):
        for holder in holders:
            if holder.selector.matches(pod.labels) != holder.selector.matches(without):
                return f"{kind} {holder.name} selects on {TEMPLATE_HASH}"
    return None


def _adopter(candidate: Candidate, pod: Pod) -> str | None:
    """Finds a controller that would adopt the old pod.

    It would delete the pod as surplus, ignoring any PodDisruptionBudget.
    """
    snapshot, namespace, labels = candidate.snapshot, pod.namespace, pod.as_detached().labels
    rivals = (
        *(("DaemonSet", each.name, each.selector) for each in snapshot.daemon_sets_in[namespace]),
        *((each.kind, each.name, each.selector) for each in snapshot.adopters_in[namespace]),
        *((each.kind, each.name, each.selector) for each in _adopting_workloads(candidate, pod)),
    )
    for kind, name, selector in rivals:
        if selector.matches(labels):
            return f"{kind} {name} would adopt the old pod, and delete it"
    return None


def _adopting_workloads(candidate: Candidate, pod: Pod) -> Iterator[Workload]:
    snapshot = candidate.snapshot
    for each in snapshot.workloads_in[pod.namespace]:
        if each.kind == WorkloadKind.DEPLOYMENT:
            yield from snapshot.replica_sets_of[each.uid]
        elif each.kind == WorkloadKind.REPLICA_SET or pod.name.rpartition("-")[0] == each.name:
            yield each  # A StatefulSet adopts only pods that are named like its own.
