"""How to reach a node's BMC, and what it says of its machine."""

import base64
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from respread.model.errors import RespreadError
from respread.model.objects import Json


class BmcError(RespreadError):
    """Its text goes into records and Events, so it quotes neither the Secret nor the BMC."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


@dataclass(frozen=True)
class Bmc:
    address: str = field(repr=False)
    username: str = field(repr=False)
    password: str = field(repr=False)
    ca: str = field(repr=False)
    serial_number: str
    insecure: bool


@dataclass(frozen=True)
class System:
    uuid: str
    serial_number: str
    is_off: bool
    reset_target: str


def secret_name(node_name: str) -> str:
    return f"bmc-{node_name}"


def parse_bmc(secret: Json) -> Bmc:
    name = f"Secret {secret['metadata']['name']}"
    try:
        data = {
            key: base64.b64decode(text).decode() for key, text in (secret.get("data") or {}).items()
        }
    except ValueError:
        raise BmcError(f"{name} holds something that is not UTF-8 text") from None
    if missing := [key for key in ("address", "username", "password") if not data.get(key)]:
        raise BmcError(f"{name} has no {', '.join(missing)}")
    bmc = Bmc(
        address=data["address"].strip(),
        username=data["username"].strip(),
        password=data["password"].rstrip("\r\n"),
        ca=data.get("ca.crt", ""),
        serial_number=data.get("serialNumber", "").strip(),
        insecure=data.get("insecure", "").strip() == "true",
    )
    if problem := _problem(bmc):
        raise BmcError(f"{name}: {problem}")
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
