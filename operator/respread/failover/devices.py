"""What decisions know of a fence device: what it reports, and how far that can be believed."""

from collections.abc import Mapping
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from respread.api.v1alpha1.nodefailover import TriedLevel

OFF_WHILE_UP = "a device reports off while the node is up, so it may be another machine's"


class Power(Enum):
    """Of a level as a whole."""

    ON = auto()
    OFF = auto()
    PARTLY_OFF = auto()


class Trouble(NamedTuple):
    """What came instead of a power state."""

    cause: str
    may_pass: bool


class Trust(NamedTuple):
    """What a level has reported in the checks that are made while its node is Ready."""

    said_on: bool = False
    off_since: datetime | None = None
    """The first check that found a device off, if none has found it on since."""

    def after(self, report: Power, now: datetime) -> "Trust":
        if report is Power.ON:
            return Trust(said_on=True)
        return self._replace(off_since=self.off_since or now.replace(microsecond=0))

    def was_off_before(self, sign_of_life: datetime) -> bool:
        """A check may find a machine off that has only just died, and still looks Ready."""
        return self.off_since is not None and self.off_since < sign_of_life


class LevelFacts(NamedTuple):
    """One level of a node's fence: devices that between them carry all of its power."""

    name: str
    devices: str
    """A digest of their addresses."""
    cuts_power: bool
    """Whether their Off is known never to mean suspended, or unknown."""
    knows_refusals: bool
    """Whether they can tell a wrong password from a busy device. Devices lock accounts."""
    trust: Trust

    def matches(self, tried: TriedLevel) -> bool:
        """A record from before levels had digests knows them by name."""
        return tried.devices == self.devices if tried.devices else tried.name == self.name


def by_level(problems: Mapping[str, str]) -> str:
    return "; ".join(f"{level}: {problem}" for level, problem in problems.items())
