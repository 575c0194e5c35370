"""The phases of a fence.

    (none), CalledOff, Failed, Undone -> Asking      no guard bars a power-off
    Asking -> PoweringOff                            a level has power, and gets the command
    Asking, PoweringOff -> Off                       it reports an Off that counts
    Asking, PoweringOff -> Asking, Failed            it is given up, for the next level if any
    Asking -> CalledOff                              a guard bars the power-off
    PoweringOff -> CalledOff                         a sign of life, or no policy fences any more
    Off -> CalledOff                                 the level does not repeat its Off
    Off, CalledOff, Failed -> Undone                 the machine has power again, or is to get it

No phase forgets a command: a level stays `commanded` for as long as the record lasts.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from respread.api import NodeFailover
from respread.api.v1alpha1.nodefailover import Fence, FencePhase, TriedLevel
from respread.failover import guards
from respread.failover.devices import OFF_WHILE_UP, LevelFacts, Power, Trouble, by_level
from respread.failover.events import Answer, Ask, Purpose
from respread.failover.outage import Outage
from respread.failover.proofs import FRESH_FOR
from respread.state import Node

_RESEND_AFTER = timedelta(seconds=30)
_TIME_TO_COMMAND = timedelta(seconds=2)


def inherited(earlier: NodeFailover, node: Node, since: datetime) -> Fence | None:
    """Carries a recent power-off command over from the node's last outage.

    A node can become Ready just before the command takes effect, and so fail again.
    """
    fence, life = earlier.status.fence, earlier.status.last_sign_of_life
    if not (fence and fence.to_restore and fence.last_command_at and life):
        return None
    if life.boot_id != node.boot_id or since >= fence.last_command_at + guards.COMMAND_EXPLAINS_FOR:
        return None
    levels = [level.replace(outdated=True, failure=None) for level in fence.to_restore]
    return Fence(phase=FencePhase.CALLED_OFF, policy=fence.policy, levels=levels)


def after_sign_of_life(fence: Fence) -> Fence:
    if fence.phase == FencePhase.OFF:
        return undone(fence)
    return _outdated(_ended(fence, FencePhase.CALLED_OFF) if fence.is_running else fence)


def undone(fence: Fence) -> Fence:
    return _outdated(fence).replace(phase=FencePhase.UNDONE)


def started_or_called_off(outage: Outage) -> Fence | None:
    """Starts a fencing attempt or calls it off, as the guards say, and returns `status.fence`.

    This function never ends an attempt in Off or Failed; that takes a call to a device.
    """
    fence, policy = outage.fence, outage.node_policy
    # After the command only the resends are barred: we go on asking, to learn what it has done.
    if fence.phase == FencePhase.POWERING_OFF:
        return fence if outage.fencing else _ended(fence, FencePhase.CALLED_OFF)
    if fence.phase == FencePhase.OFF:
        # After a pause we ask again, however short it was: people pause to work on the machine.
        if not any(each.record.enforces(outage.now) for each in outage.policies):
            fence = fence.replace(answered_at=None)
        cannot_renew = guards.has_stale_proof(outage) and not outage.fencing
        return _ended(fence, FencePhase.CALLED_OFF) if cannot_renew else fence
    is_barred = guards.bar_on_power_off(outage, guards.SHOWN)
    if fence.phase == FencePhase.ASKING:
        return _ended(fence, FencePhase.CALLED_OFF) if is_barred else fence
    if is_barred or not policy:
        return outage.status.fence
    commanded = [level.replace(failure=None) for level in fence.levels or () if level.commanded]
    return fence.replace(
        phase=FencePhase.ASKING,
        policy=policy.name,
        started_at=outage.stamp,
        levels=commanded or None,
        off_at=None,
        answered_at=None,
    )


def question(outage: Outage, *, needs_fresh_proof: bool) -> Ask | None:
    fence, spec = outage.fence, outage.fencing
    if spec and fence.is_running:
        return Ask(Purpose.POWER_OFF, spec, outage.life, given_up=tuple(_failures(fence).items()))
    if spec and fence.levels and needs_fresh_proof and guards.has_stale_proof(outage):
        return Ask(Purpose.RENEW_PROOF, spec, outage.life, fence.levels[-1])
    return None


def adopted(early: Answer, ask: Ask, now: datetime) -> Answer | None:
    """An answer from before the fence began, as the answer to its first question.

    None if the device has to be asked again. An Off always is, as it would be proof. The node's
    sign of life is not compared, since its Lease is not read before a fence.
    """
    is_same = replace(early.ask, life=ask.life) == ask and ask.life.at < early.at
    is_fresh = now <= early.at + FRESH_FOR - _TIME_TO_COMMAND
    counts = is_same and is_fresh and early.report is not Power.OFF
    return replace(early, ask=ask) if counts else None


def after_answer(outage: Outage, answer: Answer) -> tuple[Fence, bool]:
    """Applies a device's answer to a running attempt.

    Also returns whether a power-off command is now stored, and should be sent.
    """
    fence, level, report, now = outage.fence, answer.level, answer.report, outage.stamp
    timeout = answer.ask.fencing.timeout
    has_commanded = fence.phase == FencePhase.POWERING_OFF
    is_late = now >= (fence.commanded_at or fence.started_at or now) + timeout

    if isinstance(report, Trouble):
        # Before the command, a call that may have used a wrong password is not repeated.
        may_repeat = has_commanded or not level or (answer.is_last and level.knows_refusals)
        if report.retryable and may_repeat and not is_late:
            return fence, False
        return given_up(fence, answer, report.cause, now), False
    assert level
    if level.trust.was_off_before(outage.life.at):
        return given_up(fence, answer, OFF_WHILE_UP, now), False
    if report is Power.OFF:
        if doubt := _doubt(outage, level):
            return given_up(fence, answer, doubt, now), False
        off = _ended(noting(fence, level), FencePhase.OFF)
        at = answer.at.replace(microsecond=0)
        return off.replace(off_at=at, answered_at=at, failure=None, failed_at=None), False
    if has_commanded and is_late:
        who = "the device" if report is Power.ON else "one of the devices"
        fence = noting(fence, level, outdated=True).replace(on_at=now)
        return given_up(fence, answer, f"{who} did not report Off in time", now), False
    if has_commanded and not is_resend_due(_tried(fence, level).commanded_at, timeout, now):
        return fence, False
    if guards.bar_on_power_off(outage, guards.EVERY):
        return fence if has_commanded else fence.replace(on_at=now), False
    first = fence.first_command_at or fence.last_command_at or now
    fence = noting(fence, level, commanded=True, commanded_at=now, outdated=None, restored=None)
    times = {"commanded_at": fence.commanded_at or now, "first_command_at": first, "on_at": now}
    return fence.replace(phase=FencePhase.POWERING_OFF, **times), True


def after_asking_again(outage: Outage, answer: Answer) -> Fence:
    """Applies the answer of a device that was asked again, because its Off had grown too old.

    An Off that counts renews the proof. Any other answer, or an error, voids the proof, and a later
    attempt starts from the first level.
    """
    fence, level = outage.fence, answer.level
    if not level or isinstance(answer.report, Trouble):
        return _ended(fence, FencePhase.CALLED_OFF)
    if answer.report is not Power.OFF:
        return undone(fence).replace(on_at=outage.stamp)
    if _doubt(outage, level):
        return _ended(fence, FencePhase.CALLED_OFF)
    return fence.replace(answered_at=answer.at.replace(microsecond=0))


def given_up(fence: Fence, answer: Answer, cause: str, now: datetime) -> Fence:
    if answer.level:
        fence = noting(fence, answer.level, failure=cause)
        cause = by_level(_failures(fence))
    if not answer.is_last:
        return fence.replace(phase=FencePhase.ASKING, started_at=now, commanded_at=None)
    failed = _ended(fence, FencePhase.FAILED)
    return failed.replace(attempts=fence.attempts + 1, failure=cause, failed_at=now)


def is_resend_due(sent_at: datetime | None, timeout: timedelta, now: datetime) -> bool:
    return not sent_at or now >= sent_at + min(_RESEND_AFTER, timeout / 2)


def noting(fence: Fence, level: LevelFacts, **news: object) -> Fence:
    """Updates the entry of that level, and moves it to the end of the list."""
    others = [tried for tried in fence.levels or () if not _is_entry_of(level, tried)]
    entry = _tried(fence, level).replace(name=level.name, devices=level.devices, **news)
    return fence.replace(levels=[*others, entry])


def _doubt(outage: Outage, level: LevelFacts) -> str | None:
    """Why this level's Off does not count as proof, or None if it does."""
    tried = _tried(outage.fence, level)
    is_recent = tried.commanded_at and outage.now < tried.commanded_at + guards.COMMAND_EXPLAINS_FOR
    if is_recent and not tried.outdated:
        return None  # It said On, and then got our command.
    if outage.status.power_on_at:
        return "it reports off, but an earlier power-on command may still take effect"
    if not level.cuts_power:
        return "it reports off without a power-off command, which may mean a suspended machine"
    if not level.trust.said_on:
        return "it was already off, and has never reported on while the node was up"
    return None


