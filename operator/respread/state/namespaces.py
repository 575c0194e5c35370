"""Namespaces and their ResourceQuotas.

A quota can reject the extra pod of a surge, a move that starts the new pod first.
"""

from collections.abc import Mapping
from decimal import Decimal

from msgspec import convert

from respread.meta import Json, Labels, Record, Selector, Wire, WireObject
from respread.meta.quantities import Quantity, parse_amounts
from respread.meta.selectors import Requirement
from respread.state.pods import says_do_not_move


class Namespace(Record, frozen=True, kw_only=True):
    labels: Labels
    do_not_move: bool = False


def parse_namespace(body: Json) -> Namespace:
    metadata = convert(body, WireObject).metadata
    return Namespace(
        **metadata.identity(), labels=metadata.labels, do_not_move=says_do_not_move(metadata)
    )


class ResourceQuota(Record, frozen=True, kw_only=True):
    scope: Selector
    """The quota's scopes, written as a label selector over scope names."""
    left: Mapping[str, Decimal]


class _Scope(Wire, frozen=True):
    scope_name: str
    operator: str
    values: tuple[str, ...] = ()


class _Scopes(Wire, frozen=True):
    match_expressions: tuple[_Scope, ...] = ()


class _Part(Wire, frozen=True):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _Scopes = _Scopes()


class _Quota(WireObject, frozen=True):
    spec: _Part = _Part()
    status: _Part = _Part()


def parse_quota(body: Json) -> ResourceQuota:
    wire = convert(body, _Quota)
    by_name = (_Scope(name, "Exists") for name in wire.spec.scopes)
    scopes = (*by_name, *wire.spec.scope_selector.match_expressions)
    used = parse_amounts(wire.status.used)
    return ResourceQuota(
        **wire.metadata.identity(),
        scope=Selector(tuple(Requirement(s.scope_name, s.operator, s.values) for s in scopes)),
        left={
            name: most - used.get(name, 0) for name, most in parse_amounts(wire.spec.hard).items()
        },
    )
