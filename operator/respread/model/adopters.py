"""Jobs and ReplicationControllers, which matter only because they adopt pods with no controller."""

from msgspec import convert

from respread.model.objects import Json, Record, Wire, WireObject
from respread.model.selectors import NOTHING, Selector, WireSelector, parse_selector
from respread.model.services import parse_service


class Adopter(Record, frozen=True, kw_only=True):
    kind: str
    selector: Selector


class _Spec(Wire, frozen=True):
    manual_selector: bool = False
    selector: WireSelector | None = None


class _Job(WireObject, frozen=True):
    spec: _Spec = _Spec()


def parse_job(body: Json) -> Adopter:
    """A generated selector holds the Job's UID, and matches no other's pod."""
    wire = convert(body, _Job)
    selector = parse_selector(wire.spec.selector) if wire.spec.manual_selector else NOTHING
    return Adopter(**wire.metadata.identity(), kind="Job", selector=selector)


def parse_replication_controller(body: Json) -> Adopter:
    """Its selector has the form of a Service's."""
    identity = convert(body, WireObject).metadata.identity()
    return Adopter(**identity, kind="ReplicationController", selector=parse_service(body).selector)
