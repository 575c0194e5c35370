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
from respread.decisions import ForceDelete, SetTaint
from respread.failover.devices import LevelFacts, Power, Trouble, by_level
from respread.failover.outage import Facts


class Purpose(Enum):
    POWER_OFF = auto()
    RENEW_PROOF = auto()
    POWER_ON = auto()


@dataclass(frozen=True)
class Ask:
    """Ask one level for its power state. The Answer counts while this is still the question."""

    purpose: Purpose
    fencing: Fencing
    life: SignOfLife
    """So that no Answer outlives a sign of life."""
    level: TriedLevel | None = None
    """If None, the first level that has not been given up on."""
    given_up: tuple[tuple[str, str], ...] = ()
    """The name of each such level, and why."""

    def choose(self, levels: Sequence[LevelFacts]) -> list[LevelFacts] | Trouble:
        """Of the levels in the node's Secrets, the one to ask, and then those that would follow."""
        if self.level:
            same = [level for level in levels if level.matches(self.level)]
            return same[:1] or Trouble(
                "its Secrets no longer describe the devices that cut it", False
            )
        given_up = dict(self.given_up)
        left = [level for level in levels if level.name not in given_up]
        return left or Trouble(by_level(given_up), may_pass=False)


@dataclass(frozen=True)
class Answer:
    ask: Ask
    at: datetime
    report: Power | Trouble
    level: LevelFacts | None = None
    """None if the trouble is with the Secrets."""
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
    """The status without this command, and with it recorded."""


@dataclass(frozen=True)
class Refusal:
    """A Switch met trouble. Unless that may pass, no device has taken the command."""

    switch: Switch
    trouble: Trouble


@dataclass(frozen=True)
class LastCheck:
    """As an event, it asks whether a call is still due. The call comes back only if it is.

    As an effect, it is to be fed back as that event, once the status has been stored.
    """

    call: Switch | ForceDelete | SetTaint


@dataclass(frozen=True)
class RetractConfirmation:
    """Take back a void confirmation, so that it can be given again."""


News = Answer | Refusal | LastCheck
DeviceCall = Ask | LastCheck | Switch
Effect = DeviceCall | ForceDelete | SetTaint | RetractConfirmation


@dataclass(frozen=True)
class Event:
    facts: Facts | None
    """None once the Node has been deleted."""
    news: News | None = None
    """None if the cluster has changed, or time has passed."""
