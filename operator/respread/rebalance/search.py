"""Finds the best of the proposed moves that can be made now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from respread.api import Unmet, timestamp
from respread.api.v1alpha1.podmove import MAX_DESTINATIONS
from respread.decisions import Blocker
from respread.messages import some_of
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals.goal import Proposal, Rank
from respread.rebalance.methods.method import Method
from respread.rebalance.protection import protected
from respread.rebalance.reservations import Reservations
from respread.state import Pod, Snapshot

# When every candidate is held up, the one that got furthest says best what would unblock it.
_FURTHEST_FIRST = (
    Unmet.WAITING_FOR_ROOM,
    Unmet.OVERLAPPING_BUDGETS,
    Unmet.BLOCKED_BY_BUDGET,
    Unmet.NODE_NOT_STABLE,
    Unmet.DOES_NOT_FIT,
    Unmet.CANNOT_SURGE,
    Unmet.CANNOT_JUDGE,
    Unmet.UNMOVABLE,
)
_METHOD_IMPOSSIBLE = (Unmet.CANNOT_SURGE, Unmet.DOES_NOT_FIT)


@dataclass(frozen=True)
class Choice:
    victim: Pod
    method: Method
    destinations: list[str]
    rank: Rank


def best_move(
    candidate: Candidate, proposals: list[Proposal], methods: Sequence[Method]
) -> Choice | Blocker[Unmet]:
    """A later method is for where an earlier one is not possible."""
    for method in methods:
        choice = _best_move_by(candidate, proposals, method)
        if isinstance(choice, Choice) or choice.reason not in _METHOD_IMPOSSIBLE:
            break
    return choice


def _best_move_by(
    candidate: Candidate, proposals: list[Proposal], method: Method
) -> Choice | Blocker[Unmet]:
    reservations = Reservations(candidate.snapshot, candidate.workload, method)
    best: Choice | None = None
    blockers: list[Blocker[Unmet]] = []
    for proposal in proposals:
        for victim in _distinct(candidate, proposal.victims, blockers):
            if best and best.rank <= proposal.best_rank:
                return best
            result = _try(candidate, proposal, victim, reservations)
            if isinstance(result, Blocker):
                blockers.append(result)
            elif not best or result.rank < best.rank:
                best = result
    return best or _most_telling(blockers)


def _distinct(
    candidate: Candidate, victims: list[Pod], blockers: list[Blocker[Unmet]]
) -> Iterator[Pod]:
    """Skip the protected, noting why, and the twins of one that was tried already."""
    tried = set()
    for pod in victims:
        place = pod.node if pod.needs.minds_neighbours else None
        twin = pod.needs, pod.claims, place, frozenset(pod.labels.items())
        if blocker := protected(candidate, pod):
            blockers.append(blocker)
        elif twin not in tried:
            tried.add(twin)
            yield pod


def _try(
    candidate: Candidate, proposal: Proposal, victim: Pod, reservations: Reservations
) -> Choice | Blocker[Unmet]:
    if blocker := reservations.method.blocker(candidate, victim):
        return blocker
    check = reservations.misfit(victim)
    fitting: list[tuple[Rank, str]] = []
    unstable: list[tuple[datetime, str]] = []
    refusals: dict[str, list[str]] = defaultdict(list)
    for rank, node in ((rank, node) for rank, nodes in proposal.destinations for node in nodes):
        stable_at = node.since + candidate.spread.stable_for
        if refusal := check(node):
            refusals[refusal].append(node.name)
        elif stable_at > candidate.now:
            unstable.append((stable_at, node.name))
        else:
            fitting.append((rank, node.name))
            if len(fitting) == MAX_DESTINATIONS:
                break
    if fitting:
        method, snapshot = reservations.method, candidate.snapshot
        blocker = _over_budget(snapshot, victim, method) or reservations.contended(victim)
        return blocker or Choice(victim, method, [name for _, name in fitting], fitting[0][0])
    if unstable:
        until, name = min(unstable)
        message = f"node {name} has not been Ready for long; waiting until {timestamp(until)}"
        return Blocker(Unmet.NODE_NOT_STABLE, message, until)
    reasons = [f"{why} ({some_of(nodes)})" for why, nodes in refusals.items()]
    return Blocker(Unmet.DOES_NOT_FIT, f"a replacement fits on no better node: {some_of(reasons)}")


def _over_budget(snapshot: Snapshot, pod: Pod, method: Method) -> Blocker[Unmet] | None:
    pdbs = [pdb for pdb in snapshot.pdbs_in[pod.namespace] if pdb.selector.matches(pod.labels)]
    names = some_of(pdb.name for pdb in pdbs)
    if len(pdbs) > 1:
        message = f"the PodDisruptionBudgets {names} overlap, which bars every eviction; keep one"
        return Blocker(Unmet.OVERLAPPING_BUDGETS, message)
    if pdbs and (why := method.refusal_by(pdbs[0])):
        return Blocker(Unmet.BLOCKED_BY_BUDGET, f"PodDisruptionBudget {names} {why}")
    return None


def _most_telling(blockers: list[Blocker[Unmet]]) -> Blocker[Unmet]:
    if not blockers:
        message = "no move helps without harming a more important goal; add a node or relax a goal"
        return Blocker(Unmet.NO_HELPFUL_MOVE, message)
    places = {reason: place for place, reason in enumerate(_FURTHEST_FIRST)}
    telling = min(blockers, key=lambda each: places.get(each.reason, len(places)))
    soonest = min((each.until for each in blockers if each.until), default=None)
    return Blocker(telling.reason, telling.message, soonest)
