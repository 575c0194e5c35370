"""Loads the input of a command from a cluster or, for commands that allow it, from files.

The API client is imported only for a cluster, as that takes longer than auditing a small dump.
"""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from respread.cli.terminal import progress
from respread.inputs.files import read_files
from respread.inputs.inventory import Inventory
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError

if TYPE_CHECKING:
    from respread.kube.api import Api

Result = TypeVar("Result")


def with_cluster(access: Access, work: Callable[["Api"], Awaitable[Result]]) -> Result:
    from respread.kube.api import connect

    async def connected() -> Result:
        async with connect(access) as api:
            return await work(api)

    if sys.platform == "win32":
        return asyncio.run(connected())
    import uvloop

    return uvloop.run(connected())


def read_inventory(paths: Sequence[str], access: Access, namespace: str | None = None) -> Inventory:
    gc.disable()  # Nearly all that is allocated is kept until the command ends.
    with progress() as on_read:
        if paths:
            inventory = read_files(paths, namespace, on_read)
        else:
            from respread.inputs.cluster import read_cluster

            inventory = with_cluster(access, lambda api: read_cluster(api, namespace, on_read))
    require_namespace(inventory, namespace)
    return inventory


def require_namespace(inventory: Inventory, namespace: str | None) -> None:
    if namespace and not inventory.snapshot.namespaces.named(namespace):
        raise RespreadError(f"found no namespace {namespace}, and nothing in it")


def require_placement(inventory: Inventory) -> None:
    if causes := list(inventory.fatal_gaps()):
        raise RespreadError(f"cannot tell where replicas run: {'; '.join(causes)}")
