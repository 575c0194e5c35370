"""Nodes, taints, tolerations and Leases."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self

from msgspec import ValidationError, convert, field, structs, to_builtins

from respread.api.v1alpha1.policy import EXCLUDE
from respread.meta import LONG_AGO, Json, Labels, Record, Wire, WireObject
from respread.meta.objects import Condition, Moment, bounded, ready_condition, shared
from respread.meta.quantities import Quantity, parse_amounts, rounded


class Taint(Wire, frozen=True):
    key: str
    effect: str
    value: str = ""
    time_added: Moment | None = None

    def is_like(self, other: "Taint") -> bool:
        return (self.key, self.value, self.effect) == (other.key, other.value, other.effect)

    @property
    def is_about_power(self) -> bool:
        return self.key in (SHUTDOWN, OUT_OF_SERVICE.key)

    @property
    def says_off(self) -> bool:
        """Whether this taint says that the machine is off, and Respread did not set it.

        That is the cloud provider's shutdown taint, or someone else's out-of-service taint.
        """
        return self.is_about_power and not self.is_like(OUT_OF_SERVICE)

    @property
    def is_hard(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    @property
    def is_temporary(self) -> bool:
        """Whether the taint is of a known kind that goes by itself, as after a start or a drain."""
        return self.key.startswith(_TEMPORARY) or self.key.endswith("/agent-not-ready")

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


NODE_LEASES = "kube-node-lease"
SHUTDOWN = "node.cloudprovider.kubernetes.io/shutdown"
CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
UNREACHABLE = tuple(Taint("node.kubernetes.io/unreachable", e) for e in ("NoSchedule", "NoExecute"))
STEER = Taint("respread.io/steer", "PreferNoSchedule")
OUT_OF_SERVICE = Taint("node.kubernetes.io/out-of-service", "NoExecute", "respread")
KUBEVIRT_DRAIN = "kubevirt.io/drain"
"""The key of the taint that has KubeVirt migrate a node's VMs."""
OUTAGES = "respread.io/outages"
"""A Node's annotation, with the times at which it returned from unplanned outages."""
DRAIN = "respread.io/drain"
"""A Node's annotation. While it is "true" and the node is cordoned, Respread empties the node."""
_MOST_OUTAGES = 8
_DRAINING = (CORDON.key, "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted")
_TEMPORARY = (
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/",
    "node.cluster.x-k8s.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/",
    KUBEVIRT_DRAIN,
    "medik8s.io/drain",
    "remediation.medik8s.io/",
    "respread.io/",
)
_REGISTERING = timedelta(seconds=5)
"""A Ready=False condition dated this soon after the Node's creation is taken as the initial one.

The margin allows for a kubelet's clock that runs ahead of the API server's.
"""


class Toleration(Wire, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def to_json(self) -> dict[str, object]:
        return {key: value for key, value in to_builtins(self).items() if value not in ("", None)}

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("", "Equal"):
            return self.value == taint.value
        if self.operator in ("Gt", "Lt") and all(map(_is_integer, (taint.value, self.value))):
            difference = int(taint.value) - int(self.value)
            return difference > 0 if self.operator == "Gt" else difference < 0
        return self.operator == "Exists"


def _is_integer(text: str) -> bool:
    """Whether Kubernetes would compare this text as a number: a 64-bit integer in its plain
    form."""
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text)) and -(2**63) <= int(text) < 2**63