def _tried(fence: Fence, level: LevelFacts) -> TriedLevel:
    """The stored entry for this level if it may have had a power-off command, or else a blank one.

    The entry is found by its devices, since an edit of the Secret may have reordered the levels.
    """
    same = [tried for tried in fence.levels or () if level.matches(tried)]
    return next((each for each in same if each.commanded), TriedLevel(name=level.name))


def _is_entry_of(level: LevelFacts, tried: TriedLevel) -> bool:
    """Whether the entry belongs to this level.

    Unreadable levels all have the same digest, so they are told apart by name.
    """
    return level.matches(tried) and (tried.commanded or tried.name == level.name)


def _failures(fence: Fence) -> dict[str, str]:
    return {level.name: level.failure for level in fence.levels or () if level.failure}


def _outdated(fence: Fence) -> Fence:
    levels = [
        each.replace(outdated=True) if each.commanded else each for each in fence.levels or ()
    ]
    return fence.replace(levels=levels or None)


def _ended(fence: Fence, phase: FencePhase) -> Fence:
    """Ends the fencing attempt in that phase.

    The attempt counts toward `guards.MOST_ATTEMPTS` here only if it sent a power-off command.
    `given_up` also counts one that failed without a command.
    """
    had_command = fence.phase == FencePhase.POWERING_OFF or (
        fence.is_running and any(level.commanded and level.failure for level in fence.levels or ())
    )
    attempts = fence.attempts + had_command
    return fence.replace(phase=phase, started_at=None, commanded_at=None, attempts=attempts)
