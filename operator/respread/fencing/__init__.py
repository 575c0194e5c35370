"""The devices that switch a machine's power, and the Secrets that describe them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from http import HTTPStatus

from respread.fencing.agents import AgentDriver
from respread.fencing.device import Driver, FenceError, Level, Target
from respread.fencing.redfish import RedfishDriver
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import Json
from respread.state import Node

DRIVERS: tuple[Driver, ...] = (RedfishDriver(), AgentDriver())
"""The fence drivers, in the order in which their levels are tried."""
_NO_RELEASES = "type!=helm.sh/release.v1"  # They are large.


def secret_names(node: Node, fields: Collection[str]) -> dict[str, Driver]:
    """The Secret name to look for, for each driver that `fields` turns on, with that driver.

    A name is the driver's prefix and the Node's name. Nothing else of the Node is used, since its
    kubelet can edit the rest.
    """
    return {each.secret_prefix + node.name: each for each in DRIVERS if each.field in fields}


def levels_of(target: Target, fields: Collection[str]) -> list[Level]:
    levels = []
    for name, driver in secret_names(target.node, fields).items():
        if secret := target.secrets.get(name):
            try:
                found = driver.levels(secret, target).items()
                levels += [Level(level, driver, devices) for level, devices in found]
            except FenceError as error:
                levels.append(Level(f"Secret {name}", driver, error))
    return levels


def no_secret(node: Node, fields: Collection[str], namespaces: Collection[str]) -> FenceError:
    names = " or ".join(secret_names(node, fields))
    return FenceError(f"there is no Secret {names} in {' or '.join(namespaces)}")


async def read_secrets(
    api: Api, namespace: str, node: Node, fields: Collection[str]
) -> dict[str, Json]:
    """Reads the node's fence Secrets, by name. One that does not exist is left out.

    If the node has a Secret for fence agents, the fence Secrets of all other nodes are returned
    too, so that the caller can check that no device is shared.
    """
    secrets = {}
    for name, driver in secret_names(node, fields).items():
        with _explained("get", namespace):
            secrets[name] = await api.request("GET", f"{_path(namespace)}/{name}")
        if name in secrets and isinstance(driver, AgentDriver):
            secrets |= await list_secrets(api, namespace)
    return secrets


async def list_secrets(api: Api, namespace: str) -> dict[str, Json]:
    prefixes = tuple(driver.secret_prefix for driver in DRIVERS)
    secrets = {}
    with _explained("list", namespace):
        async for secret in api.list(_path(namespace), {"fieldSelector": _NO_RELEASES}):
            if (name := secret["metadata"]["name"]).startswith(prefixes):
                secrets[name] = secret
    return secrets


def _path(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/secrets"


@contextmanager
def _explained(verb: str, namespace: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            raise FenceError(f"no permission to {verb} Secrets in {namespace}") from None
        if error.status != HTTPStatus.NOT_FOUND:
            raise
