from datetime import UTC, datetime, timedelta

import pytest

from respread.api import MovePhase, MoveSpec, MoveStatus, timestamp
from respread.decisions import EvictPod
from respread.rebalance.checks import timetable
from respread.rebalance.progress import next_step
from tests.support.load_snapshot_builder import two_full_one_empty
from tests.support.sample_clusters import crowded, freeze, under_another_pool
from tests.support.snapshot_builder import NOW, World

NIGHTS = {"schedule": "0 22 * * 1-5", "duration": "8h"}
BERLIN = {"timeZone": "Europe/Berlin", "duration": "1h"}


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        (NIGHTS, "2030-01-04 21:59:59", "2030-01-04 22:00"),  # A Friday.
        (NIGHTS, "2030-01-04 22:00", None),
        (NIGHTS, "2030-01-05 05:59:59.9", None),
        (NIGHTS, "2030-01-05 06:00", "2030-01-07 22:00"),
        (BERLIN | {"schedule": "0 22 * * *"}, "2030-03-29 22:00", "2030-03-30 21:00"),
        (BERLIN | {"schedule": "0 22 * * *"}, "2030-03-30 22:00", "2030-03-31 20:00"),
        # 02:30 does not come in March, and comes twice in October.
        (BERLIN | {"schedule": "30 2 * * *"}, "2030-03-31 00:00", "2030-03-31 01:00"),
        (BERLIN | {"schedule": "30 2 * * *"}, "2030-10-27 00:45", None),
        (BERLIN | {"schedule": "30 2 * * *"}, "2030-10-27 01:45", "2030-10-28 01:30"),
        (BERLIN | {"schedule": "30 2 * * *"}, "2030-10-27 02:15", "2030-10-28 01:30"),
    ],
)
def test_windows(window, now, opens):
    blocker = timetable.closed(World().spread(windows=[window]), at(now))
    assert (blocker and blocker.until) == (opens and at(opens))


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ({"schedule": "0 25 * * *"}, "schedule: bad hour"),
        ({"schedule": "0 0 30 2 *"}, "schedule: bad day-of-month"),
        ({"schedule": "*/10 2 * 3 0#2", "timeZone": "America/New_York"}, "schedule: never comes"),
        ({"schedule": "@daily"}, "schedule: needs the five"),
        ({"schedule": "0 0 22 * * *"}, "schedule: needs the five"),
        ({"timeZone": "Europe/Bärlin"}, "timeZone: 'Europe/Bärlin' is no"),
        ({"timeZone": "../etc/passwd"}, "timeZone:"),
    ],
)
def test_a_bad_window_names_its_field_and_stops_only_moves(window, words):
    world, web = crowded()
    policy = world.spread(windows=[NIGHTS, NIGHTS | window])
    assert f"spec.spread.windows[1].{words}" in world.decide(web).message
    assert policy.enforces(NOW)


def test_moves_resume_when_all_allow_it():
    world = World()
    policy = world.policy(metadata=freeze("2030-01-05T12:00:00Z"), spread={"windows": [NIGHTS]})
    assert timetable.resumes_at(world.snapshot, policy, NOW) == at("2030-01-07 22:00")


def test_the_limit_counts_the_last_hours_moves_that_touched_a_pod():
    world, web = crowded()
    world.spread(maxMovesPerHour=1)
    other = world.decide(world.deploy("api", [2, 0]))
    world.record(other, phase=MovePhase.CANCELLED, holds_slot=False)
    assert isinstance(world.decide(web), MoveSpec)
    world.record(other, phase=MovePhase.SUCCEEDED, evicted_at=NOW, holds_slot=False)
    assert world.decide(web).until == NOW + timedelta(hours=1)
    world.now += timedelta(hours=1)
    assert isinstance(world.decide(web), MoveSpec)


@pytest.mark.parametrize(
    "policy",
    [{"spread": {"windows": [NIGHTS]}}, {"spread": {}, "metadata": freeze("2031-01-01T00:00:00Z")}],
)
def test_a_move_is_withdrawn_unless_it_has_evicted(policy):
    world, web = crowded()
    move = world.record(world.decide(web))
    world.policy(**policy)
    assert next_step(world.snapshot, move, NOW).outcome == "Withdrawn"
    move = world.change(move, status=move.status.evicted(NOW))
    world.relocate(move.spec.pod.uid, "n2", created=NOW)
    assert next_step(world.snapshot, move, NOW).outcome == "Improved"


def test_load_waits_too_and_the_plan_shows_what_would_follow():
    world = two_full_one_empty()
    world.balance(policy={"metadata": freeze(timestamp(NOW + timedelta(days=1)))})
    moves, blocker = world.round()
    assert (moves, blocker.reason) == ([], "MovesPaused")
    assert [move.enforced for move in world.plan().moves] == [False] * 3
    world = two_full_one_empty()
    world.balance(maxMovesPerHour=2)
    assert len(world.round()[0]) == 2


def test_moves_for_load_count_against_the_limit_of_their_pool():
    world = under_another_pool(maxMovesPerHour=1)
    assert len(world.round("pool")[0]) == 1
    pool = world.snapshot.policies.named("pool")
    assert timetable.held(world.snapshot, pool, NOW).reason == "HourlyLimit"


@pytest.mark.parametrize("name", ["main", "pool"])
@pytest.mark.parametrize("pause", ["paused_until", "moves_paused_until"])
def test_a_surge_for_load_stops_with_either_policy(name, pause):
    world = under_another_pool()
    move = world.round("pool")[0][0]
    old, workload = world.snapshot.pods.get(move.spec.pod.uid), move.spec.workload
    world.change(old, uid="new", name="new", node=move.spec.destinations[0], created=NOW)
    owner = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "name": workload.name,
        "uid": workload.uid,
    }
    labels = {"app": workload.name, "respread.io/surge": "1"}
    world.pod(old.name, old.node, {"labels": labels, "ownerReferences": [owner]})
    move = world.change(move, status=move.status.detached(NOW))
    while isinstance(step := next_step(world.snapshot, move, NOW), MoveStatus):
        move = world.change(move, status=step)
    assert isinstance(step, EvictPod)

    world.change(world.snapshot.policies.named(name), **{pause: NOW + timedelta(days=1)})

    assert next_step(world.snapshot, move, NOW).outcome == "Withdrawn"
