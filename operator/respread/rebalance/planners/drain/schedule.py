"""Plans where every pod of the drained nodes goes, and then asks for those moves one by one.

The operator and `plan --drain` run the same simulation, so a drain does what its preview showed.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self

from msgspec import structs

from respread.api import MoveSpec, Unmet
from respread.api.v1alpha1.policy import MethodName
from respread.decisions import Blocker
from respread.rebalance.arbiter import grant
from respread.rebalance.candidate import Candidate, candidate_with
from respread.rebalance.methods import METHODS
from respread.rebalance.planners.drain.departure import Departure, Mover
from respread.rebalance.planners.drain.eviction import NO_OTHER_NODE, ONLY_REPLICA, evicted
from respread.rebalance.planners.drain.requests import drain_request, is_drained, is_evacuated
from respread.rebalance.planners.effects import Effects
from respread.rebalance.planners.placement import fullest_first, share_of
from respread.state import Node, Pod, Snapshot
from respread.workloads.launchers import relocate, runs_its_vm, vmi_of
from respread.workloads.owners import is_tied, keeps_replicas, moves_about

HEAD_START = timedelta(seconds=5)
"""How long somebody else's drain has to itself. It evicts at once whatever it can, and so marks the
VMs that KubeVirt evacuates. What is still there afterwards is what it needs help with."""
# A pod that is held by one of these keeps its place in the plan.
_PASSING = frozenset(
    {
        Unmet.MOVING,
        Unmet.TOO_MANY_MOVES,
        Unmet.DEGRADED,
        Unmet.ROLLING_OUT,
        Unmet.WAITING_TO_MIGRATE,
        Unmet.STALE_VIEW,
    }
)

Destinations = Mapping[str, str | None]
"""By UID, the planned node of each pod, or None for one that has no place."""


def pods_to_drain(snapshot: Snapshot, node: str) -> list[Pod]:
    return [pod for pod in snapshot.pods_on[node] if pod.node and not is_tied(pod)]


class DrainPlan:
    """The departures of all pods from some cordoned nodes, in the order in which they should go."""

    def __init__(
        self, snapshot: Snapshot, nodes: Collection[Node], now: datetime, earlier: Destinations
    ) -> None:
        """`earlier` has the destinations of an earlier plan. Those that still fit are kept, so that
        pods which leave out of turn do not upset the rest."""
        self._snapshot, self._now, self._earlier = snapshot, now, earlier
        self._nodes = {node.name: node for node in nodes}
        self.departures: list[Departure] = []

    def finished(self) -> Self:
        deque(self.steps(), maxlen=0)
        return self

    def steps(self) -> Iterator[None]:
        """Makes the plan, yielding after each pod.

        The largest pod goes first, to the node where it does most for the spread. If that leaves a
        pod with no place, the nodes are packed tightly instead, and then such pods go first.
        """
        pods = [pod for name in self._nodes for pod in pods_to_drain(self._snapshot, name)]
        pods.sort(key=lambda pod: (-share_of(self._nodes[pod.node], pod), pod.path))
        kept_first = sorted(pods, key=lambda pod: not self._earlier.get(pod.uid))
        yield from self._attempt(kept_first, self.departures, self._earlier, is_tight=False)
        given_up = {uid for uid, node in self._earlier.items() if not node}
        for is_tight, reorders in ((True, False), (False, True), (True, True)):
            if (stuck := _stuck(self.departures)) <= given_up:
                return
            order = sorted(pods, key=lambda pod: reorders and pod.uid not in stuck)
            yield from self._attempt(order, other := list[Departure](), {}, is_tight=is_tight)
            if len(_stuck(other)) < len(stuck):
                self.departures = other

    @property
    def destinations(self) -> Destinations:
        return {each.pod.uid: each.destination for each in self.departures}

    def _attempt(
        self,
        pods: Sequence[Pod],
        departures: list[Departure],
        kept: Destinations,
        *,
        is_tight: bool,
    ) -> Iterator[None]:
        what_if = _with_whole_budgets(self._snapshot, pods)
        while pods:
            left: list[Departure] = []
            # The cluster may change at each yield, so each pod is looked up when its turn comes.
            current = (self._snapshot.pods.get(each.uid) for each in pods)
            for pod in (each for each in current if each and not each.finished):
                node = kept.get(pod.uid)
                found = self._under_way(pod) or self._planned(what_if, pod, node, is_tight=is_tight)
                if found.destination and found.by != Mover.UNDER_WAY:
                    relocate(what_if, pod, found.destination)
                (left if found.lacks_a_place else departures).append(found)
                yield
            # A pod with an affinity or a spread constraint may fit once others have gone.
            again = [d for d in left if d.pod.needs.neighbour_rules and len(left) < len(pods)]
            departures += [each for each in left if each not in again]
            pods = [each.pod for each in again]

    def _under_way(self, pod: Pod) -> Departure | None:
        snapshot, leaving = self._snapshot, Departure(pod, Mover.UNDER_WAY)
        if pod.deleting:
            return replace(leaving, note="it is terminating")
        for move in moves_about(snapshot, pod):
            if move.is_open and move.spec.pod.uid == pod.uid:
                note, spec = f"PodMove {move.name} is under way", move.spec
                return replace(
                    leaving, method=spec.method, destination=spec.destinations[0], note=note
                )
        if pod.is_detached:
            message = "its surge has ended early, and it serves until its replacement is Ready"
            return Departure(pod, Mover.KUBECTL, blocker=Blocker(Unmet.DEGRADED, message))
        vmi = vmi_of(snapshot, pod)
        is_migrating = vmi and snapshot.migrations_of[vmi.namespace, vmi.name]
        if vmi and (is_migrating or is_evacuated(snapshot, pod) or not runs_its_vm(snapshot, pod)):
            return replace(leaving, method=MethodName.MIGRATE, note="KubeVirt is migrating it")
        return None

    def _planned(
        self, what_if: Snapshot, pod: Pod, kept: str | None, *, is_tight: bool
    ) -> Departure:
        """The pod's departure for its earlier destination if it still fits there, or else anew."""
        found = candidate_with(what_if, pod, self._now)
        as_before = self._departure(what_if, pod, found, [kept]) if kept else None
        if as_before and as_before.destination and not (found and _is_costly(as_before)):
            return as_before
        order = fullest_first(what_if, pod, what_if.node_index.taking_pods)
        if not is_tight:
            order = _best_spread_first(*found, order[::-1]) if found else order[::-1]
        return self._departure(what_if, pod, found, sorted(order, key=lambda name: name != kept))

    def _departure(
        self, what_if: Snapshot, pod: Pod, found: tuple[Candidate, Pod] | None, order: list[str]
    ) -> Departure:
        node, until = self._nodes[pod.node], None
        if not found:
            is_replaced = keeps_replicas(pod.owner)
            note = "no policy spreads it" if is_replaced else "Respread moves no bare pod or Job"
        elif not is_drained(node, found[0].spread):
            note = _why_not_drained(found[0], node)
        else:
            answer = _simulated(*found, node, order)
            if isinstance(answer, MoveSpec):
                downtime = _downtime(*found, answer)
                to = answer.destinations[0]
                return Departure(
                    pod, Mover.RESPREAD, answer.method, to, downtime=downtime, move=answer
                )
            note, until = answer.message if order else NO_OTHER_NODE, answer.until
        return replace(evicted(self._snapshot, what_if, pod, order), note=note, until=until)


