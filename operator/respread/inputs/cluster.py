"""Reads a cluster once, with no watch, into an Inventory."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from respread.inputs.inventory import BUILT_IN, READ, Inventory, OnRead
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import Kind, Record
from respread.state import kinds

_KINDS_AT_ONCE = 3


async def read_cluster(
    api: Api,
    namespace: str | None,
    on_read: OnRead | None = None,
    wanted: Sequence[Kind[Any]] = READ,
) -> Inventory:
    """Lists the objects of the wanted kinds into an Inventory. It writes nothing to the cluster.

    A kind that RBAC forbids is noted in `missing`. Given a namespace, the pods of other namespaces
    are still read, as they take up room on the nodes.
    """
    inventory, turns = Inventory(), asyncio.Semaphore(_KINDS_AT_ONCE)

    async def read(kind: Kind[Any]) -> None:
        async with turns:
            await _add_kind(api, inventory, kind, namespace if kind.namespaced else None, on_read)

    await asyncio.gather(*map(read, wanted))
    if namespace and kinds.POD in wanted:
        await _add_neighbours(api, inventory, namespace)
    inventory.assume_namespaces()
    return inventory


async def _add_kind(
    api: Api, inventory: Inventory, kind: Kind[Any], namespace: str | None, on_read: OnRead | None
) -> None:
    try:
        async for record in _listed(api, kind, namespace or ""):
            inventory.add(kind.name, record)
            if on_read:
                on_read(kind.plural)
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            inventory.missing[kind.name] = f"no permission to list {kind.plural}"
        elif error.status != HTTPStatus.NOT_FOUND or kind in BUILT_IN:
            raise


async def _add_neighbours(api: Api, inventory: Inventory, namespace: str) -> None:
    try:
        async for record in api.records(kinds.POD):
            if record.namespace != namespace:
                inventory.add_neighbour(record)
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        inventory.caveats.add("no permission to list all pods, so nodes may be fuller than shown")


async def _listed(api: Api, kind: Kind[Any], namespace: str) -> AsyncIterator[Record]:
    """Lists the objects of a kind. HyperConverged is read as v1 if the cluster serves that."""
    if kind is kinds.HYPER_CONVERGED:
        with suppress(ApiError):
            await api.request("GET", f"/apis/{kinds.HYPER_CONVERGED_V1.api_version}")
            kind = kinds.HYPER_CONVERGED_V1
    async for record in api.records(kind, namespace):
        yield record
