"""What decisions know of a fence device: what it reports, and how far that can be believed."""

from collections.abc import Mapping
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from respread.api.v1alpha1.nodefailover import TriedLevel

OFF_WHILE_UP = "a device reports off while the node is up, so it may be another machine's"


class Power(Enum):
    """The power state of a whole level of fence devices."""

    ON = auto()
    OFF = auto()
    PARTLY_OFF = auto()


class Trouble(NamedTuple):
    """Why a fence device reported no power state, or why a power command failed."""

    cause: str
    retryable: bool


class Trust(NamedTuple):
    """What a fence level has reported in the periodic checks, made while its node is Ready.

    This decides whether a later Off is believed. A level that reports Off for a running node may be
    wired to another machine.
    """

    said_on: bool = False
    off_since: datetime | None = None
    """When a check first found a device Off. Reset when a check finds the whole level On."""

    def after(self, report: Power, now: datetime) -> "Trust":
        if report is Power.ON:
            return Trust(said_on=True)
        return self._replace(off_since=self.off_since or now.replace(microsecond=0))

    def was_off_before(self, sign_of_life: datetime) -> bool:
        """Whether the device reported Off while the node was still alive.

        An Off after the last heartbeat is not suspicious: the machine may just have died.
        """
        return self.off_since is not None and self.off_since < sign_of_life


class LevelFacts(NamedTuple):
    """One level of a node's fence: a set of devices that together carry all of its power."""

    name: str
    devices: str
    """A digest of the devices' addresses, which identifies the level."""
    cuts_power: bool
    """Whether these devices report Off only for no power, and never for a suspended or unknown
    state."""
    knows_refusals: bool
    """Whether the driver can tell a wrong password from a busy device.

    If not, a failed read before the power-off command is not retried, because devices lock
    accounts.
    """
    trust: Trust

    def matches(self, tried: TriedLevel) -> bool:
        """Whether this is the level that was tried, going by the digest of its devices.

        A NodeFailover written by an older Respread has no digest, so the name is compared instead.
        """
        return tried.devices == self.devices if tried.devices else tried.name == self.name


def by_level(problems: Mapping[str, str]) -> str:
    return "; ".join(f"{level}: {problem}" for level, problem in problems.items())
