"""From what the operator writes into a policy's status to whether a person is needed."""

from dataclasses import replace
from datetime import timedelta

import pytest

from respread.failover.vetoes import FailoverOverview
from respread.findings import Findings
from respread.meta import HOSTNAME
from respread.plan.overview import overview
from respread.rebalance.assessments import assessment_of
from respread.rebalance.planners.load.pools import pools_of
from respread.rebalance.planners.load.reports import report_of
from respread.status import LISTED, status_of
from respread.survival.verdicts import judge_policies
from respread.workloads.selected_pods import selected_pods_in, total_selected
from tests.support.load_snapshot_builder import two_full_one_empty
from tests.support.sample_clusters import NIGHTS, budget
from tests.support.snapshot_builder import NAMESPACE, NOW, World, ready


def write_status(world, workloads=(), pools=None, fences_error=None, verdict=None):
    snapshot, found = world.snapshot, Findings(pools=pools or {}, fence_secrets_error=fences_error)
    found.verdicts = {"main": verdict} if verdict else {}
    for each in workloads:
        assessment = assessment_of(world.candidate(each), world.decide(each), None)
        found.assessments.update(each.uid, assessment)
    reach = total_selected("main", [selected_pods_in(snapshot, NAMESPACE)])
    policy = snapshot.policies.named("main")
    status = status_of(snapshot, policy, found, FailoverOverview(), reach, world.now)
    return world.change(policy, status=status).status


def urgent(world, *workloads, **results):
    write_status(world, *workloads, **results)
    return [item.message for item in overview(world.snapshot, world.now) if item.needs_a_person]


@pytest.mark.parametrize("is_blocked", [True, False])
def test_a_pool_that_budgets_keep_uneven(is_blocked):
    world = two_full_one_empty()
    if is_blocked:
        for number in range(6):
            budget(world, f"of-{number}", app=f"app-{number}")
    else:
        world.balance(windows=NIGHTS)
    report = report_of(pools_of(world.snapshot)[0], world.shares())
    messages = urgent(world, pools={"main": replace(report, blocker=world.round()[1])})
    assert ["PodDisruptionBudget of-" in each for each in messages] == [True] * is_blocked


def test_fences_that_cannot_be_checked():
    world = World(nodes=2)
    world.deploy("db", [1, 1], "StatefulSet")
    world.policy(failover={"workloads": ["StatefulSet"], "fencing": {"redfish": {}}})
    assert urgent(world, fences_error="no Secrets") == ["CannotCheck: no Secrets"]


def test_those_that_only_wait_crowd_no_blocked_workload_out():
    world = World(nodes=2)
    world.spread(windows=NIGHTS, steering="SoftTaint")
    workloads = [world.deploy("web", [2, 0])]
    for name in (f"apart-{number}" for number in range(LISTED)):
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        workloads.append(world.deploy(name, [2, 0], affinity=apart))
    budget(world, "strict")
    assert ["PodDisruptionBudget strict" in each for each in urgent(world, workloads)] == [True]


@pytest.mark.parametrize(
    ("placement", "found", "meanwhile"),
    [([2, 0], "WouldNotSurvive", "WouldNotSurvive"), ([1, 1], "Survives", "NotTried")],
)
def test_a_new_leader_keeps_only_a_warning_until_it_has_tried(placement, found, meanwhile):
    def reason(verdict):
        conditions = write_status(world, verdict=verdict).conditions
        return next(each.reason for each in conditions if each.type == "Survivable")

    world, verdicts = World(nodes=2), {}
    world.deploy("web", placement)
    world.spread()
    list(judge_policies(world.snapshot, verdicts, NOW))
    assert (reason(verdicts["main"]), reason(None)) == (found, meanwhile)


def test_a_wait_for_a_move_that_never_passes_needs_a_person():
    world = World(nodes=2)
    world.spread()
    web = world.deploy("web", [2, 0])
    for minutes, expected in ((0, []), (30, []), (2, ["NodeNotStable, and overdue"])):
        world.now += timedelta(minutes=minutes)
        world.node("n2", status=ready("True", world.now))
        assert [each.partition(":")[0] for each in urgent(world, [web])] == expected


def test_a_dead_node_that_the_policy_leaves_out_needs_a_person():
    world = World(nodes=3)
    world.node("n2", labels={"bmc": "yes"})
    world.deploy("db", [1, 1, 0], "StatefulSet")
    world.policy(
        failover={"workloads": ["StatefulSet"], "nodeSelector": {"matchLabels": {"bmc": "yes"}}}
    )
    assert [(each.kind, each.pods) for each in write_status(world).failover.unhandled] == [
        ("StatefulSet", 1)
    ]
    world.node("n1", status=ready("Unknown"))
    assert "it is down, and nothing fails over the pods that main selects there" in urgent(world)
