"""Tests each BMC as a fence would, short of the command."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from respread.decisions.failover.identity import unfit_to_fence
from respread.kube.api import Api
from respread.kube.redfish import connect_bmc, read_bmc
from respread.model.bmc import BmcError, secret_name
from respread.model.errors import RespreadError
from respread.model.kinds import NODE
from respread.model.nodes import Node
from respread.model.snapshot import Snapshot

USUAL_NAMESPACE = "respread-system"
_AT_ONCE = 16


class Verdict(NamedTuple):
    node: str
    passed: bool
    detail: str


async def check_fences(api: Api, only: str | None, namespace: str | None) -> list[Verdict]:
    snapshot = Snapshot()
    await api.load(snapshot, NODE)
    nodes = [node for node in snapshot.nodes if (node.name == only if only else not node.excluded)]
    if not nodes:
        raise RespreadError(f"the cluster has no node {only or 'to check'}")
    namespaces = [namespace] if namespace else list(dict.fromkeys((api.namespace, USUAL_NAMESPACE)))
    turns = asyncio.Semaphore(_AT_ONCE)

    async def verdict(node: Node) -> Verdict:
        async with turns:
            try:
                return await _check(api, snapshot, node, namespaces)
            except BmcError as error:
                return Verdict(node.name, False, str(error))

    return sorted(await asyncio.gather(*map(verdict, nodes)))


async def _check(api: Api, snapshot: Snapshot, node: Node, namespaces: Sequence[str]) -> Verdict:
    for namespace in namespaces:
        if bmc := await read_bmc(api, namespace, node.name):
            async with connect_bmc(bmc) as redfish:
                system = await redfish.system()
            if why := unfit_to_fence(snapshot, node, bmc, system):
                raise BmcError(why)
            if system.is_off and node.ready:
                raise BmcError(
                    "the system is off while the node is Ready, so it is another machine"
                )
            power = "off" if system.is_off else "on"
            return Verdict(
                node.name, True, f"the right machine, powered {power}; Secret in {namespace}"
            )
    raise BmcError(f"there is no Secret {secret_name(node.name)} in {' or '.join(namespaces)}")
