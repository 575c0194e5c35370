"""The seam for fence devices."""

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
    """Its text goes into records and Events, so it quotes neither a secret nor a device."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass

    @property
    def trouble(self) -> Trouble:
        return Trouble(str(self), self.may_pass)


class Target(NamedTuple):
    """The node to fence, among all others. Powering off one of those is the worst of all."""

    node: Node
    snapshot: Snapshot
    secrets: Mapping[str, Json]
    """By name. Where the node has fence agents, those of all nodes."""
    seconds: float
    """No call may take longer."""


class Device(Protocol):
    """What switches one machine, or one of its supplies. It raises FenceError."""

    @property
    def address(self) -> str:
        """What tells it from others, without credentials."""

    @property
    def cuts_power(self) -> bool:
        """Whether its Off is known to mean no power, and never suspended or unknown."""

    async def is_off(self) -> bool:
        """Fails if there is a sign that the device is not the node's."""

    async def switch(self, power: Power) -> None:
        """Follows is_off. That it returns proves nothing; only a later is_off does."""


class Driver(Protocol):
    @property
    def field(self) -> str:
        """The field of a policy's `fencing` that turns it on."""

    @property
    def secret_prefix(self) -> str:
        """With the node's name, the name of the Secret that describes its devices."""

    @property
    def knows_refusals(self) -> bool:
        """Whether it can tell a wrong password from a busy device. Devices lock accounts."""

    def levels(self, secret: Json, target: Target) -> dict[str, Sequence[Device]]:
        """By name, in the order in which they are tried. It raises FenceError."""


@dataclass
class Level:
    """Devices that between them carry all of a machine's power."""

    name: str
    driver: Driver
    devices: Sequence[Device] | FenceError
    """Or why the Secret gives none."""
    _last_read: Sequence[tuple[Device, bool]] = ()

    @property
    def digest(self) -> str:
        addresses = sorted(device.address for device in self._usable)
        return hashlib.sha256(repr(addresses).encode()).hexdigest()[:16]

    def facts(self, trust: Mapping[str, Trust]) -> LevelFacts:
        """Takes the trust that the node's levels have earned, by digest."""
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
        """Asks all at the same time."""
        if isinstance(self.devices, FenceError):
            return self.devices.trouble
        answers = await _each(device.is_off() for device in self.devices)
        if isinstance(answers, Trouble):
            return answers
        self._last_read = list(zip(self.devices, answers, strict=True))
        return Power.OFF if all(answers) else Power.PARTLY_OFF if any(answers) else Power.ON

    async def switch(self, power: Power) -> Trouble | None:
        """Only the devices that have just reported the opposite."""
        due = [device for device, is_off in self._last_read if is_off == (power is Power.ON)]
        answers = await _each(device.switch(power) for device in due)
        if not isinstance(answers, Trouble):
            return None
        # A final refusal says that nothing was switched, which one device cannot say for several.
        return answers._replace(may_pass=answers.may_pass or len(due) > 1)


async def _each(calls: Iterable[Awaitable[T]]) -> list[T] | Trouble:
    """Waits for all, so that none is still running when the next step begins."""
    answers = await asyncio.gather(*calls, return_exceptions=True)
    for number, answer in enumerate(answers, 1):
        if isinstance(answer, FenceError):
            which = f"device {number}: " if len(answers) > 1 else ""
            return Trouble(f"{which}{answer}", answer.may_pass)
        if isinstance(answer, BaseException):
            raise answer
    return [answer for answer in answers if not isinstance(answer, BaseException)]
