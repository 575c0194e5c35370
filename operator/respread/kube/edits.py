"""Changes to other people's pods and nodes. Each fails unless the object is as it was judged."""

from respread.kube.api import STRATEGIC_PATCH, Api
from respread.model.kinds import NODE, POD
from respread.model.nodes import Node, Taint
from respread.model.objects import Json
from respread.model.pods import EXTRA, STRANDED, SURGE, TEMPLATE_HASH, Pod
from respread.model.workloads import Workload

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_LOWEST_COST = "-2147483647"


async def set_stranded(api: Api, pod: Pod, stranded: bool) -> Pod:
    return await _edit(api, pod, labels={STRANDED: "true" if stranded else None})


async def force_delete(api: Api, pod: Pod) -> None:
    await api.delete(POD, pod, gracePeriodSeconds=0)


async def release(api: Api, pod: Pod, deployment: Workload) -> Pod:
    """The Deployment becomes an owner in the same write, so the pod cannot outlive it."""
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.name}
    labels = {TEMPLATE_HASH: None, SURGE: pod.labels[TEMPLATE_HASH]}
    return await _edit(api, pod, labels=labels, ownerReferences=[owner | {"uid": deployment.uid}])


async def mark_extra(api: Api, pod: Pod) -> None:
    await _edit(api, pod, labels={SURGE: EXTRA}, annotations={_DELETION_COST: _LOWEST_COST})


async def rejoin(api: Api, pod: Pod) -> None:
    await _edit(api, pod, labels={TEMPLATE_HASH: pod.labels[SURGE]})


async def remove_surge_marks(api: Api, pod: Pod) -> None:
    if pod.labels[SURGE] == EXTRA:
        await _edit(api, pod, labels={SURGE: None}, annotations={_DELETION_COST: None})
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
