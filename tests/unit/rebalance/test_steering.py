from datetime import timedelta

import pytest

from respread.api.steering_policy import WORKING
from respread.decisions import EvictPod, Wait
from respread.rebalance.progress import mark_writes, next_step
from respread.sandbox.samples import drawn_to, kept_apart
from tests.support.snapshot_builder import NOW, World


def taint_changes(world):
    return [(each.subject.name, each.present) for each in mark_writes(world.snapshot, NOW)]


def test_steering_is_recorded_first_has_one_turn_at_a_time_and_is_bounded():
    world = World(nodes=2)
    web = world.deploy("web", [2, 0])
    world.spread()
    first = world.advance(world.record(world.decide(web)))
    second = world.record(world.decide(world.deploy("api", [2, 0])))
    assert taint_changes(world) == [("n1", True)]
    assert next_step(world.snapshot, first, NOW) == Wait(NOW + timedelta(seconds=30))
    assert next_step(world.snapshot, second, NOW) == Wait(NOW + timedelta(seconds=1))

    world.node("n1", taints=[{"key": "respread.io/steer", "effect": "PreferNoSchedule"}])
    first = world.advance(first)
    assert isinstance(next_step(world.snapshot, first, NOW), EvictPod)

    world.now += timedelta(seconds=30)
    assert "ended before" in world.advance(first).status.steering.note
    assert taint_changes(world) == [("n1", False)]


def test_past_the_limit_a_move_is_unsteered_and_says_so():
    world = World(nodes=52)
    web = world.deploy("web", [2] + [1] * 50 + [0])
    world.spread()
    move = world.advance(world.record(world.decide(web)))
    assert (move.status.steering.nodes, "over 50 nodes" in move.status.steering.note) == ([], True)
    assert isinstance(next_step(world.snapshot, world.advance(move), NOW), EvictPod)


def test_a_taint_that_cannot_be_removed_holds_up_only_moves_to_that_node():
    world = World(nodes=3)
    web = world.deploy("web", [2, 0, 0])
    taints = [{"key": "respread.io/steer", "effect": "PreferNoSchedule"}]
    world.node("n3", room={"pods": 0}, taints=taints, labels={"respread.io/exclude": "true"})
    world.spread()
    move = world.advance(world.record(world.decide(web)))
    world.node("n1", taints=taints)
    assert (taint_changes(world), world.advance(move).status.requested_at) == ([("n3", False)], NOW)


@pytest.mark.parametrize(
    ("placement", "spread", "pod_spec", "verdict"),
    [
        ([2, 2, 0], {}, {}, "SoftTaint"),
        ([2, 2, 0], {}, {"affinity": kept_apart("web", required=False)}, "SoftTaint"),
        ([2, 2, 0], {}, {"affinity": kept_apart("other", required=False)}, "CouldLandWorse"),
        ([2, 2, 0], {}, {"affinity": drawn_to("n1")}, "CouldLandWorse"),
        ([2, 2, 0], {}, {"tolerations": [{"operator": "Exists"}]}, "CouldLandWorse"),
        ([2, 2, 0], {"steering": "None"}, {}, "CouldLandWorse"),
        ([2, 2, 0], {"steering": "None", "method": "Surge"}, {}, "None"),
        ([2, 1, 0], {"steering": "None"}, {}, "None"),
        ([2, 0, 0], {"steering": "Nominate"}, {}, "NoExactSteering"),
    ],
)
def test_without_an_exact_landing_nothing_is_made_worse(placement, spread, pod_spec, verdict):
    world = World(nodes=3)
    web = world.deploy("web", placement, labels={"pod-template-hash": "a"}, **pod_spec)
    world.spread(**spread)
    decision = world.decide(web)
    assert (getattr(decision, "reason", None) or decision.steering) == verdict


def test_a_taint_that_ends_before_the_replacement_comes_is_not_relied_on():
    world = World(nodes=3)
    world.spread(workloads=["StatefulSet"])
    db = world.deploy("db", [2, 2, 0], "StatefulSet", terminationGracePeriodSeconds=600)
    assert "grace period is longer" in world.decide(db).message


def test_nothing_moves_until_it_is_known_whether_exact_steering_works():
    world = World(nodes=2)
    world.snapshot.exact_steering = None
    world.spread()
    assert world.decide(world.deploy("web", [2, 0])).reason == "StaleView"


def test_the_emptiest_of_equal_nodes_is_chosen_and_other_moves_count():
    world = World(nodes=4)
    world.snapshot.exact_steering = WORKING
    world.spread()
    world.pod("lodger", "n2")
    moves = [world.record(world.decide(world.deploy(app, [2, 0, 0, 0]))) for app in "abc"]
    assert [move.spec.destinations for move in moves] == [["n3"], ["n4"], ["n2"]]
