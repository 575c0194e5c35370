"""An agent asks its witnesses for promises. Each datagram is JSON, followed by its HMAC-SHA256."""

import hmac
from collections.abc import Mapping

import msgspec

from respread.watchdog.lease import Data

_SIGNATURE_BYTES = 32


class Ask(Data, frozen=True, tag=True):
    terms: str
    """The ID of the asking agent's terms."""
    witness: str
    run: str
    """A random name for the asking process, so that no answer to an earlier process counts."""
    asked_at: float
    """By the asking agent's monotonic clock."""
    needs_you: bool
    """Whether the asking agent is armed, and would have too few witnesses without this one."""


class Promise(Data, frozen=True, tag=True):
    """The witness will confirm no proof against the asking agent until its hold has run out."""

    ask: Ask
    stopping: bool


def signed(message: Ask | Promise, key: str) -> bytes:
    body = msgspec.json.encode(message)
    return body + _signature(body, key)


def verified(datagram: bytes, keys: Mapping[str, str]) -> Ask | Promise | None:
    """The message, if it is signed with the key of its terms. `keys` is by the ID of the terms."""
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
