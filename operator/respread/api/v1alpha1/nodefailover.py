"""The NodeFailover: one outage of one node, and what was done about it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from pydantic import Field

from respread.api.reasons import Fate, Hold
from respread.api.schema import API_VERSION, Reference, Schema, Time, rule
from respread.api.v1alpha1.policy_status import Veto
from respread.meta import Json, Kind, Record
from respread.meta.objects import ManagedFields, Metadata

_FIXED = rule("self == oldSelf", "cannot be changed")


class FailoverPhase(StrEnum):
    STRANDED = "Stranded"
    FENCING = "Fencing"
    RELEASING = "Releasing"
    RELEASED = "Released"
    RECOVERED = "Recovered"


class ProofKind(StrEnum):
    CONFIRMED_OFF = "ConfirmedOff"
    FENCED = "Fenced"
    WATCHDOG = "Watchdog"
    CLOUD_SHUTDOWN = "CloudShutdown"
    OUT_OF_SERVICE = "OutOfService"


class Restart(StrEnum):
    AUTOMATIC = "Automatic"
    MANUAL = "Manual"
    REPLACED = "Replaced"


class FailoverSpec(Schema):
    """The node, and when its outage began."""

    node: Reference = Field(json_schema_extra=_FIXED)
    """The node."""
    since: Time = Field(json_schema_extra=_FIXED)
    """When the node stopped being Ready."""
    confirmed_off: bool = False
    """Set by an administrator to confirm that the machine is powered off. Suspended or unreachable
    is not off. Respread resets it if the node sends a heartbeat afterwards, or if Respread powers
    the machine on."""


class SignOfLife(Schema):
    at: Time
    """The latest moment at which the node may have been heard from."""
    boot_id: str = Field(alias="bootID")
    """The boot ID that its kubelet last reported."""
    heartbeat: Time | None = None
    """The time in its kubelet's last status, by the node's own clock."""


class Proof(Schema):
    kind: ProofKind
    """Where the proof comes from."""
    at: Time
    """When the proof that the machine is off was given."""
    boot_id: str = Field(alias="bootID")
    """The node's boot ID when the proof was given. If the node returns with the same boot ID, the
    machine was never off."""


class TriedLevel(Schema):
    name: str
    """The fence level's name: Redfish, or a set of fence agents such as `level 1`."""
    devices: str = ""
    """A digest of its devices' addresses, which identifies the level if its Secret is edited."""
    commanded: bool = False
    """Whether this level may have got a power-off command. Set once the level has reported On, just
    before the command is sent."""
    commanded_at: Time | None = None
    """When Respread was last about to send this level a power-off command."""
    outdated: bool | None = None
    """Whether the machine has had power since this level's power-off command. If so, a later report
    of Off is not taken as the result of that command."""
    restored: bool | None = None
    """Whether this fence level has reported On again while Respread powers the machine back on."""
    failure: str | None = None
    """Why this fence level did not prove that the machine is off."""


class FencePhase(StrEnum):
    ASKING = "Asking"
    POWERING_OFF = "PoweringOff"
    OFF = "Off"
    FAILED = "Failed"
    CALLED_OFF = "CalledOff"
    UNDONE = "Undone"


class Fence(Schema):
    phase: FencePhase | None = None
    """Asking while a level's power state is read, then PoweringOff, then Off. Otherwise Failed,
    CalledOff if Respread stopped the attempt, or Undone by a later power-on."""
    policy: str | None = None
    """The PlacementPolicy that began the last attempt, and decides on the power-on."""
    attempts: int = 0
    """How many fencing attempts have ended after a power-off command, or failed. Respread gives up
    after three."""
    started_at: Time | None = None
    """When the running fencing attempt turned to the level that it is trying now."""
    commanded_at: Time | None = None
    """When Respread was first about to send the current level a power-off command. The time is
    stored first, so the command may never have been sent."""
    first_command_at: Time | None = None
    """When Respread was first about to send any level a power-off command."""
    levels: list[TriedLevel] | None = None
    """The levels that got a command, failed or gave the proof; the latest last."""
    on_at: Time | None = None
    """When a fence level last reported that the machine has power. An out-of-service or shutdown
    taint from before then does not prove that it is off."""
    off_at: Time | None = None
    """When a level reported that the machine is off."""
    answered_at: Time | None = None
    """When the fence level that gave the proof last reported Off. After 15 s, Respread asks it
    again before releasing a pod on that proof."""
    failure: str | None = None
    """Why the last attempt failed."""
    failed_at: Time | None = None
    """When the last attempt failed."""

    @property
    def is_running(self) -> bool:
        return self.phase in (FencePhase.ASKING, FencePhase.POWERING_OFF)

    @property
    def to_restore(self) -> list[TriedLevel]:
        """The fence levels that may have got a power-off command from Respread, and have not
        reported On in a power-on since."""
        return [level for level in self.levels or () if level.commanded and not level.restored]

    @property
    def last_command_at(self) -> datetime | None:
        return max(filter(None, (level.commanded_at for level in self.levels or ())), default=None)


