"""The phases of a power-on, which undoes every power-off command that may have reached a device.

(none) -> Waiting, StaysOff          a guard bars it for a while, or until a person acts
Waiting, StaysOff -> PoweringOn      no guard does; and back, if one does again
PoweringOn -> PoweredOn, Failed      every commanded level reports power, or one does not in time
any -> Returned                      the node is Ready
"""

from respread.api.v1alpha1.nodefailover import (
    FailoverStatus,
    Fence,
    FencePhase,
    PowerOn,
    PowerOnPhase,
)
from respread.failover import fence as fences
from respread.failover import guards
from respread.failover.devices import Power, Trouble
from respread.failover.events import Answer, Ask, Purpose
from respread.failover.members import failover_policy
from respread.failover.outage import Outage

_HAS_POWER = "the machine has power; its node is not Ready yet"
_FINAL = (PowerOnPhase.POWERED_ON, PowerOnPhase.FAILED)
_NEED_A_PERSON = frozenset({guards.Lasts.UNTIL_A_PERSON_ACTS})


def started_or_held(outage: Outage) -> PowerOn | None:
    """Starts the power-on or holds it, as the guards say.

    Only a device's answer, or the node's return, ends it.
    """
    earlier, fence, commanded_at = outage.status.power_on, outage.fence, outage.status.power_on_at

    def resting(phase: PowerOnPhase, message: str) -> PowerOn:
        return PowerOn(phase=phase, message=message, commanded_at=commanded_at)

    if outage.is_over:
        return resting(PowerOnPhase.RETURNED, _is_back(fence)) if commanded_at else None
    if fence.phase == FencePhase.UNDONE:
        if commanded_at and outage.life.at >= commanded_at:
            return resting(PowerOnPhase.POWERED_ON, _HAS_POWER)
        if earlier and earlier.phase in _FINAL:
            return earlier
    if not commanded_at and not _is_in_question(outage):
        return None
    if bar := guards.bar_on_power_on(outage, _NEED_A_PERSON):
        message = f"the machine stays off, as {bar.message}; power it on when it should return"
        return resting(PowerOnPhase.STAYS_OFF, message)
    if bar := guards.bar_on_power_on(outage, guards.SHOWN):
        return resting(PowerOnPhase.WAITING, f"the machine is not powered on yet, as {bar.message}")
    if earlier and earlier.phase == PowerOnPhase.POWERING_ON:
        return earlier
    started = resting(PowerOnPhase.POWERING_ON, "the machine is being powered on")
    return started.replace(started_at=outage.stamp)


def question(outage: Outage) -> Ask | None:
    """The level to ask next.

    Levels are restored in reverse order, since a BMC answers only once its PDU outlet is on.
    """
    power_on, policy = outage.status.power_on, outage.power_on_policy
    spec, levels = policy.failover.fencing if policy else None, outage.fence.to_restore
    if spec and levels and power_on and power_on.phase == PowerOnPhase.POWERING_ON:
        return Ask(Purpose.POWER_ON, spec, outage.life, levels[-1])
    return None


def after_answer(outage: Outage, answer: Answer) -> tuple[FailoverStatus, bool]:
    """Applies a device's answer.

    Also returns whether a power-on command is now stored, and should be sent.
    """
    status, report, now = outage.status, answer.report, outage.stamp
    power_on, timeout = status.power_on, answer.ask.fencing.timeout
    assert power_on
    if answer.level and report is Power.ON:
        fence = fences.noting(outage.fence, answer.level, restored=True).replace(on_at=now)
        power_on = power_on.replace(started_at=now, sent_at=None, trouble=None)
        if not fence.to_restore:
            power_on = _ended(power_on, PowerOnPhase.POWERED_ON, _HAS_POWER)
        return status.replace(fence=fence, power_on=power_on), False
    # The time in which no replica was there to try does not count.
    is_late = now >= max(power_on.started_at or now, outage.facts.seeing_since) + timeout
    if isinstance(report, Trouble):
        return after_trouble(status, answer, report, is_late=is_late), False
    if is_late and power_on.sent_at:
        cause = "; ".join(filter(None, ("it did not report On in time", power_on.trouble)))
        return after_trouble(status, answer, Trouble(cause, retryable=False)), False
    is_due = fences.is_resend_due(power_on.sent_at, timeout, now)
    if not is_due or guards.bar_on_power_on(outage, guards.EVERY):
        return status, False
    commanded = power_on.replace(commanded_at=power_on.commanded_at or now, sent_at=now)
    return status.replace(power_on=commanded), True


def after_trouble(
    status: FailoverStatus, answer: Answer, trouble: Trouble, *, is_late: bool = False
) -> FailoverStatus:
    """Applies an error during a power-on. A retryable one is only noted until the timeout, since a
    BMC that has just cut the power may not be ready yet. Otherwise the power-on ends as Failed."""
    assert status.power_on
    cause = f"{answer.level.name}: {trouble.cause}" if answer.level else trouble.cause
    if trouble.retryable and not is_late:
        return status.replace(power_on=status.power_on.replace(trouble=trouble.cause))
    message = f"the machine could not be powered on: {cause}"
    return status.replace(power_on=_ended(status.power_on, PowerOnPhase.FAILED, message))


def _is_back(fence: Fence) -> str:
    """A machine boots on one of its supplies, and a Ready node gets no more power commands."""
    if names := ", ".join(level.name for level in fence.to_restore):
        return f"the machine came back before {names} reported On; check that no supply is off"
    return "the machine is back"


def _is_in_question(outage: Outage) -> bool:
    """Whether the NodeFailover should have a `status.powerOn`.

    Under `powerOn: Never` it gets no new one. A machine that stays off is then reported when the
    NodeFailover's deadline passes.
    """
    fence = outage.fence
    if fence.is_running or not (fence.phase == FencePhase.OFF or fence.to_restore):
        return False
    policy_is_gone = not failover_policy(outage.facts.snapshot, fence.policy)
    return bool(outage.power_on_policy or outage.status.power_on or policy_is_gone)


def _ended(power_on: PowerOn, phase: PowerOnPhase, message: str) -> PowerOn:
    return PowerOn(phase=phase, message=message, commanded_at=power_on.commanded_at)
