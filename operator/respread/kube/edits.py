"""Changes to other people's pods and nodes. Each fails unless the object is as it was judged."""

from http import HTTPStatus

from respread.kube.answers import ApiError
from respread.kube.api import STRATEGIC_PATCH, Api
from respread.model.kinds import NODE, POD
from respread.model.nodes import Node, Taint
from respread.model.objects import Json
from respread.model.pods import (
    DELETION_COST,
    EXTRA,
    LOWEST_COST,
    OWN_COST,
    STRANDED,
    SURGE,
    TEMPLATE_HASH,
    Pod,
)
from respread.model.workloads import Workload


async def set_stranded(api: Api, pod: Pod, stranded: bool) -> Pod:
    edited = await _edit(api, pod, labels={STRANDED: "true" if stranded else None})
    if (STRANDED in edited.labels) != stranded:
        raise ApiError("a mutating webhook reverts the change", HTTPStatus.FORBIDDEN)
    return edited


async def force_delete(api: Api, pod: Pod) -> None:
    await api.delete(POD, pod, gracePeriodSeconds=0)


async def release(api: Api, pod: Pod, deployment: Workload) -> Pod:
    """The Deployment becomes an owner in the same write, so the pod cannot outlive it."""
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.name}
    labels = {TEMPLATE_HASH: None, SURGE: pod.labels[TEMPLATE_HASH]}
    return await _edit(api, pod, labels=labels, ownerReferences=[owner | {"uid": deployment.uid}])


async def mark_extra(api: Api, pod: Pod) -> None:
    costs = {DELETION_COST: LOWEST_COST, OWN_COST: pod.own_cost}
    await _edit(api, pod, labels={SURGE: EXTRA}, annotations=costs)


async def rejoin(api: Api, pod: Pod) -> None:
    await _edit(api, pod, labels={TEMPLATE_HASH: pod.labels[SURGE]})


async def remove_surge_marks(api: Api, pod: Pod) -> None:
    if pod.is_extra:
        costs = {DELETION_COST: pod.own_cost, OWN_COST: None}
        await _edit(api, pod, labels={SURGE: None}, annotations=costs)
        return
    owners = [{"uid": pod.released_from, "$patch": "delete"}] if pod.released_from else []
    labels = {SURGE: None, TEMPLATE_HASH: pod.labels[SURGE]}
    await _edit(api, pod, labels=labels, ownerReferences=owners)


async def set_taint(api: Api, node: Node, taint: Taint, present: bool) -> None:
    """Touches one entry of the list, and leaves the others as their writers wrote them."""
    value = {"key": taint.key, "effect": taint.effect} | (
        {"value": taint.value} if taint.value else {}
    )
    operation: Json = {"op": "add", "path": "/spec/taints/-", "value": value}
    if not present:
        place = next(place for place, each in enumerate(node.taints) if each.is_like(taint))
        operation = {"op": "remove", "path": f"/spec/taints/{place}"}
    elif not node.taints:
        operation = {"op": "add", "path": "/spec/taints", "value": [value]}
    await api.patch(NODE, node, operation)


async def _edit(api: Api, pod: Pod, **metadata: object) -> Pod:
    return await api.merge(POD, pod, {"metadata": metadata}, STRATEGIC_PATCH)
