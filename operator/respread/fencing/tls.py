"""TLS toward BMCs, whose certificates and ciphers are often older than the usual defaults allow."""

import asyncio
import hashlib
import re
import ssl
from functools import lru_cache
from typing import NamedTuple

import aiohttp
from yarl import URL

_CERTIFICATE = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.DOTALL)
_LEGACY_CIPHERS = "DEFAULT:@SECLEVEL=1"
"""Adds RSA key exchange and keys of 1,024 bits. TLS 1.2 stays the lowest version."""


class Verification(NamedTuple):
    """The TLS settings for one try at connecting to a BMC.

    The certificate is checked by `context`, or against the fingerprint `pin`, or, for an insecure
    BMC, not at all.
    """

    context: ssl.SSLContext
    pin: aiohttp.Fingerprint | None = None


@lru_cache(maxsize=16)  # Loading the system's trust store holds the event loop.
def verifications(ca: str, insecure: bool, legacy_ciphers: bool) -> list[Verification]:
    """The TLS settings to try for a BMC, in order. With `insecure`, nothing is verified.

    `ca` is first used as a CA. A BMC's own certificate is often expired or for another name, so the
    first certificate in `ca` is then tried as an exact match.
    """
    unverified = _unverified(legacy_ciphers)
    if insecure:
        return [Verification(unverified)]
    context = ssl.create_default_context(cadata=ca or None)
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # Few are strictly formed.
    if legacy_ciphers:
        context.set_ciphers(_LEGACY_CIPHERS)
    first = (ssl.PEM_cert_to_DER_cert(each) for each in _CERTIFICATE.findall(ca)[:1])
    pins = (aiohttp.Fingerprint(hashlib.sha256(each).digest()) for each in first)
    return [Verification(context), *(Verification(unverified, pin) for pin in pins)]


async def needs_legacy_ciphers(address: URL, seconds: float) -> bool:
    """Whether a TLS handshake works only with the legacy ciphers. No data is sent."""
    usual, legacy = [await _shakes_hands(address, seconds, each) for each in (False, True)]
    return legacy and not usual


async def _shakes_hands(address: URL, seconds: float, legacy_ciphers: bool) -> bool:
    try:
        async with asyncio.timeout(seconds):
            context = _unverified(legacy_ciphers)
            _, writer = await asyncio.open_connection(address.host, address.port, ssl=context)
    except OSError:
        return False
    writer.transport.abort()
    return True


def _unverified(legacy_ciphers: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if legacy_ciphers:
        context.set_ciphers(_LEGACY_CIPHERS)
    return context
