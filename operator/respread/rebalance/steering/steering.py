"""The interface for steering, which gets a replacement pod onto the intended node.

Also holds the two implementations that leave pods and nodes untouched.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Protocol

from respread.api import PodMove
from respread.api.v1alpha1.podmove import MoveSteering, SteeringStatus
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import MoveStep, Write
from respread.meta import Kinds
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.request import MoveRequest
from respread.state import Pod, Snapshot


class Steering(Protocol):
    name: MoveSteering
    is_exact: bool = False
    """Whether the replacement goes to one chosen node. Such moves need not take turns."""
    reads: Kinds = READ_BY_REBALANCE
    """The kinds whose watches have to be current for `writes`."""

    def plan(self, request: MoveRequest, victim: Pod) -> SteeringStatus:
        """The PodMove's `status.steering`, which is stored before any pod or node is changed.

        The move is steered only while that status has `until` set.
        """

    def holds_up(self, snapshot: Snapshot, move: PodMove, now: datetime) -> bool:
        """Whether a planned move that is not exact has to wait for its turn."""
        return False

    def prepare(self, request: MoveRequest, move: PodMove, victim: Pod) -> MoveStep | None:
        """The next step of a planned move. None once it may begin."""
        status = move.status
        return None if status.steering else status.replace(steering=self.plan(request, victim))

    def writes(self, snapshot: Snapshot, now: datetime) -> Iterable[Write]:
        """The writes that make taints or gates match the PodMoves."""
        return ()


class Unsteered(Steering):
    name = SteeringName.NONE

    def plan(self, request: MoveRequest, victim: Pod) -> SteeringStatus:
        return SteeringStatus(mode=self.name, note="unsteered, as steering is off or has expired")


class ByMigration(Unsteered):
    """A migration names its node, so there is nothing to steer."""

    is_exact = True

    def plan(self, request: MoveRequest, victim: Pod) -> SteeringStatus:
        return SteeringStatus(mode=self.name, note="the migration selects its target node")