class Node(Record, frozen=True, kw_only=True):
    labels: Labels
    taints: tuple[Taint, ...]
    cordoned: bool
    drain_requested: bool
    allocatable: Mapping[str, int]
    ready: bool
    since: datetime
    """When the node last became Ready, or stopped being Ready."""
    unknown_since: datetime | None
    """When the Ready condition became Unknown. None if it is not Unknown."""
    never_ready: bool
    """True if the node has never been Ready since it registered. False if it has, or may have."""
    boot_id: str
    system_uuid: str
    provider: str
    """The scheme of the node's providerID, such as `aws`. Empty if the node has no providerID."""
    conditions: frozenset[str]
    """The types of the node's conditions that are True, apart from Ready."""
    features: frozenset[str]
    """The node's status.declaredFeatures. A pod that needs one runs only on such nodes."""
    is_outage_planned: bool
    """While the node is not Ready, whether it was cordoned or shut down beforehand."""
    stored_outages: tuple[datetime, ...]
    """The times in the annotation OUTAGES."""
    unstored_outages: tuple[datetime, ...] = ()
    """The returns from unplanned outages that this process has seen, and the annotation lacks."""
    cordon_changed: datetime
    """When `is_draining` last changed, as far as is known. A Node does not record an uncordon."""
    # These two change with every heartbeat, so they are kept only while they matter.
    heartbeat: datetime | None
    written: datetime | None

    @property
    def excluded(self) -> bool:
        return self.labels.get(EXCLUDE) == "true"

    @property
    def is_draining(self) -> bool:
        """Whether the node is cordoned, or is being deleted or removed by an autoscaler."""
        return self.cordoned or self.is_being_removed

    @property
    def is_being_removed(self) -> bool:
        return self.deleting or any(taint.key in _DRAINING[1:] for taint in self.taints)

    @property
    def has_failed(self) -> bool:
        """Whether the node is in an unplanned outage."""
        return not (self.ready or self.never_ready or self.is_outage_planned)

    @property
    def outages(self) -> tuple[datetime, ...]:
        """When the node returned from its latest unplanned outages, oldest first."""
        return tuple(sorted(self.stored_outages + self.unstored_outages))[-_MOST_OUTAGES:]

    @property
    def lasting_taints(self) -> list[Taint]:
        """The NoSchedule taints that do not come from a cordon, a node condition or a start."""
        barring = (t for t in self.taints if t.effect == "NoSchedule" and not t.is_temporary)
        return [taint for taint in barring if not taint.key.startswith("node.kubernetes.io/")]

    def carries(self, taint: Taint) -> bool:
        return any(each.is_like(taint) for each in self.taints)

    def following(self, earlier: Self, now: datetime, gap: bool) -> Self:
        """Returns this Node with timestamps carried over from its previous version.

        Ready=False followed by Unknown is one outage, so `since` stays. A shutdown or
        out-of-service taint keeps the earliest time that is known for it.
        """

        def dated(taint: Taint) -> Taint:
            if not taint.is_about_power:
                return taint
            known = (each.time_added for each in earlier.taints if each.is_like(taint))
            times = taint.time_added, next(known, None if gap else self.written)
            return structs.replace(taint, time_added=min(filter(None, times), default=None))

        same_outage = not (self.ready or earlier.ready or gap)
        since = earlier.since if same_outage else self.since
        is_unchanged = bool(self.unknown_since) and self.unknown_since == earlier.unknown_since
        seen = earlier.unstored_outages + (self.since,) * (earlier.has_failed and self.ready)
        return structs.replace(
            self,
            since=since,
            is_outage_planned=(self if self.ready or earlier.ready else earlier).is_outage_planned,
            unstored_outages=tuple(
                t for t in seen[-_MOST_OUTAGES:] if t not in self.stored_outages
            ),
            cordon_changed=now
            if self.is_draining != earlier.is_draining
            else earlier.cordon_changed,
            never_ready=earlier.never_ready and (self.never_ready or same_outage or is_unchanged),
            taints=tuple(map(dated, self.taints)),
        )

    @property
    def takes_pods(self) -> bool:
        return self.ready and not self.cordoned and not self.deleting


def places_differently(before: Record | None, after: Record | None) -> bool:
    """Whether a node was added or removed, or changed in a way that affects scheduling."""

    def firm(node: Record | None) -> Node | None:
        if not isinstance(node, Node):
            return None
        hard = tuple(taint for taint in node.taints if taint.is_hard)
        return structs.replace(node, version=0, taints=hard, heartbeat=None, written=None)

    return firm(before) != firm(after)


