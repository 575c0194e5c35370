"""What stands between a stranded pod and its force-deletion."""

from collections.abc import Iterator

from respread.api import Hold
from respread.api.v1alpha1.policy import Release
from respread.decisions import Blocker
from respread.failover import fencing
from respread.failover.guards import advice, alive, forbidden, settling, storm, vetoed
from respread.failover.members import StatefulMember
from respread.failover.outage import Outage
from respread.failover.proofs import void_taints
from respread.failover.writers import shared_storage
from respread.state import Pod
from respread.state.nodes import OUT_OF_SERVICE
from respread.workloads import adapter_for


def holds(outage: Outage) -> list[tuple[StatefulMember, Blocker[Hold] | None]]:
    """For each stranded member. None means that its pods may be force-deleted now."""
    unfenced = None if outage.proof else _why_unfenced(outage)
    return [(member, _hold_on(outage, member, unfenced)) for member in outage.stranded]


def may_taint(outage: Outage) -> bool:
    """The taint evicts every pod on the node, so all of their policies have a veto."""
    state, node_policy, proof = outage.state, outage.node_policy, outage.proof
    if not node_policy or not proof or vetoed(outage, node_policy) or alive(outage):
        return False
    if any(taint.says_off and taint.key == OUT_OF_SERVICE.key for taint in state.node.taints):
        return False
    return outage.is_confirmed or not (storm(outage, node_policy) or settling(outage, node_policy))


def _hold_on(
    outage: Outage, member: StatefulMember, unfenced: Blocker[Hold] | None
) -> Blocker[Hold] | None:
    policy = member.policy
    if blocker := forbidden(policy, outage.state.now) or alive(outage):
        return blocker
    if outage.is_confirmed:
        return None
    return storm(outage, policy) or _unproven(outage, member, unfenced) or settling(outage, policy)


def _why_unfenced(outage: Outage) -> Blocker[Hold] | None:
    fence = fencing.fence_now(outage)
    if fence and fence.is_running:
        return Blocker(Hold.FENCING, f"{outage.state.node.name} is being powered off")
    return fencing.fence_objection(outage) if fencing.is_needed(outage) else None


def _unproven(
    outage: Outage, member: StatefulMember, unfenced: Blocker[Hold] | None
) -> Blocker[Hold] | None:
    failover, node = member.policy.failover, outage.state.node
    if outage.proof:
        return None
    if unfenced and unfenced.reason in (Hold.FENCING, Hold.SETTLING):
        return unfenced
    if failover.release == Release.WHEN_FENCED:
        notes = list(void_taints(node))
        notes += [f"not fenced: {unfenced.message}"] if unfenced else []
        message = "; ".join((f"nothing proves that {node.name} is off", *notes, advice(outage)))
        return Blocker(Hold.NO_PROOF, message)
    snapshot = outage.state.snapshot
    if why := adapter_for(member.who.kind).needs_proof(snapshot, member.pods[-1]):
        return Blocker(Hold.NO_PROOF, f"{why}, so it needs proof; {advice(outage)}")
    risk = shared_storage(snapshot, member)
    if risk and not failover.allow_shared_volumes:
        message = f"{risk}, so it needs proof; {advice(outage)}"
        return Blocker(Hold.SHARED_VOLUME, message)
    return None


def consequences(outage: Outage) -> Iterator[tuple[Pod, str]]:
    """What a confirmation would do to each pod on the node."""
    state = outage.state
    policies = {pod.uid: member.policy for member in state.members for pod in member.pods}
    taints = outage.node_policy is not None and not vetoed(outage, outage.node_policy)
    for pod in sorted(state.snapshot.pods_on[state.node.name], key=lambda p: (p.namespace, p.name)):
        blocker = forbidden(policies[pod.uid], state.now) if pod.uid in policies else None
        if pod.uid in policies and not blocker:
            yield pod, "force-deleted"
        elif taints and (pod.deleting or not pod.needs.node_rules.tolerate(OUT_OF_SERVICE)):
            why = blocker.message if blocker else "not selected"
            yield pod, f"{why}, but removed by the out-of-service taint"
        else:
            yield pod, f"stays: {blocker.message}" if blocker else "stays"
