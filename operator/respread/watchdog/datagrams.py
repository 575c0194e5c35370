"""The UDP messages between a watchdog agent and its witnesses, the agents of a few other nodes.

An agent sends an Ask, and a witness answers with a Promise. Each datagram is JSON, followed by its
HMAC-SHA256.
"""

import hmac
from collections.abc import Mapping

import msgspec

from respread.watchdog.lease import Data

_SIGNATURE_BYTES = 32


class Ask(Data, frozen=True, tag=True):
    terms: str
    """The `Terms.id` of the asking agent."""
    witness: str
    run: str
    """A random ID of the asking process, so that answers from before a restart are ignored."""
    asked_at: float
    """When this message was sent, by the asking agent's monotonic clock."""
    needs_you: bool
    """Whether the asking agent's device may be running, and it would hear from no majority of its
    witnesses without this one."""


class Promise(Data, frozen=True, tag=True):
    """A witness's answer to an Ask. With enough of them, the asking agent may feed its device.

    The witness promises not to confirm that the asking machine is down until `Terms.hold` has
    passed.
    """

    ask: Ask
    stopping: bool


def signed(message: Ask | Promise, key: str) -> bytes:
    body = msgspec.json.encode(message)
    return body + _signature(body, key)


def verified(datagram: bytes, keys: Mapping[str, str]) -> Ask | Promise | None:
    """Decodes a datagram. Returns None if it is malformed or not signed with the right key.

    `keys` maps each `Terms.id` to its key.
    """
    body, signature = datagram[:-_SIGNATURE_BYTES], datagram[-_SIGNATURE_BYTES:]
    try:
        message: Ask | Promise = _DECODER.decode(body)
    except (ValueError, RecursionError):
        return None
    key = keys.get(message.terms if isinstance(message, Ask) else message.ask.terms)
    return message if key and hmac.compare_digest(signature, _signature(body, key)) else None


def _signature(body: bytes, key: str) -> bytes:
    return hmac.digest(key.encode(), body, "sha256")


_DECODER = msgspec.json.Decoder(Ask | Promise)
