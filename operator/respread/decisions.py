"""What a decision returns: a time to look again, a reason to do nothing, or a write as data.

`kube.writes` carries the writes out. One that can do harm fails unless its object is as it was
judged.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from respread.api import MoveStatus, PodMove
from respread.api.v1alpha1.podmove import GATE
from respread.meta import Json, Kind, Record
from respread.state import Node, Pod, Taint
from respread.state.kubevirt import Migration

Reason = TypeVar("Reason", bound=StrEnum)


@dataclass(frozen=True)
class Wait:
    until: datetime | None = None
    """When time alone may change the answer."""


@dataclass(frozen=True)
class Blocker(Generic[Reason]):
    reason: Reason
    message: str
    until: datetime | None = None
    """When time alone may remove it."""


class Evidence(NamedTuple):
    """An object that the answer rests on, or that it rests on there being none of."""

    kind: Kind[Any]
    name: str
    namespace: str
    known: Record | None


@dataclass(frozen=True)
class EditPod:
    subject: Pod
    metadata: Json
    """A strategic merge patch, in which None removes a key."""
    done: str
    """What `respread cleanup` says of it afterwards."""
    verb: str = "editing pod"


@dataclass(frozen=True)
class EvictPod:
    subject: Pod
    done: str = "evicted"
    only_if_unchanged: bool = False
    """Otherwise, only its UID has to be as it was."""
    verb = "evicting pod"


@dataclass(frozen=True)
class ForceDelete:
    subject: Pod
    evidence: tuple[Evidence, ...]
    """Without proof, what shows that no second writer can reach its disks."""
    done = "force-deleted"
    verb = "deleting pod"


@dataclass(frozen=True)
class SetTaint:
    subject: Node
    taint: Taint
    present: bool

    @property
    def done(self) -> str:
        return f"{'added' if self.present else 'removed'} the taint {self.taint}"

    @property
    def verb(self) -> str:
        return "tainting node" if self.present else "untainting node"


@dataclass(frozen=True)
class LiftGate:
    subject: Pod
    move: PodMove | None = None
    """If it is that move's replacement, the destination is nominated first."""
    escape: "tuple[Write, ...]" = ()
    """What frees its workload in another way, if the gate cannot be lifted."""
    done = f"lifted the scheduling gate {GATE}"
    verb = "lifting the gate of pod"


@dataclass(frozen=True)
class ClearNomination:
    subject: Pod
    done = "cleared its nominated node"
    verb = "clearing the nomination of pod"


@dataclass(frozen=True)
class AskToConfirm:
    """An empty edit, in which the steering admission policy can show that it sees the move."""

    subject: PodMove
    otherwise: MoveStatus | None
    """What to record if this was its last chance."""
    done = "asked for its confirmation"
    verb = "confirming PodMove"


@dataclass(frozen=True)
class Disarm:
    subject: Record
    """A PodMove."""
    done = f"removed the label {GATE}"
    verb = "disarming PodMove"


@dataclass(frozen=True)
class CreateMigration:
    subject: PodMove
    hostname: str
    """The destination's value for that label, which need not be its name."""
    done = "created its migration"
    verb = "creating the migration of PodMove"


@dataclass(frozen=True)
class DeleteMigration:
    subject: Migration
    done = "deleted"
    verb = "deleting migration"


MigrationWrite = CreateMigration | DeleteMigration
SteeringWrite = LiftGate | ClearNomination | AskToConfirm | Disarm
Write = EditPod | EvictPod | ForceDelete | SetTaint | SteeringWrite | MigrationWrite
MoveStep = Write | MoveStatus | Wait
"""A status is one to be recorded."""
