"""The results of a decision: a time to decide again, a reason not to act, or an API write.

The writes are plain data, and `kube.writes` sends them. A write that could do harm has a
precondition, so it fails if its object has changed since the decision. The exception is an
eviction, whose only precondition may be the pod's UID.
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
from respread.state.nodes import DRAIN, OUTAGES
from respread.watchdog.lease import AgentLease

Reason = TypeVar("Reason", bound=StrEnum)


@dataclass(frozen=True)
class Wait:
    until: datetime | None = None
    """When to decide again, even if the cluster has not changed."""


@dataclass(frozen=True)
class Blocker(Generic[Reason]):
    reason: Reason
    message: str
    until: datetime | None = None
    """When the blocker may expire, even if the cluster has not changed."""


class Evidence(NamedTuple):
    """An object that a decision depends on, or whose absence it depends on."""

    kind: Kind[Any]
    name: str
    namespace: str
    known: Record | None


@dataclass(frozen=True)
class EditPod:
    subject: Pod
    metadata: Json
    """A strategic merge patch of the pod's metadata, in which None removes a key."""
    done: str
    """The past-tense phrase that `respread cleanup` prints once the edit is made."""
    verb: str = "editing pod"


@dataclass(frozen=True)
class EvictPod:
    subject: Pod
    done: str = "evicted"
    only_if_unchanged: bool = False
    """If False, the only precondition is the pod's UID."""
    verb = "evicting pod"


@dataclass(frozen=True)
class ForceDelete:
    subject: Pod
    evidence: tuple[Evidence, ...]
    """For a force-delete without proof that the machine is off: the PVCs, volumes and other objects
    which show that no second copy can write to the pod's disks. They are read again before the
    delete. Empty with proof, or with allowSharedVolumes."""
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
class StoreOutages:
    subject: Node
    times: tuple[datetime, ...]
    """The new value of the node's annotation OUTAGES. If empty, the annotation is removed."""
    verb = "annotating node"

    @property
    def done(self) -> str:
        return f"{'set' if self.times else 'removed'} the annotation {OUTAGES}"


@dataclass(frozen=True)
class ForgetDrain:
    subject: Node
    done = f"removed the annotation {DRAIN}"
    verb = "annotating node"


@dataclass(frozen=True)
class CloseLease:
    """Fences a node by marking its watchdog agent's Lease as closed. The Lease is not deleted.

    The agent then stops feeding the watchdog device, so a machine that still runs resets itself.
    """

    subject: Node
    lease: AgentLease
    done = "closed the Lease of its watchdog agent"
    verb = "closing the watchdog's Lease of node"


@dataclass(frozen=True)
class LiftGate:
    subject: Pod
    move: PodMove | None = None
    """The move whose new pod this is, if any.

    The pod's nominatedNodeName is set to the move's destination before the gate is lifted.
    """
    escape: "tuple[Write, ...]" = ()
    """The writes to send if the gate cannot be lifted: remove the label GATE from the PodMoves and
    evict the gated pod, so that its controller creates one without a gate."""
    done = f"lifted the scheduling gate {GATE}"
    verb = "lifting the gate of pod"


@dataclass(frozen=True)
class ClearNomination:
    subject: Pod
    done = "cleared its nominated node"
    verb = "clearing the nomination of pod"


@dataclass(frozen=True)
class AskToConfirm:
    """An empty patch of a PodMove, to test whether the steering admission policy sees it.

    If so, the admission policy sets the PodMove's label GATE to CONFIRMED.
    """

    subject: PodMove
    otherwise: MoveStatus | None
    """The status that ends the move if this patch is not confirmed. None while there is still time
    to try again."""
    done = "asked for its confirmation"
    verb = "confirming PodMove"


@dataclass(frozen=True)
class Disarm:
    subject: Record
    """The PodMove whose label GATE is removed, so that no more new pods are gated for it."""
    done = f"removed the label {GATE}"
    verb = "disarming PodMove"


@dataclass(frozen=True)
class CreateMigration:
    subject: PodMove
    hostname: str
    """The destination's kubernetes.io/hostname label, which can differ from its name."""
    done = "created its migration"
    verb = "creating the migration of PodMove"


@dataclass(frozen=True)
class DeleteMigration:
    subject: Migration
    done = "deleted"
    verb = "deleting migration"


MigrationWrite = CreateMigration | DeleteMigration
SteeringWrite = LiftGate | ClearNomination | AskToConfirm | Disarm
FailoverWrite = ForceDelete | SetTaint | CloseLease
NodeWrite = StoreOutages | ForgetDrain
Write = EditPod | EvictPod | NodeWrite | FailoverWrite | SteeringWrite | MigrationWrite
MoveStep = Write | MoveStatus | Wait
"""The next step of a move. A MoveStatus means that this status should be stored."""
