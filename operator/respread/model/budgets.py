"""PodDisruptionBudgets."""

from msgspec import convert

from respread.model.objects import Json, Record, Wire, WireObject
from respread.model.selectors import Selector, WireSelector, parse_selector


class Budget(Record, frozen=True, kw_only=True):
    selector: Selector
    allowed: int
    short: bool
    """Whether it has fewer healthy pods than it asks for."""
    current: bool
    """Whether its controller has looked at this spec."""
    manager: str | None


class _Spec(Wire, frozen=True):
    selector: WireSelector | None = None


class _Status(Wire, frozen=True):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0


class _Budget(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_budget(body: Json) -> Budget:
    wire = convert(body, _Budget)
    current = wire.status.observed_generation >= wire.metadata.generation
    return Budget(
        **wire.metadata.identity(),
        selector=parse_selector(wire.spec.selector),
        allowed=wire.status.disruptions_allowed if current else 0,
        short=not current or wire.status.current_healthy < wire.status.desired_healthy,
        current=current and wire.status.observed_generation > 0,
        manager=wire.metadata.manager(),
    )