class PowerOnPhase(StrEnum):
    WAITING = "Waiting"
    STAYS_OFF = "StaysOff"
    POWERING_ON = "PoweringOn"
    POWERED_ON = "PoweredOn"
    FAILED = "Failed"
    RETURNED = "Returned"


class PowerOn(Schema):
    phase: PowerOnPhase
    """Waiting until it is safe, PoweringOn, PoweredOn, and Returned once the node is Ready. With
    StaysOff or Failed, a person has to power the machine on."""
    message: str
    """What the power-on waits for, or why it has stopped."""
    commanded_at: Time | None = None
    """When Respread was first about to send a power-on command. Earlier proof that the machine is
    off no longer counts."""
    started_at: Time | None = None
    """When the power-on turned to the fence level that it is restoring now, or was resumed after a
    wait."""
    sent_at: Time | None = None
    """When Respread was last about to send the current level a power-on command."""
    trouble: str | None = None
    """The last error from the fence level that is being powered on."""


class CaughtWorkload(Schema):
    kind: str
    """The workload's kind: a short name such as StatefulSet, or Kind.group."""
    namespace: str
    """The workload's namespace."""
    name: str
    """The name of the VM, or else of the pod."""
    owner: Reference
    """The VirtualMachineInstance that owned the pod, or else the pod's workload, such as its
    StatefulSet."""
    policy: str
    """The PlacementPolicy that applies to this workload."""
    pods: list[Reference]
    """The workload's old pods on the failed node."""
    restart: Restart
    """What happens once the old pods are gone: the workload restarts by itself (Automatic), needs a
    person (Manual), or is replaced under another name (Replaced)."""
    fate: Fate
    """What has become of the workload, such as Stranded or Running."""
    waiting_for: Hold | None = None
    """Why the workload's pods are not force-deleted or gone yet, such as NoProof."""
    message: str
    """What has become of the workload, and what to do."""
    obstacle: str | None = None
    """The error of the last API request for the workload's pods that was refused or went
    unanswered."""
    released_at: Time | None = None
    """When Respread first saw that the workload's old pods were gone."""
    node: str | None = None
    """The node on which the workload's new pod became Ready. Not updated afterwards."""
    running_at: Time | None = None
    """When the workload was Ready again, which ends its downtime."""
    left_at: Time | None = None
    """When Respread stopped following the workload, without having seen it run again."""

    @property
    def is_followed(self) -> bool:
        """After its node's return, a workload is followed until its pod is Ready too."""
        is_starting = self.fate == Fate.NODE_RETURNED and not (self.running_at or self.left_at)
        return is_starting or not self.fate.is_final

    @property
    def key(self) -> tuple[str, str, str]:
        return self.namespace, self.kind, self.name

    @property
    def whole(self) -> tuple[str, str]:
        """Identifies the workload or VM that this is a pod of. A VM's VMI has a new UID at each
        start, so a VM goes by its name."""
        return self.namespace, self.name if self.kind == "VirtualMachine" else self.owner.uid


class FailoverStatus(Schema):
    """How far the failover has come."""

    phase: FailoverPhase = FailoverPhase.STRANDED
    """Stranded, Fencing, Releasing, Released, and Recovered once the node is Ready again or
    deleted."""
    waiting_for: Hold | None = None
    """Why stranded pods are not force-deleted or gone yet, such as NoProof."""
    message: str | None = None
    """The state of the outage, and what to do."""
    deadline: Time | None = None
    """When the outage becomes overdue and needs a person. While pods are stranded, it is the time
    by which they should be gone; afterwards, by which the node should be back. Nothing is
    force-deleted because it passes."""
    obstacle: str | None = None
    """An API request for the node or a stranded pod that is refused or goes unanswered."""
    vetoed_by: Veto | None = None
    """Another policy, with a pod on this node, that blocks fencing the node or giving it the
    out-of-service taint."""
    policy: str | None = None
    """The PlacementPolicy that decides whether the node is fenced and tainted. Each workload's own
    policy decides whether its pods are force-deleted."""
    last_sign_of_life: SignOfLife | None = None
    """The node's last heartbeat. Only proof that came after it counts."""
    silent_since: Time | None = None
    """The node's last heartbeat before the outage. Kubernetes takes about a minute from then to
    call the node not Ready."""
    proof: Proof | None = None
    """The proof that the machine is off: the one that is valid now, or else the one that was acted
    on."""
    fence: Fence | None = None
    """How far powering the machine off has come."""
    power_on: PowerOn | None = None
    """How far powering the machine on again has come, under powerOn: AfterRelease."""
    watchdog_closed_at: Time | None = None
    """When Respread first saw its fencing order in the Lease of the node's watchdog agent. From
    then on, the machine will reset itself if it still has power. This is not proof yet."""
    holds_taint: bool = False
    """Whether Respread wants its out-of-service taint on the node. The taint itself is added or
    removed afterwards."""
    false_proof: bool = False
    """The node came back with its old boot ID after Respread acted on proof that it was off, so
    workloads may have run twice. The out-of-service taint stays until you delete this object."""
    recovered_at: Time | None = None
    """When the node was Ready again."""
    node_deleted_at: Time | None = None
    """When Respread closed this record because the Node was deleted."""
    workloads: list[CaughtWorkload] = Field(default=[])
    """The VMs and stateful pods that this outage stranded, and what became of each."""

    @property
    def pods_being_released(self) -> set[str]:
        """The UIDs of the pods that have their proof, and wait for nothing else."""
        if self.phase != FailoverPhase.RELEASING or not self.proof:
            return set()
        return {pod.uid for each in self.workloads if not each.waiting_for for pod in each.pods}

    @property
    def awaited(self) -> set[tuple[str, str]]:
        """The `whole` of each workload that is still followed."""
        return {each.whole for each in self.workloads if each.is_followed}

    @property
    def is_fencing(self) -> bool:
        return self.fence is not None and self.fence.is_running

    @property
    def power_on_at(self) -> datetime | None:
        return self.power_on.commanded_at if self.power_on else None

    @property
    def stranded(self) -> list[CaughtWorkload]:
        return [each for each in self.workloads if each.fate == Fate.STRANDED]

    def is_overdue(self, now: datetime) -> bool:
        return self.deadline is not None and self.deadline <= now


