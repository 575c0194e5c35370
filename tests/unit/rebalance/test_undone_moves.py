"""Which moves count toward `Repacked`: only those that something else has undone."""

from datetime import timedelta

import pytest

from respread.api import MovePhase, MoveSpec, Unmet
from respread.api.v1alpha1.podmove import Replacement
from tests.support.own_rules import prefers
from tests.support.snapshot_builder import World, ready
from tests.support.vm_snapshot_builder import VmWorld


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


def test_a_vm_that_respread_itself_has_moved_twice_moves_again():
    world = VmWorld()
    for name in ("n1", "n2", "n3", "n4"):
        world.node(name)
    world.spread(workloads=["VirtualMachine"], repair=["PreferredNodeAffinity"])
    vm = world.vm("db", "n1", {}, affinity=prefers("home", yes=1))
    for old, home in (("n1", "n2"), ("n2", "n3"), ("n3", "n4")):
        world.node(old)
        world.node(home, labels={"home": "yes"})
        move = world.decide(vm)
        assert move.destinations == [home]
        new = world.relocate(move.pod.uid, home)
        world.change(world.vmi("db"), node=home)
        landed = {"replacement": Replacement(name=new.name, uid=new.uid, node=home)}
        world.record(move, phase=MovePhase.SUCCEEDED, holds_slot=False, **landed)
