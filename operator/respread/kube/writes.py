"""Carries out the writes that decisions ask for."""

import asyncio
from collections.abc import Awaitable
from http import HTTPStatus

from respread.api import MOVE, PodMove, timestamp
from respread.api.reasons import Refusal
from respread.api.v1alpha1.podmove import GATE, NOT_EXACT
from respread.decisions import (
    AskToConfirm,
    ClearNomination,
    CloseLease,
    CreateMigration,
    DeleteMigration,
    Disarm,
    EditPod,
    EvictPod,
    ForceDelete,
    ForgetDrain,
    LiftGate,
    NodeWrite,
    SetTaint,
    StoreOutages,
    Write,
)
from respread.kube.api import STRATEGIC_PATCH, Api
from respread.kube.errors import ApiError, HeldBackError, ignoring_conflicts
from respread.kube.migrations import create_migration
from respread.kube.watchdogs import write_orders
from respread.meta import Json, Record
from respread.state import Node, Pod, Taint
from respread.state.kinds import MIGRATION, NODE, POD
from respread.state.kubevirt import Migration
from respread.state.nodes import DRAIN, OUTAGES
from respread.watchdog.proof import closing

_NOMINATE_SECONDS = 5
LIFT_SECONDS = 15
_ROLLED_BY_STRIMZI = "The pod will be rolled by the Strimzi Cluster Operator"
"""Strimzi's Drain Cleaner denies an eviction with this, and has the pod restarted all the same."""


class EvictionRefusedError(ApiError):
    """The API server refused the eviction, so the pod was certainly not evicted."""

    def __init__(self, refusal: Refusal, error: ApiError) -> None:
        message = f"the eviction was refused: {error}"
        super().__init__(message, HTTPStatus.TOO_MANY_REQUESTS, error.retry_after)
        self.refusal = refusal


async def apply(api: Api, write: Write) -> Pod | PodMove | Migration | None:
    """Sends the write to the API server.

    For some writes, returns the updated object, which the caller may put in the snapshot without
    waiting for the watch event.
    """
    match write:
        case EditPod(pod, metadata):
            return await _edit(api, pod, metadata)
        case EvictPod(pod, _, only_if_unchanged):
            await _evict(api, pod, only_if_unchanged)
        case ForceDelete(pod):
            await api.delete(POD, pod, gracePeriodSeconds=0)
        case SetTaint() | StoreOutages() | ForgetDrain():
            await _edit_node(api, write)
        case CloseLease(_, lease):
            await write_orders(api, lease, closing(lease))
        case LiftGate(pod, move):
            await _lift_gate(api, pod, move)
        case ClearNomination(pod):
            await api.merge_anyhow(POD, pod, {"status": {"nominatedNodeName": None}}, "/status")
        case AskToConfirm(move):
            return await api.merge(MOVE, move, {})
        case Disarm(move):
            await api.merge_anyhow(MOVE, move, {"metadata": {"labels": {GATE: None}}})
        case CreateMigration(move, hostname):
            return await create_migration(api, move, hostname)
        case DeleteMigration(migration):
            await api.delete(MIGRATION, migration)
    return None


async def armed_moves(api: Api) -> list[Record]:
    """Lists the PodMoves that have the label respread.io/steer, even those that cannot be parsed.

    The label makes the steering admission policy put a scheduling gate on the replacement pod.
    """
    with ignoring_conflicts():  # The CRD may be gone.
        return [MOVE.read(each) async for each in api.list(MOVE.path(), {"labelSelector": GATE})]
    return []


async def gated_pods(api: Api, namespace: str = "") -> list[Pod]:
    unbound = api.list(POD.path(namespace), {"fieldSelector": "spec.nodeName="})
    return [pod async for each in unbound if isinstance(pod := POD.read(each), Pod) and pod.gated]


async def _lift_gate(api: Api, pod: Pod, move: PodMove | None) -> None:
    """Removes Respread's scheduling gate from the pod.

    Given a PodMove, it first sets the pod's nominatedNodeName to the move's best destination. The
    gate is removed even if that fails, since a pod on a worse node is better than a Pending one.
    """
    failure = None
    if move and pod.nominated_node != (node := move.spec.destinations[0]):
        nomination = {"status": {"nominatedNodeName": node}}
        try:
            await _within(_NOMINATE_SECONDS, api.merge_anyhow(POD, pod, nomination, "/status"))
        except ApiError as error:
            failure = {"note": f"{NOT_EXACT}no node could be nominated: {error}"}
    lifted = {"spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}}
    await _within(LIFT_SECONDS, api.merge_anyhow(POD, pod, lifted, style=STRATEGIC_PATCH))
    if move and failure:
        await api.merge_anyhow(MOVE, move, {"status": {"steering": failure}}, "/status")


async def _within(seconds: int, request: Awaitable[None]) -> None:
    try:
        async with asyncio.timeout(seconds):
            await request
    except TimeoutError as error:
        raise ApiError(f"no answer in {seconds} s") from error


async def _edit(api: Api, pod: Pod, metadata: Json) -> Pod:
    edited = await api.merge(POD, pod, {"metadata": metadata}, STRATEGIC_PATCH)
    if any(edited.labels.get(key) != value for key, value in metadata.get("labels", {}).items()):
        raise ApiError("a mutating webhook reverts the change", HTTPStatus.FORBIDDEN)
    return edited


async def _edit_node(api: Api, write: SetTaint | NodeWrite) -> None:
    if isinstance(write, SetTaint):
        operation = _taint_operation(write.subject, write.taint, write.present)
        await api.patch(NODE, write.subject, operation)
    elif isinstance(write, ForgetDrain):
        await api.merge(NODE, write.subject, {"metadata": {"annotations": {DRAIN: None}}})
    else:
        annotations = {OUTAGES: ",".join(map(timestamp, write.times)) or None}
        await api.merge_anyhow(NODE, write.subject, {"metadata": {"annotations": annotations}})


def _taint_operation(node: Node, taint: Taint, present: bool) -> Json:
    """The JSON patch operation that adds or removes one taint, and leaves the others alone."""
    if not present:
        place = next(place for place, each in enumerate(node.taints) if each.is_like(taint))
        return {"op": "remove", "path": f"/spec/taints/{place}"}
    value = {key: text for key in ("key", "value", "effect") if (text := getattr(taint, key))}
    if node.taints:
        return {"op": "add", "path": "/spec/taints/-", "value": value}
    return {"op": "add", "path": "/spec/taints", "value": [value]}


async def _evict(api: Api, pod: Pod, only_if_unchanged: bool) -> None:
    version = {"resourceVersion": str(pod.version)} if only_if_unchanged else {}
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid} | version},
    }
    try:
        await api.request("POST", f"{POD.path_of(pod)}/eviction", eviction)
    except HeldBackError:
        raise
    except ApiError as error:
        if _ROLLED_BY_STRIMZI in str(error):
            return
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
