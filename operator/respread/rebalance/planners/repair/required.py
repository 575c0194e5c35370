"""Asks for moves that repair a pod's node selector, node affinity, taints or pod affinity."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from respread.api import Cause, MoveSpec, PodMove, Unmet, timestamp
from respread.decisions import Blocker
from respread.messages import some_of
from respread.meta import LONG_AGO
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks import health
from respread.rebalance.checks.off_limits import dependents_of, kept_ways
from respread.rebalance.planners.repair.make_way import first_move
from respread.rebalance.planners.repair.rules import (
    REQUIRED,
    Breach,
    RequiredMove,
    breach_of,
    breaches_among,
    running_companions,
)
from respread.rebalance.request import MoveRequest, Planner, Rank
from respread.scheduling.neighbours import companions_of
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.node_index import union

# After one of these, moving other pods may still repair the rule.
_CANNOT_MOVE = (Unmet.DOES_NOT_FIT, Unmet.UNMOVABLE, Unmet.CANNOT_MIGRATE, Unmet.CANNOT_SURGE)


class RequiredRulesPlanner(Planner):
    causes = REQUIRED

    def request(self, candidate: Candidate) -> MoveRequest | None:
        if not (breaches := breaches_of(candidate)):
            return None
        more, breaches = len(breaches) - 1, _next_in_line(candidate, breaches)
        first = breaches[0]
        problem = first.message + (f" (and {more} more)" if more else "")
        pods, nodes = [each.pod for each in breaches], candidate.snapshot.node_index.all
        return _Request(candidate, first.cause, problem, pods, nodes, is_required=True)

    def instead(
        self, request: MoveRequest, blocker: Blocker[Unmet]
    ) -> MoveRequest | Blocker[Unmet]:
        """Looks for other pods whose moves would let the rule be repaired."""
        if blocker.reason == Unmet.NO_HELPFUL_MOVE:
            message = "no other node that takes pods meets its selector, affinity and tolerations"
            blocker = Blocker(Unmet.DOES_NOT_FIT, message)
        if blocker.reason not in _CANNOT_MOVE:
            return blocker
        candidate = request.candidate
        breaches = _next_in_line(candidate, breaches_of(candidate))
        if found := first_move(candidate, breaches):
            return health.settling(candidate) or found
        return _inseparable(candidate.snapshot, breaches[0]) or blocker

    def request_behind(self, candidate: Candidate, move: PodMove) -> MoveRequest | str:
        snapshot, way = candidate.snapshot, move.spec.makes_way_for
        needy = candidate_of(snapshot, way.workload, candidate.now) if way else candidate
        uid = way.uid if way else move.spec.pod.uid
        breach = next((b for b in breaches_of(needy) if b.pod.uid == uid), None) if needy else None
        if not needy or not breach:
            return "the rule is met without this move"
        if wait := next(_companions_in_motion(needy, breach.pod), None):
            return wait.message
        pods = [pod for pod in candidate.replicas if pod.uid == move.spec.pod.uid]
        index = snapshot.node_index
        # Whether those that need the pod can follow it was checked when the move was granted.
        return RequiredMove(
            candidate,
            move.spec.cause,
            breach.message,
            pods,
            union(map(index.named, move.spec.destinations)) if way else index.all,
            other_policy=needy.policy if way else None,
            is_required=True,
            way_for=way,
            may_abandon=frozenset(o.uid for pod in pods for o, _ in dependents_of(snapshot, pod)),
        )

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        if way := move.makes_way_for:
            return move.source in way.nodes and pod.node not in way.nodes
        return not breach_of(snapshot, pod, [move.cause])


class _Request(RequiredMove):
    """Asks to move any one of the replicas that break a required rule."""

    def objection(self) -> Blocker[Unmet] | None:
        return next(self._waits(), None)

    def complete(self, spec: MoveSpec, rank: Rank) -> MoveSpec:
        candidate = self.candidate
        breach = breach_of(
            candidate.snapshot, candidate.replica(spec.pod.uid), candidate.spread.repair
        )
        return spec.replace(cause=breach.cause) if breach else spec

    def _waits(self) -> Iterator[Blocker[Unmet]]:
        candidate, snapshot = self.candidate, self.candidate.snapshot
        own = {pod.uid for pod in candidate.replicas}
        for move in snapshot.moves_making_way[True]:
            way = move.spec.makes_way_for
            if move.is_open and way and not own.isdisjoint({way.uid, *way.awaited}):
                yield Blocker(Unmet.MOVING, f"PodMove {move.path} has to end first")
        if not any(_has_lasted(candidate, pod) for pod in self.pods):
            until = min(_lasts_from(candidate, pod) for pod in self.pods)
            message = f"that has been so for less than stableFor; waiting until {timestamp(until)}"
            yield Blocker(Unmet.SETTLING, message, until)
        for pod in {pod.needs: pod for pod in self.pods}.values():
            yield from _companions_in_motion(candidate, pod)


def breaches_of(candidate: Candidate) -> list[Breach]:
    """The replicas that break a required rule that the policy lists, those of node rules first."""
    if not (rules := [each for each in REQUIRED if each in candidate.spread.repair]):
        return []
    found = breaches_among(candidate.snapshot, candidate.replicas, rules)
    return sorted(found, key=lambda each: (each.cause == Cause.POD_AFFINITY, each.pod.name))


def _next_in_line(candidate: Candidate, breaches: list[Breach]) -> list[Breach]:
    """The breaches to work on: those that a way is kept for, or else those that have lasted."""
    awaited = [each for each in breaches if _is_awaited(candidate, each.pod)]
    return awaited or [each for each in breaches if _has_lasted(candidate, each.pod)] or breaches


def _is_awaited(candidate: Candidate, pod: Pod) -> bool:
    return any(pod.uid in each.pods for each in kept_ways(candidate))


def _has_lasted(candidate: Candidate, pod: Pod) -> bool:
    """A label, a taint or a companion may be back in a moment, as when a pod is being replaced."""
    return _lasts_from(candidate, pod) <= candidate.now or _is_awaited(candidate, pod)


def _lasts_from(candidate: Candidate, pod: Pod) -> datetime:
    known = candidate.misplaced_since
    since = LONG_AGO if known is None else known.get(pod.uid, candidate.now)
    return since + candidate.spread.stable_for


def _companions_in_motion(candidate: Candidate, pod: Pod) -> Iterator[Blocker[Unmet]]:
    """Waits for a pod that the pod's affinity selects to get a node, as it may come here."""
    snapshot, simulation = candidate.snapshot, Simulation(candidate.snapshot, pod)
    breach = breach_of(snapshot, pod, candidate.spread.repair)
    if not breach or breach.cause != Cause.POD_AFFINITY:
        return
    for term in pod.needs.affinity[:1]:
        for namespace in snapshot.namespaces_of(term):
            for other in snapshot.pods.matching(namespace, term.selector):
                until = other.created + candidate.spread.move_timeout
                if other.live and not other.node and candidate.now < until:
                    message = f"pod {other.name}, which it has to be near, has no node yet"
                    yield Blocker(Unmet.SETTLING, message, until)
    keys = [term.topology_key for term in pod.needs.affinity]
    for other in (each for each in companions_of(simulation) if each.deleting):
        is_near = all(simulation.domain_of(other, k) == simulation.domain_of(pod, k) for k in keys)
        if is_near and snapshot.node_index.named(other.node) & snapshot.node_index.ready:
            message = f"pod {other.name}, which it has to be near, is being replaced"
            yield Blocker(Unmet.SETTLING, message)


def _inseparable(snapshot: Snapshot, breach: Breach) -> Blocker[Unmet] | None:
    """Explains why pods that need each other cannot leave a node one at a time."""
    pod, companions = breach.pod, running_companions(snapshot, breach.pod)
    needs_it = {
        other.uid
        for other in companions
        if pod.uid in {p.uid for p in running_companions(snapshot, other)}
    }
    is_together = all(other.uid in needs_it and other.node == pod.node for other in companions)
    if breach.cause == Cause.POD_AFFINITY or not companions or not is_together:
        return None
    names = some_of(each.name for each in (pod, *companions))
    message = (
        f"the pods {names} must stay together, so the scheduler lets none of them leave first, and "
        "no order of single moves exists; stop them all, and start them again"
    )
    return Blocker(Unmet.NO_HELPFUL_MOVE, message)
