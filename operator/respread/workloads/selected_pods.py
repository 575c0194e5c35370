"""Counts the pods that each policy selects, and those that no policy spreads or fails over."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from respread.api.v1alpha1.policy import Failover, PolicySpec, Spread
from respread.api.v1alpha1.policy_status import Unhandled
from respread.messages import count_of, some_of
from respread.state import Pod, Snapshot
from respread.state.selection import selecting
from respread.workloads import member_of
from respread.workloads.census import is_sole_replica, lasts
from respread.workloads.launchers import as_replica, runs_its_vm
from respread.workloads.owners import kinds_of

_MOST_LISTED = 20


@dataclass
class SelectedPods:
    pods: int = 0
    spread: Counter[str] = field(default_factory=Counter)
    """Counts of the pods that no policy spreads, by the entry in `workloads` that would cover
    them."""
    failover: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    """Counts, by kind, of the pods that are not failed over because their node does not match
    failover.nodeSelector, or is labelled respread.io/exclude."""
    left_out_nodes: set[str] = field(default_factory=set)
    unhandled_nodes: set[str] = field(default_factory=set)
    """The nodes with a selected VM or stateful pod that no policy would fail over, because of its
    kind or its node."""


def selected_pods_in(snapshot: Snapshot, namespace: str) -> dict[str, SelectedPods]:
    """The counts of selected and unhandled pods in the namespace, by policy name."""
    found = defaultdict[str, SelectedPods](SelectedPods)
    selected: dict[int, dict[str, PolicySpec]] = {}  # Replicas share one copy of their labels.
    for pod in snapshot.pods_in[namespace] if snapshot.policies_over(namespace) else ():
        if pod.finished or (pod.is_launcher and pod.live and not runs_its_vm(snapshot, pod)):
            continue
        if pod.is_launcher or id(pod.labels) not in selected:
            labels = pod.labels, as_replica(snapshot, pod).labels
            found_by = selecting(snapshot, namespace, labels)
            selected[id(pod.labels)] = {policy.name: spec for policy, spec in found_by}
        specs = selected[id(pod.labels)]
        for name in specs:
            found[name].pods += 1
        if specs and lasts(pod) and (kinds := kinds_of(snapshot, pod)):
            for name in _failing_to_spread(snapshot, pod, kinds, specs):
                found[name].spread[kinds[0]] += 1
            _count_failover(snapshot, pod, kinds, specs, found)
    return dict(found)


def total_selected(policy: str, namespaces: Iterable[dict[str, SelectedPods]]) -> SelectedPods:
    total = SelectedPods()
    for each in filter(None, (by_policy.get(policy) for by_policy in namespaces)):
        total.pods += each.pods
        total.spread += each.spread
        total.failover += each.failover
        total.left_out += each.left_out
        total.left_out_nodes |= each.left_out_nodes
        total.unhandled_nodes |= each.unhandled_nodes
    return total


def unhandled(pods: Counter[str]) -> list[Unhandled]:
    """The counts as entries for the status, the kind with the most pods first."""
    kinds = sorted(pods, key=lambda kind: (-pods[kind], kind))[:_MOST_LISTED]
    return [Unhandled(kind=kind, pods=pods[kind]) for kind in kinds]


def selects_nothing(snapshot: Snapshot, spec: PolicySpec, counts: SelectedPods) -> str | None:
    if not any(spec.namespace_selector.matches(each.labels) for each in snapshot.namespaces):
        return "namespaceSelector matches no namespace"
    load = spec.spread.load if spec.spread else None
    fencing = spec.failover.fencing if spec.failover else None
    parts = {"load": load, "failover": spec.failover, "fencing": fencing, "coverage": spec.coverage}
    for name, section in parts.items():
        selector = section.node_selector if section else None
        if selector and not any(selector.matches(node.labels) for node in snapshot.nodes):
            return f"{name}.nodeSelector matches no node"
    # A DaemonSet that is kept off every node has no pod.
    agents = (selecting(snapshot, ds.namespace, [ds.pod_labels]) for ds in snapshot.daemon_sets)
    is_in_use = counts.pods or (
        spec.coverage and any(s is spec for each in agents for _, s in each)
    )
    if is_in_use:
        return None
    is_narrowed = spec.pod_selector.parsed.requirements
    if is_narrowed:
        return "podSelector matches no pod in its namespaces"
    return "its namespaces have no unfinished pod"


def advice(counts: SelectedPods) -> list[str]:
    lacking = [
        f"to handle {count_of(pods.total(), 'more pod')}, add {some_of(pods)} to {name}.workloads"
        for name, pods in (("spread", counts.spread), ("failover", counts.failover))
        if pods
    ]
    if counts.left_out:
        lacking.append(
            f"no policy fails over {count_of(counts.left_out.total(), 'pod')} on "
            f"{some_of(counts.left_out_nodes)}: the node does not match failover.nodeSelector, or "
            "is labelled respread.io/exclude; if that is only because it has no fence device, "
            "leave it out of fencing.nodeSelector instead"
        )
    return lacking


def _count_failover(
    snapshot: Snapshot,
    pod: Pod,
    kinds: tuple[str, ...],
    specs: dict[str, PolicySpec],
    found: dict[str, SelectedPods],
) -> None:
    sections = {name: spec.failover for name, spec in specs.items() if spec.failover}
    if not sections or not (node := snapshot.nodes.named(pod.node)) or not member_of(snapshot, pod):
        return
    listing = {name for name, each in sections.items() if set(kinds) & set(each.workloads)}
    on_node = {name for name, each in sections.items() if each.looks_after(node.labels)}
    if listing & on_node:
        return
    for name in on_node:
        found[name].failover[kinds[0]] += 1
    for name in listing:
        found[name].left_out[kinds[0]] += 1
        found[name].left_out_nodes.add(node.name)
    for name in on_node | listing:
        found[name].unhandled_nodes.add(node.name)


def _failing_to_spread(
    snapshot: Snapshot, pod: Pod, kinds: tuple[str, ...], specs: dict[str, PolicySpec]
) -> list[str]:
    """The names of the policies that should report the pod as one that nothing spreads."""

    def is_listed(sections: Iterable[Spread | Failover | None]) -> bool:
        return any(kind in each.workloads for each in sections if each for kind in kinds)

    spreads = {name: spec.spread for name, spec in specs.items() if spec.spread}
    if not pod.live or is_listed(spreads.values()):
        return []
    # One replica cannot be spread. If it is failed over, it has not been overlooked either.
    is_failed_over = is_listed(spec.failover for spec in specs.values())
    return [] if is_failed_over and is_sole_replica(snapshot, pod) else list(spreads)
