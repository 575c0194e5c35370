"""Nodes, their taints, and the tolerations that answer them."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import convert

from respread.model.objects import (
    LONG_AGO,
    Condition,
    Json,
    Labels,
    Record,
    Wire,
    WireObject,
    ready_condition,
)
from respread.model.quantities import Quantity, parse_amounts, rounded


class Taint(Wire, frozen=True):
    key: str
    effect: str
    value: str = ""

    @property
    def is_hard(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Wire, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("", "Equal"):
            return self.value == taint.value
        return self.operator == "Exists"


class Node(Record, frozen=True, kw_only=True):
    labels: Labels
    taints: tuple[Taint, ...]
    cordoned: bool
    deleting: bool
    allocatable: Mapping[str, int]
    ready: bool
    since: datetime
    """When it last became Ready, or stopped being so."""

    @property
    def takes_pods(self) -> bool:
        return self.ready and not self.cordoned and not self.deleting


class _Spec(Wire, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class _Status(Wire, frozen=True):
    allocatable: dict[str, Quantity] = {}
    conditions: tuple[Condition, ...] = ()


class _Node(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_node(body: Json) -> Node:
    wire = convert(body, _Node)
    ready = ready_condition(wire.status.conditions)
    return Node(
        **wire.metadata.identity(),
        labels=wire.metadata.labels,
        taints=wire.spec.taints,
        cordoned=wire.spec.unschedulable,
        deleting=wire.metadata.deletion_timestamp is not None,
        allocatable=rounded(parse_amounts(wire.status.allocatable)),
        ready=ready.status == "True",
        since=ready.last_transition_time or wire.metadata.creation_timestamp or LONG_AGO,
    )
