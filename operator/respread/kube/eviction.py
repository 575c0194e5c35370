"""The Eviction API."""

from dataclasses import dataclass
from http import HTTPStatus

from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.kinds import POD
from respread.model.pods import Pod
from respread.model.reasons import Refusal


@dataclass(frozen=True)
class Refused:
    cause: Refusal
    message: str
    retry_after: float


async def evict(api: Api, pod: Pod) -> Refused | None:
    """Ask for exactly this pod to be evicted. Raises ApiError if there is no clear answer."""
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        await api.request("POST", f"{POD.path_of(pod)}/eviction", eviction)
    except ApiError as error:
        if cause := _cause(error):
            return Refused(cause, f"the eviction was refused: {error}", error.retry_after)
        raise
    return None


def _cause(error: ApiError) -> Refusal | None:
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
