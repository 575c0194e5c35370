"""Services, of which only the selector matters."""

from msgspec import convert

from respread.model.objects import Json, Record, Wire, WireObject
from respread.model.selectors import NOTHING, Selector


class Service(Record, frozen=True, kw_only=True):
    selector: Selector


class _Spec(Wire, frozen=True):
    selector: dict[str, str] = {}


class _Service(WireObject, frozen=True):
    spec: _Spec = _Spec()


def parse_service(body: Json) -> Service:
    wire = convert(body, _Service)
    selector = Selector.equal_to(wire.spec.selector) if wire.spec.selector else NOTHING
    return Service(**wire.metadata.identity(), selector=selector)
