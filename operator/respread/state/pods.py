"""Pods."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

import durationpy
from msgspec import convert, structs

from respread.meta import Json, Labels, Owner, Record, Wire, WireObject
from respread.meta.objects import (
    Condition,
    Metadata,
    Moment,
    bounded,
    ready_condition,
    shared,
    shared_labels,
)
from respread.state.needs import Needs, needs_of
from respread.state.nodes import UNREACHABLE
from respread.state.podspec import Container, ContainerStatus, PodSpec

STRANDED = "respread.io/stranded"
LAUNCHER = {"kubevirt.io": "virt-launcher"}
TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
SURGE = "respread.io/surge"
"""The label that a surge, a move that starts the new pod first, puts on pods.

On the old pod, which is detached from its ReplicaSet, the value is its pod-template-hash. On a new
pod that is to be deleted because the surge is undone, the value is EXTRA.
"""
EXTRA = "extra"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
LOWEST_COST = "-2147483647"
OWN_COST = "respread.io/deletion-cost"
"""The annotation that saves an EXTRA pod's own pod-deletion-cost, so that it can be restored."""

DO_NOT_MOVE = "respread.io/do-not-move"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_LONGEST_KEPT = timedelta(days=100 * 365)
_NO_REFUSAL = Condition()
_NO_FAILURE = ("", "ContainerCreating", "PodInitializing", "Completed")

# Annotations that ask for a pod to be left in place, with the value that says so (None: any).
_KEEP_IN_PLACE = {
    DO_NOT_MOVE: "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    DO_NOT_DISRUPT: "true",
    "descheduler.alpha.kubernetes.io/prefer-no-eviction": None,
}


class Pod(Record, frozen=True, kw_only=True):
    labels: Labels
    owner: Owner | None
    detached_from: str | None
    """The UID of the pod's Deployment, if a surge has detached the pod from its ReplicaSet."""
    is_extra: bool
    own_cost: str | None
    """The pod's own pod-deletion-cost annotation, ignoring a value that Respread has set."""
    node: str
    """The pod's spec.nodeName. Empty until the pod is bound."""
    nominated_node: str
    """The pod's status.nominatedNodeName."""
    why_pending: str
    """The scheduler's own message, while it finds no node for the pod."""
    unschedulable_since: datetime | None
    """When the scheduler first found no node for the pod. None once it has one."""
    gated: bool
    """Whether the pod has Respread's scheduling gate. Other gates do not count."""
    created: datetime
    ready_since: datetime | None
    unready_since: datetime | None
    """When the pod stopped being Ready, or was created if it never has been."""
    failure: str
    """The kubelet's word for what fails, such as CrashLoopBackOff. Empty if nothing does."""
    force_deleted: bool
    """Whether it was deleted with no grace period. Without a finalizer, it is about to vanish."""
    has_finalizers: bool
    finished: bool
    needs: Needs
    claims: tuple[str, ...]
    ephemeral_claims: tuple[str, ...]
    read_only_claims: tuple[str, ...]
    written_share: str | None
    """The name of a writable volume, declared in the pod without a PVC, that another node could
    also write to, such as an NFS share. None if there is none."""
    kept_by: str | None
    """The annotation that forbids moving this pod, if it has one."""
    kept_until: datetime | None
    """If the annotation DO_NOT_DISRUPT is a duration, that long after the pod's start."""

    @property
    def live(self) -> bool:
        return not (self.deleting or self.finished)

    @property
    def recency(self) -> tuple[datetime, str]:
        """A sort key that puts the newest pod last. The name breaks ties within one second."""
        return self.created, self.name

    @property
    def progress(self) -> str:
        """Why a new pod is not running yet, as the end of a sentence, such as `is Pending`."""
        if self.node:
            return f"is not yet running on {self.node}"
        return "is Pending" + (f": {self.why_pending}" if self.why_pending else "")

    @property
    def written_claims(self) -> list[str]:
        return [name for name in self.claims if name not in self.read_only_claims]

    @property
    def is_detached(self) -> bool:
        return self.detached_from is not None and TEMPLATE_HASH not in self.labels

    def as_detached(self) -> "Pod":
        labels = {SURGE if key == TEMPLATE_HASH else key: v for key, v in self.labels.items()}
        return structs.replace(self, labels=labels)

    @property
    def is_launcher(self) -> bool:
        return self.labels.get("kubevirt.io") == LAUNCHER["kubevirt.io"]

    @property
    def is_hotplug(self) -> bool:
        return self.labels.get("kubevirt.io") == "hotplug-disk"


def is_never_evicted(pod: Pod) -> bool:
    """Whether the pod tolerates the unreachable:NoExecute taint with no tolerationSeconds."""
    return pod.needs.node_rules.seconds_under(UNREACHABLE[-1]) is None


def newest_of(pods: Iterable[Pod]) -> Pod:
    return max(pods, key=lambda pod: pod.recency)


class _Status(Wire, frozen=True):
    phase: str = ""
    reason: str = ""
    nominated_node_name: str = ""
    start_time: Moment | None = None
    resize: str = ""
    """Before Kubernetes 1.33, what the condition PodResizePending says."""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class WirePod(WireObject, frozen=True):
    spec: PodSpec = PodSpec()
    status: _Status = _Status()


