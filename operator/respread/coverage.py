"""Finds the gaps in a DaemonSet's coverage.

A gap is a node where the DaemonSet should have a Ready pod and has none, or where its pod exists
but a taint would block a replacement.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from respread.api import Gap
from respread.api.schema import LabelSelector
from respread.messages import some_of
from respread.meta import Kinds
from respread.state import DaemonSet, Node, Pod, Snapshot, Taint
from respread.state.kinds import DAEMON_SET, READ_BY_ALL
from respread.state.selection import Assigned, selecting

READ_BY_COVERAGE: Kinds = (*READ_BY_ALL, DAEMON_SET)
TIME_TO_START = timedelta(minutes=5)

# These taints are meant to keep agents off the control plane.
_CONTROL_PLANE = tuple(f"node-role.kubernetes.io/{r}" for r in ("control-plane", "master", "etcd"))


class NodeGap(NamedTuple):
    node: str
    reason: Gap
    taints: tuple[Taint, ...] = ()
    counts_from: datetime | None = None
    """The gap is ignored until this time, because the pod may still be starting."""


class DaemonSetCoverage(Assigned, frozen=True, kw_only=True):
    gaps: tuple[NodeGap, ...]
    next_look: datetime | None

    @property
    def reason(self) -> Gap | None:
        return min((gap.reason for gap in self.gaps), key=list(Gap).index, default=None)

    @property
    def message(self) -> str:
        return f"{describe(self.gaps)}; for the fix, run: respread audit -n {self.namespace}"


def coverage_of(
    snapshot: Snapshot, daemon_set: DaemonSet, now: datetime
) -> DaemonSetCoverage | None:
    """The DaemonSet's gaps and its policy. None if no policy with `coverage` selects it."""
    selected = selecting(snapshot, daemon_set.namespace, [daemon_set.pod_labels])
    rivals = [(policy.name, spec.coverage) for policy, spec in selected if spec.coverage]
    if not rivals:
        return None
    gaps = list(gaps_of(snapshot, daemon_set, rivals[0][1].node_selector))
    later = [gap.counts_from for gap in gaps if gap.counts_from and gap.counts_from > now]
    return DaemonSetCoverage(
        uid=daemon_set.uid,
        name=daemon_set.name,
        namespace=daemon_set.namespace,
        policy=rivals[0][0],
        overridden=tuple(name for name, _ in rivals[1:]),
        gaps=tuple(gap for gap in gaps if not gap.counts_from or gap.counts_from <= now),
        next_look=min(later, default=None),
    )


def gaps_of(snapshot: Snapshot, daemon_set: DaemonSet, within: LabelSelector) -> Iterator[NodeGap]:
    pods = {pod.node: pod for pod in snapshot.pods_owned_by[daemon_set.uid] if pod.live}
    nodes = () if daemon_set.deleting else snapshot.nodes_by_readiness[True]
    for node in sorted(nodes, key=lambda node: node.name):
        is_meant = within.matches(node.labels) and daemon_set.node_rules.select(node)
        is_covered = is_meant and not node.deleting
        if is_covered and (gap := _gap_on(daemon_set, node, pods.get(node.name))):
            yield gap


def describe(gaps: Sequence[NodeGap]) -> str:
    def phrase(reason: Gap, own: list[NodeGap]) -> str:
        nodes = some_of(gap.node for gap in own)
        taints = some_of({str(taint) for gap in own for taint in gap.taints})
        return {
            Gap.WOULD_NOT_RETURN: f"it is on {nodes}, but the taint {taints} blocks a new pod",
            Gap.KEPT_OFF: f"it is kept off {nodes} by the taint {taints}",
            Gap.NO_READY_POD: f"it has no Ready pod on {nodes}",
        }[reason]

    groups = ((reason, [gap for gap in gaps if gap.reason == reason]) for reason in Gap)
    return "; ".join(phrase(reason, own) for reason, own in groups if own)


def _gap_on(daemon_set: DaemonSet, node: Node, pod: Pod | None) -> NodeGap | None:
    barring = daemon_set.node_rules.untolerated(node)
    lasting = tuple(taint for taint in barring if not _is_excused(taint))
    if pod and lasting:
        return NodeGap(node.name, Gap.WOULD_NOT_RETURN, lasting)
    if len(lasting) < len(barring) or (pod and pod.ready_since):
        return None
    if lasting:
        return NodeGap(node.name, Gap.KEPT_OFF, lasting)
    started = max(node.since, pod.created if pod else daemon_set.created)
    return NodeGap(node.name, Gap.NO_READY_POD, counts_from=started + TIME_TO_START)


def _is_excused(taint: Taint) -> bool:
    return taint.is_temporary or taint.key in _CONTROL_PLANE
