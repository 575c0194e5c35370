"""Removes the watchdog agents, so that no machine is reset afterwards.

An agent disarms when its pod is deleted, and needs its account for that. So the pods go first.
"""

import asyncio

import click

from respread.kube.api import MERGE_PATCH, Api
from respread.kube.errors import ignoring_conflicts
from respread.kube.watchdogs import delete_lease, list_leases
from respread.messages import RespreadError, some_of
from respread.state import Snapshot
from respread.state.kinds import DAEMON_SET, NAMESPACE, NODE, POD
from respread.watchdog import lease

DISARM_FIRST = "respread.io/disarm-first"
"""While the agents' namespace has this label, an admission policy keeps their account in place."""
_DAEMON_SET = "respread-watchdog"
_SECONDS = 180


async def remove_agents(api: Api) -> int:
    """Returns how many objects it has deleted."""
    namespace = await api.read(NAMESPACE, lease.NAMESPACE)
    if not namespace or DISARM_FIRST not in namespace.labels:
        return 0
    count = 0
    with ignoring_conflicts():
        await api.request("DELETE", DAEMON_SET.path(lease.NAMESPACE, _DAEMON_SET))
        click.echo(f"daemonset {lease.NAMESPACE}/{_DAEMON_SET}: deleted")
        count += 1
    for _ in range(_SECONDS):
        if not (nodes := await _nodes_with_agents(api)):
            break
        await asyncio.sleep(1)
    else:
        raise RespreadError(
            f"the watchdog agents on {some_of(nodes)} have not stopped: each is still armed, or is "
            "the witness of one that is. Do not force-delete them; read their logs, and try again"
        )
    for each in (leases := await list_leases(api)):
        with ignoring_conflicts():
            await delete_lease(api, each)
    unlabel = {"metadata": {"labels": {DISARM_FIRST: None}}}
    await api.request("PATCH", NAMESPACE.path_of(namespace), unlabel, content_type=MERGE_PATCH)
    return count + len(leases)


async def _nodes_with_agents(api: Api) -> list[str]:
    """The Ready nodes that still have an agent's pod. That of a dead node never goes."""
    snapshot = Snapshot()
    await api.load(snapshot, NODE)
    await api.load(snapshot, POD, lease.NAMESPACE)
    return [node.name for node in snapshot.nodes if node.ready and snapshot.pods_on[node.name]]
