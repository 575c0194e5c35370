"""Which nodes a policy drains, and the request to move one pod off such a node."""

from collections.abc import Sequence
from dataclasses import dataclass

from respread.api import Cause, PodMove, Unmet
from respread.api.v1alpha1.policy import DrainMode, MethodName, Spread
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks.off_limits import dependents_of
from respread.rebalance.checks.protection import over_quota
from respread.rebalance.planners.placement import PlacedRequest, waived_for
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.state.nodes import KUBEVIRT_DRAIN
from respread.state.pods import TEMPLATE_HASH
from respread.workloads.launchers import vmi_of

# The pod has to go anyway. In a rolling reboot, the node that has just returned is the best place.
_WAIVED = frozenset(
    {
        Unmet.DRAINING,
        Unmet.SETTLING,
        Unmet.REPACKED,
        Unmet.NODE_NOT_STABLE,
        Unmet.MOVES_PAUSED,
        Unmet.OUTSIDE_WINDOW,
        Unmet.HOURLY_LIMIT,
    }
)


def is_drained(node: Node, spread: Spread) -> bool:
    """Whether a policy with this `spread` moves its pods off the node.

    An autoscaler that removes a node has its own plan for the pods, so it is left to it.
    """
    if not node.cordoned or node.is_being_removed or spread.drain == DrainMode.NEVER:
        return False
    return node.drain_requested or spread.drain == DrainMode.WHEN_CORDONED


def drained_nodes(snapshot: Snapshot) -> list[Node]:
    spreads = [policy.spread for policy in snapshot.policies if policy.spread]
    found = (n for n in snapshot.nodes_cordoned[True] if any(is_drained(n, s) for s in spreads))
    return sorted(found, key=lambda node: node.name)


def is_evacuated(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod runs a VM that KubeVirt has been asked to migrate, by a taint or an
    eviction."""
    vmi, node = vmi_of(snapshot, pod), snapshot.nodes.named(pod.node)
    if not vmi or not node or vmi.unmigratable:
        return False
    is_tainted = any(taint.key == KUBEVIRT_DRAIN for taint in node.taints)
    return vmi.is_evacuating or (is_tainted and eviction_strategy(snapshot, pod) != "None")


def eviction_strategy(snapshot: Snapshot, launcher: Pod) -> str:
    sources = filter(None, (vmi_of(snapshot, launcher), *snapshot.installations))
    return next(filter(None, (each.eviction_strategy for each in sources)), "None")


@dataclass(frozen=True, kw_only=True)
class DrainRequest(PlacedRequest):
    source: Node

    @property
    def earlier_moves(self) -> list[PodMove]:
        """Only this pod's own, so that neither an earlier drain nor a sibling holds it back."""
        drains = (move for move in self.candidate.history if move.spec.cause == Cause.DRAIN)
        return [move for move in drains if move.spec.pod.uid == self.pods[0].uid]

    def objection(self) -> Blocker[Unmet] | None:
        candidate, (pod,) = self.candidate, self.pods
        if is_evacuated(candidate.snapshot, pod):
            return Blocker(Unmet.WAITING_TO_MIGRATE, "KubeVirt is evacuating the VM")
        # A quota may be full only for a moment, and the preview has then promised no downtime.
        may_surge = candidate.spread.method != MethodName.EVICT and TEMPLATE_HASH in pod.labels
        if may_surge and len(candidate.replicas) < 2 and (why := over_quota(candidate, pod)):
            return Blocker(Unmet.CANNOT_SURGE, f"it is the only replica, and {why}")
        return None

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        # Steering taints would also deflect the pods that somebody else's drain evicts.
        return super().unhelpful_nodes(pod) if self.source.drain_requested else 0

    def harmful_nodes(self, pod: Pod) -> NodeSet:
        """The cordoned nodes, where a pod that tolerates a cordon could land."""
        return self.candidate.snapshot.node_index.cordoned


def drain_request(candidate: Candidate, pod: Pod, node: Node, order: Sequence[str]) -> DrainRequest:
    snapshot, index = candidate.snapshot, candidate.snapshot.node_index
    dependents = (other for other, _ in dependents_of(snapshot, pod))
    return DrainRequest(
        candidate,
        Cause.DRAIN,
        f"node {node.name} is being drained",
        [pod],
        union(map(index.named, order)),
        waives=_WAIVED | waived_for(pod),
        is_required=True,
        # Someone who only cordons a node has not agreed to any downtime.
        accepts_downtime=node.drain_requested,
        may_abandon=frozenset(o.uid for o in dependents if index.named(o.node) & index.cordoned),
        order=order,
        source=node,
    )
