"""What a move for load has to respect, beyond the rules of every move."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from respread.api import Cause, MovePhase, MoveSpec, Outcome, PodMove, Unmet, timestamp
from respread.api.v1alpha1.policy import Spread
from respread.decisions import Blocker
from respread.meta import Labels
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks.history import back_off_until
from respread.rebalance.goals.constraints import Skews
from respread.rebalance.goals.goal import DomainCounts, count_by
from respread.rebalance.planners.load.pools import Pool, load_moves_at
from respread.rebalance.planners.load.shares import Shares, Size
from respread.rebalance.planners.preferences import against_its_wishes
from respread.rebalance.request import MoveRequest, Rank
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot


@dataclass(frozen=True, kw_only=True)
class LoadRequest(MoveRequest):
    """Asks to move one particular pod to one particular node."""

    source: Node
    destination: Node
    amounts: dict[str, int]
    """How much of each resource the pod takes to its destination."""

    def objection(self) -> Blocker[Unmet] | None:
        candidate = self.candidate
        for pod in self.pods:
            if blocker := _just_moved(candidate, pod) or barred(
                candidate.snapshot, candidate.spread, self.destination.name, candidate.now
            ):
                return blocker
            if why := _harm(candidate, pod, self.source, self.destination):
                return Blocker(Unmet.NO_HELPFUL_MOVE, f"pod {pod.name} {why}")
        return None

    def complete(self, spec: MoveSpec, rank: Rank) -> MoveSpec:
        return spec.replace(load=self.amounts)


def load_request(
    candidate: Candidate, pool: Pool, shares: Shares, uid: str, size: Size, *ends: str
) -> LoadRequest:
    """Builds the request to move the pod with that UID.

    `ends` are its source and its destination.
    """
    source, destination = (shares.nodes[name] for name in ends)
    pods = [pod for pod in candidate.replicas if (pod.uid, pod.node) == (uid, source.name)]
    helps = shares.gain(size, *ends) > 0 and any(
        candidate.balance.stays_met(pod, source.labels, destination.labels) for pod in pods
    )
    return LoadRequest(
        candidate,
        Cause.LOAD,
        "the load of its pool is uneven",
        pods,
        destinations=candidate.snapshot.node_index.named(destination.name) if helps else 0,
        other_policy=pool.record,
        source=source,
        destination=destination,
        amounts=dict(zip(shares.resources, size, strict=True)),
    )


def unsettled(snapshot: Snapshot, pool: Pool, now: datetime) -> Blocker[Unmet] | None:
    """Blocks all moves for load in the pool while its load is about to change anyway.

    That is during another move, and for quietFor after a node has changed: in a rolling reboot,
    the next drain fills the empty node for free.
    """
    names = {node.name for node in pool.nodes}
    for move in snapshot.moves_with_slots():
        if move.is_open and not move.spec.load and move.spec.source in names:
            return Blocker(Unmet.MOVING, "moves with another cause than load are under way")
    node = max(pool.nodes, key=lambda each: max(each.since, each.cordon_changed), default=None)
    if not node or (until := max(node.since, node.cordon_changed) + pool.spread.quiet_for) <= now:
        return None
    wait = f"within load.quietFor; waiting until {timestamp(until)}"
    if node.cordon_changed >= node.since:
        news = "was cordoned or marked for removal" if node.is_draining else "was uncordoned"
        return Blocker(Unmet.DRAINING, f"node {node.name} {news} {wait}", until)
    news = "became Ready" if node.ready else "went down"
    return Blocker(Unmet.NODE_NOT_STABLE, f"node {node.name} {news} {wait}", until)


def barred(snapshot: Snapshot, spread: Spread, node: str, now: datetime) -> Blocker[Unmet] | None:
    """Blocks moves for load to this node for a while, after such moves to it have failed.

    A move failed if it timed out, its migration failed, or its pod landed elsewhere. Without this
    back-off, the pods of one workload after another would be evicted for the same bad node.
    """
    failures: list[PodMove] = []
    aimed = (m for m in load_moves_at(snapshot, node) if m.spec.destinations == [node])
    for move in sorted(aimed, key=lambda each: each.ended):
        if _is_a_miss(move):
            failures.append(move)
        elif move.status.phase == MovePhase.SUCCEEDED:
            failures.clear()
    # One VM that cannot migrate says nothing of the node.
    is_one_vm = all(move.spec.vmi for move in failures) and len({m.spec.vmi for m in failures}) < 2
    if is_one_vm or (until := back_off_until(spread, failures)) <= now:
        return None
    message = f"PodMove {failures[-1].path} failed to reach {node}; next try at {timestamp(until)}"
    return Blocker(Unmet.BACKING_OFF, message, until)


def spreads_to_keep(candidate: Candidate, pod: Pod) -> list[DomainCounts]:
    """The replica counts per domain that a move for load must not make less even.

    They cover the topology keys of the policy's goals, and of the pod's own spread constraints and
    preferred anti-affinity.
    """
    keys = {goal.topology_key for goal in candidate.spread.goals} | pod.needs.soft_rules.apart_on
    snapshot = candidate.snapshot
    owners = [candidate.part_with(pod).replicas] if candidate.group else []
    return [
        DomainCounts(key, count_by(snapshot, replicas, key))
        for replicas in (candidate.replicas, *owners)
        for key in sorted(keys)
    ]


def crowded_by(spreads: Iterable[DomainCounts], source: Labels, destination: Labels) -> str | None:
    """The first topology key on which a move between nodes with these labels would spread the
    replicas less evenly, or None if there is none."""
    for per_domain in spreads:
        left, reached = source.get(per_domain.key), destination.get(per_domain.key)
        counts = per_domain.counts
        is_emptier = left and reached and counts.get(reached, 0) < counts.get(left, 0)
        if left != reached and not is_emptier:
            return per_domain.key
    return None


def _is_a_miss(move: PodMove) -> bool:
    landed = move.status.replacement
    has_failed = move.status.outcome in (Outcome.TIMED_OUT, Outcome.MIGRATION_FAILED)
    return has_failed or bool(landed and landed.node not in move.spec.destinations)


def _just_moved(candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
    for move in candidate.history:
        landed, until = move.status.replacement, move.ended + candidate.spread.retry_after
        if landed and landed.uid == victim.uid and candidate.now < until:
            message = f"pod {victim.name} was just moved, and stays until {timestamp(until)}"
            return Blocker(Unmet.SETTLING, message, until)
    return None


def _harm(candidate: Candidate, victim: Pod, source: Node, destination: Node) -> str | None:
    own = candidate.spread.load
    if not own or not all(own.node_selector.matches(n.labels) for n in (source, destination)):
        return f"may move only within the load.nodeSelector of policy {candidate.policy.name}"
    if candidate.balance.unmet:
        return "belongs to a workload whose spread or anti-affinity has to be repaired first"
    if key := crowded_by(spreads_to_keep(candidate, victim), source.labels, destination.labels):
        return f"would worsen its workload's spread by {key} if it moved"
    soft_rules, simulation = victim.needs.soft_rules, Simulation(candidate.snapshot, victim)
    if soft_rules.weight_of(destination) < soft_rules.weight_of(source):
        return f"prefers {source.name} to {destination.name}"
    if candidate.spread.repair:
        there = candidate.snapshot.node_index.named(destination.name)
        for skew in Skews(candidate.snapshot).counting(victim):
            if any(change > 0 and nodes & there for change, nodes in skew.changes(victim)):
                return f"would break a spread constraint on {skew.goal.per_domain.key} if it moved"
    return _against_preferences(simulation, source, destination)


def _against_preferences(simulation: Simulation, source: Node, destination: Node) -> str | None:
    """Checks whether the move goes against the pod's preferences about other pods, or the
    preferred anti-affinity of a pod on the destination or on its way there."""
    snapshot, victim = simulation.snapshot, simulation.pod
    moves = (m for m in load_moves_at(snapshot, destination.name) if m.is_open)
    moving = filter(None, (snapshot.pods.get(move.spec.pod.uid) for move in moves))
    arriving = [pod for pod in moving if pod.node != destination.name and pod.uid != victim.uid]
    for why, nodes in against_its_wishes(simulation, [(pod, destination.name) for pod in arriving]):
        if nodes & simulation.nodes.named(destination.name):
            return f"{why}, which rules out {destination.name}"
    for other in (*simulation.others_on(destination), *arriving):
        for term in other.needs.soft_rules.avoided:
            here, there = (node.labels.get(term.topology_key) for node in (source, destination))
            is_sibling = other.owner == victim.owner  # `spreads_to_keep` covers its siblings.
            if here != there and not is_sibling and simulation.matches(term, victim):
                return f"would join pod {other.name}, which prefers to stay away from it"
    return None
