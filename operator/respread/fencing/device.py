"""The interfaces of fence drivers and devices, and `Level`, which switches devices as a group."""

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
    """A fence device failed or was refused, or its Secret is missing, unreadable or invalid.

    The text goes into NodeFailovers and Events, so it must quote neither a Secret's values nor the
    device's answer.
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
    """Fence Secrets by name. If the node uses fence agents, those of all nodes are here."""
    seconds: float
    """The time limit for each call."""


class Device(Protocol):
    """Switches one machine, or one of its power supplies. Its methods raise FenceError."""

    @property
    def address(self) -> str:
        """Identifies the device, without any credentials."""

    @property
    def cuts_power(self) -> bool:
        """Whether the device is known to report Off only when the machine has no power.

        Other devices can also switch the power, but may report Off for a suspended machine or an
        unknown state.
        """

    async def is_off(self) -> bool:
        """Whether the device reports Off.

        Raises FenceError if it gives no usable answer, is misconfigured, or may belong to another
        machine.
        """

    async def switch(self, power: Power) -> None:
        """Sends a power command; call `is_off` first.

        Success proves nothing: only a later `is_off` does.
        """


class Driver(Protocol):
    @property
    def field(self) -> str:
        """The field under a policy's `fencing` that turns this driver on, such as `redfish`."""

    @property
    def secret_prefix(self) -> str:
        """This prefix and a node's name make the name of that node's Secret for this driver."""

    @property
    def knows_refusals(self) -> bool:
        """Whether this driver can tell a wrong password from a busy device.

        If not, a status call that fails before the power-off is not repeated within that fence
        attempt, because devices lock accounts.
        """

    def levels(self, secret: Json, target: Target) -> dict[str, Sequence[Device]]:
        """The devices of each level in the Secret, by level name. Levels are tried in this order.

        Raises FenceError if the Secret is invalid.
        """


@dataclass
class Level:
    """One way to power a machine off: a group of devices that must all be Off for it to be off.

    An example is one PDU outlet for each power supply. A node's levels are tried in order.
    """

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
        """A summary of this level for the failover logic. No device is contacted.

        `trust` is what each of the node's levels reported while the node was up, by level digest.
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
        """Switches the devices that the last `read` found in the opposite state.

        Returns the failure, if there is one.
        """
        due = [device for device, is_off in self._last_read if is_off == (power is Power.ON)]
        answers = await _each(device.switch(power) for device in due)
        if not isinstance(answers, Trouble):
            return None
        # Not retryable means that nothing was switched. Of several devices, one may have been.
        return answers._replace(retryable=answers.retryable or len(due) > 1)


async def _each(calls: Iterable[Awaitable[T]]) -> list[T] | Trouble:
    """Runs the calls side by side, and returns their results or the first failure in the list.

    It waits for all even if one fails, so that none is still running when the next step begins.
    """
    answers = await asyncio.gather(*calls, return_exceptions=True)
    for number, answer in enumerate(answers, 1):
        if isinstance(answer, FenceError):
            which = f"device {number}: " if len(answers) > 1 else ""
            return Trouble(f"{which}{answer}", answer.retryable)
        if isinstance(answer, BaseException):
            raise answer
    return [answer for answer in answers if not isinstance(answer, BaseException)]
