"""Parses a BMC's Secret, and checks that the machine behind the BMC is the node to fence."""

import base64
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from uuid import UUID

from respread.fencing.device import FenceError
from respread.meta import Json
from respread.state import Node, Snapshot

BMC_PREFIX = "bmc-"
# What firmware reports when the maker has set none.
_PLACEHOLDERS = {UUID(int=0), UUID(int=2**128 - 1), UUID("03000200-0400-0500-0006-000700080009")}


@dataclass(frozen=True)
class Bmc:
    address: str = field(repr=False)
    username: str = field(repr=False)
    password: str = field(repr=False)
    ca: str = field(repr=False)
    serial_number: str
    insecure: bool
    legacy_ciphers: bool


@dataclass(frozen=True)
class System:
    uuid: str
    serial_number: str
    is_off: bool
    reset_target: str


def parse_bmc(secret: Json) -> Bmc:
    try:
        encoded = secret.get("data") or {}
        data = {key: base64.b64decode(text).decode() for key, text in encoded.items()}
    except ValueError:
        raise FenceError("it holds something that is not UTF-8 text") from None
    if missing := [key for key in ("address", "username", "password") if not data.get(key)]:
        raise FenceError(f"it has no {', '.join(missing)}")
    bmc = Bmc(
        address=data["address"].strip(),
        username=data["username"].strip(),
        password=data["password"].rstrip("\r\n"),
        ca=data.get("ca.crt", ""),
        serial_number=data.get("serialNumber", "").strip(),
        insecure=data.get("insecure", "").strip() == "true",
        legacy_ciphers=data.get("legacyCiphers", "").strip() == "true",
    )
    if problem := _problem(bmc):
        raise FenceError(problem)
    return bmc


def _problem(bmc: Bmc) -> str | None:
    try:
        url = urlsplit(bmc.address)
        is_url = url.scheme in ("https", "http") and url.hostname and url.port != 0
    except ValueError:
        return "address is not a URL"
    if not is_url:
        return "address must start with https://"
    if "@" in url.netloc:
        return "address must not hold credentials"
    if url.scheme == "http" and not bmc.insecure:
        return 'plain HTTP needs insecure: "true"'
    return "username cannot hold a colon" if ":" in bmc.username else None


def unfit_to_fence(snapshot: Snapshot, node: Node, bmc: Bmc, system: System) -> str | None:
    if not system.reset_target:
        return "the BMC offers no way to power the system off"
    theirs = _forms(system.uuid)
    owners = {each.name for each in snapshot.nodes if theirs & _forms(each.system_uuid)}
    advice = "if it is the right machine, put its serialNumber in the Secret"
    if owners and node.name not in owners:
        return f"the system's UUID is that of node {min(owners)}"
    if bmc.serial_number:
        matches = bmc.serial_number == system.serial_number
        return None if matches else "the system's serial number is not the Secret's serialNumber"
    if not owners:
        return f"the system's UUID is not the node's systemUUID; {advice}"
    twins = owners - {node.name}
    return f"node {min(twins)} has the same systemUUID; {advice}" if twins else None


def _forms(text: str) -> set[UUID]:
    """The UUID in both byte orders, or nothing if it is invalid or a firmware placeholder.

    SMBIOS and BMCs can disagree on the order of the first three groups.
    """
    try:
        uuid = UUID(text.strip())
    except ValueError:
        return set()
    forms = {uuid, UUID(bytes_le=uuid.bytes)}
    return set() if forms & _PLACEHOLDERS else forms
