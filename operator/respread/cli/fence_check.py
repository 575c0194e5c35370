"""`respread fence-check` tests each device as a fence would, short of the command."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from respread.cli.cluster import with_cluster
from respread.cli.terminal import Terminal, styled
from respread.fencing import DEVICES, find_device
from respread.fencing.device import REQUEST_SECONDS, FenceError
from respread.kube.api import Api
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError
from respread.state import Node, Snapshot
from respread.state.kinds import NODE

USUAL_NAMESPACE = "respread-system"
_AT_ONCE = 16


class Verdict(NamedTuple):
    node: str
    passed: bool
    detail: str


def report_fences(access: Access, node: str | None, namespace: str | None) -> int:
    verdicts = with_cluster(access, lambda api: _check_fences(api, node, namespace))
    results = {True: styled("ok", "green"), False: styled("failed", "red")}
    rows = ((each.node, results[each.passed], each.detail) for each in verdicts)
    Terminal().table(("NODE", "RESULT", "DETAIL"), rows)
    return int(not all(each.passed for each in verdicts))


async def _check_fences(api: Api, only: str | None, namespace: str | None) -> list[Verdict]:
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
            except FenceError as error:
                return Verdict(node.name, False, str(error))

    return sorted(await asyncio.gather(*map(verdict, nodes)))


async def _check(api: Api, snapshot: Snapshot, node: Node, namespaces: Sequence[str]) -> Verdict:
    kind, secret = await find_device(api, namespaces, node, DEVICES)
    async with kind.connect(secret, REQUEST_SECONDS) as device:
        is_off = await device.is_off(snapshot, node)
    if is_off and node.ready:
        raise FenceError("the system is off while the node is Ready, so it is another machine")
    power, namespace = "off" if is_off else "on", secret["metadata"]["namespace"]
    return Verdict(node.name, True, f"the right machine, powered {power}; Secret in {namespace}")
