"""A Redfish client that can look at one machine and power it off, and nothing else."""

import base64
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp
import msgspec
from yarl import URL

from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.bmc import Bmc, BmcError, System, parse_bmc, secret_name

REQUEST_SECONDS = 20
_LARGEST_ANSWER = 1 << 20
_MOST_REDIRECTS = 3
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


@dataclass(frozen=True)
class Redfish:
    session: aiohttp.ClientSession
    address: URL

    async def system(self) -> System:
        resource = await self._get(self.address.path.removesuffix("/") or "/redfish/v1/")
        if resource.systems:
            resource = await self._get(resource.systems.path)
        if resource.members is not None:
            if len(resource.members) != 1:
                raise BmcError(
                    f"the BMC has {len(resource.members)} systems; give the address of one"
                )
            resource = await self._get(resource.members[0].path)
        if resource.power_state is None:
            raise BmcError("the BMC's answer has no power state", may_pass=True)
        return System(
            uuid=resource.uuid or "",
            serial_number=(resource.serial_number or "").strip(),
            is_off=resource.power_state == "Off",
            reset_target=resource.actions.reset.target,
        )

    async def force_off(self, system: System) -> None:
        """That it returns proves nothing. Only a later power state does."""
        await self._send("POST", system.reset_target, {"ResetType": "ForceOff"})

    async def _get(self, link: str) -> _Resource:
        try:
            return msgspec.json.decode(await self._send("GET", link), type=_Resource)
        except (ValueError, RecursionError):
            raise BmcError("the BMC's answer is not Redfish", may_pass=True) from None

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
            raise BmcError("the BMC's certificate is not trusted; put its CA in ca.crt") from None
        except TimeoutError:
            raise BmcError("the BMC does not answer", may_pass=True) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise BmcError(
                f"cannot talk to the BMC: {type(error).__name__}", may_pass=True
            ) from None
        raise BmcError("the BMC redirects in circles")

    def _own(self, base: URL, link: str) -> URL:
        """The credentials go to the address in the Secret and nowhere else."""
        try:
            url = base.join(URL(link))
            is_same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
            if is_same and "@" not in url.raw_authority:
                return url
        except ValueError:
            pass
        raise BmcError("the BMC points to another address, which gets no credentials")


async def _content(answer: aiohttp.ClientResponse) -> bytes:
    if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        # Never tried again in a hurry, as BMCs lock the account.
        raise BmcError(f"the BMC refuses the credentials (HTTP {answer.status})")
    if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
        busy = answer.status >= 500 or answer.status in (
            HTTPStatus.CONFLICT,
            HTTPStatus.TOO_MANY_REQUESTS,
        )
        raise BmcError(f"the BMC answers with HTTP {answer.status}", may_pass=busy)
    content = b""
    async for chunk in answer.content.iter_any():
        content += chunk
        if len(content) > _LARGEST_ANSWER:
            raise BmcError("the BMC's answer is too large")
    return content


async def read_bmc(api: Api, namespace: str, node_name: str) -> Bmc | None:
    """From a Secret, never from the Node, which its own kubelet can edit."""
    try:
        path = f"/api/v1/namespaces/{namespace}/secrets/{secret_name(node_name)}"
        return parse_bmc(await api.request("GET", path))
    except ApiError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            return None
        if error.status == HTTPStatus.FORBIDDEN:
            raise BmcError(f"no permission to get Secrets in {namespace}") from None
        raise


@asynccontextmanager
async def connect_bmc(bmc: Bmc, seconds: float = REQUEST_SECONDS) -> AsyncIterator[Redfish]:
    try:
        address = URL(bmc.address)
        trust = ssl.create_default_context(cadata=bmc.ca or None)
    except (ssl.SSLError, ValueError, TypeError):
        raise BmcError("the Secret's address or ca.crt cannot be read") from None
    # BMCs often have only a certificate of their own, and seldom one that is strictly formed.
    trust.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    credentials = base64.b64encode(f"{bmc.username}:{bmc.password}".encode()).decode()
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=False if bmc.insecure else trust),
        headers={"Authorization": f"Basic {credentials}", "Accept": "application/json"},
        timeout=aiohttp.ClientTimeout(total=seconds),
    ) as session:
        yield Redfish(session, address)
