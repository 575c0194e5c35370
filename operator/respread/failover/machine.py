"""The state machine of an outage. While the Node exists, nothing else decides its next status."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from respread.api import NodeFailover
from respread.api.v1alpha1.nodefailover import (
    FailoverStatus,
    PowerOnPhase,
)
from respread.decisions import CloseLease, FailoverWrite, ForceDelete, SetTaint
from respread.failover import fence, guards, power_on, release
from respread.failover.devices import Power
from respread.failover.events import (
    Answer,
    Ask,
    Effect,
    Event,
    LastCheck,
    Purpose,
    Refusal,
    RetractConfirmation,
    Switch,
)
from respread.failover.fates import caught_workloads
from respread.failover.outage import Outage
from respread.failover.proofs import FRESH_FOR
from respread.failover.summary import summarized


class Transition(NamedTuple):
    status: FailoverStatus
    effects: Sequence[Effect] = ()
    """To be carried out only once the status has been stored."""


def transition(record: NodeFailover, event: Event, now: datetime) -> Transition:
    outage = Outage(event.facts, record, now)
    match event.news:
        case Answer() as answer:
            return _on_answer(outage, answer)
        case LastCheck(Switch() as switch):
            return _before_switch(outage, switch)
        case LastCheck(ForceDelete() | SetTaint() | CloseLease() as call):
            due = _due_writes(outage)
            return Transition(record.status, [each for each in due if _is_same(each, call)])
        case Refusal() as refusal:
            return Transition(_on_refusal(outage, refusal))
    if record.spec.confirmed_off and not outage.is_confirmed and not outage.is_over:
        return Transition(record.status, [RetractConfirmation()])
    # The calls follow from the status that is stored, never from the new one.
    ask = _question(outage)
    calls = _due_writes(outage)
    return Transition(_next_status(outage), [*calls, ask] if ask else calls)


def _next_status(stored: Outage) -> FailoverStatus:
    """Computes the NodeFailover's next status. Each numbered step builds on the ones before."""
    earlier, facts = stored.status, stored.facts

    # 1. A sign of life ends all that rested on the node's silence.
    outage = stored
    if earlier.fence and (stored.is_over or stored.life != earlier.last_sign_of_life):
        outage = outage.recording(fence=fence.after_sign_of_life(earlier.fence))
    if not stored.is_over:
        policy = stored.node_policy.name if stored.node_policy else None
        silent_since = earlier.silent_since or min(stored.life.at, stored.record.spec.since)
        outage = outage.recording(
            last_sign_of_life=stored.life, silent_since=silent_since, policy=policy
        )

    # 2. A new record takes over a command that may be the very cause of its outage.
    if not earlier.last_sign_of_life and len(facts.records) > 1:
        taken_over = fence.inherited(facts.records[-2], facts.node, stored.record.spec.since)
        outage = outage.recording(fence=taken_over)

    # 3. Start a fence, or call one off. Note when the watchdog's Lease was closed.
    outage = outage.recording(fence=fence.started_or_called_off(outage))
    if (lease := facts.agent_lease) and lease.is_armed and not stored.is_over:
        closed_at = (earlier.watchdog_closed_at or outage.stamp) if lease.is_closed else None
        outage = outage.recording(watchdog_closed_at=closed_at)

    # 4. Follow the workloads. A proof that has been acted on is kept, to tell a false one later.
    workloads = caught_workloads(outage)
    outage = outage.recording(
        workloads=workloads,
        proof=outage.proof or (earlier.proof if release.has_acted(earlier) else None),
        holds_taint=release.holds_taint(outage, workloads),
        false_proof=earlier.false_proof or release.was_never_off(stored),
    )

    # 5. Start a power-on, or hold it. From its start, the fence is no proof any more.
    powering = power_on.started_or_held(outage)
    outage = outage.recording(power_on=powering)
    if powering and powering.phase == PowerOnPhase.POWERING_ON:
        outage = outage.recording(fence=fence.undone(outage.fence))

    return summarized(outage)


def _due_writes(outage: Outage) -> list[FailoverWrite]:
    lease = outage.facts.agent_lease
    writes: list[FailoverWrite] = [*release.due_calls(outage, guards.EVERY)]
    if lease and not lease.is_closed and not guards.bar_on_reset(outage, guards.EVERY):
        writes.append(CloseLease(outage.facts.node, lease))
    return writes


def _question(outage: Outage) -> Ask | None:
    if outage.is_over or outage.life != outage.status.last_sign_of_life:
        return None
    is_due = guards.has_stale_proof(outage) and bool(release.due_calls(outage, guards.SHOWN))
    return fence.question(outage, needs_fresh_proof=is_due) or power_on.question(outage)


def _on_answer(outage: Outage, answer: Answer) -> Transition:
    before = outage.status
    if answer.ask != _question(outage) or outage.now > answer.at + FRESH_FOR:
        return Transition(before)
    if answer.ask.purpose is Purpose.RENEW_PROOF:
        return Transition(before.replace(fence=fence.after_asking_again(outage, answer)))
    if answer.ask.purpose is Purpose.POWER_ON:
        (after, commands), power = power_on.after_answer(outage, answer), Power.ON
    else:
        fenced, commands = fence.after_answer(outage, answer)
        after, power = before.replace(fence=fenced), Power.OFF
    if not (commands and answer.level):
        return Transition(after)
    return Transition(after, [LastCheck(Switch(power, answer.level, answer, before, after))])


def _before_switch(outage: Outage, switch: Switch) -> Transition:
    """Checks the guards one last time before a power command is sent.

    Unlike an API write, which has a resourceVersion or UID precondition, a power command is carried
    out even if the cluster has changed since it was decided.
    """
    if not _is_as_recorded(outage.status, switch):
        return Transition(outage.status)
    bar_on = guards.bar_on_power_on if switch.power is Power.ON else guards.bar_on_power_off
    if bar_on(outage, guards.EVERY) or outage.now > switch.answer.at + FRESH_FOR:
        return Transition(_unsent(outage, switch))
    return Transition(outage.status, [switch])


def _on_refusal(outage: Outage, refusal: Refusal) -> FailoverStatus:
    switch, trouble = refusal.switch, refusal.trouble
    if not _is_as_recorded(outage.status, switch):
        return outage.status
    status = outage.status if trouble.retryable else _unsent(outage, switch)
    if switch.power is Power.ON:
        return power_on.after_trouble(status, switch.answer, trouble)
    if trouble.retryable or not status.fence:
        return status
    given_up = fence.given_up(status.fence, switch.answer, trouble.cause, outage.stamp)
    return status.replace(fence=given_up)


def _unsent(outage: Outage, switch: Switch) -> FailoverStatus:
    """Removes a command from the status.

    This happens only when the command is known to have reached no device.
    """
    before = switch.before
    as_it_was = before.fence.replace(on_at=outage.fence.on_at) if before.fence else None
    return outage.status.replace(fence=as_it_was, power_on=before.power_on)


def _is_as_recorded(status: FailoverStatus, switch: Switch) -> bool:
    return (status.fence, status.power_on) == (switch.after.fence, switch.after.power_on)


def _is_same(due: FailoverWrite, checked: FailoverWrite) -> bool:
    """Whether the call that is due now is the same as the one that is being checked.

    A force-delete without proof must also depend on the same PVCs, volumes and other objects that
    were just read from the API server.
    """
    if isinstance(due, ForceDelete) and isinstance(checked, ForceDelete):
        return due.subject.uid == checked.subject.uid and due.evidence in ((), checked.evidence)
    return due.verb == checked.verb
