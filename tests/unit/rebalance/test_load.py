"""Which moves even out the load of a pool."""

import operator
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from respread.api import MovePhase, Outcome, Unmet
from respread.api.v1alpha1.podmove import Replacement
from respread.cli.plan_load import print_pool
from respread.cli.terminal import Terminal
from respread.decisions import Blocker
from respread.meta import HOSTNAME, ZONE
from respread.plan.moves import play_out
from respread.rebalance.planners.load.pools import pools_of, with_readings
from respread.sandbox.samples import drawn_to, kept_apart
from respread.state.usage import Reading
from tests.support.load_snapshot_builder import (
    LoadWorld,
    first_move,
    left_because,
    moved,
    two_full_one_empty,
)
from tests.support.snapshot_builder import NOW, ready

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def test_it_stops_at_the_edge_of_the_band(capsys):
    world = two_full_one_empty()
    plan = world.plan()
    assert (len(plan.moves), sorted(world.points())) == (3, [30, 40, 50])
    print_pool(Terminal(), *plan.pools[0])
    row = "n3    ......[....]..........   0.0%  ######[....]..........  30.0%"
    assert row in capsys.readouterr().out


def test_without_the_goal_nothing_moves():
    world = two_full_one_empty()
    world.balance(load=None)
    assert world.plan().moves == []


def test_one_large_move_beats_several_and_the_smallest_that_will_do_is_taken():
    world = LoadWorld(nodes=2, method="Surge")
    world.fixed("n2", cpu=40)
    for name, cpu in (("a", 5), ("b", 5), ("c", 5), ("enough", 15), ("more", 25), ("too-much", 35)):
        world.app(name, [1, 0], cpu, labels={"pod-template-hash": "1"})
    assert moved(world.plan()) == [("enough", "n1", "n2")]


def test_what_costs_no_downtime_goes_first():
    world = two_full_one_empty(apps=2)
    world.guest("vm-1", "n1", cpu=8)
    world.guest("vm-2", "n2", cpu=8)
    assert [move.spec.method for move in world.plan().moves] == ["Migrate"] * 2


def test_an_only_replica_is_not_evicted():
    world = LoadWorld(nodes=2)
    for name in "ab":
        world.app(name, [1, 0], cpu=20)
    assert "is the only replica" in left_because(world.plan()).message


@pytest.mark.parametrize(
    ("affinity", "words"),
    [
        (
            {
                "nodeAffinity": {
                    PREFERRED: [
                        *drawn_to("n1")["nodeAffinity"][PREFERRED],
                        *drawn_to("n2")["nodeAffinity"][PREFERRED],
                    ]
                }
            },
            "prefers n",
        ),
        (
            {"podAffinity": kept_apart("cache", required=False)["podAntiAffinity"]},
            "preferred affinity",
        ),
        (kept_apart("any", ZONE, required=False), f"its workload's spread by {ZONE}"),
    ],
    ids=["node", "company", "zone"],
)
def test_a_pods_soft_rules_are_kept(affinity, words):
    world = two_full_one_empty(affinity=affinity)
    world.host("n1", zone="a")
    world.host("n2", zone="b")
    world.deploy("cache", [1, 1, 0])
    plan = world.plan()
    assert (plan.moves, words in left_because(plan).message) == ([], True)


@pytest.mark.parametrize(
    ("options", "spread", "moves"),
    [({}, {}, 3), ({}, {"steering": "None"}, 0), ({"affinity": drawn_to("n3")}, {}, 0)],
)
def test_without_exact_steering_only_what_will_land_moves(options, spread, moves):
    world = two_full_one_empty(**options)
    world.balance(exact=False, **spread)
    assert len(world.plan().moves) == moves


def test_a_node_that_has_just_come_back_is_waited_for():
    world = two_full_one_empty()
    world.host("n3", status=ready(since=NOW))
    assert left_because(world.plan()).reason == Unmet.NODE_NOT_STABLE


def test_the_highest_policys_settings_hold_for_a_node():
    world = two_full_one_empty()
    world.host("n4", labels={"pool": "b"})
    nobody = {"priority": 1, "podSelector": {"matchLabels": {"app": "none"}}}
    outside_b = {"matchExpressions": [{"key": "pool", "operator": "DoesNotExist"}]}
    world.balance("loose", nobody, load={"tolerance": "25%", "nodeSelector": outside_b})
    assert [len(pool.nodes) for pool in pools_of(world.snapshot)] == [3, 1]
    assert [move.spec.policy for move in world.plan().moves] == ["main"] * 2


