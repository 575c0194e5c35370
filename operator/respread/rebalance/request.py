"""How a planner, which finds a problem, asks the arbiter to grant a move.

The arbiter knows a planner only by its MoveRequest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from respread.api import Cause, MoveSpec, PodMove, Policy, Unmet
from respread.api.v1alpha1.podmove import WayFor
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet

Rank = tuple[tuple[int, ...], ...]
"""How good a destination is, in the planner's own terms. Lower is better."""


class Option(NamedTuple):
    """Pods of which any one may move, and the nodes where it may go."""

    pods: Sequence[Pod]
    """The preferred pod first."""
    destinations: Sequence[tuple[Rank, NodeSet]]
    """The best nodes first."""

    @property
    def best_rank(self) -> Rank:
        return self.destinations[0][0]


@dataclass(frozen=True)
class MoveRequest:
    """Asks to move one replica of a workload. A planner with finer rules subclasses it."""

    candidate: Candidate
    cause: Cause
    problem: str
    """What is wrong now, as the status will show it."""
    pods: Sequence[Pod]
    """The replicas of which one is to move, the preferred one first."""
    destinations: NodeSet
    """The nodes where it may go. The arbiter checks whether it fits there."""
    other_policy: Policy | None = None
    """A policy that has to authorise the move too, besides the workload's own."""
    waives: frozenset[Unmet] = frozenset()
    """The reasons to wait that the arbiter ignores for this request.

    Listing a pause here does not help: `progress` withdraws the PodMove once it is stored.
    """
    is_required: bool = False
    """Whether the pod has to leave, for a required rule or a drain, even if a spread gets worse."""
    accepts_downtime: bool = False
    """Whether a workload's only replica may be evicted."""
    way_for: WayFor | None = None
    """Set if the move is one of several that repair a pod's required rule, or make room for it."""
    may_abandon: frozenset[str] = frozenset()
    """The UIDs of pods whose required pod affinity the move may break, as they will follow."""

    @property
    def policies(self) -> list[Policy]:
        return list(filter(None, (self.candidate.policy, self.other_policy)))

    @property
    def earlier_moves(self) -> list[PodMove]:
        """The workload's PodMoves whose number and failures can hold this request back."""
        return self.candidate.history

    def options(self) -> list[Option]:
        """The possible moves, the best first.

        The arbiter asks for them only once the workload is healthy.
        """
        return [Option(self.pods, [((), self.destinations)])] if self.destinations else []

    def objection(self) -> Blocker[Unmet] | None:
        """A reason of the planner's own not to make the move now."""
        return None

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        """The nodes that the scheduler could pick for the replacement, and that would not help."""
        eligible = self.candidate.snapshot.node_index.eligible_for(pod.needs.node_rules)
        return eligible & ~self.destinations

    def harmful_nodes(self, pod: Pod) -> NodeSet:
        """The nodes where the replacement would make things worse than no move at all.

        The move is refused if the replacement could still land on one despite steering, unless the
        method can undo a bad landing, as a surge can.
        """
        return self.unhelpful_nodes(pod)

    def is_drawn_to(self, pod: Pod, nodes: NodeSet, destination: Node) -> bool:
        """Whether the pod's preferences may draw it to these nodes, despite a steering taint.

        That taint outweighs all of the scheduler's scores except preferred affinity.
        """
        return self.candidate.template_for(pod).leans

    def complete(self, spec: MoveSpec, rank: Rank) -> MoveSpec:
        """Returns the PodMove's spec with the planner's own fields filled in, such as its cause.

        `rank` is the planner's score for the destination that the arbiter has chosen.
        """
        return spec


class Planner(Protocol):
    """Looks for one kind of problem, such as skew or uneven load.

    Its moves must not undo those of a planner that comes before it in `PLANNERS`.
    """

    causes: tuple[Cause, ...]
    """The causes that its requests can have."""

    def request(self, candidate: Candidate) -> MoveRequest | None:
        """The move that it wants for this workload now, if any.

        Always None for a planner that plans for many workloads at once, such as that for load.
        """
        return None

    def instead(
        self, request: MoveRequest, blocker: Blocker[Unmet]
    ) -> MoveRequest | Blocker[Unmet]:
        """Asked once the arbiter has refused the request: another to try, or what to report.

        The new request may be for a pod of another workload.
        """
        return blocker

    def request_behind(self, candidate: Candidate, move: PodMove) -> MoveRequest | str:
        """Asked just before a PodMove begins: the request as it is now, or why there is none."""
        return self.request(candidate) or "the goals are met without this move"

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        """Whether the move has helped, although the new pod is on none of its destinations."""
        return False
