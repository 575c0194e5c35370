"""The seam for fence devices."""

from contextlib import AbstractAsyncContextManager
from typing import ClassVar, Protocol

from respread.messages import RespreadError
from respread.meta import Json
from respread.state import Node, Snapshot

REQUEST_SECONDS = 20


class FenceError(RespreadError):
    """Its text goes into records and Events, so it quotes neither the Secret nor the BMC."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class Device(Protocol):
    """What can tell whether one machine is off, and cut its power. It raises FenceError."""

    field: ClassVar[str]
    """The field of a policy's `fencing` that turns it on."""
    secret_prefix: ClassVar[str]
    """With the node's name, the name of the Secret that describes it."""

    @classmethod
    def connect(cls, secret: Json, seconds: float) -> AbstractAsyncContextManager["Device"]:
        """No request may take longer than that."""

    async def is_off(self, snapshot: Snapshot, node: Node) -> bool:
        """Fails unless the machine is the node's. Powering off another is the worst of all."""

    async def power_off(self) -> None:
        """Follows is_off. That it returns proves nothing; only a later is_off does."""
