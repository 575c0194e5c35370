"""Decides, before any outage, which nodes' watchdogs to arm, and reports those that cannot work.

An armed watchdog resets its machine when that is cut off. Its terms name its witnesses (agents on
other nodes), and how long it may go without hearing from them or from the API server.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from respread.api.v1alpha1.policy import Watchdog
from respread.failover.members import (
    FailoverPolicy,
    failover_policies,
    has_another_remediator,
    members_on,
)
from respread.failover.vetoes import standing_veto
from respread.failover.witnesses import FEWEST, Witnesses
from respread.messages import some_of
from respread.state import Node, Snapshot
from respread.watchdog.lease import NAMESPACE, AgentLease, Device, Orders, Report, Terms
from respread.watchdog.proof import Sighting, Sightings, hold_within, next_orders, wards_by_witness

SILENT_AFTER = 60
"""After this many seconds without a renewal, an agent counts as gone."""
_HEAD_START = 25
"""Seconds added to `failover.after`, to get the time from a failure until the proof is needed.

Kubernetes takes at least 30 s to notice a dead node, and only then does `after` begin. Of those,
5 s are left out, as the operator can take that long to see the agent's last renewal.
"""
NO_AGENT = f"no agent has a Lease for it in {NAMESPACE}; install the agent, or read the agent's log"


class WatchdogCheck(NamedTuple):
    detail: str
    works: bool
    """Whether the watchdog could prove a reset in an outage.

    Also True for a sound one that is disarmed because Respread would not fence the node now.
    """
    is_degraded: bool = False


def new_orders(
    snapshot: Snapshot, sightings: Sightings, token: Callable[[], str], now: datetime
) -> Iterator[tuple[AgentLease, Orders]]:
    """What to write into each watchdog agent's Lease: whether to arm, its own witnesses, and whom
    it is a witness for. `token` makes a random text, for the IDs and keys of `Terms`."""
    wards = wards_by_witness([each.lease for each in sightings.values()])
    agents = {n.name: r for n in snapshot.nodes if (r := _serving(n, sightings.get(n.name)))}
    witnesses = Witnesses(node for node in snapshot.nodes if node.name in agents)
    policies = watchdog_policies(snapshot)
    for name, (lease, _, _) in sightings.items():
        node, device = snapshot.nodes.named(name), lease.report and lease.report.device
        offer, arming, outranking = None, None, ""
        if node and device and (covering := [each for each in policies if each.watchdog_of(node)]):
            arming, outranking = _arming_policy(snapshot, node, device, now)
            after = (arming or covering[0]).failover.after.total_seconds()
            addresses = {each.name: agents[each.name].address for each in witnesses.of(node)}
            hold = hold_within(after + _HEAD_START, device.timeout)
            offer = Terms(token(), token(), hold, addresses) if addresses else None
        orders = next_orders(lease, offer, arming is not None, wards.get(name, {}))
        yield lease, replace(orders, outranked_by=outranking)


def watchdog_policies(snapshot: Snapshot) -> list[FailoverPolicy]:
    """The policies that have `fencing.watchdog`, the highest first."""
    found = (
        p for p in failover_policies(snapshot) if p.failover.fencing and p.failover.fencing.watchdog
    )
    return sorted(found, key=lambda each: each.record.rank)


def check_watchdog(node: Node, sighting: Sighting | None, spec: Watchdog) -> WatchdogCheck:
    if not (sighting and (report := sighting.lease.report)):
        return WatchdogCheck(NO_AGENT, works=False)
    if report.boot_id != node.boot_id or sighting.quiet_for > SILENT_AFTER:
        return WatchdogCheck("its agent has stopped renewing its Lease", works=False)
    if not (device := report.device):
        return WatchdogCheck(report.trouble or "its agent is starting", works=False)
    if why := distrust(device, spec):
        return WatchdogCheck(why, works=False)
    if other := sighting.lease.orders.outranked_by:
        why = f"policy {other} has a pod there, ranks higher, and does not use this watchdog"
        return WatchdogCheck(why, works=False)
    if not sighting.lease.orders.terms:
        why = (
            f"it has no witnesses: that takes {FEWEST} other Ready nodes with agents, and a policy"
        )
        return WatchdogCheck(f"{why} with fencing.watchdog", works=False)
    if not (terms := report.terms):
        return WatchdogCheck("its agent is starting or stopping", works=False)
    if report.unheard:
        silent = some_of(f"{name} (UDP {terms.witnesses[name]})" for name in report.unheard)
        works = len(terms.witnesses) - len(report.unheard) >= terms.majority
        return WatchdogCheck(f"these witnesses do not answer: {silent}", works, is_degraded=works)
    if sighting.lease.orders.arm and not report.armed:
        return WatchdogCheck("its agent has not armed yet", works=False)
    standing = "armed" if report.armed else "disarmed, as Respread would not fence the node now"
    detail = (
        f"{device.identity}, {standing}; resets about {terms.hold + device.timeout:g} s after "
        f"it is cut off; witnesses {', '.join(sorted(terms.witnesses))}"
    )
    return WatchdogCheck(detail, works=True)


def distrust(device: Device, spec: Watchdog) -> str | None:
    if device.software and not spec.allow_software:
        return "its watchdog is a software one, and fencing.watchdog.allowSoftware is not set"
    if device.virtual and not spec.allow_virtual:
        return "it is a virtual machine, and fencing.watchdog.allowVirtual is not set"
    return None


def _serving(node: Node, sighting: Sighting | None) -> Report | None:
    """The report of the node's watchdog agent, or None if the agent cannot be a witness.

    A witness needs a Ready node, and a Lease that it has renewed lately and in the current boot.
    """
    report = sighting.lease.report if sighting and sighting.quiet_for <= SILENT_AFTER else None
    return report if report and node.ready and report.boot_id == node.boot_id else None


def _arming_policy(
    snapshot: Snapshot, node: Node, device: Device, now: datetime
) -> tuple[FailoverPolicy | None, str]:
    """The policy that would fence the node by its watchdog if the node failed now, or None.

    The second value is empty, unless such a policy is outranked by one that does not use this
    watchdog. Then the first is None, and the second names the higher policy.
    """
    members = members_on(snapshot, node)
    if node.cordoned or has_another_remediator(node) or standing_veto(members, now):
        return None, ""
    deciding = [each.policy for each in members if each.policy.has_a_say(now)]
    for policy in deciding:
        if (spec := policy.watchdog_of(node)) and not distrust(device, spec):
            return (policy, "") if policy.name == deciding[0].name else (None, deciding[0].name)
    return None, ""
