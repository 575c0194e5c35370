from datetime import timedelta

from respread.decisions import EvictPod, Wait
from respread.rebalance.progress import mark_writes, next_step
from tests.unit.world import NOW, World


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
