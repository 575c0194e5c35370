"""DaemonSets: the agents that belong on every node."""

from datetime import datetime

from msgspec import convert, structs

from respread.model.demands import needs_of
from respread.model.needs import NodeRules
from respread.model.nodes import Toleration
from respread.model.objects import LONG_AGO, Json, Labels, Record, Wire, WireObject
from respread.model.podspec import PodTemplate
from respread.model.selectors import Selector, WireSelector, parse_selector


def _tolerating(effect: str, *states: str) -> tuple[Toleration, ...]:
    return tuple(Toleration(f"node.kubernetes.io/{s}", "Exists", effect=effect) for s in states)


# The DaemonSet controller adds these to each pod.
_ALWAYS = _tolerating("NoExecute", "not-ready", "unreachable") + _tolerating(
    "NoSchedule", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"
)
_ON_HOST_NETWORK = _tolerating("NoSchedule", "network-unavailable")


class DaemonSet(Record, frozen=True, kw_only=True):
    selector: Selector
    pod_labels: Labels
    node_rules: NodeRules
    """Those that its pods get."""
    tolerations: tuple[Toleration, ...]
    """Those that its template lists."""
    created: datetime
    deleting: bool
    manager: str | None


class _Spec(Wire, frozen=True):
    selector: WireSelector | None = None
    template: PodTemplate = PodTemplate()


class _DaemonSet(WireObject, frozen=True):
    spec: _Spec = _Spec()


def parse_daemon_set(body: Json) -> DaemonSet:
    wire = convert(body, _DaemonSet)
    metadata, pod = wire.metadata, wire.spec.template
    rules = needs_of(pod.spec, metadata.namespace, pod.metadata.labels).node_rules
    added = _ALWAYS + (_ON_HOST_NETWORK if pod.spec.host_network else ())
    return DaemonSet(
        **metadata.identity(),
        selector=parse_selector(wire.spec.selector),
        pod_labels=pod.metadata.labels,
        node_rules=structs.replace(rules, tolerations=rules.tolerations + added),
        tolerations=rules.tolerations,
        created=metadata.creation_timestamp or LONG_AGO,
        deleting=metadata.deletion_timestamp is not None,
        manager=metadata.manager(),
    )
