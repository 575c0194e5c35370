"""Checks whether exact steering works, that is, whether the admission policy can gate a new pod so
that Respread picks its node. Also lifts Respread's gates when the leader shuts down."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta

import structlog
from prometheus_client import Metric

from respread import clock
from respread.api import MOVE, PolicyReason
from respread.api.steering_policy import (
    ADMISSION_GROUP,
    VERSIONS,
    WORKING,
    ExactSteering,
    is_installed,
    probe,
)
from respread.api.v1alpha1.podmove import GATE
from respread.decisions import Disarm, LiftGate
from respread.findings import Topic
from respread.kube.errors import ApiError, HeldBackError, ignoring_conflicts
from respread.kube.writes import apply, armed_moves, gated_pods
from respread.meta import Json
from respread.rebalance.steering.nominate import is_held
from respread.runtime import metrics
from respread.runtime.controller import ClusterController, Context
from respread.state.kinds import READ_BY_ALL

log = structlog.get_logger()

_LOOK_AGAIN = timedelta(seconds=5)
_PROBE_SECONDS = 10
_DISARM_SECONDS = 1.5
_MISSING, _FAILS = PolicyReason.ADMISSION_POLICY_MISSING, PolicyReason.ADMISSION_POLICY_FAILS


class SteeringController(ClusterController):
    """Polls instead of watching, because the API version differs between clusters and the lists are
    tiny."""

    reads = READ_BY_ALL

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._api = context.api
        self._proven: object = None
        """The admission policies and bindings as they were when the probe last worked."""
        self.snapshot.exact_steering = None

    async def reconcile(self, key: None) -> datetime | None:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                found = await self._find_out()
        except HeldBackError:
            raise
        except (ApiError, TimeoutError) as error:
            cause = f"the steering admission policy cannot be tested: {str(error) or 'no answer'}"
            found = self.snapshot.exact_steering or ExactSteering(_FAILS, cause)
        if found != self.snapshot.exact_steering:
            log.info(found.message)
            self.snapshot.exact_steering = found
            self.findings.announce(Topic.STEERING)
        return clock.now() + _LOOK_AGAIN

    def collect(self) -> Iterable[Metric]:
        return metrics.mark_gauges(self.snapshot)

    async def on_exit(self) -> None:
        """Stops all PodMoves from gating new pods, and lifts Respread's scheduling gates.

        Gated pods would otherwise stay Pending if no other replica takes over. The watches may have
        stopped, so the PodMoves and pods are read from the API server.
        """
        snapshot, api = self.snapshot, self._api
        known = [*snapshot.moves_armed[True], *snapshot.pods_gated[True]]
        if self._proven or known:
            with suppress(ApiError, TimeoutError):  # The gates go even so.
                async with asyncio.timeout(_DISARM_SECONDS):
                    known += (armed := await armed_moves(api))
                    await _all(apply(api, Disarm(move)) for move in armed)
        await _all(self._lift_all_in(namespace) for namespace in {each.namespace for each in known})

    async def _lift_all_in(self, namespace: str) -> None:
        # For a pod that the API server admits before it has seen its move disarmed.
        await asyncio.sleep(clock.A_MOMENT.total_seconds())
        gated = await gated_pods(self._api, namespace)
        held = (pod for pod in gated if is_held(self.snapshot, pod))
        await _all(apply(self._api, LiftGate(pod)) for pod in held)

    async def _find_out(self) -> ExactSteering:
        for version in VERSIONS:
            if (policies := await self._list(version, "mutatingadmissionpolicies")) is not None:
                break
        else:
            return ExactSteering(_MISSING, "this cluster does not serve MutatingAdmissionPolicies")
        bindings = await self._list(version, "mutatingadmissionpolicybindings") or []
        if not is_installed(policies, bindings):
            command = f"kubectl apply -k manifests/steering/{version}"
            message = f"the steering admission policy is missing; run: {command}"
            return ExactSteering(_MISSING, message)
        seen = [(each["metadata"]["uid"], each["spec"]) for each in policies + bindings]
        if seen != self._proven:
            api = self.client.api
            path = MOVE.path(api.namespace)
            answer = await api.request("POST", path, probe(), query={"dryRun": "All"})
            if GATE not in answer["metadata"].get("annotations", {}):
                message = "the steering admission policy is installed, but had no effect in a test"
                return ExactSteering(_FAILS, message)
            self._proven = seen
        return WORKING

    async def _list(self, version: str, plural: str) -> list[Json] | None:
        with ignoring_conflicts():
            path = f"/apis/{ADMISSION_GROUP}/{version}/{plural}"
            return [each async for each in self._api.list(path, {})]
        return None


async def _all(calls: Iterable[Awaitable[object]]) -> None:
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, Exception):
            log.warning("steering could not be cleaned up before exit", cause=str(result))
