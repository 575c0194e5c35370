"""When moves for load are made, what counts as load, and that a run does what `plan` showed."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from respread.api import MovePhase, timestamp
from respread.api.steering_policy import WORKING
from respread.plan.moves import play_out
from respread.rebalance.planners.load.pools import pools_of
from respread.rebalance.planners.load.schedule import Rehearsal, Schedule, Step
from respread.sandbox.samples import container
from respread.workloads.launchers import relocate
from tests.support.load_snapshot_builder import LoadWorld, left_because, two_full_one_empty
from tests.support.snapshot_builder import NOW, YESTERDAY, ready

MINUTE = timedelta(minutes=1)
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([{"unschedulable": True}], "n4 was cordoned"),
        ([{"unschedulable": True}, {}], "n4 was uncordoned"),
        ([{"status": ready("Unknown", NOW)}], "n4 went down"),
        ([{"status": ready(since=NOW)}], "n4 became Ready"),
    ],
)
def test_load_waits_for_ten_times_stable_for_after_a_node_has_changed(changes, words):
    world = two_full_one_empty()
    world.host("n4")
    world.fixed("n4", cpu=40)
    for change in changes:
        world.update_node("n4", **change)
    plan = world.plan()
    assert (plan.moves, left_because(plan).until) == ([], NOW + 10 * MINUTE)
    assert words in left_because(plan).message
    world.now += 10 * MINUTE
    assert len(world.plan().moves) == 3


@pytest.mark.parametrize(
    ("cordoned", "moves"), [(NOW - MINUTE, 0), (NOW - 2 * MINUTE, 3), (YESTERDAY, 3)]
)
def test_a_cordon_is_dated_by_its_taint_and_holds_nothing_after_quiet_for(cordoned, moves):
    world = two_full_one_empty()
    world.balance(load={"quietFor": "2m"})
    world.host("n4", unschedulable=True, taints=[CORDON | {"timeAdded": timestamp(cordoned)}])
    world.app("left-behind", [0, 0, 0, 1], cpu=10)
    assert len(world.plan().moves) == moves


def even(**spread):
    world = LoadWorld(nodes=3, **spread)
    for number in range(4):
        world.app(f"app-{number}", [1, 1, 1], cpu=10)
    return world


def test_the_requests_of_a_job_are_no_load():
    world = even()
    world.pod("job", "n1", containers=[container(cpu="50")], restartPolicy="Never")
    assert (world.points(), world.plan().moves) == ([40] * 3, [])


def test_neither_is_its_usage():
    world = even(load={"source": "Usage", "resources": ["cpu"]})
    world.pod("job", "n1", containers=[container(cpu="50")], restartPolicy="OnFailure")
    world.read(n1=90, n2=40, n3=40)
    assert (world.points(), world.plan().moves) == ([40] * 3, [])


@pytest.mark.parametrize(("reason", "points"), [("Infeasible", 41), ("Deferred", 90)])
def test_a_resize_counts_unless_it_is_refused_for_good(reason, points):
    world, asking = even(), container(cpu="50")
    status = ready() | {
        "containerStatuses": [{"name": asking["name"], "resources": {"requests": {"cpu": "1"}}}]
    }
    status["conditions"].append({"type": "PodResizePending", "status": "True", "reason": reason})
    world.pod("grown", "n1", status=status, containers=[asking])
    assert world.points()[0] == points


def emptied(dice):
    """Two of six nodes have come back empty. There are VMs and pods."""
    world = LoadWorld(nodes=6)
    for number in range(dice.randint(6, 12)):
        world.guest(
            f"vm-{number}", f"n{dice.randint(1, 4)}", dice.randint(2, 8), dice.randint(4, 14)
        )
    for number in range(dice.randint(3, 8)):
        placement = [*dice.sample([1, 1, 1, 0], 4), 0, 0]
        world.app(f"app-{number}", placement, dice.randint(2, 7), dice.randint(1, 6))
    world.snapshot.exact_steering = WORKING
    return world


def run(world, dice):
    """Grants what is due, ends one of the open moves at random, and so on."""
    (pool,), snapshot, schedule = pools_of(world.snapshot), world.snapshot, Schedule()
    rehearsal = Rehearsal(snapshot.what_if(), pool, world.shares(), NOW, lambda each: each)
    schedule.steps = [Step(g.candidate.workload.uid, g.spec) for g in rehearsal.grants() if g]
    made, under_way = [], []
    while True:
        grants = schedule.grants(snapshot, pool, world.shares(), NOW, lambda each: each)
        under_way += [world.record(grant.spec) for grant in grants if grant]
        if not under_way:
            return made
        made.append(move := under_way.pop(dice.randrange(len(under_way))))
        relocate(snapshot, snapshot.pods.get(move.spec.pod.uid), move.spec.destinations[0])
        world.change(move, status=move.status.replace(phase=MovePhase.SUCCEEDED, holds_slot=False))


def test_a_run_makes_the_planned_moves_in_whatever_order_they_end():
    for seed in range(100):
        world = emptied(dice := random.Random(seed))
        planned = play_out(world.snapshot, NOW).moves
        ways = [
            Counter((m.spec.pod.uid, *m.spec.destinations) for m in each)
            for each in (planned, run(world, dice))
        ]
        assert ways[0] == ways[1], seed
