"""Steers a replacement by putting a PreferNoSchedule taint on the nodes that would not help.

The taints affect every new pod, so only one move is steered at a time.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from respread.api import MovePhase, PodMove
from respread.api.v1alpha1.podmove import SteeringStatus
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import MoveStep, SetTaint, Wait, Write
from respread.rebalance.checks.off_limits import OffLimits
from respread.rebalance.request import MoveRequest
from respread.rebalance.steering.steering import Steering
from respread.state import Pod, Snapshot
from respread.state.nodes import STEER

MOST_NODES = 50
_LONGEST = timedelta(seconds=30)
_PATIENCE = timedelta(seconds=3)
_LONGEST_GRACE = timedelta(minutes=2)


class SoftTaint(Steering):
    name = SteeringName.SOFT_TAINT

    def plan(self, request: MoveRequest, victim: Pod) -> SteeringStatus:
        if victim.needs.node_rules.tolerate(STEER):
            return _unsteered("the pod tolerates the steering taint")
        candidate = request.candidate
        nodes = request.unhelpful_nodes(victim) | OffLimits(request).all_for(victim)
        unhelpful = candidate.snapshot.node_index.members(nodes)
        names = list(islice((node.name for node in unhelpful if not node.excluded), MOST_NODES + 1))
        if len(names) > MOST_NODES:
            return _unsteered(f"over {MOST_NODES} nodes would need the steering taint")
        until = candidate.now.replace(microsecond=0) + _LONGEST
        until += min(candidate.replacement_delay(victim), _LONGEST_GRACE)
        return SteeringStatus(mode=self.name, nodes=sorted(names), until=until)

    def holds_up(self, snapshot: Snapshot, move: PodMove, now: datetime) -> bool:
        """Whether the move has to wait for its turn.

        Another move's taints could send its new pod to the wrong node.
        """
        others = (other for other in _turn_holders(snapshot, now) if other.uid != move.uid)
        return any(move.status.steers or not _is_stuck(other, now) for other in others)

    def prepare(self, request: MoveRequest, move: PodMove, victim: Pod) -> MoveStep | None:
        """Stores the steering plan, then returns Wait while a taint has to be added or removed on
        one of this move's nodes. None once the move may begin.

        A node that cannot be tainted delays only the moves that need it.
        """
        if not (steering := move.status.steering):
            return super().prepare(request, move, victim)
        own = {*steering.nodes, *move.spec.destinations} if steering.until else ()
        pending = self.writes(request.candidate.snapshot, request.candidate.now)
        return Wait() if any(write.subject.name in own for write in pending) else None

    def writes(self, snapshot: Snapshot, now: datetime) -> Iterator[Write]:
        steerings = filter(None, (move.status.steering for move in _turn_holders(snapshot, now)))
        names = {name for s in steerings if s.until and now < s.until for name in s.nodes}
        explained = names.union(*(each.steered for each in snapshot.unreadable_of["PodMove"]))
        for node in snapshot.nodes_steered[True]:
            if node.name not in explained:
                yield SetTaint(node, STEER, present=False)
        for node in filter(None, map(snapshot.nodes.named, sorted(names))):
            if not node.carries(STEER):
                yield SetTaint(node, STEER, present=True)


def _unsteered(why: str) -> SteeringStatus:
    return SteeringStatus(mode=SteeringName.NONE, note=f"unsteered, as {why}")


def _turn_holders(snapshot: Snapshot, now: datetime) -> list[PodMove]:
    """The open moves whose steering taints should be on nodes now.

    Stuck moves are left out. If all are stuck, the newest one keeps its taints.
    """
    steered = [m for m in snapshot.moves_with_slots() if m.is_open and m.status.taints]
    last_stuck = sorted(steered, key=lambda move: (move.created, move.uid))[-1:]
    return [move for move in steered if not _is_stuck(move, now)] or last_stuck


def _is_stuck(move: PodMove, now: datetime) -> bool:
    """Whether the API call that begins the move, such as the eviction, is refused or hangs.

    No replacement pod is on its way then.
    """
    status = move.status
    hangs = status.requested_at is not None and status.requested_at + _PATIENCE <= now
    return status.phase == MovePhase.PLANNED and (hangs or status.message is not None)
