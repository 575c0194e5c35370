"""Writes a policy's status as the operator would, from what its controllers would find."""

from respread.availability.reports import report_of
from respread.availability.units import unit_uids
from respread.failover.vetoes import FailoverOverview
from respread.findings import Findings
from respread.rebalance.assessments import assessment_of
from respread.status import status_of
from respread.workloads.selected_pods import selected_pods_in, total_selected
from tests.support.snapshot_builder import NAMESPACE


def write_status(world, workloads=(), pools=None, fences_error=None, verdict=None):
    snapshot, found = world.snapshot, Findings(pools=pools or {}, fence_secrets_error=fences_error)
    found.verdicts = {"main": verdict} if verdict else {}
    for each in workloads:
        assessment = assessment_of(world.candidate(each), world.decide(each), None)
        found.assessments.update(each.uid, assessment)
    for uid in unit_uids(snapshot):
        found.availability.update(uid, report_of(snapshot, uid, None, world.now))
    reach = total_selected("main", [selected_pods_in(snapshot, NAMESPACE)])
    policy = snapshot.policies.named("main")
    status = status_of(snapshot, policy, found, FailoverOverview(), reach, world.now)
    return world.change(policy, status=status).status
