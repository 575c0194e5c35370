"""What stands between a stranded pod and its force-deletion. All the safety is on this page."""

from dataclasses import dataclass
from datetime import datetime

from respread.decisions.failover.guests import Guest, Rule, shared_storage
from respread.decisions.failover.outage import Outage
from respread.model.nodes import OUT_OF_SERVICE
from respread.model.policy import Release
from respread.model.reasons import Hold, PolicyReason
from respread.model.schema import timestamp


@dataclass(frozen=True)
class Held:
    reason: Hold
    message: str
    until: datetime | None = None
    """When time alone may end it."""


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


def vetoed(outage: Outage, lead: Rule) -> Held | None:
    rules = (lead, *(guest.rule for guest in outage.site.guests))
    return next(filter(None, (forbidden(rule, outage.site.now) for rule in rules)), None)


def forbidden(rule: Rule, now: datetime) -> Held | None:
    policy, stance = rule.policy, rule.policy.stance(now)
    if stance == PolicyReason.OBSERVING:
        return Held(Hold.OBSERVING, f"policy {policy.name} only observes")
    if stance != PolicyReason.ENFORCING:
        return Held(Hold.PAUSED, f"policy {policy.name} is paused", policy.paused_until)
    if rule.failover.release == Release.NEVER:
        return Held(Hold.RELEASE_NEVER, f"policy {policy.name} marks pods and never releases them")
    return None


def alive(outage: Outage) -> Held | None:
    if outage.is_silent:
        return None
    message = "the kubelet is alive, and so may its pods be; repair the node or power it off"
    return Held(Hold.KUBELET_ALIVE, message, outage.silent_from)


def storm(outage: Outage, rule: Rule) -> Held | None:
    if rule.policy.name in outage.site.calm:
        return None
    message = (
        f"more than {rule.failover.max_unhealthy_nodes} of the nodes are not Ready, which points "
        f"to the network or the control plane, so only a person's proof counts; {_advice(outage)}"
    )
    return Held(Hold.STORM, message)


def settling(outage: Outage, rule: Rule) -> Held | None:
    until = outage.site.calm[rule.policy.name] + rule.failover.after
    if until <= outage.site.now:
        return None
    message = (
        f"the view of the cluster is new, or a storm just ended; waiting until {timestamp(until)}"
    )
    return Held(Hold.SETTLING, message, until)


def _unproven(outage: Outage, guest: Guest) -> Held | None:
    failover, node = guest.rule.failover, outage.site.node
    if outage.proof:
        return None
    if failover.release == Release.WHEN_FENCED:
        doubted = (taint.key for taint in node.taints if taint.says_off)
        notes = "".join(f" ({key} may be older than its last sign of life)" for key in doubted)
        return Held(
            Hold.NO_PROOF, f"nothing proves that {node.name} is off{notes}; {_advice(outage)}"
        )
    risk = shared_storage(outage.site.snapshot, guest)
    if risk and not failover.allow_shared_volumes:
        message = f"{risk}, so it needs proof; {_advice(outage)}"
        return Held(Hold.SHARED_VOLUME, message)
    return None


def _advice(outage: Outage) -> str:
    return f"once the machine is powered off, run: respread confirm-off {outage.site.node.name}"
