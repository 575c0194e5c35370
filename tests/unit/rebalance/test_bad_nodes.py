"""Nodes that are Ready and still no destination: on probation, or with a bad condition."""

from datetime import timedelta

import pytest

from respread.api import MovePhase, Outcome, Unmet, timestamp
from respread.state.nodes import OUTAGES
from tests.support.load_snapshot_builder import left_because, two_full_one_empty
from tests.support.snapshot_builder import NOW, World, ready

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
READ_ONLY = {
    "conditions": [*ready()["conditions"], {"type": "ReadonlyFilesystem", "status": "True"}]
}


def piled(nodes=2, **spread):
    world = World(nodes)
    world.spread(**spread)
    return world, world.deploy_on("web", ["n1", "n1"])


def outage(world, node="n2", message="", **spec):
    world.now += MINUTE
    world.update_node(node, status=ready("False", world.now, message=message), **spec)
    world.now += MINUTE
    world.update_node(node, status=ready("Unknown", world.now))
    world.now += MINUTE
    return world.update_node(node, status=ready(since=world.now))


@pytest.mark.parametrize(
    ("outages", "wait"),
    [(1, MINUTE), (2, 10 * MINUTE), (3, 100 * MINUTE), (4, 1000 * MINUTE), (5, DAY), (20, DAY)],
)
def test_each_further_outage_multiplies_the_wait_by_ten(outages, wait):
    world, web = piled()
    for _ in range(outages):
        outage(world)
    blocker = world.decide(web)
    reason = Unmet.ON_PROBATION if outages > 1 else Unmet.NODE_NOT_STABLE
    assert (blocker.reason, blocker.until - world.now) == (reason, wait)
    world.now += wait
    assert world.decide(web).destinations == ["n2"]


@pytest.mark.parametrize(
    "how",
    [
        {"unschedulable": True},
        {"message": "node is shutting down"},
        {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]},
    ],
)
def test_a_planned_reboot_is_no_outage(how):
    world, _ = piled()
    assert [outage(world, **how).outages for _ in range(3)] == [()] * 3


def test_a_node_that_is_cordoned_once_it_is_down_has_still_failed():
    world, _ = piled()
    world.update_node("n2", status=ready("Unknown", NOW))
    world.update_node("n2", unschedulable=True)
    assert world.update_node("n2", status=ready(since=NOW + MINUTE)).outages == (NOW + MINUTE,)


def test_outages_over_a_day_apart_do_not_add_up():
    world, web = piled()
    outage(world)
    world.now += DAY
    outage(world)
    assert world.decide(web).reason == Unmet.NODE_NOT_STABLE


def test_the_annotation_takes_over_and_removing_it_ends_the_probation():
    world, web = piled()
    outage(world)
    times = ",".join(map(timestamp, outage(world).outages))
    stored = world.update_node("n2", {OUTAGES: f"{times}, nonsense,2030-01-01T00:00:00"})
    assert (len(stored.stored_outages), stored.unstored_outages) == (2, ())
    world.now += MINUTE
    assert world.decide(web).reason == Unmet.ON_PROBATION
    world.update_node("n2")
    assert world.decide(web).destinations == ["n2"]


@pytest.mark.parametrize(("conditions", "nodes"), [(None, ["n3"]), ([], ["n2", "n3"])])
def test_a_node_with_a_bad_condition_is_passed_over(conditions, nodes):
    world, web = piled(3, **{} if conditions is None else {"avoidNodeConditions": conditions})
    world.node("n2", status=READ_ONLY)
    move = world.record(world.decide(web))
    assert move.spec.destinations == nodes
    assert ("n2" in world.advance(move).status.steering.nodes) == (conditions is None)


def test_with_no_other_node_the_condition_is_named():
    world, web = piled()
    world.node("n2", status=READ_ONLY)
    assert "n2 has the condition ReadonlyFilesystem" in world.decide(web).message


def test_no_unsteered_move_is_made_that_could_land_there():
    world, web = piled(3, steering="None")
    world.node("n2", status=READ_ONLY)
    assert world.decide(web).reason == Unmet.COULD_LAND_WORSE


def test_a_landing_there_is_a_failure():
    world, web = piled(3)
    world.node("n2", status=READ_ONLY)
    move = world.record(world.decide(web), phase=MovePhase.REPLACING, evicted_at=NOW)
    world.relocate(move.spec.pod.uid, "n2", created=NOW)
    assert world.advance(move).status.outcome == Outcome.LANDED_NO_BETTER


def test_load_does_not_refill_it():
    world = two_full_one_empty()
    world.change(world.snapshot.nodes.named("n3"), stored_outages=(NOW - MINUTE, NOW))
    plan = world.plan()
    assert (plan.moves, left_because(plan).reason) == ([], Unmet.ON_PROBATION)


def test_a_node_that_lacks_a_declared_feature_cannot_be_judged():
    world, web = piled()
    world.node("n1", status=ready() | {"declaredFeatures": ["Something"]})
    assert world.decide(web).reason == Unmet.CANNOT_JUDGE
    world.node("n2", status=ready() | {"declaredFeatures": ["More", "Something"]})
    assert world.decide(web).destinations == ["n2"]
