"""Checks that the admission policies which restrict the operator's account are in force."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import structlog
from prometheus_client import Metric

from respread import clock
from respread.api import FAILOVER, timestamp
from respread.api.steering_policy import ADMISSION_GROUP
from respread.findings import Topic
from respread.kube.errors import ApiError, HeldBackError
from respread.meta import LONG_AGO, Json
from respread.runtime import metrics
from respread.runtime.controller import ClusterController, Context
from respread.state.kinds import READ_BY_ALL

log = structlog.get_logger()

_NAMES = ("nominations", "migrations", "pod-edits", "pod-deletions", "node-edits", "confirmations")
"""The ValidatingAdmissionPolicies that must exist, each by a substring of its name."""
_AGAIN_IF_WELL = timedelta(minutes=5)
_AGAIN_IF_NOT = timedelta(seconds=10)


class AdmissionController(ClusterController):
    reads = READ_BY_ALL

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._has_tried = False

    def collect(self) -> Iterable[Metric]:
        is_unguarded = bool(self.findings.admission_problem)
        return metrics.admission_gauges(is_unguarded) if self._has_tried else ()

    async def reconcile(self, key: None) -> datetime | None:
        try:
            problem = await self._unbound() or await self._lets_pass()
        except HeldBackError:
            raise
        except ApiError as error:
            problem = f"the admission policies cannot be tested: {error}"
        self._has_tried = True
        if problem != self.findings.admission_problem:
            self.findings.admission_problem = problem
            log.warning(problem or "the admission policies are in force again")
            self.findings.announce(Topic.ADMISSION)
        return clock.now() + (_AGAIN_IF_NOT if problem else _AGAIN_IF_WELL)

    async def _unbound(self) -> str | None:
        policies = {each["metadata"]["name"] for each in await self._list("policies")}
        bindings = (each["spec"] for each in await self._list("policybindings"))
        bound = policies & {b["policyName"] for b in bindings if "Deny" in b["validationActions"]}
        for part in (*_NAMES, *["watchdog-leases"] * bool(self.findings.agent_leases)):
            if not any("respread" in name and part in name for name in bound):
                return f"the admission policy respread-{part} is missing, or has no Deny binding"
        return None

    async def _lets_pass(self) -> str | None:
        """Tries, as a dry run, a write that an admission policy should refuse.

        Returns None if the policy refuses it, and a message if it is allowed. All the admission
        policies match the operator's ServiceAccount in the same way, so only one is tried.
        """
        spec = {"node": {"name": "probe", "uid": "probe"}, "since": timestamp(LONG_AGO)}
        body = {
            "apiVersion": FAILOVER.api_version,
            "kind": FAILOVER.name,
            "metadata": {"generateName": "guard-probe-"},
            "spec": spec | {"confirmedOff": True},
        }
        try:
            await self.client.api.request("POST", FAILOVER.path(), body, query={"dryRun": "All"})
        except ApiError as error:
            if "Respread may not" in str(error):
                return None
            raise
        return "the admission policies do not apply to this account, so only RBAC limits it"

    async def _list(self, what: str) -> list[Json]:
        path = f"/apis/{ADMISSION_GROUP}/v1/validatingadmission{what}"
        return [each async for each in self.client.api.list(path, {})]
