import cProfile
import pstats
import random
from collections import Counter
from datetime import timedelta
from itertools import combinations, product

import pytest

from respread.api import MovePhase
from respread.plan.explanation import explain
from respread.plan.moves import play_out
from respread.plan.subjects import find_subject
from respread.rebalance.planners.room.outlook import first_move
from respread.workloads import replicas_of
from tests.support.drain_snapshot_builder import SizedWorld
from tests.support.own_rules import only_on
from tests.support.sample_clusters import NIGHTS
from tests.support.snapshot_builder import NOW
from tests.support.vm_snapshot_builder import custom

ON = {"makeRoom": True, "method": "Surge"}


def fragmented(**spread):
    """Each of three nodes has 2 of 4 CPUs free."""
    world = SizedWorld(4, 4, 4, **ON | spread)
    for node in world.node_names():
        world.app(f"a-{node}", node)
        world.app(f"b-{node}", node)
    return world


def outlook(world, **options):
    (found,) = world.outlooks(**options)
    return found


def all_moves(world):
    return list(iter(world.room_move, None))


@pytest.mark.parametrize("cpu", [3, 4])
def test_it_takes_the_fewest_moves_off_one_node(cpu):
    world = fragmented()
    world.pending("large", cpu)
    assert f"it lacks {cpu - 2}000m of cpu on n1; {cpu - 2} move" in outlook(world).message
    assert [move.source for move in all_moves(world)] == ["n1"] * (cpu - 2)
    assert (outlook(world).reason, outlook(world).node) == ("BeingScheduled", "n1")


def test_with_make_room_off_the_moves_are_only_shown():
    world = fragmented(makeRoom=False)
    world.pending("large", 3)
    plan = play_out(world.snapshot, NOW)
    told = explain(world.snapshot, find_subject(world.snapshot, "pod/large", None, {}), NOW)
    assert ([each.reason for each in plan.pending], plan.moves) == (["MakeRoomOff"], [])
    assert "1 move off n1 would place it: a-n1-" in told.pending[0].message
    assert told.remedy.startswith("set spread.makeRoom: true")


def test_plan_shows_the_moves_that_are_made():
    world = fragmented()
    world.pending("large", 4)
    planned = [(m.spec.pod, m.spec.destinations) for m in play_out(world.snapshot, NOW).moves]
    assert planned == [(move.pod, move.destinations) for move in all_moves(world)]


def test_nothing_moves_unless_all_of_the_moves_fit():
    world = SizedWorld(4, 3, **ON)
    world.app("a", "n1", 2)
    world.app("b", "n1", 2)
    world.pending("large", 4)
    assert (outlook(world).reason, all_moves(world)) == ("NoWayToMakeRoom", [])


@pytest.mark.parametrize(("pods", "moves"), [(5, 5), (6, 0)])
def test_five_moves_at_most(pods, moves):
    world = SizedWorld(pods, pods - 1, 1, **ON)
    for number in range(pods):
        world.app(f"app{number}", "n1")
    world.pending("large", pods)
    assert len(all_moves(world)) == moves


def test_it_never_harms_the_goals():
    world = SizedWorld(4, 4, **ON)
    world.app("web", "n1 n2", 2)
    world.pending("large", 3)
    assert outlook(world).reason == "NoWayToMakeRoom"


def test_the_pods_of_a_policy_without_make_room_stay():
    world = fragmented()
    selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    world.policy("tenant", priority=1, podSelector=selector, spread={"method": "Surge"})
    world.pending("large", 3)
    assert (outlook(world).reason, all_moves(world)) == ("MakeRoomOff", [])


def test_a_daemon_sets_pod_is_helped_though_no_policy_selects_it():
    selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    world = fragmented(policy={"podSelector": selector})
    world.pending("stranger", 3)
    world.pending("logs", 3, metadata=custom("DaemonSet", "logs"), affinity=only_on("n3"))
    assert (outlook(world).pod.name, [move.source for move in all_moves(world)]) == ("logs", ["n3"])


