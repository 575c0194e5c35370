"""Finds the best of the proposed moves that can be made now."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice

from respread.api import Unmet, timestamp
from respread.api.v1alpha1.podmove import MAX_DESTINATIONS, SteeringStatus
from respread.api.v1alpha1.policy import Spread
from respread.decisions import Blocker
from respread.messages import some_of
from respread.rebalance.arbiter.equivalence import EquivalentPods
from respread.rebalance.arbiter.reservations import Reservations
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import history
from respread.rebalance.checks.off_limits import OffLimits
from respread.rebalance.checks.protection import protected
from respread.rebalance.methods.method import Method
from respread.rebalance.request import MoveRequest, Option, Rank
from respread.rebalance.steering.steering import Steering
from respread.scheduling import Placer
from respread.scheduling.host import not_tolerated
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeIndex, NodeSet, union
from respread.workloads import adapter_for
from respread.workloads.launchers import vmi_of

# If every possible move is blocked, report the reason that comes first here. That move passed the
# most checks, so its reason is the most useful one.
_FURTHEST_FIRST = (
    Unmet.WAITING_FOR_ROOM,
    Unmet.WAITING_TO_MIGRATE,
    Unmet.COULD_LAND_WORSE,
    Unmet.OVERLAPPING_BUDGETS,
    Unmet.BLOCKED_BY_BUDGET,
    Unmet.NODE_NOT_STABLE,
    Unmet.ON_PROBATION,
    Unmet.DOES_NOT_FIT,
    Unmet.NO_EXACT_STEERING,
    Unmet.BACKING_OFF,
    Unmet.CANNOT_SURGE,
    Unmet.CANNOT_MIGRATE,
    Unmet.CANNOT_JUDGE,
    Unmet.UNMOVABLE,
)
_MOST_TRIES_PER_GROUP = 8
"""How many pods are tried from one group of equivalent pods, at most."""
_MOST_WORK = 40_000
"""The most tries of one search, times the workload's replicas, since a try looks at each."""
_METHOD_IMPOSSIBLE = (Unmet.CANNOT_SURGE, Unmet.DOES_NOT_FIT)


@dataclass(frozen=True)
class Choice:
    victim: Pod
    method: Method
    steering: Steering
    destinations: list[str]
    rank: Rank

    @property
    def proposal(self) -> str:
        return f"would move {self.victim.name} from {self.victim.node} to {self.destinations[0]}"


def best_move(
    request: MoveRequest, options: list[Option], methods: Sequence[Method], steering: Steering
) -> Choice | Blocker[Unmet]:
    """The best move that can be made now, or what blocks all of them.

    The next of `methods` is tried only if the search ends in CannotSurge or DoesNotFit.
    """
    blockers: list[Blocker[Unmet]] = []
    for method in methods:
        if isinstance(choice := _Search(request, method, steering).best_of(options), Choice):
            return choice
        blockers.append(choice)
        if choice.reason not in _METHOD_IMPOSSIBLE:
            break
    # That an only replica cannot be evicted is no news if it could have surged, given room.
    lacks_room = blockers[0].reason == Unmet.DOES_NOT_FIT and blockers[-1].reason == Unmet.UNMOVABLE
    return blockers[0] if lacks_room else blockers[-1]


