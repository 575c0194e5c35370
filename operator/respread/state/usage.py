"""The resource usage of nodes and pods, as metrics.k8s.io reports it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import durationpy
from msgspec import Struct, convert

from respread.meta import Json, Wire, WireObject
from respread.meta.objects import Moment
from respread.meta.quantities import Quantity, parse_amounts, rounded, total


class Reading(Struct, frozen=True):
    start: datetime
    end: datetime
    amounts: Mapping[str, int]


@dataclass(frozen=True)
class Usage:
    nodes: Mapping[str, Reading] = field(default_factory=dict)
    """The latest reading of each node."""
    settled: Mapping[str, Reading] = field(default_factory=dict)
    """For each node, the latest reading that no move to or from that node has disturbed."""
    pods: Mapping[str, Reading] = field(default_factory=dict)
    """The latest reading of each pod, by `namespace/name`."""
    trouble: str | None = None


UNREAD = Usage(trouble="the metrics API has not been read")


class _Container(Wire, frozen=True):
    usage: dict[str, Quantity] = {}


class _Metrics(WireObject, frozen=True):
    timestamp: Moment
    window: str = "0s"
    usage: dict[str, Quantity] = {}
    containers: tuple[_Container, ...] = ()


def parse_reading(body: Json) -> tuple[str, Reading]:
    """Parses a NodeMetrics or PodMetrics object into a key and a reading.

    The key is the node's name, or the pod's `namespace/name`.
    """
    wire = convert(body, _Metrics)
    parts = (wire.usage, *(container.usage for container in wire.containers))
    window: timedelta = durationpy.from_str(wire.window)
    amounts = rounded(total(map(parse_amounts, parts)))
    reading = Reading(wire.timestamp - window, wire.timestamp, amounts)
    return "/".join(filter(None, (wire.metadata.namespace, wire.metadata.name))), reading
