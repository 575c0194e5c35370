"""Changes to other people's pods and nodes. Each fails unless the object is as it was judged."""

from collections.abc import Mapping

from respread.kube.api import Api
from respread.model.kinds import NODE, POD
from respread.model.nodes import Node, Taint
from respread.model.pods import Pod


async def set_labels(api: Api, pod: Pod, labels: Mapping[str, str | None]) -> Pod:
    return await api.merge(POD, pod, {"metadata": {"labels": labels}})


async def force_delete(api: Api, pod: Pod) -> None:
    await api.delete(POD, pod, gracePeriodSeconds=0)


async def add_taint(api: Api, node: Node, taint: Taint) -> None:
    value = {"key": taint.key, "effect": taint.effect} | (
        {"value": taint.value} if taint.value else {}
    )
    if node.taints:
        await api.patch(NODE, node, {"op": "add", "path": "/spec/taints/-", "value": value})
    else:
        await api.patch(NODE, node, {"op": "add", "path": "/spec/taints", "value": [value]})


async def remove_taint(api: Api, node: Node, taint: Taint) -> None:
    place = next(place for place, each in enumerate(node.taints) if each.is_like(taint))
    await api.patch(NODE, node, {"op": "remove", "path": f"/spec/taints/{place}"})
