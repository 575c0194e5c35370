from datetime import timedelta

import pytest

from respread.decisions.spread.history import expiries
from respread.model.podmove import MovePhase, MoveSpec
from respread.sandbox.samples import HOSTNAME, ZONE, container
from tests.unit.world import NOW, World, ready

HOST_PATH = {"name": "host", "hostPath": {"path": "/data"}}


def crowded(**options):
    world = World(nodes=2)
    world.spread()
    return world, world.deploy("web", [2, 0], **options)


def mounting(**mount):
    return {
        "volumes": [HOST_PATH],
        "containers": [container() | {"volumeMounts": [{"name": "host"} | mount]}],
    }


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"annotations": {"respread.io/do-not-move": "true"}}, "Unmovable"),
        ({"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "Unmovable"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "Unmovable"),
        ({"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""}}, "Unmovable"),
        ({"labels": {"kubevirt.io": "virt-launcher"}}, "Unmovable"),
        (mounting(), "Unmovable"),
        ({"schedulerName": "other"}, "CannotJudge"),
        ({"resourceClaims": [{"name": "gpu"}]}, "CannotJudge"),
        ({"volumes": [{"name": "scratch", "ephemeral": {}}]}, "CannotJudge"),
    ],
    ids=str,
)
def test_pods_that_never_move(options, reason):
    world, web = crowded(**options)
    assert world.decide(web).reason == reason


@pytest.mark.parametrize(
    "options",
    [
        {"annotations": {"respread.io/do-not-move": "false"}},
        {"volumes": [{"name": "scratch", "emptyDir": {}}]},
        {"priorityClassName": "system-cluster-critical"},
        mounting(readOnly=True),
    ],
    ids=str,
)
def test_what_does_not_protect_a_pod(options):
    world, web = crowded(**options)
    assert isinstance(world.decide(web), MoveSpec)


def test_a_protected_replica_counts_and_its_sibling_moves():
    world, web = crowded()
    older, newer = world.snapshot.replicas_of(web)
    world.change(newer, kept_by="respread.io/do-not-move")
    assert world.decide(web).pod.uid == older.uid


def test_the_move_that_helps_most_comes_first():
    world = World(nodes=4)
    web = world.deploy("web", [3, 5, 1, 0])
    world.spread()
    move = world.decide(web)
    assert (move.source, move.destinations[0]) == ("n2", "n4")


def test_a_lesser_goal_never_harms_a_greater_one():
    world = World()
    for name, zone in zip(("n1", "n2", "n3", "n4"), "abbb", strict=True):
        world.node(name, zone)
    web = world.deploy("web", [2, 1, 1, 0])
    world.spread(goals=[{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}])
    assert world.decide(web).reason == "NoHelpfulMove"


def test_the_larger_of_the_pods_and_the_templates_requests_counts():
    world, web = crowded(containers=[container(cpu="1")])
    bigger = World(nodes=2).deploy("web", [2, 0], containers=[container(cpu="65")])
    world.change(web, template=bigger.template)
    assert "not enough cpu" in world.decide(web).message


def test_room_that_another_move_is_about_to_take_is_not_offered_twice():
    world = World(nodes=1)
    world.node("n2", room={"cpu": "1"})
    first, second = (world.deploy(n, [2, 0], containers=[container(cpu="1")]) for n in "ab")
    world.spread()
    world.record(world.decide(first))
    assert world.decide(second).reason == "DoesNotFit"


def test_waits_say_when_they_end():
    world, web = crowded()
    world.node("n2", status=ready(since=NOW - timedelta(seconds=20)))
    assert world.decide(web).until == NOW + timedelta(seconds=40)
    world.now += timedelta(seconds=40)
    world.change(web, changed_at=NOW)
    assert (world.decide(web).reason, world.decide(web).until) == (
        "Settling",
        NOW + timedelta(minutes=1),
    )


def fail(world, move, times):
    for sequence in range(1, times + 1):
        failed = {"phase": MovePhase.FAILED, "finished_at": NOW, "holds_slot": False}
        world.record(move.but(sequence=sequence), **failed)


@pytest.mark.parametrize(
    ("failures", "minutes"), [(1, 10), (2, 20), (4, 80), (9, 1440), (99, 1440)]
)
def test_the_back_off_doubles_up_to_a_day(failures, minutes):
    world, web = crowded()
    fail(world, world.decide(web), failures)
    assert world.decide(web).until == NOW + timedelta(minutes=minutes)


def test_records_outlast_the_back_off_that_rests_on_them():
    world, web = crowded()
    fail(world, world.decide(web), 30)
    until = world.decide(web).until
    for move, expiry in expiries(world.snapshot.moves_of(web.uid)):
        if expiry <= until:
            world.snapshot.remove(move)
    assert len(world.snapshot.moves) == 20
    assert world.decide(web).until == until