class _Search:
    def __init__(self, request: MoveRequest, method: Method, steering: Steering) -> None:
        candidate = self._candidate = request.candidate
        self._request, self._method, self._steering = request, method, steering
        self._reservations = Reservations(candidate, method)
        self._index, self._equivalent = candidate.snapshot.node_index, EquivalentPods(candidate)
        unstable = self._index.changed_after(candidate.now - candidate.spread.stable_for)
        self._unstable = 0 if Unmet.NODE_NOT_STABLE in request.waives else unstable
        self._off_limits = OffLimits(request)
        self._blockers: list[Blocker[Unmet]] = []
        self._tries_left = max(_MOST_WORK // len(candidate.replicas), _MOST_TRIES_PER_GROUP)

    def best_of(self, options: list[Option]) -> Choice | Blocker[Unmet]:
        best: Choice | None = None
        for option in options:
            tried = Counter[Hashable]()
            for victim in option.pods:
                if best and best.rank <= option.best_rank:
                    return best
                if not self._tries_left:
                    break
                result = self._try_unless_repeat(option, victim, tried)
                if isinstance(result, Blocker):
                    self._blockers.append(result)
                elif result and (not best or result.rank < best.rank):
                    best = result
        return best or most_telling(self._blockers)

    def _hindrance(self, victim: Pod) -> Blocker[Unmet] | None:
        request, candidate, method = self._request, self._candidate, self._method
        may_be_alone = method.keeps_serving or request.accepts_downtime
        blocker = protected(candidate, victim, may_be_alone=may_be_alone)
        if not blocker and (vmi := vmi_of(candidate.snapshot, victim)):
            blocker = history.backing_off(request, vmi.uid)
        blocker = blocker or method.blocker(candidate, victim)
        return None if blocker and blocker.reason in request.waives else blocker

    def _try_unless_repeat(
        self, option: Option, victim: Pod, tried: Counter[Hashable]
    ) -> Choice | Blocker[Unmet] | None:
        """Checks, without moving anything, whether and where this pod could move.

        None if the pod is skipped, as enough equivalent pods have been checked.
        """
        if tried[group := self._equivalent.likeness(victim)] >= _MOST_TRIES_PER_GROUP:
            return None
        if blocker := self._hindrance(victim):
            return blocker
        result, self._tries_left = self._try(option, victim), self._tries_left - 1
        # One try answers for the group, except for CouldLandWorse, which also depends on the
        # other pods on this pod's node.
        may_differ = isinstance(result, Blocker) and result.reason == Unmet.COULD_LAND_WORSE
        tried[group] += 1 if may_differ else _MOST_TRIES_PER_GROUP
        return result

    def _try(self, option: Option, victim: Pod) -> Choice | Blocker[Unmet]:
        candidate, index = self._candidate, self._index
        better = union(nodes for _, nodes in option.destinations)
        fit = self._reservations.fit(victim, among=better & ~index.named(victim.node))
        for taint, nodes in candidate.snapshot.shunned_by(victim.needs.node_rules):
            fit.refuse(not_tolerated(taint), nodes)
        for key in _kept_out_while_it_ends(candidate, victim):
            why = f"the old pod's anti-affinity on {key} forbids it while that pod terminates"
            own_domain = candidate.snapshot.node_labels(victim.node).get(key)
            fit.refuse(why, index.within(key, [own_domain]))
        for why, nodes in self._off_limits.abandoning(victim):
            fit.refuse(why, nodes)
        closed = self._off_limits.closed_to(victim)
        fitting = self._fitting(option, victim, fit, self._unstable | closed)
        if not (first := next(fitting, None)):
            return self._why_no_node(victim, fit, closed)
        if blocker := over_budget(self._candidate.snapshot, victim, self._method):
            return blocker
        fitting, contended = chain([first], fitting), self._reservations.contention(victim)
        if self._steering.is_exact:
            rank, node = next((each for each in fitting if not contended(each[1])), first)
            choice = Choice(victim, self._method, self._steering, [node.name], rank)
            return contended(node) or choice
        # The scheduler picks the node and the order, so two moves must not want the same room.
        names = {pod.node for pod in self._reservations.expected}
        reserved = filter(None, map(self._candidate.snapshot.nodes.named, sorted(names)))
        contentions = filter(None, map(contended, reserved))
        blocker = self._could_land_worse(victim, first[1]) or next(contentions, None)
        destinations = [node.name for _, node in islice(fitting, MAX_DESTINATIONS)]
        return blocker or Choice(victim, self._method, self._steering, destinations, first[0])

    def _fitting(
        self, option: Option, victim: Pod, fit: Placer, skipped: NodeSet
    ) -> Iterator[tuple[Rank, Node]]:
        for rank, nodes in self._best_first(option, fit):
            yield from ((rank, node) for node in self._taking(victim, fit, [nodes & ~skipped]))

    def _why_no_node(self, victim: Pod, fit: Placer, closed: NodeSet) -> Blocker[Unmet]:
        """Names a node that would fit but may not be used, or else says why none fits."""
        index = self._index
        unstable = index.oldest_first(fit.allowed & self._unstable & ~closed)
        if soonest := next(
            self._taking(victim, fit, (index.named(n.name) for n in unstable)), None
        ):
            return not_stable(soonest, self._candidate.spread)
        reasons = (
            self._off_limits.why_closed(victim, n) for n in self._taking(victim, fit, [closed])
        )
        blockers = list(filter(None, reasons))
        return most_telling(blockers) if blockers else _no_fit(index, fit)

    def _taking(self, victim: Pod, fit: Placer, preferred: Iterable[NodeSet]) -> Iterator[Node]:
        for node in fit.nodes(preferred):
            if not self._request.is_required and self._candidate.crowds_its_owner(victim, node):
                fit.refuse("it would worsen its controller's spread", self._index.named(node.name))
            else:
                yield node

    def _best_first(self, option: Option, fit: Placer) -> Iterator[tuple[Rank, NodeSet]]:
        """The option's destinations, the best first.

        With exact steering, the emptiest of equally good nodes comes first.
        """
        for rank, groups in groupby(option.destinations, key=lambda each: each[0]):
            sets = [nodes for _, nodes in groups if nodes & fit.allowed]
            if self._steering.is_exact and union(sets).bit_count() > 1:
                sets = self._reservations.emptiest_first(union(sets))
            yield from ((rank, nodes) for nodes in sets)

    def _could_land_worse(self, victim: Pod, destination: Node) -> Blocker[Unmet] | None:
        candidate, request = self._candidate, self._request
        if self._method.takes_back_a_miss:
            return None
        off_limits = self._off_limits.all_for(victim) & ~self._index.named(victim.node)
        if not (nodes := request.harmful_nodes(victim) | off_limits):
            return None
        fit = self._reservations.fit(victim, among=nodes)
        harmful = fit.nodes([nodes])
        if not (first := next(harmful, None)):
            return None
        plan = self._steering.plan(self._request, victim)
        doubt = _doubt_about(plan, candidate, victim)
        if not doubt and request.is_drawn_to(victim, nodes, destination):
            doubt = "the pod's preferred affinity can outweigh the steering taint"
        open_to_it = (n for n in chain([first], harmful) if doubt or n.name not in plan.nodes)
        if not (node := next(open_to_it, None)):
            return None
        why = doubt or "that node is labelled respread.io/exclude, so it gets no steering taint"
        closed = self._off_limits.why_closed(victim, node)
        harm = f"although {closed.message}" if closed else "which would do harm"
        message = (
            f"the replacement could land on {node.name} ({why}), {harm}; "
            "use exact steering, or method Surge"
        )
        return Blocker(Unmet.COULD_LAND_WORSE, message)


def _kept_out_while_it_ends(candidate: Candidate, victim: Pod) -> Iterator[str]:
    """The topology keys on which the old pod's anti-affinity keeps its own replacement away.

    The scheduler still counts a terminating pod, and only a StatefulSet is sure to wait until it is
    gone.
    """
    if not adapter_for(candidate.part_with(victim).workload.kind).keeps_names:
        matches = Simulation(candidate.snapshot, victim).matches
        yield from (t.topology_key for t in victim.needs.anti_affinity if matches(t, victim))


def _doubt_about(plan: SteeringStatus, candidate: Candidate, victim: Pod) -> str | None:
    """Why the PreferNoSchedule steering taints may not keep the new pod off a node, or None."""
    if not plan.until:
        return plan.note
    if plan.until < candidate.now + candidate.replacement_delay(victim):
        return "the old pod's grace period is longer than the steering taint lasts"
    return None


def not_stable(node: Node, spread: Spread) -> Blocker[Unmet]:
    until = node.since + spread.stable_for
    message = f"node {node.name} became Ready within stableFor; waiting until {timestamp(until)}"
    return Blocker(Unmet.NODE_NOT_STABLE, message, until)


def _no_fit(index: NodeIndex, fit: Placer) -> Blocker[Unmet]:
    reasons = some_of(f"{why} ({index.some_of(nodes)})" for why, nodes in fit.refused.items())
    return Blocker(Unmet.DOES_NOT_FIT, f"a replacement fits on no better node: {reasons}")


def over_budget(snapshot: Snapshot, pod: Pod, method: Method) -> Blocker[Unmet] | None:
    if not method.evicts:
        return None
    pdbs = snapshot.pdbs_over(pod)
    names = some_of(pdb.name for pdb in pdbs)
    if len(pdbs) > 1:
        message = f"the PodDisruptionBudgets {names} overlap, so evictions are refused; keep one"
        return Blocker(Unmet.OVERLAPPING_BUDGETS, message)
    if pdbs and (why := method.refusal_by(pdbs[0], pod)):
        return Blocker(Unmet.BLOCKED_BY_BUDGET, f"PodDisruptionBudget {names} {why}")
    return None


def most_telling(blockers: list[Blocker[Unmet]]) -> Blocker[Unmet]:
    if not blockers:
        message = (
            "no move would help, or each harms a more important goal; add a node or relax a goal"
        )
        return Blocker(Unmet.NO_HELPFUL_MOVE, message)
    places = {reason: place for place, reason in enumerate(_FURTHEST_FIRST)}
    telling = min(blockers, key=lambda each: places.get(each.reason, len(places)))
    soonest = min((each.until for each in blockers if each.until), default=None)
    return Blocker(telling.reason, telling.message, soonest)
