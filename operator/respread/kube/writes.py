"""Carries out the writes that decisions ask for, on other people's pods and nodes."""

from http import HTTPStatus

from respread.api.reasons import Refusal
from respread.decisions import EditPod, EvictPod, ForceDelete, SetTaint, Write
from respread.kube.api import STRATEGIC_PATCH, Api
from respread.kube.errors import ApiError, HeldBackError
from respread.meta import Json
from respread.state import Node, Pod, Taint
from respread.state.kinds import NODE, POD


class EvictionRefusedError(ApiError):
    """A clear no, as against no answer."""

    def __init__(self, refusal: Refusal, error: ApiError) -> None:
        message = f"the eviction was refused: {error}"
        super().__init__(message, HTTPStatus.TOO_MANY_REQUESTS, error.retry_after)
        self.refusal = refusal


async def apply(api: Api, write: Write) -> Pod | None:
    """Returns the pod, if it was edited."""
    match write:
        case EditPod(pod, metadata):
            return await _edit(api, pod, metadata)
        case EvictPod(pod):
            await _evict(api, pod)
        case ForceDelete(pod):
            await api.delete(POD, pod, gracePeriodSeconds=0)
        case SetTaint(node, taint, present):
            await api.patch(NODE, node, _taint_operation(node, taint, present))
    return None


async def _edit(api: Api, pod: Pod, metadata: Json) -> Pod:
    edited = await api.merge(POD, pod, {"metadata": metadata}, STRATEGIC_PATCH)
    if any(edited.labels.get(key) != value for key, value in metadata.get("labels", {}).items()):
        raise ApiError("a mutating webhook reverts the change", HTTPStatus.FORBIDDEN)
    return edited


def _taint_operation(node: Node, taint: Taint, present: bool) -> Json:
    """Touches one entry of the list, and leaves the others as their writers wrote them."""
    if not present:
        place = next(place for place, each in enumerate(node.taints) if each.is_like(taint))
        return {"op": "remove", "path": f"/spec/taints/{place}"}
    value = {key: text for key in ("key", "value", "effect") if (text := getattr(taint, key))}
    if node.taints:
        return {"op": "add", "path": "/spec/taints/-", "value": value}
    return {"op": "add", "path": "/spec/taints", "value": [value]}


async def _evict(api: Api, pod: Pod) -> None:
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        await api.request("POST", f"{POD.path_of(pod)}/eviction", eviction)
    except HeldBackError:
        raise
    except ApiError as error:
        if refusal := _refusal(error):
            raise EvictionRefusedError(refusal, error) from error
        raise


def _refusal(error: ApiError) -> Refusal | None:
    match error.status:
        case HTTPStatus.NOT_FOUND | HTTPStatus.CONFLICT:
            return Refusal.POD_CHANGED
        case HTTPStatus.TOO_MANY_REQUESTS:
            return Refusal.BUDGET if "DisruptionBudget" in error.causes else Refusal.TRY_LATER
        case HTTPStatus.INTERNAL_SERVER_ERROR if "more than one PodDisruptionBudget" in str(error):
            return Refusal.SEVERAL_BUDGETS
        case HTTPStatus.BAD_REQUEST | HTTPStatus.FORBIDDEN | HTTPStatus.UNPROCESSABLE_ENTITY:
            return Refusal.DENIED
    return None
