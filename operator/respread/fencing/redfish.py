"""A Redfish client that can look at one machine and power it off, and nothing else."""

import base64
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import ClassVar

import aiohttp
import msgspec
from yarl import URL

from respread.fencing.bmc import Bmc, System, parse_bmc, unfit_to_fence
from respread.fencing.device import FenceError
from respread.meta import Json
from respread.state import Node, Snapshot

_LARGEST_ANSWER = 1 << 20
_MOST_REDIRECTS = 3
_BUSY = (HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
_REDIRECTS = (301, 302, 307, 308)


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


@dataclass
class Redfish:
    field: ClassVar[str] = "redfish"
    secret_prefix: ClassVar[str] = "bmc-"

    bmc: Bmc
    session: aiohttp.ClientSession
    address: URL
    _reset_target: str = ""

    @classmethod
    @asynccontextmanager
    async def connect(cls, secret: Json, seconds: float) -> AsyncIterator["Redfish"]:
        bmc = parse_bmc(secret)
        try:
            address = URL(bmc.address)
            trust = ssl.create_default_context(cadata=bmc.ca or None)
        except (ssl.SSLError, ValueError, TypeError):
            raise FenceError("the Secret's address or ca.crt cannot be read") from None
        # BMCs often have only a certificate of their own, and seldom one that is strictly formed.
        trust.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        credentials = base64.b64encode(f"{bmc.username}:{bmc.password}".encode()).decode()
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=False if bmc.insecure else trust),
            headers={"Authorization": f"Basic {credentials}", "Accept": "application/json"},
            timeout=aiohttp.ClientTimeout(total=seconds),
        ) as session:
            yield cls(bmc, session, address)

    async def is_off(self, snapshot: Snapshot, node: Node) -> bool:
        system = await self._system()
        if why := unfit_to_fence(snapshot, node, self.bmc, system):
            raise FenceError(why)
        self._reset_target = system.reset_target
        return system.is_off

    async def power_off(self) -> None:
        await self._send("POST", self._reset_target, {"ResetType": "ForceOff"})

    async def _system(self) -> System:
        resource = await self._get(self.address.path.removesuffix("/") or "/redfish/v1/")
        if resource.systems:
            resource = await self._get(resource.systems.path)
        if resource.members is not None:
            if len(resource.members) != 1:
                raise FenceError(
                    f"the BMC has {len(resource.members)} systems; give the address of one"
                )
            resource = await self._get(resource.members[0].path)
        if resource.power_state is None:
            raise FenceError("the BMC's answer has no power state", may_pass=True)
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
            raise FenceError("the BMC's answer is not Redfish", may_pass=True) from None

    async def _send(self, method: str, link: str, body: object = None) -> bytes:
        url = self.address
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                url = self._own(url, link)
                async with self.session.request(
                    method, url, json=body, allow_redirects=False
                ) as answer:
                    if answer.status not in _REDIRECTS:
                        return await _content(answer)
                    link = answer.headers.get("Location", "")
        except aiohttp.ClientConnectorCertificateError:
            raise FenceError("the BMC's certificate is not trusted; put its CA in ca.crt") from None
        except TimeoutError:
            raise FenceError("the BMC does not answer", may_pass=True) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise FenceError(
                f"cannot talk to the BMC: {type(error).__name__}", may_pass=True
            ) from None
        raise FenceError("the BMC redirects in circles")

    def _own(self, base: URL, link: str) -> URL:
        """The credentials go to the address in the Secret and nowhere else."""
        try:
            url = base.join(URL(link))
            is_same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
            if is_same and "@" not in url.raw_authority:
                return url
        except ValueError:
            pass
        raise FenceError("the BMC points to another address, which gets no credentials")


async def _content(answer: aiohttp.ClientResponse) -> bytes:
    if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        # Never tried again in a hurry, as BMCs lock the account.
        raise FenceError(f"the BMC refuses the credentials (HTTP {answer.status})")
    if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
        busy = answer.status >= 500 or answer.status in _BUSY
        raise FenceError(f"the BMC answers with HTTP {answer.status}", may_pass=busy)
    content = b""
    async for chunk in answer.content.iter_any():
        content += chunk
        if len(content) > _LARGEST_ANSWER:
            raise FenceError("the BMC's answer is too large")
    return content
