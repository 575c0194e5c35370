"""Reads a cluster once, page by page. It writes nothing."""

from http import HTTPStatus

from respread.inputs.inventory import BUILT_IN, READ, Inventory
from respread.kube.answers import ApiError
from respread.kube.api import Api


async def read_cluster(api: Api, namespace: str | None) -> Inventory:
    inventory = Inventory()
    for kind in READ:
        try:
            async for body in api.list(
                kind.path(namespace if namespace and kind.namespaced else ""), {}
            ):
                inventory.add(kind, body)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                inventory.missing[kind.name] = f"no permission to list {kind.plural}"
            elif error.status != HTTPStatus.NOT_FOUND or kind in BUILT_IN:
                raise
    inventory.assume_namespaces()
    return inventory