class _Spec(Wire, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False
    provider_id: str = field(name="providerID", default="")


class _Info(Wire, frozen=True):
    boot_id: str = field(name="bootID", default="")
    system_uuid: str = field(name="systemUUID", default="")


class _Status(Wire, frozen=True):
    node_info: _Info = _Info()
    allocatable: dict[str, Quantity] = {}
    conditions: tuple[Condition, ...] = ()
    declared_features: tuple[str, ...] = ()


class WireNode(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_node(body: Json) -> Node:
    wire = convert(body, WireNode)
    ready = ready_condition(wire.status.conditions)
    since = bounded(ready.last_transition_time or wire.metadata.created)
    needs_dating = any(taint.is_about_power for taint in wire.spec.taints)
    drains = [taint for taint in wire.spec.taints if taint.key in _DRAINING]
    is_planned = drains or wire.spec.unschedulable or "node is shutting down" in ready.message
    holding = frozenset(each.type for each in wire.status.conditions if each.status == "True")
    return Node(
        **wire.metadata.identity(),
        labels=wire.metadata.labels,
        taints=wire.spec.taints,
        cordoned=wire.spec.unschedulable,
        drain_requested=wire.metadata.annotations.get(DRAIN, "").lower() == "true",
        allocatable=rounded(parse_amounts(wire.status.allocatable)),
        ready=ready.status == "True",
        since=since,
        unknown_since=since if ready.status == "Unknown" else None,
        never_ready=_is_as_registered(ready, since, wire.metadata.created),
        conditions=shared(holding - {"Ready"}),
        features=shared(frozenset(wire.status.declared_features)),
        is_outage_planned=bool(is_planned),
        stored_outages=_parse_times(wire.metadata.annotations.get(OUTAGES, "")),
        cordon_changed=bounded(max((t.time_added or LONG_AGO for t in drains), default=LONG_AGO)),
        boot_id=wire.status.node_info.boot_id,
        system_uuid=wire.status.node_info.system_uuid,
        provider=shared(wire.spec.provider_id.partition("://")[0]),
        heartbeat=None if ready.status == "True" else ready.last_heartbeat_time,
        written=wire.metadata.last_write() if needs_dating else None,
    )


def _parse_times(text: str) -> tuple[datetime, ...]:
    """Anyone who may edit the Node can spoil the annotation, so a wrong entry is skipped."""
    times = set()
    for each in filter(None, text.split(",")[-_MOST_OUTAGES:]):
        with suppress(ValidationError):
            times.add(bounded(convert(each.strip(), Moment)))
    return tuple(sorted(times))


def _is_as_registered(ready: Condition, since: datetime, created: datetime) -> bool:
    """Whether the Ready condition still has its initial value, so that the node was never Ready.

    A kubelet registers its Node with Ready=False. A Node that something else created has no Ready
    condition, or one with the reason NodeStatusNeverUpdated.
    """
    if ready.status == "False":
        return since <= created + _REGISTERING
    return not ready.status or ready.reason == "NodeStatusNeverUpdated"


class Lease(Record, frozen=True, kw_only=True):
    holder: str
    renewed: datetime
    """When the Lease was last renewed.

    The API server's time is used if known, since the holder's clock may be far off.
    """


class _LeaseSpec(Wire, frozen=True):
    holder_identity: str = ""
    renew_time: datetime | None = None


class _Lease(WireObject, frozen=True):
    spec: _LeaseSpec = _LeaseSpec()


def parse_lease(body: Json) -> Lease:
    wire = convert(body, _Lease)
    metadata = wire.metadata
    claimed = None if metadata.managed_fields else wire.spec.renew_time
    renewed = (claimed or metadata.last_write()).replace(microsecond=0)
    return Lease(**metadata.identity(), holder=wire.spec.holder_identity, renewed=renewed)