def parse_pod(body: Json) -> Pod:
    wire = convert(body, WirePod)
    metadata, spec, status = wire.metadata, wire.spec, wire.status
    created = metadata.created
    ready = ready_condition(status.conditions)
    is_ready, since = ready.status == "True", bounded(ready.last_transition_time or created)
    refusal = _NO_REFUSAL if spec.node_name else _scheduled_condition(status)
    statuses = status.container_statuses + status.init_container_statuses
    detached_from, annotations = _detached_from(metadata), metadata.annotations
    return Pod(
        **metadata.identity(),
        labels=shared_labels(metadata.labels),
        owner=None if detached_from and _is_detached(metadata) else metadata.controller(),
        detached_from=detached_from,
        is_extra=metadata.labels.get(SURGE) == EXTRA
        and annotations.get(DELETION_COST) == LOWEST_COST,
        own_cost=annotations.get(OWN_COST if SURGE in metadata.labels else DELETION_COST),
        node=shared(spec.node_name),
        nominated_node=status.nominated_node_name,
        why_pending=refusal.message.partition(" preemption:")[0].rstrip(".,")[:300],
        unschedulable_since=bounded(refusal.last_transition_time or created)
        if refusal.reason == "Unschedulable"
        else None,
        gated=spec.gated,
        created=created,
        ready_since=since if is_ready else None,
        unready_since=None if is_ready else since,
        failure="" if is_ready else _failure(status, statuses),
        force_deleted=metadata.deletion_grace_period_seconds == 0,
        has_finalizers=bool(metadata.finalizers),
        finished=status.phase in ("Succeeded", "Failed"),
        needs=needs_of(_as_granted(spec, status), metadata.namespace, metadata.labels, statuses),
        claims=_claims(spec, metadata.name),
        ephemeral_claims=tuple(f"{metadata.name}-{v.name}" for v in spec.volumes if v.ephemeral),
        read_only_claims=_read_only_claims(spec),
        written_share=_written_share(spec),
        kept_by=keep_in_place_annotation(annotations),
        kept_until=_kept_until(annotations, status.start_time or created),
    )


def _failure(status: _Status, statuses: Iterable[ContainerStatus]) -> str:
    words = (s.state.waiting.reason or s.state.terminated.reason for s in statuses)
    failures = (word for word in (status.reason, *words) if word not in _NO_FAILURE)
    return next(failures, "Failed" if status.phase == "Failed" else "")


def _as_granted(spec: PodSpec, status: _Status) -> PodSpec:
    """If the kubelet has refused a resize for good, the spec with the resources that it granted."""
    refusals = (each.reason for each in status.conditions if each.type == "PodResizePending")
    if "Infeasible" not in (status.resize, *refusals):
        return spec
    granted = {
        s.name: s.resources for s in status.container_statuses + status.init_container_statuses
    }

    def sized(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            structs.replace(c, resources=granted.get(c.name, c.resources)) for c in containers
        )

    return structs.replace(
        spec, containers=sized(spec.containers), init_containers=sized(spec.init_containers)
    )


def _kept_until(annotations: Labels, started: datetime) -> datetime | None:
    if text := annotations.get(DO_NOT_DISRUPT):
        with suppress(durationpy.DurationError, OverflowError):  # Such as "true" or "false".
            return bounded(started) + min(durationpy.from_str(text), _LONGEST_KEPT)
    return None


def _scheduled_condition(status: _Status) -> Condition:
    return next((each for each in status.conditions if each.type == "PodScheduled"), _NO_REFUSAL)


def _is_detached(metadata: Metadata) -> bool:
    """Whether the pod's controller is its Deployment, which replaces no pod by itself."""
    owner = metadata.controller()
    return TEMPLATE_HASH not in metadata.labels and owner is not None and owner.kind == "Deployment"


def _detached_from(metadata: Metadata) -> str | None:
    """The UID of the pod's Deployment, if a surge has detached the pod from its ReplicaSet.

    A surge adds the SURGE label and an owner reference to the Deployment in one write. A pod that
    has only one of the two was therefore not detached by Respread.
    """
    moved_hash = metadata.labels.get(SURGE)
    if not moved_hash or metadata.labels.get(TEMPLATE_HASH, moved_hash) != moved_hash:
        return None
    return next((o.uid for o in metadata.owner_references if o.kind == "Deployment"), None)


def _claims(spec: PodSpec, pod_name: str) -> tuple[str, ...]:
    return tuple(
        claim.claim_name or f"{pod_name}-{volume.name}"
        for volume in spec.volumes
        if (claim := volume.persistent_volume_claim or volume.ephemeral)
    )


def _read_only_claims(spec: PodSpec) -> tuple[str, ...]:
    uses = [claim for volume in spec.volumes if (claim := volume.persistent_volume_claim)]
    written = {claim.claim_name for claim in uses if not claim.read_only}
    return tuple(claim.claim_name for claim in uses if claim.claim_name not in written)


def _written_share(spec: PodSpec) -> str | None:
    shares = (v for v in spec.volumes if v.inline_share and not v.inline_share.read_only)
    return next((volume.name for volume in shares), None)


def keep_in_place_annotation(annotations: Labels) -> str | None:
    for key, value in _KEEP_IN_PLACE.items():
        if key in annotations and value in (None, annotations[key].lower()):
            return key
    return None


def says_do_not_move(metadata: Metadata) -> bool:
    return metadata.annotations.get(DO_NOT_MOVE, "").lower() == "true"
