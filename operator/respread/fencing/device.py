"""The interface that a kind of fence device implements."""

import asyncio
import hashlib
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from respread.failover.devices import LevelFacts, Power, Trouble, Trust
from respread.messages import RespreadError
from respread.meta import Json
from respread.state import Node, Snapshot

T = TypeVar("T")


class FenceError(RespreadError):
    """A fence device failed.

    The text goes into NodeFailovers and Events, so it must quote neither a Secret nor the device's
    answer.
    """

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable

    @property
    def trouble(self) -> Trouble:
        return Trouble(str(self), self.retryable)


class Target(NamedTuple):
    """The node to fence, with what is needed to check that a device belongs to no other node."""

    node: Node
    snapshot: Snapshot
    secrets: Mapping[str, Json]
    """The Secrets by name. If the node has fence agents, this has those of all nodes."""
    seconds: float
    """The time limit for each call."""


class Device(Protocol):
    """Switches one machine, or one of its power supplies. Its methods raise FenceError."""

    @property
    def address(self) -> str:
        """Identifies the device, without any credentials."""

    @property
    def cuts_power(self) -> bool:
        """Whether its Off is known to mean no power, and never suspended or unknown."""

    async def is_off(self) -> bool:
        """Whether the device reports Off.

        Raises if anything suggests that it belongs to another machine.
        """

    async def switch(self, power: Power) -> None:
        """Sends a power command; call `is_off` first.

        Success proves nothing: only a later `is_off` does.
        """


class Driver(Protocol):
    @property
    def field(self) -> str:
        """The field of a policy's `fencing` that turns it on."""

    @property
    def secret_prefix(self) -> str:
        """This prefix and the node's name make the name of the Secret that describes its
        devices."""

    @property
    def knows_refusals(self) -> bool:
        """Whether it can tell a wrong password from a busy device.

        If not, a failed call is not retried, because devices lock accounts.
        """

    def levels(self, secret: Json, target: Target) -> dict[str, Sequence[Device]]:
        """The devices of each level, by the level's name, in the order in which they are tried.

        Raises FenceError.
        """


@dataclass
class Level:
    """Devices that between them carry all of a machine's power."""

    name: str
    driver: Driver
    devices: Sequence[Device] | FenceError
    """The level's devices, or why its Secret yields none."""
    _last_read: Sequence[tuple[Device, bool]] = ()

    @property
    def digest(self) -> str:
        addresses = sorted(device.address for device in self._usable)
        return hashlib.sha256(repr(addresses).encode()).hexdigest()[:16]

    def facts(self, trust: Mapping[str, Trust]) -> LevelFacts:
        """What decisions need to know of this level.

        `trust` is keyed by the digests of the node's levels.
        """
        return LevelFacts(
            self.name,
            self.digest,
            cuts_power=all(device.cuts_power for device in self._usable),
            knows_refusals=self.driver.knows_refusals,
            trust=trust.get(self.digest, Trust()),
        )

    @property
    def _usable(self) -> Sequence[Device]:
        return () if isinstance(self.devices, FenceError) else self.devices

    async def read(self) -> Power | Trouble:
        """Asks all devices of the level for their power state at the same time."""
        if isinstance(self.devices, FenceError):
            return self.devices.trouble
        answers = await _each(device.is_off() for device in self.devices)
        if isinstance(answers, Trouble):
            return answers
        self._last_read = list(zip(self.devices, answers, strict=True))
        return Power.OFF if all(answers) else Power.PARTLY_OFF if any(answers) else Power.ON

    async def switch(self, power: Power) -> Trouble | None:
        """Sends the command to the devices that have just reported the opposite state."""
        due = [device for device, is_off in self._last_read if is_off == (power is Power.ON)]
        answers = await _each(device.switch(power) for device in due)
        if not isinstance(answers, Trouble):
            return None
        # Not retryable means that nothing was switched. Of several devices, one may have been.
        return answers._replace(retryable=answers.retryable or len(due) > 1)


async def _each(calls: Iterable[Awaitable[T]]) -> list[T] | Trouble:
    """Runs the calls side by side and waits for all, so that none is still running when the next
    step begins."""
    answers = await asyncio.gather(*calls, return_exceptions=True)
    for number, answer in enumerate(answers, 1):
        if isinstance(answer, FenceError):
            which = f"device {number}: " if len(answers) > 1 else ""
            return Trouble(f"{which}{answer}", answer.retryable)
        if isinstance(answer, BaseException):
            raise answer
    return [answer for answer in answers if not isinstance(answer, BaseException)]
