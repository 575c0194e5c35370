"""Removes the watchdog agents in a way that lets each disarm, so that its machine is not reset.

An agent disarms when its pod is deleted, and needs its ServiceAccount for that. So the pods go
first, and only then is the label removed that protects the ServiceAccount from deletion.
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
"""While the agents' namespace has this label, an admission policy refuses to delete the namespace,
or the agents' ServiceAccount, Role and RoleBinding."""
_DAEMON_SET = "respread-watchdog"
_SECONDS = 180


async def remove_agents(api: Api) -> int:
    """Deletes the agents' DaemonSet, waits for its pods on Ready nodes to end, and then deletes the
    agents' Leases and removes the label DISARM_FIRST.

    Returns how many objects it has deleted. Does nothing if the namespace lacks that label and has
    no pod on a Ready node, as after an earlier call.
    """
    namespace = await api.read(NAMESPACE, lease.NAMESPACE)
    if not namespace or not (DISARM_FIRST in namespace.labels or await _nodes_with_agents(api)):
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
    """The Ready nodes that still have an agent's pod.

    Other nodes are left out, as a pod on a dead node would stay Terminating forever.
    """
    snapshot = Snapshot()
    await api.load(snapshot, NODE)
    await api.load(snapshot, POD, lease.NAMESPACE)
    return [node.name for node in snapshot.nodes if node.ready and snapshot.pods_on[node.name]]
