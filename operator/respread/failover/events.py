"""What goes into the state machine, and what comes out of it.

A power command takes four turns:

    Ask  ->  Answer(has power)  ->  LastCheck(Switch)  ->  Switch
             the command is         the guards are tried   it is sent
             recorded               on fresh reads
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from respread.api.v1alpha1.nodefailover import FailoverStatus, SignOfLife, TriedLevel
from respread.api.v1alpha1.policy import Fencing
from respread.decisions import FailoverWrite
from respread.failover.devices import LevelFacts, Power, Trouble, by_level
from respread.failover.outage import Facts


class Purpose(Enum):
    POWER_OFF = auto()
    RENEW_PROOF = auto()
    POWER_ON = auto()


@dataclass(frozen=True)
class Ask:
    """Ask one level for its power state.

    An Answer counts only while the state machine still asks the same question.
    """

    purpose: Purpose
    fencing: Fencing
    life: SignOfLife
    """The node's last sign of life.

    A newer one makes this a different question, and so voids the Answer.
    """
    level: TriedLevel | None = None
    """The fence level to ask. If None, the first one that is not in `given_up`."""
    given_up: tuple[tuple[str, str], ...] = ()
    """The levels that have failed in this attempt, by name, each with the cause."""

    def choose(self, levels: Sequence[LevelFacts]) -> list[LevelFacts] | Trouble:
        """Returns the level to ask, followed by the levels that would be tried after it."""
        if self.level:
            same = [level for level in levels if level.matches(self.level)]
            return same[:1] or Trouble(
                "its Secrets no longer describe the devices that cut the power", False
            )
        given_up = dict(self.given_up)
        left = [level for level in levels if level.name not in given_up]
        return left or Trouble(by_level(given_up), retryable=False)


@dataclass(frozen=True)
class Answer:
    ask: Ask
    at: datetime
    report: Power | Trouble
    level: LevelFacts | None = None
    """The level that was asked. None if none could be, as when the Secrets cannot be read."""
    is_last: bool = True
    """Whether no other level is left to try."""


@dataclass(frozen=True)
class Switch:
    """Send the power command to the level that has just answered."""

    power: Power
    level: LevelFacts
    answer: Answer
    before: FailoverStatus
    after: FailoverStatus
    """The NodeFailover's status with this command recorded in it.

    `before` is the status without the command. It is restored if the command reaches no device.
    """


@dataclass(frozen=True)
class Refusal:
    """A power command failed.

    Unless the failure is retryable, no device has accepted the command.
    """

    switch: Switch
    trouble: Trouble


@dataclass(frozen=True)
class LastCheck:
    """Asks whether a power command or a write is still due, on fresh reads, just before it is sent.

    For a power command, the state machine returns this as an effect, and the controller feeds it
    back once the status is stored. The state machine returns the call only if it is still due.
    """

    call: Switch | FailoverWrite


@dataclass(frozen=True)
class RetractConfirmation:
    """Sets `spec.confirmedOff` back to false, since the node has sent a heartbeat or been powered
    on after a person confirmed it off. The person can then confirm again."""


News = Answer | Refusal | LastCheck
DeviceCall = Ask | LastCheck | Switch
Effect = DeviceCall | FailoverWrite | RetractConfirmation


@dataclass(frozen=True)
class Event:
    facts: Facts
    news: News | None = None
    """A device's answer, a failed power command or a last check.

    None if only the cluster or the time has changed.
    """