def next_move(
    snapshot: Snapshot, departure: Departure, now: datetime
) -> tuple[Candidate, MoveSpec] | Blocker[Unmet]:
    """Asks the arbiter for a planned departure, in the cluster as it is now."""
    pod = snapshot.pods.get(departure.pod.uid)
    found = candidate_with(snapshot, pod, now) if pod else None
    node = snapshot.nodes.named(departure.pod.node)
    if not found or not node or not departure.destination or not is_drained(node, found[0].spread):
        return Blocker(Unmet.MOVING, "it has just changed")
    if not node.drain_requested and now < (until := node.cordon_changed + HEAD_START):
        return Blocker(Unmet.DRAINING, "whoever cordoned the node may evict it first", until)
    answer = grant(drain_request(*found, node, [departure.destination]))
    return (found[0], answer) if isinstance(answer, MoveSpec) else answer


def _simulated(
    candidate: Candidate, pod: Pod, node: Node, order: list[str]
) -> MoveSpec | Blocker[Unmet]:
    """The move as it will be granted once what only holds it up has passed."""

    def asked(of: Candidate) -> MoveSpec | Blocker[Unmet]:
        request = drain_request(of, pod, node, order)
        return grant(replace(request, waives=request.waives | _PASSING))

    answer = asked(candidate)
    if isinstance(answer, MoveSpec) or answer.reason != Unmet.WAITING_FOR_ROOM:
        return answer
    later = candidate.snapshot.what_if()
    for move in (*later.moves_with_slots(), *later.moves_making_way[True]):
        later.remove(move)
    return asked(replace(candidate, snapshot=later))


def _downtime(candidate: Candidate, pod: Pod, move: MoveSpec) -> str | None:
    if len(candidate.replicas) > 1 or move.method != MethodName.EVICT:
        return None
    if blocker := METHODS[MethodName.SURGE].blocker(candidate, pod):
        return f"{ONLY_REPLICA}; it cannot surge, as {blocker.message.partition(';')[0]}"
    may_surge = candidate.spread.method != MethodName.EVICT
    return ONLY_REPLICA if may_surge else f"{ONLY_REPLICA}; method Surge would avoid that"


def _is_costly(departure: Departure) -> bool:
    """Whether another node might let Respread move the pod after all, or with no downtime."""
    return not departure.move or departure.downtime is not None


def _stuck(departures: list[Departure]) -> set[str]:
    return {each.pod.uid for each in departures if each.lacks_a_place}


def _with_whole_budgets(snapshot: Snapshot, pods: Sequence[Pod]) -> Snapshot:
    """A view in which the pods' PodDisruptionBudgets are as they will be once all pods are healthy.

    One that is used up only until a sibling has been replaced does not block the drain.
    """
    what_if = snapshot.what_if()
    for pdb in {pdb.uid: pdb for pod in pods for pdb in snapshot.pdbs_over(pod)}.values():
        what_if.put(structs.replace(pdb, allowed=max(pdb.spare, 0), short=pdb.spare < 0))
    return what_if


def _best_spread_first(candidate: Candidate, pod: Pod, order: list[str]) -> list[str]:
    """Sorts the nodes by what the move would do to the spread. Equals keep their order."""
    index = candidate.snapshot.node_index
    groups = list(Effects(candidate).of(pod))
    ranks = {node.name: effect.rank for effect, nodes in groups for node in index.members(nodes)}
    return sorted(order, key=lambda name: (name not in ranks, ranks.get(name)))


def _why_not_drained(candidate: Candidate, node: Node) -> str:
    if node.is_being_removed:
        return "its node is being removed, and Respread leaves that to the autoscaler"
    return f"policy {candidate.policy.name} has drain: {candidate.spread.drain}"
