"""The spread decision for one workload: a move, or the reason for none."""

from collections.abc import Sequence

from respread.decisions.marks import marked_by_surges
from respread.decisions.spread import health, history
from respread.decisions.spread.case import Case, Obstacle
from respread.decisions.spread.search import Choice, best_move, best_move_by
from respread.decisions.wording import some_of
from respread.model.kinds import READ_FOR_CLAIMS, READ_FOR_SURGE, Kinds
from respread.model.podmove import MoveSpec, WorkloadReference
from respread.model.pods import Pod
from respread.model.policy_spec import Method
from respread.model.reasons import Cause, PolicyReason, Unmet
from respread.model.schema import Reference, timestamp


def decide(case: Case) -> MoveSpec | Obstacle | None:
    """None if there is nothing to repair."""
    if obstacle := _moving(case):
        return obstacle
    if case.balance.met:
        return None
    if obstacle := history.backing_off(case) or _unhealthy(case) or history.repacked(case):
        return obstacle
    choice = _out_of_sight(case) or best_move(case)
    if isinstance(choice, Obstacle):
        return choice
    obstacle = health.settling(case) or _not_enforced(case, choice) or _no_slot(case)
    return obstacle or _record(case, choice)


def objection(case: Case, move: MoveSpec) -> Obstacle | None:
    """What has come up against a recorded move whose pod is not yet evicted."""
    if obstacle := _unhealthy(case) or _out_of_sight(case):
        return obstacle
    choice = best_move_by(case, move.method, among=lambda pod: pod.uid == move.pod.uid)
    if isinstance(choice, Obstacle):
        return choice
    return health.settling(case) or _not_enforced(case, choice)


def _moving(case: Case) -> Obstacle | None:
    for move in case.history:
        if move.is_open:
            detail = f": {move.status.message}" if move.status.message else ""
            return Obstacle(Unmet.MOVING, f"PodMove {move.name} is under way{detail}")
    snapshot, workload = case.snapshot, case.workload
    if unknown := snapshot.unreadable_move_of(workload.uid):
        message = f"this version cannot read PodMove {unknown.name}; upgrade, or delete it"
        return Obstacle(Unmet.UNREADABLE_RECORD, message)
    marked = marked_by_surges(snapshot, workload.namespace)
    if any(snapshot.workload_uid(pod) == workload.uid for pod in marked):
        return Obstacle(Unmet.MOVING, "a surge is being undone")
    return None


def _unhealthy(case: Case) -> Obstacle | None:
    return health.rolling_out(case) or health.degraded(case) or health.draining(case)


def also_reads(replicas: Sequence[Pod], method: Method) -> Kinds:
    """The kinds that matter to some moves only."""
    for_claims = READ_FOR_CLAIMS if any(pod.claims for pod in replicas) else ()
    return for_claims + (() if method == Method.EVICT else READ_FOR_SURGE)


def _out_of_sight(case: Case) -> Obstacle | None:
    needed = {kind.plural for kind in also_reads(case.replicas, case.spread.method)}
    if unseen := needed & case.snapshot.blind_to:
        return Obstacle(Unmet.STALE_VIEW, f"there is no current view of {some_of(unseen)}")
    return None


def _not_enforced(case: Case, choice: Choice) -> Obstacle | None:
    policy, victim = case.policy, choice.victim
    would = f"would move {victim.name} from {victim.node} to {choice.destinations[0]}"
    stance = policy.stance(case.now)
    if stance == PolicyReason.ENFORCING:
        return None
    if stance == PolicyReason.OBSERVING:
        return Obstacle(Unmet.OBSERVING, f"{would}; set mode to Enforce to let it")
    if stance == PolicyReason.PAUSED and (until := policy.paused_until):
        return Obstacle(Unmet.PAUSED, f"{would}, but is paused until {timestamp(until)}", until)
    return Obstacle(Unmet.PAUSED, f"{would}, but the policy has a fault; see its Ready condition")


def _no_slot(case: Case) -> Obstacle | None:
    if case.snapshot.slots_used(case.policy.name) < case.spread.max_concurrent_moves:
        return None
    message = "maxConcurrentMoves is reached; waiting for a moved workload to be whole again"
    return Obstacle(Unmet.TOO_MANY_MOVES, message)


def _record(case: Case, choice: Choice) -> MoveSpec:
    workload, victim = case.workload, choice.victim
    timeout = int((case.spread.move_timeout + workload.min_ready).total_seconds()) + max(
        victim.needs.grace_seconds, 0
    )
    repairs_rule = choice.rank[0][0] < case.balance.broken_pairs
    return MoveSpec(
        pod=Reference(name=victim.name, uid=victim.uid),
        workload=WorkloadReference(
            kind=workload.kind, name=workload.name, uid=workload.uid, generation=workload.generation
        ),
        sequence=case.history[-1].spec.sequence + 1 if case.history else 1,
        policy=case.policy.name,
        method=Method.SURGE if choice.method == Method.SURGE else Method.EVICT,
        cause=Cause.BROKEN_ANTI_AFFINITY if repairs_rule else Cause.SKEW,
        goals=case.spread.goals,
        source=victim.node,
        destinations=choice.destinations,
        timeout_seconds=min(timeout, 2**31),
    )
