"""Grants one of the proposed moves, within back-off, room and limits, or says why not."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from respread.api import MoveSpec, PolicyReason, Reference, Unmet, timestamp
from respread.api.v1alpha1.podmove import WorkloadReference
from respread.decisions import Blocker
from respread.messages import some_of
from respread.meta import Kinds
from respread.rebalance import health, history
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals import balance_of
from respread.rebalance.goals.goal import Proposal
from respread.rebalance.methods import METHODS, methods_of
from respread.rebalance.methods.method import Method
from respread.rebalance.search import Choice, best_move
from respread.rebalance.steering import steering_for
from respread.rebalance.steering.steering import Steering
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import READ_FOR_PVCS
from respread.workloads import replicas_of


def decide(candidate: Candidate) -> MoveSpec | Blocker[Unmet] | None:
    """None if there is nothing to repair."""
    if blocker := _moving(candidate):
        return blocker
    if candidate.is_balanced:
        return None
    if blocker := history.backing_off(candidate) or _unhealthy(candidate):
        return blocker
    if blocker := history.repacked(candidate) or _out_of_sight(candidate):
        return blocker
    if isinstance(steering := steering_for(candidate), Blocker):
        return steering
    choice = best_move(candidate, _proposals(candidate), methods_of(candidate.spread), steering)
    if isinstance(choice, Blocker):
        return choice
    blocker = health.settling(candidate) or _not_enforced(candidate, choice) or _no_slot(candidate)
    return blocker or _record(candidate, choice, steering)


def objection(candidate: Candidate, move: MoveSpec, steering: Steering) -> Blocker[Unmet] | None:
    """What has come up against a move that was granted, and has not begun."""
    if blocker := _unhealthy(candidate) or _out_of_sight(candidate):
        return blocker
    own = [
        replace(proposal, victims=[pod])
        for proposal in _proposals(candidate)
        for pod in proposal.victims
        if pod.uid == move.pod.uid
    ]
    if steering.is_exact:
        own = [part for each in own for part in each.towards(move.destinations[0])]
    if not own:
        return Blocker(
            Unmet.NO_HELPFUL_MOVE, "the move would no longer help, or its node takes no pods"
        )
    choice = best_move(candidate, own, [METHODS[move.method]], steering)
    return choice if isinstance(choice, Blocker) else health.settling(candidate)


def landed_well(snapshot: Snapshot, workload: Workload, move: MoveSpec, pod: Pod) -> bool:
    if pod.node in move.destinations:
        return True
    source, landing = snapshot.node_labels(move.source), snapshot.node_labels(pod.node)
    after = balance_of(snapshot, replicas_of(snapshot, workload), move.goals)
    return after.moved(landing, source).if_helped(source, landing) is not None


def also_reads(replicas: Sequence[Pod], methods: Iterable[Method]) -> Kinds:
    """The kinds that matter to some moves only."""
    for_pvcs = READ_FOR_PVCS if any(pod.claims for pod in replicas) else ()
    return (*for_pvcs, *(kind for method in methods for kind in method.reads))


def _proposals(candidate: Candidate) -> list[Proposal]:
    """The most important goal that is unmet has the word."""
    balance = candidate.balance
    return balance.unmet[0].propose(candidate.snapshot, candidate.replicas, balance)


def _moving(candidate: Candidate) -> Blocker[Unmet] | None:
    for move in candidate.history:
        if move.is_open:
            detail = f": {move.status.message}" if move.status.message else ""
            return Blocker(Unmet.MOVING, f"PodMove {move.name} is under way{detail}")
    snapshot, workload = candidate.snapshot, candidate.workload
    if unknown := snapshot.unreadable_move_of(workload.uid):
        message = f"this version cannot read PodMove {unknown.name}; upgrade, or delete it"
        return Blocker(Unmet.UNREADABLE_RECORD, message)
    for method in METHODS.values():
        marked = method.marked(snapshot, workload.namespace)
        if any(snapshot.workload_uid(pod) == workload.uid for pod in marked):
            return Blocker(Unmet.MOVING, f"a move by {method.name} is being undone")
    return None


def _unhealthy(candidate: Candidate) -> Blocker[Unmet] | None:
    return health.rolling_out(candidate) or health.degraded(candidate) or health.draining(candidate)


def _out_of_sight(candidate: Candidate) -> Blocker[Unmet] | None:
    needed = {kind.plural for kind in also_reads(candidate.replicas, methods_of(candidate.spread))}
    if unseen := needed & candidate.snapshot.blind_to:
        return Blocker(Unmet.STALE_VIEW, f"there is no current view of {some_of(unseen)}")
    return None


def _not_enforced(candidate: Candidate, choice: Choice) -> Blocker[Unmet] | None:
    policy, victim = candidate.policy, choice.victim
    would = f"would move {victim.name} from {victim.node} to {choice.destinations[0]}"
    mode = policy.effective_mode(candidate.now)
    if mode == PolicyReason.ENFORCING:
        return None
    if mode == PolicyReason.OBSERVING:
        return Blocker(Unmet.OBSERVING, f"{would}; set mode to Enforce to let it")
    if mode == PolicyReason.PAUSED and (until := policy.paused_until):
        return Blocker(Unmet.PAUSED, f"{would}, but is paused until {timestamp(until)}", until)
    return Blocker(Unmet.PAUSED, f"{would}, but the policy has a fault; see its Ready condition")


def _no_slot(candidate: Candidate) -> Blocker[Unmet] | None:
    if candidate.has_a_slot:
        return None
    message = "maxConcurrentMoves is reached; waiting for a moved workload to be whole again"
    return Blocker(Unmet.TOO_MANY_MOVES, message)


def _record(candidate: Candidate, choice: Choice, steering: Steering) -> MoveSpec:
    workload, victim = candidate.workload, choice.victim
    timeout = int((candidate.spread.move_timeout + workload.min_ready).total_seconds())
    return MoveSpec(
        pod=Reference(name=victim.name, uid=victim.uid),
        workload=WorkloadReference(
            kind=workload.kind, name=workload.name, uid=workload.uid, generation=workload.generation
        ),
        sequence=candidate.history[-1].spec.sequence + 1 if candidate.history else 1,
        policy=candidate.policy.name,
        method=choice.method.name,
        steering=steering.name,
        controller=victim.owner.uid if steering.is_exact and victim.owner else None,
        cause=candidate.balance.cause_of(choice.rank),
        goals=candidate.spread.goals,
        source=victim.node,
        destinations=choice.destinations,
        timeout_seconds=min(timeout + max(victim.needs.grace_seconds, 0), 2**31),
    )
