"""The guards that releasing, tainting and fencing share."""

from dataclasses import dataclass
from datetime import datetime

from respread.decisions.failover.guests import Rule
from respread.decisions.failover.outage import Outage
from respread.decisions.failover.vetoes import standing_veto
from respread.model.policy_spec import Release
from respread.model.reasons import Hold, PolicyReason
from respread.model.schema import timestamp


@dataclass(frozen=True)
class Held:
    reason: Hold
    message: str
    until: datetime | None = None
    """When time alone may end it."""


def vetoed(outage: Outage, lead: Rule) -> Held | None:
    """Whether the node may be neither fenced nor tainted."""
    site = outage.site
    if standing_veto(site.guests, site.now):
        return Held(Hold.NO_PROOF, "another policy vetoes it")
    return forbidden(lead, site.now)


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
        f"to the network or the control plane, so only a person's proof counts; {advice(outage)}"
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


def advice(outage: Outage) -> str:
    return f"once the machine is powered off, run: respread confirm-off {outage.site.node.name}"
