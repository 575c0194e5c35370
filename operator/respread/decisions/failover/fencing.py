"""When a machine may be powered off."""

from respread.decisions.failover.guards import Held, alive, settling, storm, vetoed
from respread.decisions.failover.outage import Outage
from respread.model.nodefailover import Fence
from respread.model.nodes import CORDON, Node
from respread.model.reasons import Hold
from respread.model.schema import timestamp

MOST_ATTEMPTS = 3
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def fence_now(outage: Outage) -> Fence | None:
    """Starts an attempt, or calls one off. The attempt itself ends it in success or failure."""
    earlier = outage.record.status
    fence = earlier.fence
    if fence and (outage.is_over or outage.life != earlier.last_sign_of_life):
        fence = fence.ended().but(off_at=None)
    if fence and fence.is_running:
        goes_on = is_needed(outage) and (fence.commanded_at or not objection(outage))
        return fence if goes_on else fence.ended()
    if is_needed(outage) and not objection(outage):
        return (fence or Fence()).but(
            started_at=outage.site.now.replace(microsecond=0), off_at=None
        )
    return fence


def is_needed(outage: Outage) -> bool:
    lead = outage.lead
    is_due = any(guest.rule == lead for guest in outage.stranded)
    return bool(lead and lead.failover.fencing and is_due and not outage.proof)


def objection(outage: Outage) -> Held | None:
    """None means that the command may be sent now."""
    lead = outage.lead
    if not lead or not lead.failover.fencing or not is_needed(outage):
        return Held(Hold.NO_PROOF, "no fence is called for")
    if held := vetoed(outage, lead) or alive(outage) or storm(outage, lead):
        return held
    if why := _spared(outage, lead.failover.fencing.allow_control_plane):
        return Held(Hold.NO_PROOF, why)
    fence = outage.record.status.fence or Fence()
    if fence.attempts >= MOST_ATTEMPTS:
        cause = fence.failure or "the node stirred"
        return Held(Hold.NO_PROOF, f"{cause}; gave up after {fence.attempts} attempts")
    if fence.failure and fence.failed_at and not fence.is_running:
        retry_at = fence.failed_at + lead.failover.after
        if outage.site.now < retry_at:
            message = f"{fence.failure}; next try at {timestamp(retry_at)}"
            return Held(Hold.NO_PROOF, message, retry_at)
    return settling(outage, lead) or _anothers_turn(outage)


def _spared(outage: Outage, allow_control_plane: bool) -> str | None:
    node = outage.site.node
    if not allow_control_plane and not node.labels.keys().isdisjoint(_CONTROL_PLANE):
        return "it is a control-plane node, and allowControlPlane is not set"
    if node.cordoned and not _cordoned_since_outage(node, outage):
        return "it was cordoned before its outage, so it is in maintenance"
    if any("medik8s.io/" in taint.key for taint in node.taints):
        return "another remediator is working on it"
    return None


def _cordoned_since_outage(node: Node, outage: Outage) -> bool:
    times = (taint.time_added for taint in node.taints if taint.is_like(CORDON))
    return any(time and time > max(node.since, outage.record.spec.since) for time in times)


def _anothers_turn(outage: Outage) -> Held | None:
    for other in outage.site.snapshot.failovers_fencing[True]:
        if other.uid != outage.record.uid:
            return Held(Hold.FENCING, f"{other.spec.node.name} is being fenced first")
    for unknown in outage.site.snapshot.unreadable_of["NodeFailover"]:
        if unknown.may_be_fencing:
            message = f"NodeFailover {unknown.name}, which cannot be read, may be fencing its node"
            return Held(Hold.FENCING, message)
    return None