def test_a_move_under_way_counts_once_at_every_stage():
    world, spec = two_full_one_empty(), first_move(two_full_one_empty())
    move, victim = world.record(spec), world.snapshot.pods.get(spec.pod.uid)
    expected = world.points()
    assert sorted(expected) == [10, 50, 60]
    assumed = world.change(move, uid="assumed", version=0)
    assert world.points() == expected
    world.snapshot.remove(assumed)
    world.change(victim, deleting=True)
    assert world.points() == expected
    world.change(victim, uid="new", node="n3", created=NOW)
    assert world.points() == expected
    world.change(move, status=move.status.ended(Outcome.IMPROVED, "", NOW))
    assert world.points() == expected


def test_a_pod_that_was_just_moved_is_left_alone():
    world = two_full_one_empty(apps=4)
    spec = first_move(two_full_one_empty(apps=4))
    for number, pod in enumerate(list(world.snapshot.pods)):
        owner = spec.workload.replace(name=str(number), uid=world.snapshot.workload_uid(pod))
        landed = Replacement(name=pod.name, uid=pod.uid, node=pod.node)
        done = {"phase": MovePhase.SUCCEEDED, "holds_slot": False, "finished_at": NOW}
        world.record(spec.replace(workload=owner, load=None), replacement=landed, **done)
    assert "was just moved" in left_because(world.plan()).message
    world.now += timedelta(minutes=11)
    assert world.plan().moves


def test_a_reading_from_the_middle_of_a_move_is_passed_over():
    world, spec = two_full_one_empty(), first_move(two_full_one_empty())
    world.balance(load={"source": "Usage", "resources": ["cpu"]})

    def read(seconds, n3):
        end = NOW + timedelta(seconds=seconds)
        used = {"n1": 60, "n2": 60, "n3": n3}
        readings = {
            n: Reading(end - timedelta(seconds=15), end, {"cpu": c * 1000}) for n, c in used.items()
        }
        world.snapshot.usage = with_readings(world.snapshot, readings)
        return world.points()[2]

    assert read(-5, n3=0) == 0
    world.record(spec, phase=MovePhase.SUCCEEDED, finished_at=NOW + timedelta(seconds=10))
    assert [read(20, n3=4), read(80, n3=7), read(90, n3=12)] == [10, 10, 12]


@st.composite
def clusters(draw):
    keys = draw(st.sampled_from([[HOSTNAME], [ZONE, HOSTNAME]]))
    goals = [{"topologyKey": key, "maxSkew": draw(st.integers(1, 3))} for key in keys]
    load = {"tolerance": f"{draw(st.integers(0, 15))}%"}
    world = LoadWorld(
        goals=goals,
        load=load,
    )
    count = draw(st.integers(2, 6))
    for number in range(count):
        world.host(
            f"n{number}", draw(st.sampled_from([60, 100, 200])), zone=draw(st.sampled_from("ab"))
        )
    busy, sizes = draw(st.integers(1, count)), st.integers(0, 12)
    for number in range(draw(st.integers(1, 8))):
        placement = [draw(st.integers(0, 2)) * (place < busy) for place in range(count)]
        world.app(f"app-{number}", placement, draw(sizes), draw(sizes))
        world.guest(f"vm-{number}", f"n{draw(st.integers(0, busy - 1))}", draw(sizes), draw(sizes))
    return world, goals, load


@settings(max_examples=200, phases=[Phase.generate])  # To shrink a cluster takes minutes.
@given(clusters())
def test_moves_end_each_lowers_the_cost_no_spread_suffers_and_a_second_run_moves_nothing(cluster):
    world, goals, load = cluster
    world.balance(goals=goals, load=None)
    world.plan()
    world.balance(goals=goals, load=load)
    apps = [each for each in world.snapshot.workloads if not each.parent]

    def crowding():
        return [[goal.crowding for goal in world.candidate(app).balance.goals] for app in apps]

    shares, before = world.shares(), crowding()
    assume(not isinstance(shares, str))  # No pod requests anything.
    sizes = {pod.uid: dict(pod.needs.requests) for pod in world.snapshot.pods}
    moves = [move.spec for move in world.plan().moves]
    for move in moves:
        cost, size = shares.cost, sizes[move.pod.uid]
        shares.shift((size["cpu"], size["memory"]), move.source, *move.destinations)
        assert shares.cost < cost or not move.load
    repaired = {move.workload.uid for move in moves if not move.load}
    for app, new, old in zip(apps, crowding(), before, strict=True):
        assert new < old if app.uid in repaired else all(map(operator.le, new, old))
    assert world.shares().cost == shares.cost
    assert moved(world.plan()) == []


def test_a_node_outside_the_band_is_reported_with_its_share_and_the_limit():
    world = two_full_one_empty()
    (before, _), *_ = play_out(world.snapshot, world.now).pools
    held = replace(before, blocker=Blocker(Unmet.SETTLING, "wait"))
    assert held.summary == (
        "outside the band: n1 at 60.0% cpu (limit 50.0%), n2 at 60.0% cpu (limit 50.0%), "
        "n3 at 0.0% cpu (limit 30.0%); Settling: wait"
    )
