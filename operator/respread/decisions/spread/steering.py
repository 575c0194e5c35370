"""Keeps the scheduler away from the nodes that would be no improvement, for one pod at a time."""

from datetime import datetime, timedelta

from respread.decisions.spread.case import Case
from respread.decisions.spread.options import eligible_groups, helps
from respread.model.nodes import STEER, Node
from respread.model.podmove import MovePhase, PodMove, SteeringStatus
from respread.model.pods import Pod
from respread.model.policy_spec import Steering
from respread.model.snapshot import Snapshot
from respread.model.workloads import WorkloadKind

MOST_NODES = 50
LONGEST = timedelta(seconds=30)
PATIENCE = timedelta(seconds=3)
LONGEST_GRACE = timedelta(minutes=2)


def steering_for(case: Case, victim: Pod) -> SteeringStatus:
    snapshot, rules = case.snapshot, victim.needs.node_rules
    if case.spread.steering == Steering.NONE:
        return SteeringStatus(note="unsteered, as the policy says")
    if rules.tolerate(STEER):
        return SteeringStatus(note="unsteered, as the pod tolerates the taint")
    source = snapshot.node_labels(victim.node)
    useless = (g for g in eligible_groups(case, rules) if not helps(case.balance, source, g.labels))
    names = [node.name for group in useless for node in group if not node.excluded]
    if len(names) > MOST_NODES:
        return SteeringStatus(note=f"unsteered, as over {MOST_NODES} nodes would need a taint")
    until = case.now.replace(microsecond=0) + LONGEST
    if case.workload.kind == WorkloadKind.STATEFUL_SET:  # Its new pod waits for the old to go.
        until += min(timedelta(seconds=victim.needs.grace_seconds), LONGEST_GRACE)
    return SteeringStatus(nodes=sorted(names), until=until)


def turn_holders(snapshot: Snapshot, now: datetime) -> list[PodMove]:
    """The moves whose taints are wanted. A stuck one has the turn only if no other wants it."""
    steered = [move for move in snapshot.moves_with_slots() if move.is_open and move.status.steers]
    last_stuck = sorted(steered, key=lambda move: (move.created, move.uid))[-1:]
    return [move for move in steered if not is_stuck(move, now)] or last_stuck


def is_stuck(move: PodMove, now: datetime) -> bool:
    """Whether the request for its pod is refused or hangs, so that no replacement is on its way."""
    status = move.status
    hangs = status.requested_at is not None and status.requested_at + PATIENCE <= now
    return status.phase == MovePhase.PLANNED and (hangs or status.message is not None)


def taint_changes(snapshot: Snapshot, now: datetime) -> list[tuple[Node, bool]]:
    """The nodes that have to gain or lose the taint, to match the records."""
    steerings = filter(None, (move.status.steering for move in turn_holders(snapshot, now)))
    names = {name for each in steerings if each.until and now < each.until for name in each.nodes}
    explained = names.union(*(each.steered for each in snapshot.unreadable_of["PodMove"]))
    wanted = filter(None, map(snapshot.nodes.named, sorted(names)))
    return [
        *((node, False) for node in snapshot.nodes_steered[True] if node.name not in explained),
        *((node, True) for node in wanted if not node.carries(STEER)),
    ]
