"""Detects a fence device that is named in the Secrets of two nodes.

A fence agent cannot prove which machine it controls. But if two nodes name the same device, one of
the Secrets is wrong.
"""

import base64
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from respread.fencing.bmc import BMC_PREFIX
from respread.fencing.device import FenceError, Target
from respread.fencing.levels import LEVELS_PREFIX, AgentCall, parse_levels

_OLD_NAMES = {"ipaddr": "ip", "session_url": "ip", "port": "plug", "uuid": "plug"}
_DETAILS = (
    *("ipport", "target", "switch", "systems_uri", "managed"),
    *("namespace", "region", "zone", "project", "resourceGroup"),
)


@dataclass(frozen=True)
class Address:
    host: str
    plugs: frozenset[str]
    details: Mapping[str, str]

    def may_be(self, other: "Address") -> bool:
        """Whether the two addresses could be the same device.

        The hosts must be equal. A plug or option that only one address sets does not tell them
        apart, as the other may have that value by default.
        """
        if self.host != other.host or (self.plugs and other.plugs and not self.plugs & other.plugs):
            return False
        return all(other.details.get(name, value) == value for name, value in self.details.items())


def address_of(call: AgentCall) -> Address:
    options = {_OLD_NAMES.get(name, name): _plain(value) for name, value in call.options.items()}
    plugs = frozenset(map(_plain, options.get("plug", "").split(","))) - {""}
    details = {name: options[name] for name in _DETAILS if options.get(name)}
    return Address(options.get("ip", ""), plugs, details)


def sharer(call: AgentCall, target: Target) -> str | None:
    """The name of another node whose fence Secret may name the same device as `call`, or None."""
    own = address_of(call)
    for node in target.snapshot.nodes:
        if node.name != target.node.name and any(map(own.may_be, _of(node.name, target, own))):
            return node.name
    return None


def _of(node: str, target: Target, own: Address) -> Iterator[Address]:
    if secret := target.secrets.get(LEVELS_PREFIX + node):
        yield from _of_agents((secret.get("data") or {}).get("levels", ""))
    # A chassis answers Redfish for one blade, and has a plug for each.
    if not own.plugs and (secret := target.secrets.get(BMC_PREFIX + node)):
        yield from _of_bmc((secret.get("data") or {}).get("address", ""))


@lru_cache(maxsize=8192)
def _of_agents(levels: str) -> tuple[Address, ...]:
    """The addresses of the devices in a Secret's base64-encoded `levels`.

    Empty if it cannot be parsed. That error is reported when the Secret's own node is checked.
    """
    with suppress(FenceError):
        return tuple(address_of(call) for level in parse_levels(levels) for call in level)
    return ()


@lru_cache(maxsize=8192)
def _of_bmc(address: str) -> tuple[Address, ...]:
    with suppress(ValueError):
        url = urlsplit(base64.b64decode(address).decode().strip())
        details = {"ipport": str(url.port)} if url.port and url.port != 443 else {}
        details |= {"systems_uri": _plain(url.path)} if "/Systems/" in url.path else {}
        return (Address(_plain(url.hostname or ""), frozenset(), details),)
    return ()


def _plain(value: str) -> str:
    value = value.strip('" []').rstrip("./").casefold()
    return value.lstrip("0") or "0" if value.isdecimal() else value
