"""From what the operator writes into a policy's status to whether a person is needed."""

from dataclasses import replace
from datetime import timedelta

import pytest

from respread.audit import audit
from respread.meta import HOSTNAME
from respread.plan.overview import overview
from respread.rebalance.planners.load.pools import pools_of, shares_of
from respread.rebalance.planners.load.reports import report_of
from respread.sandbox.samples import container
from respread.status import LISTED
from respread.survival.verdicts import judge_policies
from tests.support.load_snapshot_builder import two_full_one_empty
from tests.support.policy_statuses import write_status
from tests.support.sample_clusters import NIGHTS, budget
from tests.support.snapshot_builder import NOW, World, ready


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
    world.deploy("db", placement, "StatefulSet")
    world.spread(workloads=["StatefulSet"])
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


@pytest.mark.parametrize(("placement", "is_overlooked"), [([1, 0], False), ([1, 1], True)])
def test_a_lone_replica_that_is_failed_over_needs_no_spreading(placement, is_overlooked):
    world = World(nodes=2)
    world.deploy("db", placement, "StatefulSet")
    world.policy(spread={}, failover={"workloads": ["StatefulSet"]})
    assert ["PodsUnhandled" in each for each in urgent(world)] == [True] * is_overlooked


def test_a_pool_whose_pods_request_nothing_is_not_called_even():
    world = World(nodes=2)
    world.deploy("web", [5, 0])
    world.pod("dns", "n2", {"namespace": "kube-system"}, containers=[container(cpu="1")])
    world.spread(load={})
    (pool,) = pools_of(world.snapshot)
    report = report_of(pool, shares_of(world.snapshot, pool, NOW))
    assert [
        "request no cpu or memory" in each for each in urgent(world, pools={"main": report})
    ] == [True]
    assert any("cannot be judged" in each.evidence for each in audit(world.snapshot, (), NOW))
