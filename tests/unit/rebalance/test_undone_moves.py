"""Which moves count toward `Repacked`: only those that something else has undone."""

from datetime import timedelta

import pytest

from respread.api import MovePhase, MoveSpec, Unmet
from respread.api.v1alpha1.podmove import Replacement
from tests.support.snapshot_builder import World, ready


def by_a_drain(world):
    world.update_node("n2", unschedulable=True)
    world.update_node("n2")


def by_an_outage(world):
    world.update_node("n2", status=ready(since=world.now))


@pytest.mark.parametrize(
    ("how", "is_blamed"), [(None, True), (by_a_drain, False), (by_an_outage, False)]
)
def test_replicas_that_pile_up_twice_within_an_hour(how, is_blamed):
    world = World(nodes=2)
    world.spread()
    web = world.deploy("web", [2, 0])
    for _ in range(2):
        move = world.decide(web)
        new = world.relocate(move.pod.uid, "n2")
        landed = {"replacement": Replacement(name=new.name, uid=new.uid, node="n2")}
        world.record(
            move, phase=MovePhase.SUCCEEDED, evicted_at=world.now, holds_slot=False, **landed
        )
        world.now += timedelta(minutes=5)
        if how:
            how(world)
        world.relocate(new.uid, "n1")
        world.now += timedelta(minutes=5)
    decision = world.decide(web)
    assert decision.reason == Unmet.REPACKED if is_blamed else isinstance(decision, MoveSpec)
