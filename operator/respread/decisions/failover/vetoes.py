"""A fence or a taint hits a whole node, so one policy's pods there can stop another policy."""

from collections.abc import Sequence
from datetime import datetime

from respread.decisions.failover.guests import Guest, Rule
from respread.model.nodefailover import Veto
from respread.model.reasons import PolicyReason

_LIFT = "to lift that, set its failover.veto to false"


def standing_veto(guests: Sequence[Guest], now: datetime) -> Veto | None:
    for guest in guests:
        if guest.rule.has_a_say(now) and not guest.rule.releases(now):
            why = {
                PolicyReason.ENFORCING: "never releases",
                PolicyReason.OBSERVING: "only observes",
            }.get(guest.rule.policy.stance(now), "is paused")
            return _veto(guest, why, f"bars the fence and the taint; {_LIFT}")
    return None


def veto_over(rule: Rule, guests: Sequence[Guest], now: datetime) -> Veto | None:
    """What would stop this rule on a node with these guests, the highest first."""
    if not rule.releases(now):
        return None
    if veto := standing_veto(guests, now):
        return veto
    highest = next((guest for guest in guests if guest.rule.has_a_say(now)), None)
    if highest and rule.failover.fencing and not highest.rule.failover.fencing:
        remedy = f"give it fencing too, or give {rule.policy.name} a higher priority"
        return _veto(highest, "ranks higher and does not fence", f"bars the fence; {remedy}")
    return None


def _veto(guest: Guest, why: str, effect: str) -> Veto:
    policy, pod = guest.rule.policy.name, guest.pods[-1]
    message = f"policy {policy} {why}, and its pod {pod.namespace}/{pod.name} {effect}"
    return Veto(policy=policy, namespace=pod.namespace, pod=pod.name, message=message)
