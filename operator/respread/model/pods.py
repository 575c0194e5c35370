"""Pods."""

from datetime import datetime

from msgspec import convert

from respread.model.demands import needs_of
from respread.model.needs import Needs
from respread.model.objects import (
    LONG_AGO,
    Condition,
    Json,
    Labels,
    Owner,
    Record,
    Wire,
    WireObject,
    ready_condition,
    shared,
    shared_labels,
)
from respread.model.podspec import ContainerStatus, PodSpec

# Annotations that ask for a pod to be left in place, with the value that says so (None: any).
_KEEP_IN_PLACE = {
    "respread.io/do-not-move": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
    "descheduler.alpha.kubernetes.io/prefer-no-eviction": None,
}


class Pod(Record, frozen=True, kw_only=True):
    labels: Labels
    owner: Owner | None
    node: str
    """Empty until it is bound."""
    nominated_node: str
    """Where the scheduler is making room for it."""
    created: datetime
    ready_since: datetime | None
    terminating: bool
    finished: bool
    needs: Needs
    claims: tuple[str, ...]
    kept_by: str | None
    """The annotation that asks for it to stay where it is."""

    @property
    def live(self) -> bool:
        return not (self.terminating or self.finished)

    @property
    def is_launcher(self) -> bool:
        return self.labels.get("kubevirt.io") == "virt-launcher"


class _Status(Wire, frozen=True):
    phase: str = ""
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class _Pod(WireObject, frozen=True):
    spec: PodSpec = PodSpec()
    status: _Status = _Status()


def parse_pod(body: Json) -> Pod:
    wire = convert(body, _Pod)
    metadata, spec, status = wire.metadata, wire.spec, wire.status
    created = metadata.creation_timestamp or LONG_AGO
    ready = ready_condition(status.conditions)
    statuses = status.container_statuses + status.init_container_statuses
    return Pod(
        **metadata.identity(),
        labels=shared_labels(metadata.labels),
        owner=metadata.controller(),
        node=shared(spec.node_name),
        nominated_node=status.nominated_node_name,
        created=created,
        ready_since=(ready.last_transition_time or created) if ready.status == "True" else None,
        terminating=metadata.deletion_timestamp is not None,
        finished=status.phase in ("Succeeded", "Failed"),
        needs=needs_of(spec, metadata.namespace, metadata.labels, statuses),
        claims=_claims(spec, metadata.name),
        kept_by=_kept_by(metadata.annotations),
    )


def _claims(spec: PodSpec, pod_name: str) -> tuple[str, ...]:
    return tuple(
        claim.claim_name or f"{pod_name}-{volume.name}"
        for volume in spec.volumes
        if (claim := volume.persistent_volume_claim or volume.ephemeral)
    )


def _kept_by(annotations: Labels) -> str | None:
    for key, value in _KEEP_IN_PLACE.items():
        if key in annotations and value in (None, annotations[key].lower()):
            return key
    return None
