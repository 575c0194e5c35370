"""During an outage: whether the node's watchdog can give proof, and what that waits for."""

from datetime import datetime, timedelta

from respread.api import Hold
from respread.api.v1alpha1.policy import Watchdog
from respread.decisions import Blocker
from respread.failover.arming import distrust
from respread.messages import some_of
from respread.meta import LONG_AGO
from respread.state import Lease, Node
from respread.watchdog.lease import AgentLease, Report
from respread.watchdog.proof import Sightings, confirming, wait_for_reset
from respread.watchdog.protocol import RENEW_EVERY

_SLACK = timedelta(seconds=5)
_FOR_WITNESSES = timedelta(seconds=3 * RENEW_EVERY)


def doubt(
    node: Node, lease: AgentLease | None, kubelet: Lease | None, spec: Watchdog
) -> str | None:
    """Why the watchdog can give no proof in this outage, however long we wait. None if it can.

    `lease` is the watchdog agent's Lease, and `kubelet` is the kubelet's Lease.
    """
    report = lease and lease.report
    if not (lease and report and report.armed and report.device):
        return "its watchdog was not armed" + (
            f": {report.trouble}" if report and report.trouble else ""
        )
    if report.boot_id != node.boot_id:
        return "it has booted since its watchdog was armed"
    # A kubelet that outlives its agent by more than the device allows may be that of a new boot,
    # which has renewed its Lease and not yet reported its boot ID.
    outlives = timedelta(seconds=RENEW_EVERY + report.device.timeout) + _SLACK
    if kubelet and kubelet.renewed > (lease.reported_at or LONG_AGO) + outlives:
        return "its kubelet was heard long after its watchdog agent, so it may have booted unarmed"
    return distrust(report.device, spec)


def waiting(
    report: Report, sightings: Sightings, closed_at: datetime, now: datetime
) -> Blocker[Hold]:
    """Why the watchdog has given no proof yet, after its agent's Lease was closed at `closed_at`.

    At first the reason is Fencing: the reset takes time. If too few witnesses have confirmed it by
    the deadline, the reason becomes NoProof, although a late confirmation still counts.
    """
    assert report.terms
    terms, confirmed = report.terms, confirming(report, sightings)
    end = closed_at + timedelta(seconds=wait_for_reset(report)) + _FOR_WITNESSES
    if now < end or len(confirmed) >= terms.majority:
        message = (
            f"waiting up to {wait_for_reset(report):.0f} s, until its watchdog has surely reset it"
        )
        return Blocker(Hold.FENCING, message, end)
    message = (
        f"its watchdog's proof needs {terms.majority} of its {len(terms.witnesses)} witnesses, and "
        f"there is no word from {some_of(terms.witnesses.keys() - confirmed)}"
    )
    return Blocker(Hold.NO_PROOF, message)
