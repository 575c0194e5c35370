"""`respread fence-check` asks each fence device for its power state, and reads each watchdog
agent's report from its Lease. It sends no power command."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from respread import clock
from respread.api import POLICY
from respread.cli.cluster import with_cluster
from respread.cli.terminal import Terminal, styled
from respread.failover.arming import check_watchdog, watchdog_policies
from respread.failover.devices import OFF_WHILE_UP, Power, Trouble
from respread.failover.members import failover_policies, is_spared_as_control_plane
from respread.fencing import DRIVERS, levels_of, no_secret, read_secrets
from respread.fencing.device import FenceError, Level, Target
from respread.inputs.cluster import read_cluster
from respread.kube.api import Api
from respread.kube.kubeconfig import Access
from respread.kube.watchdogs import list_leases
from respread.messages import RespreadError
from respread.meta import LONG_AGO, Json
from respread.state import Node, Snapshot
from respread.state.kinds import NODE
from respread.watchdog.lease import AgentLease
from respread.watchdog.proof import Sighting

USUAL_NAMESPACE = "respread-system"
_AT_ONCE = 16
_SECONDS = 60
_EVERY_DRIVER = [driver.field for driver in DRIVERS]


class DeviceResult(NamedTuple):
    node: str
    passed: bool | None
    """Whether the check passed. None means skipped: the node has no usable fence Secret, and needs
    none, as it has a watchdog or the fencing policies leave it out."""
    detail: str


def report_fences(access: Access, node: str | None, namespace: str | None) -> int:
    verdicts = with_cluster(access, lambda api: _check_fences(api, node, namespace))
    results = {True: styled("ok", "green"), False: styled("failed", "red")}
    rows = (
        (each.node, "skipped" if each.passed is None else results[each.passed], each.detail)
        for each in verdicts
    )
    Terminal().table(("NODE", "RESULT", "DETAIL"), rows)
    return int(any(each.passed is False for each in verdicts))


async def _check_fences(api: Api, only: str | None, namespace: str | None) -> list[DeviceResult]:
    snapshot = (await read_cluster(api, None, wanted=[POLICY])).snapshot
    await api.load(snapshot, NODE)
    nodes = [node for node in snapshot.nodes if (node.name == only if only else not node.excluded)]
    if not nodes:
        raise RespreadError(f"the cluster has no node {only or 'to check'}")
    namespaces = [namespace] if namespace else list(dict.fromkeys((api.namespace, USUAL_NAMESPACE)))
    turns = asyncio.Semaphore(_AT_ONCE)

    leases = {each.node: each for each in await list_leases(api, only)}

    async def verdicts(node: Node) -> list[DeviceResult]:
        watchdog = _watchdog(snapshot, node, leases.get(node.name))
        async with turns:
            try:
                place, secrets = await _secrets_of(api, node, namespaces)
            except FenceError as error:
                if why := _why_left_out(snapshot, node):
                    return watchdog or [DeviceResult(node.name, None, why)]
                if not watchdog:
                    return [DeviceResult(node.name, False, str(error))]
                # The watchdog is enough, but a Secret that the policy looks for is worth a line.
                skipped = [DeviceResult(node.name, None, f"no device checked: {error}")]
                return skipped + watchdog if _wants_devices(snapshot, node) else watchdog
            levels = levels_of(Target(node, snapshot, secrets, _SECONDS), _EVERY_DRIVER)
            return [_verdict(node, each, await each.read(), place) for each in levels] + watchdog

    found = await asyncio.gather(*map(verdicts, sorted(nodes, key=lambda node: node.name)))
    return [verdict for each in found for verdict in each]


def _watchdog(snapshot: Snapshot, node: Node, lease: AgentLease | None) -> list[DeviceResult]:
    """Checks the node's watchdog by what its agent last reported in its Lease.

    The list is empty if no policy has `fencing.watchdog` for this node.
    """
    specs = (each.watchdog_of(node) for each in watchdog_policies(snapshot))
    if not (spec := next(filter(None, specs), None)):
        return []
    written = (lease and lease.reported_at) or LONG_AGO
    sighting = Sighting(lease, written.timestamp(), clock.now().timestamp()) if lease else None
    check = check_watchdog(node, sighting, spec)
    passed = check.works and not check.is_degraded
    return [DeviceResult(node.name, passed, f"watchdog: {check.detail}")]


def _wants_devices(snapshot: Snapshot, node: Node) -> bool:
    specs = (each.fencing_of(node) for each in failover_policies(snapshot))
    return any(spec and spec.drivers for spec in specs)


def _why_left_out(snapshot: Snapshot, node: Node) -> str | None:
    policies = failover_policies(snapshot)
    fencing = [each for each in policies if each.failover.fencing and each.looks_after(node)]
    specs = [spec for policy in fencing if (spec := policy.fencing_of(node))]
    if specs and all(is_spared_as_control_plane(node, spec) for spec in specs):
        return "it is a control-plane node, and allowControlPlane is not set"
    return "fencing.nodeSelector leaves it out" if fencing and not specs else None


async def _secrets_of(
    api: Api, node: Node, namespaces: Sequence[str]
) -> tuple[str, dict[str, Json]]:
    for namespace in namespaces:
        if secrets := await read_secrets(api, namespace, node, _EVERY_DRIVER):
            return namespace, secrets
    raise no_secret(node, _EVERY_DRIVER, namespaces)


def _verdict(node: Node, level: Level, report: Power | Trouble, namespace: str) -> DeviceResult:
    if isinstance(report, Trouble):
        return DeviceResult(node.name, False, f"{level.name}: {report.cause}")
    if report is not Power.ON and node.ready:
        return DeviceResult(node.name, False, f"{level.name}: {OFF_WHILE_UP}")
    whose = "the right machine" if level.driver.field == "redfish" else "not shared"
    power = report.name.lower().replace("_", " ")
    caveat = "" if level.facts({}).cuts_power else "; Off is proof only after a power-off"
    detail = f"{level.name}: {whose}, powered {power}{caveat}; Secret in {namespace}"
    return DeviceResult(node.name, True, detail)
