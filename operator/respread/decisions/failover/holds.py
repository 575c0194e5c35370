"""What stands between a stranded pod and its force-deletion."""

from respread.decisions.failover import fencing
from respread.decisions.failover.guards import (
    Held,
    advice,
    alive,
    forbidden,
    settling,
    storm,
    vetoed,
)
from respread.decisions.failover.guests import Guest
from respread.decisions.failover.outage import Outage
from respread.decisions.failover.proofs import void_taints
from respread.decisions.failover.writers import shared_storage
from respread.model.nodes import OUT_OF_SERVICE
from respread.model.policy_spec import Release
from respread.model.reasons import Hold


def hold_on(outage: Outage, guest: Guest) -> Held | None:
    """None means that its pods may be force-deleted now."""
    rule = guest.rule
    if held := forbidden(rule, outage.site.now) or alive(outage):
        return held
    if outage.is_confirmed:
        return None
    return storm(outage, rule) or _unproven(outage, guest) or settling(outage, rule)


def may_taint(outage: Outage) -> bool:
    """The taint evicts every pod on the node, so all of their policies have a veto."""
    site, lead, proof = outage.site, outage.lead, outage.proof
    if not lead or not proof or vetoed(outage, lead) or alive(outage):
        return False
    if any(taint.says_off and taint.key == OUT_OF_SERVICE.key for taint in site.node.taints):
        return False
    return outage.is_confirmed or not (storm(outage, lead) or settling(outage, lead))


def _unproven(outage: Outage, guest: Guest) -> Held | None:
    failover, node = guest.rule.failover, outage.site.node
    if outage.proof:
        return None
    fence = fencing.fence_now(outage)
    if fence and fence.is_running:
        return Held(Hold.FENCING, f"{node.name} is being powered off")
    unfenced = fencing.objection(outage) if fencing.is_needed(outage) else None
    if unfenced and unfenced.reason in (Hold.FENCING, Hold.SETTLING):
        return unfenced
    if failover.release == Release.WHEN_FENCED:
        notes = list(void_taints(node))
        notes += [f"not fenced: {unfenced.message}"] if unfenced else []
        message = "; ".join((f"nothing proves that {node.name} is off", *notes, advice(outage)))
        return Held(Hold.NO_PROOF, message)
    risk = shared_storage(outage.site.snapshot, guest)
    if risk and not failover.allow_shared_volumes:
        message = f"{risk}, so it needs proof; {advice(outage)}"
        return Held(Hold.SHARED_VOLUME, message)
    return None
