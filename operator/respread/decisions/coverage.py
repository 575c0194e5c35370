"""The nodes that a DaemonSet should cover and does not, or would not after a reboot."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from respread.decisions.selection import Assigned, selecting
from respread.decisions.wording import some_of
from respread.model.daemonsets import DaemonSet
from respread.model.nodes import Node, Taint
from respread.model.pods import Pod
from respread.model.reasons import Gap
from respread.model.schema import LabelSelector
from respread.model.snapshot import Snapshot

TIME_TO_START = timedelta(minutes=5)

# Taints that go by themselves, and those that are meant to keep agents off the control plane.
_EXCUSED_KEYS = (
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/etcd",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/",
    "node.cluster.x-k8s.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/",
    "kubevirt.io/drain",
    "medik8s.io/drain",
    "remediation.medik8s.io/",
    "respread.io/",
)


class Hole(NamedTuple):
    node: str
    gap: Gap
    taints: tuple[Taint, ...] = ()
    counts_from: datetime | None = None
    """Until then, its pod may just be starting."""


class Agent(Assigned, frozen=True, kw_only=True):
    holes: tuple[Hole, ...]
    next_look: datetime | None

    @property
    def reason(self) -> Gap | None:
        return min((hole.gap for hole in self.holes), key=list(Gap).index, default=None)

    @property
    def message(self) -> str:
        return f"{describe(self.holes)}; for the fix, run: respread audit -n {self.namespace}"


def agent_of(snapshot: Snapshot, daemon_set: DaemonSet, now: datetime) -> Agent | None:
    """None if no policy checks the DaemonSet."""
    selected = selecting(snapshot, daemon_set.namespace, [daemon_set.pod_labels])
    rivals = [(policy.name, spec.coverage) for policy, spec in selected if spec.coverage]
    if not rivals:
        return None
    holes = list(holes_of(snapshot, daemon_set, rivals[0][1].node_selector))
    later = [hole.counts_from for hole in holes if hole.counts_from and hole.counts_from > now]
    return Agent(
        uid=daemon_set.uid,
        name=daemon_set.name,
        namespace=daemon_set.namespace,
        policy=rivals[0][0],
        overridden=tuple(name for name, _ in rivals[1:]),
        holes=tuple(hole for hole in holes if not hole.counts_from or hole.counts_from <= now),
        next_look=min(later, default=None),
    )


def holes_of(snapshot: Snapshot, daemon_set: DaemonSet, within: LabelSelector) -> Iterator[Hole]:
    pods = {pod.node: pod for pod in snapshot.pods_owned_by[daemon_set.uid] if pod.live}
    nodes = () if daemon_set.deleting else snapshot.nodes_by_readiness[True]
    for node in sorted(nodes, key=lambda node: node.name):
        is_meant = within.matches(node.labels) and daemon_set.node_rules.select(node)
        if (
            is_meant
            and not node.deleting
            and (hole := _hole(daemon_set, node, pods.get(node.name)))
        ):
            yield hole


def describe(holes: Sequence[Hole]) -> str:
    def phrase(gap: Gap, own: list[Hole]) -> str:
        nodes = some_of(hole.node for hole in own)
        taints = some_of({str(taint) for hole in own for taint in hole.taints})
        return {
            Gap.WOULD_NOT_RETURN: f"it runs on {nodes}, but the taint {taints} bars its return",
            Gap.KEPT_OFF: f"it is kept off {nodes} by the taint {taints}",
            Gap.NO_READY_POD: f"it has no Ready pod on {nodes}",
        }[gap]

    groups = ((gap, [hole for hole in holes if hole.gap == gap]) for gap in Gap)
    return "; ".join(phrase(gap, own) for gap, own in groups if own)


def _hole(daemon_set: DaemonSet, node: Node, pod: Pod | None) -> Hole | None:
    barring = daemon_set.node_rules.untolerated(node)
    lasting = tuple(taint for taint in barring if not _is_excused(taint))
    if pod and lasting:
        return Hole(node.name, Gap.WOULD_NOT_RETURN, lasting)
    if len(lasting) < len(barring) or (pod and pod.ready_since):
        return None
    if lasting:
        return Hole(node.name, Gap.KEPT_OFF, lasting)
    started = max(node.since, pod.created if pod else daemon_set.created)
    return Hole(node.name, Gap.NO_READY_POD, counts_from=started + TIME_TO_START)


def _is_excused(taint: Taint) -> bool:
    return taint.key.startswith(_EXCUSED_KEYS) or taint.key.endswith("/agent-not-ready")
