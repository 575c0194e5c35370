"""Reads and writes the Leases of the watchdog agents."""

from http import HTTPStatus

from respread.kube.api import MERGE_PATCH, Api
from respread.kube.errors import ApiError
from respread.watchdog.lease import LEASES, AgentLease, Orders, parse_lease


async def list_leases(api: Api, only: str | None = None) -> list[AgentLease]:
    """Lists the watchdog agents' Leases, or only that of the node `only`.

    A 403 gives an empty list: the right to read the Leases is installed with the agents.
    """
    query = {"fieldSelector": f"metadata.name={only}"} if only else {}
    try:
        return [parse_lease(body) async for body in api.list(LEASES, query)]
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return []


async def write_orders(api: Api, lease: AgentLease, orders: Orders) -> None:
    path = f"{LEASES}/{lease.node}"
    await api.request("PATCH", path, lease.patch(orders), content_type=MERGE_PATCH)


async def delete_lease(api: Api, lease: AgentLease) -> None:
    options = {"preconditions": {"uid": lease.uid, "resourceVersion": lease.version}}
    await api.request("DELETE", f"{LEASES}/{lease.node}", options)
