"""The devices that can power a machine off."""

from collections.abc import Sequence
from http import HTTPStatus
from itertools import product

from respread.fencing.device import Device, FenceError
from respread.fencing.redfish import Redfish
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import Json
from respread.state import Node

DEVICES: tuple[type[Device], ...] = (Redfish,)
"""The first one that has a Secret for a node is used."""


async def find_device(
    api: Api, namespaces: Sequence[str], node: Node, devices: Sequence[type[Device]]
) -> tuple[type[Device], Json]:
    """With its Secret. Nothing is taken from the Node, which its own kubelet can edit."""
    names = {device: device.secret_prefix + node.name for device in devices}
    for namespace, (device, name) in product(namespaces, names.items()):
        path = f"/api/v1/namespaces/{namespace}/secrets/{name}"
        try:
            return device, await api.request("GET", path)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                raise FenceError(f"no permission to get Secrets in {namespace}") from None
            if error.status != HTTPStatus.NOT_FOUND:
                raise
    wanted = " or ".join(names.values())
    raise FenceError(f"there is no Secret {wanted} in {' or '.join(namespaces)}")