class NodeFailover(Record, frozen=True, kw_only=True):
    """Respread's record of one outage of one node."""

    created: datetime
    spec: FailoverSpec
    status: FailoverStatus
    confirmed_at: datetime | None
    """The time in the managedFields entry that owns `spec.confirmedOff`, which is that field
    manager's last write."""
    confirmer_wrote_more: bool
    """Whether that field manager owns other fields too. If so, `confirmed_at` may be the time of a
    later edit, and the confirmation may be older."""

    @property
    def is_open(self) -> bool:
        return self.status.phase != FailoverPhase.RECOVERED

    @property
    def may_be_off_on_our_command(self) -> bool:
        return self.is_open and bool(self.status.fence and self.status.fence.to_restore)


class _Write(ManagedFields, frozen=True):
    fields_v1: Any = None


class _Metadata(Metadata, frozen=True):
    managed_fields: tuple[_Write, ...] = ()


def parse_failover(body: Json) -> NodeFailover:
    metadata = msgspec.convert(body.get("metadata"), _Metadata)
    spec = FailoverSpec.model_validate(body.get("spec"))
    entries = (each for each in metadata.managed_fields if _is_confirmation(each))
    entry = next(entries, _Write()) if spec.confirmed_off else _Write()
    status = FailoverStatus.model_validate(body.get("status", {}))
    if status.fence and not status.fence.phase:
        status = _with_fence_phase(status, status.fence, spec)
    return NodeFailover(
        **metadata.identity(),
        created=metadata.created,
        spec=spec,
        status=status,
        confirmed_at=entry.time,
        confirmer_wrote_more=entry.fields_v1 != {"f:spec": {"f:confirmedOff": {}}},
    )


def _with_fence_phase(status: FailoverStatus, fence: Fence, spec: FailoverSpec) -> FailoverStatus:
    """Fills in `fence.phase` and `fence.levels` for a NodeFailover from an older version, which
    stored only timestamps."""
    if fence.started_at:
        phase = FencePhase.POWERING_OFF if fence.commanded_at else FencePhase.ASKING
    elif fence.off_at:
        phase = FencePhase.OFF
    elif status.power_on_at and not (fence.failed_at and fence.failed_at > status.power_on_at):
        phase = FencePhase.UNDONE
    else:
        phase = FencePhase.FAILED if fence.failure else FencePhase.CALLED_OFF
    levels = fence.levels or []
    if not levels and (fence.commanded_at or fence.off_at):  # Redfish was the only level.
        levels = [TriedLevel(name="Redfish", commanded=bool(fence.commanded_at or fence.attempts))]
    times = fence.commanded_at, fence.off_at, fence.failed_at, status.power_on_at, spec.since
    dated = {
        "commanded_at": next(filter(None, times)),
        "outdated": phase == FencePhase.UNDONE or None,
    }
    levels = [level.replace(**dated) if level.commanded else level for level in levels]
    fence = fence.replace(phase=phase, levels=levels or None, answered_at=fence.off_at)
    return status.replace(fence=fence)


def _is_confirmation(entry: _Write) -> bool:
    return "f:confirmedOff" in (entry.fields_v1 or {}).get("f:spec", {})


FAILOVER = Kind(API_VERSION, "NodeFailover", "nodefailovers", parse_failover, namespaced=False)
