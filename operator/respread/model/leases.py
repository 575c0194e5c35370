"""Leases: the heartbeats of kubelets, and our own leader election."""

from datetime import datetime

from msgspec import convert

from respread.model.objects import Json, Record, Wire, WireObject

NODE_LEASES = "kube-node-lease"


class Lease(Record, frozen=True, kw_only=True):
    holder: str
    renewed: datetime
    """By the API server's clock if it tells, since the holder's own may be far off."""


class _Spec(Wire, frozen=True):
    holder_identity: str = ""
    renew_time: datetime | None = None


class _Lease(WireObject, frozen=True):
    spec: _Spec = _Spec()


def parse_lease(body: Json) -> Lease:
    wire = convert(body, _Lease)
    metadata = wire.metadata
    claimed = None if metadata.managed_fields else wire.spec.renew_time
    renewed = (claimed or metadata.last_write()).replace(microsecond=0)
    return Lease(**metadata.identity(), holder=wire.spec.holder_identity, renewed=renewed)