@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        ({"since": NOW}, "BeingScheduled", "less than stableFor"),
        ({"nodeSelector": {"gpu": "yes"}}, "NoNodeSuits", "does not match (n1, n2, n3)"),
        ({"cpu": 5}, "NoNodeSuits", "not enough cpu (n1, n2, n3)"),
        ({"schedulerName": "volcano"}, "NoNodeSuits", "the scheduler volcano"),
    ],
)
def test_pods_that_get_no_help(options, reason, words):
    world = fragmented()
    world.pending("large", **{"cpu": 3} | options)
    assert (outlook(world).reason, words in outlook(world).message) == (reason, True)


def test_a_job_is_not_made_room_for():
    world = fragmented()
    world.pending("batch", 3, restartPolicy="Never")
    assert world.outlooks() == []


def test_a_pod_that_the_scheduler_or_an_autoscaler_helps_is_left_alone():
    world = fragmented()
    pod = world.pending("large", 3)
    assert "an autoscaler" in outlook(world, helped={pod.uid: NOW + timedelta(minutes=1)}).message
    world.change(pod, nominated_node="n2")
    assert (outlook(world).message, all_moves(world)) == ("it is nominated for n2", [])


def test_the_highest_priority_gets_the_only_room():
    world = SizedWorld(4, 4, **ON)
    world.app("a", "n1", 2)
    world.app("b", "n2", 2)
    world.pending("early", 4, since=NOW - timedelta(days=2))
    world.pending("important", 4, priority=100)
    found = [(each.pod.name, each.reason) for each in world.outlooks()]
    assert found == [("important", "MakingRoom"), ("early", "NoWayToMakeRoom")]


def test_no_way_counts_on_moves_that_will_not_be_made():
    world = SizedWorld(5, 8, **ON)
    world.app("x", "n1", 4)
    world.app("y", "n1", 1)
    world.policy("off", priority=1, podSelector={"matchLabels": {"app": "a"}}, spread={})
    world.pending("a", 2, metadata={"labels": {"app": "a"}}, priority=9, affinity=only_on("n1"))
    world.pending("b", 3, affinity=only_on("n1"))
    found = [(each.reason, each.steps[0].move.workload.name) for each in world.outlooks()]
    assert found == [("MakeRoomOff", "x"), ("MakingRoom", "x")]


def test_the_room_is_kept_from_other_moves_until_the_pod_is_placed_or_gone():
    world = SizedWorld(4, 7, **ON)
    world.app("small", "n1", 2)
    web = world.app("web", "n2 n2")
    world.app("pinned", "n2", 3, annotations={"respread.io/do-not-move": "true"})
    pod = world.pending("large", 4)
    all_moves(world)
    assert "n1 is kept for the moves that make room for pod large" in world.decide(web).message
    world.snapshot.remove(pod)
    assert world.decide(web).destinations == ["n1"]


def test_a_pod_that_still_does_not_start_backs_off_for_longer_each_time():
    world = fragmented()
    world.pending("large", 3)
    for minutes in (10, 20):
        (move,) = all_moves(world)
        world.snapshot.remove(world.snapshot.pods.get(move.pod.uid))
        world.app(f"thief{minutes}", move.source)
        found = outlook(world)
        assert (found.reason, found.until) == (
            "RoomBackingOff",
            world.now + timedelta(minutes=minutes),
        )
        world.now = found.until


def test_a_failed_move_ends_the_try():
    world = fragmented()
    world.pending("large", 4)
    world.room_move()
    (move,) = world.snapshot.moves
    world.change(move, status=move.status.replace(phase=MovePhase.FAILED))
    assert outlook(world).reason == "RoomBackingOff"


def test_a_move_is_withdrawn_once_the_pod_is_deleted():
    world = fragmented()
    pod = world.pending("large", 3)
    move = world.record(first_move(world.snapshot, outlook(world), NOW, lambda each: each)[1])
    assert outlook(world).message.startswith("PodMove shop/a-n1-1 is making room")
    world.snapshot.remove(pod)
    assert world.advance(move).status.message == "the Pending pod no longer needs room"


