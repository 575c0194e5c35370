"""Asks for the moves that empty a cordoned node.

`requests` says which nodes are drained and what such a move may do. `schedule` plans where all of
their pods go, `eviction` what a plain drain would do to those that Respread leaves, and `reports`
what is still there.
"""

from collections.abc import Sequence

from respread.api import Cause, MoveSpec, PodMove
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.drain.requests import drain_request, is_drained
from respread.rebalance.request import MoveRequest, Planner
from respread.state import Pod, Snapshot


class DrainPlanner(Planner):
    causes = (Cause.DRAIN,)

    def request_behind(self, candidate: Candidate, move: PodMove) -> MoveRequest | str:
        node = candidate.snapshot.nodes.named(move.spec.source)
        if not node or not is_drained(node, candidate.spread):
            return f"the drain of {move.spec.source} has ended"
        for pod in candidate.replicas:
            if pod.uid == move.spec.pod.uid:
                return drain_request(candidate, pod, node, move.spec.destinations)
        return "the pod is no longer a replica"

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        node = snapshot.nodes.named(pod.node)
        return pod.node != move.source and not (node and node.is_draining)
