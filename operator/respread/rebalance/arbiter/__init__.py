"""Turns a MoveRequest into the spec of a PodMove, or says what blocks the move.

The same checks apply whichever planner made the request.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from respread.api import MoveSpec, Policy, PolicyReason, Reference, Unmet, timestamp
from respread.api.v1alpha1.podmove import WorkloadReference
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import Blocker
from respread.messages import no_view_of
from respread.meta import Kinds
from respread.rebalance.arbiter.search import Choice, best_move, most_telling
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import health, history, timetable
from respread.rebalance.checks.off_limits import OffLimits
from respread.rebalance.methods import METHODS, MIGRATE, methods_of
from respread.rebalance.methods.method import Method
from respread.rebalance.request import MoveRequest, Option
from respread.rebalance.steering import BY_MIGRATION, steering_for
from respread.rebalance.steering.steering import Steering
from respread.state import Pod
from respread.state.kinds import READ_FOR_PVCS

_Checks = Iterable[Blocker[Unmet] | None]
"""The results of checks, in order: a Blocker, or None for a check that passed.

Callers stop at the first that blocks, so a generator's later checks do not run.
"""


def grant(request: MoveRequest) -> MoveSpec | Blocker[Unmet]:
    if blocker := _first(request, _before_search(request)):
        return blocker
    if isinstance(choice := _choose(request), Blocker):
        return choice
    blocker = _first(request, _after_search(request, choice))
    return blocker or request.complete(_spec(request, choice), choice.rank)


def objection(request: MoveRequest, move: MoveSpec, steering: Steering) -> Blocker[Unmet] | None:
    """Checks a granted move again before it begins. Returns what blocks it now, if anything."""
    if blocker := _first(request, _before_start(request, move)):
        return blocker
    index = request.candidate.snapshot.node_index
    allowed = index.named(move.destinations[0]) if steering.is_exact else index.all
    own = [
        Option([pod], ranked)
        for option in request.options()
        for pod in option.pods
        if pod.uid == move.pod.uid
        and (ranked := [(rank, n & allowed) for rank, n in option.destinations if n & allowed])
    ]
    if not own:
        message = (
            "the move no longer fixes what it was planned for, or its destination takes no pods"
        )
        return Blocker(Unmet.NO_HELPFUL_MOVE, message)
    choice = best_move(request, own, [METHODS[move.method]], steering)
    if isinstance(choice, Blocker):
        return choice
    return _first(request, [health.settling(request.candidate)])


def also_reads(replicas: Sequence[Pod], methods: Iterable[Method]) -> Kinds:
    """The kinds, beyond those that every move reads, whose watches must be synced before one of
    these replicas is moved by one of these methods."""
    for_pvcs = READ_FOR_PVCS if any(pod.claims for pod in replicas) else ()
    return (*for_pvcs, *(kind for method in methods for kind in method.reads))


def _first(request: MoveRequest, checks: _Checks) -> Blocker[Unmet] | None:
    return next((each for each in checks if each and each.reason not in request.waives), None)


def _before_search(request: MoveRequest) -> _Checks:
    """The cheap checks of the workload as a whole."""
    yield move_under_way(request.candidate)
    yield history.backing_off(request)
    yield from health.problems(request.candidate)
    yield history.repacked(request)
    yield OffLimits(request).holds_the_way_open()
    yield _out_of_sight(request.candidate)
    yield request.objection()


def _after_search(request: MoveRequest, choice: Choice) -> _Checks:
    """The checks once a move is chosen: stableFor, policy mode, timetable and maxConcurrentMoves.

    They run after the search, so that the status can name the move that is held back.
    """
    candidate, now = request.candidate, request.candidate.now
    yield health.settling(candidate)
    yield from (_not_enforced(p, now, choice) for p in request.policies if not p.enforces(now))
    closed = (timetable.closed(policy, now) for policy in request.policies)
    held = (timetable.held(candidate.snapshot, policy, now) for policy in request.policies)
    for blocker in filter(None, chain(closed, held)):
        yield replace(blocker, message=f"{choice.proposal}, but {blocker.message}")
    if not candidate.has_a_slot:
        message = "maxConcurrentMoves is reached; waiting for an earlier move to finish"
        yield Blocker(Unmet.TOO_MANY_MOVES, message)


def _before_start(request: MoveRequest, move: MoveSpec) -> _Checks:
    candidate, now = request.candidate, request.candidate.now
    yield from health.problems(candidate)
    yield _out_of_sight(candidate)
    yield request.objection()
    for policy in request.policies:
        if not policy.enforces(now):
            yield Blocker(Unmet.PAUSED, f"policy {policy.name} no longer enforces")
    yield from (timetable.closed(policy, now) for policy in request.policies)
    for other in candidate.history:
        if other.is_open and _order(other.spec) < _order(move):
            yield Blocker(Unmet.MOVING, f"PodMove {other.name} is under way")
    if move.members not in (None, len(candidate.replicas)):
        yield Blocker(Unmet.SETTLING, "the size of the groupBy group has changed")


def _choose(request: MoveRequest) -> Choice | Blocker[Unmet]:
    """Picks the best move among the workload's VMs and ordinary pods, or says what blocks all.

    VMs migrate, and pods use the policy's method. In a tie a VM moves, as it keeps running.
    """
    candidate, options, found = request.candidate, request.options(), []
    if vms := _only(options, launchers=True):
        found.append(best_move(request, vms, [MIGRATE], BY_MIGRATION))
    if not all(pod.is_launcher for pod in candidate.replicas):
        pods, steering = _only(options, launchers=False), steering_for(candidate)
        if isinstance(steering, Blocker):
            found.append(steering)
        else:
            found.append(best_move(request, pods, methods_of(candidate.spread), steering))
    choices = (each for each in found if isinstance(each, Choice))
    best = min(choices, key=lambda each: each.rank, default=None)
    return best or most_telling([each for each in found if isinstance(each, Blocker)])


def _only(options: list[Option], *, launchers: bool) -> list[Option]:
    split = ((each, [p for p in each.pods if p.is_launcher == launchers]) for each in options)
    return [option._replace(pods=pods) for option, pods in split if pods]


def _methods(candidate: Candidate) -> list[Method]:
    has_vms = any(pod.is_launcher for pod in candidate.replicas)
    return [*methods_of(candidate.spread), *([MIGRATE] if has_vms else [])]


def _order(move: MoveSpec) -> tuple[int, str]:
    return move.sequence, move.workload.uid


def move_under_way(candidate: Candidate) -> Blocker[Unmet] | None:
    for move in candidate.history:
        if move.is_open:
            detail = f": {move.status.message}" if move.status.message else ""
            return Blocker(Unmet.MOVING, f"PodMove {move.name} is under way{detail}")
    snapshot = candidate.snapshot
    for workload in (part.workload for part in candidate.parts):
        if unknown := snapshot.unreadable_move_of(workload.uid):
            message = f"{unknown}; upgrade, or delete it"
            return Blocker(Unmet.UNREADABLE_RECORD, message)
        for method in METHODS.values():
            marked = method.marked(snapshot, workload.namespace)
            if any(snapshot.workload_uid(pod) == workload.uid for pod in marked):
                return Blocker(Unmet.MOVING, f"a move by {method.name} is being undone")
    return None


def _out_of_sight(candidate: Candidate) -> Blocker[Unmet] | None:
    needed = {kind.plural for kind in also_reads(candidate.replicas, _methods(candidate))}
    if unseen := needed & candidate.snapshot.unsynced:
        return Blocker(Unmet.STALE_VIEW, no_view_of(unseen))
    return None


def _not_enforced(policy: Policy, now: datetime, choice: Choice) -> Blocker[Unmet]:
    mode, but = policy.effective_mode(now), f"{choice.proposal}, but policy {policy.name}"
    if mode == PolicyReason.OBSERVING:
        return Blocker(Unmet.OBSERVING, f"{but} only observes; set its mode to Enforce")
    if mode == PolicyReason.PAUSED and (until := policy.paused_until):
        return Blocker(Unmet.PAUSED, f"{but} is paused until {timestamp(until)}", until)
    return Blocker(Unmet.PAUSED, f"{but} is invalid; see its Ready condition")


def _spec(request: MoveRequest, choice: Choice) -> MoveSpec:
    candidate, victim, steering = request.candidate, choice.victim, choice.steering
    workload, owner = candidate.part_with(victim).workload, victim.owner
    timeout = int((candidate.spread.move_timeout + workload.min_ready).total_seconds())
    return MoveSpec(
        pod=Reference(name=victim.name, uid=victim.uid),
        workload=WorkloadReference(
            kind=workload.kind,
            name=workload.name,
            uid=workload.uid,
            generation=workload.generation,
            replicas=workload.wanted if workload.is_counted else None,
            wanted=workload.wanted,
        ),
        group=candidate.group and dict(candidate.group.labels),
        members=len(candidate.replicas) if candidate.group else None,
        vmi=Reference(name=owner.name, uid=owner.uid) if owner and victim.is_launcher else None,
        sequence=max((move.spec.sequence for move in candidate.history), default=0) + 1,
        policy=candidate.policy.name,
        method=choice.method.name,
        steering=steering.name,
        controller=owner.uid if owner and steering.name == SteeringName.NOMINATE else None,
        cause=request.cause,
        makes_way_for=request.way_for,
        goals=candidate.spread.goals,
        source=victim.node,
        destinations=choice.destinations,
        timeout_seconds=min(timeout + max(victim.needs.grace_seconds, 0), 2**31),
    )