def test_a_closed_window_holds_the_moves_and_says_so():
    world = fragmented(windows=NIGHTS)
    world.pending("large", 3)
    found = outlook(world)
    assert (found.reason, "OutsideWindow" in found.message) == ("RoomMoveHeld", True)


def seeded(seed):
    """Returns the world, and by node its pods as (workload, CPUs, memory, may move)."""
    dice = random.Random(seed)
    nodes = {f"n{number + 1}": [] for number in range(dice.randint(3, 5))}
    world = SizedWorld(*[12] * len(nodes), **ON)
    for number in range(3 * len(nodes)):
        size, is_free = (dice.randint(1, 3), dice.randint(1, 4)), dice.random() < 0.85
        roomy = [name for name, pods in nodes.items() if fits([*pods, (number, *size)])]
        hosts = dice.sample(roomy, min(dice.choice((1, 1, 1, 2)), len(roomy)))
        for name in hosts:
            nodes[name].append((number, *size, is_free))
        annotations = {} if is_free else {"respread.io/do-not-move": "true"}
        if hosts:
            world.app(f"app{number}", " ".join(hosts), *size, annotations=annotations)
    return world, nodes, (dice.randint(8, 12), dice.randint(6, 15))


def fits(pods):
    return sum(pod[1] for pod in pods) <= 12 and sum(pod[2] for pod in pods) <= 16


def fewest_moves(nodes, size, most):
    """An exhaustive search. With a replica on each of two nodes, joining them harms the goal."""
    for count, (name, pods) in product(range(most + 1), nodes.items()):
        for leaving in combinations([pod for pod in pods if pod[3]], count):
            if not fits([*(pod for pod in pods if pod not in leaving), ("large", *size)]):
                continue
            for places in product(nodes.keys() - {name}, repeat=count):
                moves = list(zip(leaving, places, strict=True))
                after = ([*nodes[to], *(p for p, n in moves if n == to)] for to in places)
                if all(fits(each) and len(set(each)) == len(each) for each in after):
                    return count
    return None


def test_it_does_as_well_as_an_exhaustive_search():
    seen = Counter()
    for seed in range(200):
        world, nodes, size = seeded(seed)
        world.pending("large", *size)
        fewest = fewest_moves(nodes, size, most=5)

        moves = all_moves(world)

        assert (seed, len(moves)) == (seed, fewest or 0)
        assert (outlook(world).reason == "BeingScheduled") == (fewest is not None)
        assert len({move.source for move in moves}) <= 1
        for workload in world.snapshot.workloads_in["shop"]:
            hosts = [pod.node for pod in replicas_of(world.snapshot, workload)]
            assert len(set(hosts)) == len(hosts)
        seen[fewest] += 1
    assert min(seen[each] for each in (None, 1, 2, 3)) >= 10


def grants_until(world, reason):
    profile = cProfile.Profile()
    assert {each.reason for each in profile.runcall(world.outlooks)} == {reason}
    return int(pstats.Stats(profile).get_stats_profile().func_profiles["grant"].ncalls)


def test_a_pod_that_cannot_move_is_asked_about_once_for_all_pending_pods():
    def grants(pending):
        world = SizedWorld(4, 4, 4, **ON)
        for node in world.node_names():
            for number in range(8):
                world.app(f"app{number}-{node}", node, "250m", affinity=only_on(node))
        for number in range(pending):
            world.pending(f"large{number}", f"{2200 + number}m")
        return grants_until(world, "NoWayToMakeRoom")

    assert grants(10) < 3 * grants(1)


def test_pods_that_would_free_too_little_are_not_asked_about():
    def grants(small):
        world = SizedWorld(8, 3, **ON)
        world.app("pinned", "n1", 2, affinity=only_on("n1"))
        world.app("free", "n1", 3)
        for number in range(small):
            world.app(f"small{number}", "n1", "10m")
        world.pending("large", 4)
        return grants_until(world, "MakingRoom")

    assert grants(20) == grants(1)
