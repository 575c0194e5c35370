"""Asks for moves that make room for a Pending pod.

`pending` says which pods are helped, and when. `search` finds the fewest moves that would place
one, and `outlook` what there is to do or to report for each.
"""

from collections.abc import Sequence

from respread.api import Cause, MoveSpec, PodMove
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals import balance_of
from respread.rebalance.planners.room.pending import policy_for
from respread.rebalance.planners.room.search import room_request
from respread.rebalance.request import MoveRequest, Planner
from respread.state import Pod, Snapshot


class RoomPlanner(Planner):
    causes = (Cause.MAKE_ROOM,)

    def request_behind(self, candidate: Candidate, move: PodMove) -> MoveRequest | str:
        snapshot, spec, way = candidate.snapshot, move.spec, move.spec.makes_way_for
        pending = snapshot.pods.get(way.uid) if way else None
        if not way or not pending or not pending.live or pending.node or pending.nominated_node:
            return "the Pending pod no longer needs room"
        policy = policy_for(snapshot, pending)
        if not (policy and policy.spread.make_room and candidate.spread.make_room):
            return "makeRoom has been turned off"
        for pod in candidate.replicas:
            if pod.uid == spec.pod.uid:
                return room_request(candidate, pod, policy.record, way, spec.destinations)
        return "the pod is no longer a replica"

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        source, landing = snapshot.node_labels(move.source), snapshot.node_labels(pod.node)
        after = balance_of(snapshot, replicas, move.goals)
        return pod.node != move.source and after.cost <= after.moved(pod, landing, source).cost
