"""The seam for steering, and the steering that does nothing."""

from collections.abc import Iterable
from datetime import datetime
from typing import Protocol

from respread.api import PodMove
from respread.api.v1alpha1.podmove import SteeringStatus
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import Write
from respread.rebalance.candidate import Candidate
from respread.state import Pod, Snapshot


class Steering(Protocol):
    name: SteeringName

    def plan(self, candidate: Candidate, victim: Pod) -> SteeringStatus:
        """What is recorded before anything is touched. With `until`, the move is steered."""

    def holds_up(self, snapshot: Snapshot, move: PodMove, now: datetime) -> bool:
        """Whether a planned move, however it is steered, has to wait for its turn."""
        return False

    def writes(self, snapshot: Snapshot, now: datetime) -> Iterable[Write]:
        """What makes the cluster match the records. A steered move starts once there are none."""
        return ()


class Unsteered(Steering):
    name = SteeringName.NONE

    def plan(self, candidate: Candidate, victim: Pod) -> SteeringStatus:
        return SteeringStatus(note="unsteered, as the policy says")
