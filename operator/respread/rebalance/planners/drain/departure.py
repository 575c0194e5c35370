"""The planned fate of one pod on a node that is being drained."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from respread.api import MoveSpec, Unmet
from respread.decisions import Blocker
from respread.state import Pod

RESTART = "Restart"
"""The method of a VM that an eviction shuts down, and that then starts on another node."""


class Mover(StrEnum):
    RESPREAD = "Respread"
    KUBECTL = "kubectl"
    """Respread leaves the pod to `kubectl drain`, or to another program that evicts."""
    UNDER_WAY = "UnderWay"
    """The pod is terminating, or is being moved already."""


@dataclass(frozen=True)
class Departure:
    pod: Pod
    by: Mover
    method: str | None = None
    destination: str | None = None
    """None if the pod has no place, or it cannot be predicted."""
    note: str | None = None
    """Why Respread leaves the pod to kubectl, or what is under way."""
    blocker: Blocker[Unmet] | None = None
    """What keeps the pod from leaving, or from running elsewhere, whoever drains the node."""
    downtime: str | None = None
    """What is lost when the pod leaves."""
    move: MoveSpec | None = None
    """The move as it was granted in the simulation."""
    until: datetime | None = None
    """When Respread may be able to move the pod after all, as at the end of a back-off."""

    @property
    def lacks_a_place(self) -> bool:
        return self.blocker is not None and self.blocker.reason == Unmet.DOES_NOT_FIT

    @property
    def why_it_stays(self) -> str:
        return self.blocker.message if self.blocker else self.note or ""
