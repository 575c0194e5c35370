"""What the planners share that choose a pod and its node themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from respread.api import MoveSpec, Unmet
from respread.rebalance.request import MoveRequest, Option, Rank
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet

MODES = frozenset({Unmet.OBSERVING, Unmet.PAUSED, Unmet.MOVES_PAUSED, Unmet.OUTSIDE_WINDOW})
"""The reasons for which a policy makes no move at all."""


@dataclass(frozen=True, kw_only=True)
class PlacedRequest(MoveRequest):
    """Asks to move one particular pod to the first node of `order` where it fits."""

    order: Sequence[str]

    def options(self) -> list[Option]:
        index = self.candidate.snapshot.node_index
        ranked = [(((place,),), index.named(name)) for place, name in enumerate(self.order)]
        return [Option(self.pods, ranked)] if ranked else []

    def complete(self, spec: MoveSpec, rank: Rank) -> MoveSpec:
        return spec.replace(destinations=spec.destinations[:1])


def waived_for(pod: Pod) -> frozenset[Unmet]:
    """A migration costs no availability, so a running VM may move while another is down."""
    return frozenset({Unmet.DEGRADED} if pod.is_launcher and pod.ready_since else ())


def fullest_first(snapshot: Snapshot, pod: Pod, nodes: NodeSet) -> list[str]:
    """The names of the nodes, by how full each would be with the pod, in what the pod requests."""

    def fill(node: Node) -> float:
        used = snapshot.pods.requested_on(node.name)
        return max((used.get(r, 0) + n) / (node.allocatable.get(r) or 1) for r, n in room.items())

    room = pod.needs.room
    return [node.name for node in sorted(snapshot.node_index.members(nodes), key=fill)[::-1]]


def share_of(node: Node, pod: Pod) -> float:
    """The pod's size: the largest share that it takes of any of the node's resources."""
    return max(amount / (node.allocatable.get(r) or 1) for r, amount in pod.needs.room.items())
