"""A Redfish client that can look at one machine and switch its power, and nothing else."""

import base64
import os
import ssl
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

import aiohttp
import msgspec
from yarl import URL

from respread.failover.devices import Power
from respread.fencing.bmc import BMC_PREFIX, Bmc, System, parse_bmc, unfit_to_fence
from respread.fencing.device import Device, FenceError, Target
from respread.fencing.tls import Verification, needs_legacy_ciphers, verifications
from respread.meta import Json

_REQUEST_SECONDS = 20
_LARGEST_ANSWER = 1 << 20
_MOST_REDIRECTS = 3
_BUSY = (HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
_REDIRECTS = (301, 302, 307, 308)
# The message IDs by which iLO and iDRAC say, with HTTP 400, that they are not ready yet.
_NOT_READY = ("InvalidOperationForSystemState", "SYS518")


class _UntrustedError(Exception):
    pass


class _Link(msgspec.Struct):
    path: str = msgspec.field(name="@odata.id")


class _Action(msgspec.Struct):
    target: str = ""


class _Actions(msgspec.Struct):
    reset: _Action = msgspec.field(name="#ComputerSystem.Reset", default_factory=_Action)


class _Resource(msgspec.Struct, rename="pascal"):
    """A service root, a collection or a system."""

    systems: _Link | None = None
    members: list[_Link] | None = None
    uuid: str | None = msgspec.field(name="UUID", default=None)
    serial_number: str | None = None
    power_state: str | None = None
    actions: _Actions = msgspec.field(default_factory=_Actions)


class RedfishDriver:
    field, secret_prefix, knows_refusals = "redfish", BMC_PREFIX, True

    def levels(self, secret: Json, target: Target) -> dict[str, Sequence[Device]]:
        return {"Redfish": [Redfish(parse_bmc(secret), target)]}


class Redfish:
    cuts_power = True

    def __init__(self, bmc: Bmc, target: Target) -> None:
        self._bmc, self._target, self._reset_target = bmc, target, ""
        self.address, self._seconds = bmc.address, min(_REQUEST_SECONDS, target.seconds)
        try:
            self._address = URL(bmc.address)
            self._verifications = verifications(bmc.ca, bmc.insecure, bmc.legacy_ciphers)
        except (ssl.SSLError, ValueError, TypeError):
            raise FenceError("the Secret's address or ca.crt cannot be read") from None

    async def is_off(self) -> bool:
        system = await self._system()
        if why := unfit_to_fence(self._target.snapshot, self._target.node, self._bmc, system):
            raise FenceError(why)
        self._reset_target = system.reset_target
        return system.is_off

    async def switch(self, power: Power) -> None:
        reset = "On" if power is Power.ON else "ForceOff"
        await self._send("POST", self._reset_target, {"ResetType": reset})

    async def _system(self) -> System:
        resource = await self._get(self._address.path.removesuffix("/") or "/redfish/v1/")
        if resource.systems:
            resource = await self._get(resource.systems.path)
        if resource.members is not None:
            if len(resource.members) != 1:
                count = len(resource.members)
                raise FenceError(f"the BMC has {count} systems; give the address of one")
            resource = await self._get(resource.members[0].path)
        if resource.power_state is None:
            raise FenceError("the BMC's answer has no power state", retryable=True)
        return System(
            uuid=resource.uuid or "",
            serial_number=(resource.serial_number or "").strip(),
            is_off=resource.power_state == "Off",
            reset_target=resource.actions.reset.target,
        )

    async def _get(self, link: str) -> _Resource:
        try:
            return msgspec.json.decode(await self._send("GET", link), type=_Resource)
        except (ValueError, RecursionError):
            raise FenceError("the BMC's answer is not Redfish", retryable=True) from None

    async def _send(self, method: str, link: str, body: object = None) -> bytes:
        credentials = base64.b64encode(f"{self._bmc.username}:{self._bmc.password}".encode())
        headers = {"Authorization": f"Basic {credentials.decode()}", "Accept": "application/json"}
        timeout = aiohttp.ClientTimeout(total=self._seconds)
        for way in self._verifications:
            connector = aiohttp.TCPConnector(ssl=way.pin or True)
            with suppress(_UntrustedError):
                async with aiohttp.ClientSession(
                    connector=connector, headers=headers, timeout=timeout
                ) as session:
                    return await self._follow(session, way, method, link, body)
        raise FenceError("the BMC's certificate is not trusted; put it, or its CA, in ca.crt")

    async def _follow(
        self,
        session: aiohttp.ClientSession,
        way: Verification,
        method: str,
        link: str,
        body: object,
    ) -> bytes:
        url = self._address
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                url = self._own(url, link)
                async with session.request(
                    method, url, json=body, ssl=way.context, allow_redirects=False
                ) as answer:
                    if answer.status not in _REDIRECTS:
                        return await _content(answer)
                    link = answer.headers.get("Location", "")
        except (aiohttp.ClientConnectorCertificateError, aiohttp.ServerFingerprintMismatch):
            raise _UntrustedError from None
        except TimeoutError:
            raise FenceError("the BMC does not answer", retryable=True) from None
        except aiohttp.ClientConnectorError as error:
            raise await self._unreachable(error) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            why = type(error).__name__
            raise FenceError(f"cannot talk to the BMC: {why}", retryable=True) from None
        raise FenceError("the BMC redirects in circles")

    async def _unreachable(self, error: aiohttp.ClientConnectorError) -> FenceError:
        """The error to raise for a failed connection to the BMC.

        A BMC that shares no cipher with us may just hang up. So after a TLS error or a reset, this
        tries further handshakes to see whether legacy ciphers would work.
        """
        cause = error.os_error
        if isinstance(error, aiohttp.ClientConnectorDNSError):
            why = "its host name cannot be resolved"
        elif not isinstance(cause, ssl.SSLError | ConnectionResetError):
            why = os.strerror(cause.errno) if cause.errno else "no connection"
        elif not self._bmc.legacy_ciphers and await needs_legacy_ciphers(
            self._address, self._seconds
        ):
            return FenceError(
                "the BMC offers only old ciphers, such as RSA key exchange; update its firmware, "
                'or put legacyCiphers: "true" in the Secret'
            )
        else:
            why = "the TLS handshake fails"
        return FenceError(f"cannot talk to the BMC: {why}", retryable=True)

    def _own(self, base: URL, link: str) -> URL:
        """Resolves a link, and refuses one to another address: the credentials go only to the
        address in the Secret."""
        try:
            url = base.join(URL(link))
            is_same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
            if is_same and "@" not in url.raw_authority:
                return url
        except ValueError:
            pass
        raise FenceError("the BMC points to another address; only the Secret's is used")


async def _content(answer: aiohttp.ClientResponse) -> bytes:
    if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        # Never tried again in a hurry, as BMCs lock the account.
        raise FenceError(f"the BMC refuses the credentials (HTTP {answer.status})")
    content = b""
    async for chunk in answer.content.iter_any():
        content += chunk
        if len(content) > _LARGEST_ANSWER:
            raise FenceError("the BMC's answer is too large", retryable=True)
    if answer.status < HTTPStatus.MULTIPLE_CHOICES:
        return content
    if known := next((each for each in _NOT_READY if each.encode() in content), None):
        raise FenceError(f"the BMC is not ready (HTTP {answer.status}, {known})", retryable=True)
    busy = answer.status >= 500 or answer.status in _BUSY
    raise FenceError(f"the BMC answers with HTTP {answer.status}", retryable=busy)
