"""From a failover's steps to what `respread history` prints, and how long its record stays."""

import json
from datetime import timedelta

import pytest

from respread import clock
from respread.api import FAILOVER, MOVE, MoveStatus, Outcome
from respread.failover import retention
from respread.failover.history import outage_history
from respread.failover.steps import next_steps
from respread.plan.standing import standing_of
from respread.plan.subjects import find_subject
from tests.support.outage_snapshot_builder import OutageWorld
from tests.support.sample_clusters import crowded
from tests.support.snapshot_builder import NOW

WEEK = timedelta(days=7).total_seconds()


def stranded():
    """n1 is last heard from at NOW, and not Ready 50 s later. It is now 150 s after that."""
    world = OutageWorld(vm=False)
    world.failover(workloads=["StatefulSet"])
    world.deploy_on("db", ["n1"], "StatefulSet")
    world.old = world.change(*world.snapshot.pods, name="db-0")
    world.go_down()
    return world


def released():
    world = stranded()
    world.wait(10)
    world.confirm()
    world.settle()
    return world


def run_again(world, after, node="n2", **changes):
    world.wait(after)
    world.change(world.old, **{"uid": "new", "node": node, "ready_since": world.now} | changes)


def recovered():
    world = released()
    run_again(world, after=40)
    world.settle()
    world.wait(200)
    world.set_machine(powered=True)
    world.settle()
    return world


def downtime(world):
    (record,) = world.snapshot.failovers
    (found,) = outage_history(record, world.now).workloads
    return found.downtime.total_seconds(), found.ending


def dump(world):
    return json.dumps(
        [
            world.bodies[kind.name, each.name] | {"status": each.status.to_json()}
            for kind, records in (
                (FAILOVER, world.snapshot.failovers),
                (MOVE, world.snapshot.moves),
            )
            for each in records
        ]
    )


@pytest.fixture
def history(run, monkeypatch):
    def command(world, *arguments):
        monkeypatch.setattr(clock, "now", lambda: world.now)
        code, out, err = run(dump(world), "history", "-f", "dump", *arguments)
        assert code == 0, err
        return json.loads(out) if "-ojson" in arguments else out

    return command


def test_the_timeline_is_drawn_to_scale(history):
    assert history(recovered()).splitlines()[:9] == [
        "n1: not Ready at 2030-01-01T12:00:50Z, after 50s of silence.",
        "  not Ready              |                                                    +0s",
        "  proof (ConfirmedOff)   ....................|                                +2m40s",
        "  released               ....................|                                +2m40s",
        "  running again          ..........................|                          +3m20s",
        "  node back              ...................................................| +6m40s",
        "  pod shop/db-0          ###########################                          3m20s",
        "",
        "1 outage took down 1 workload, for 3m20s in all. The longest: pod shop/db-0, 3m20s.",
    ]


def test_downtime_ends_when_the_pod_was_ready_although_the_operator_saw_it_later():
    world = released()
    run_again(world, after=40)
    world.wait(600)
    world.restart_operator()
    world.settle()
    assert downtime(world) == (200, "Running")


def test_a_kubelets_clock_that_is_ahead_adds_no_downtime():
    world = released()
    run_again(world, after=40, ready_since=NOW + timedelta(days=1))
    world.settle()
    assert downtime(world) == (200, "Running")


def test_downtime_runs_on_while_the_workload_is_stranded_or_stalled():
    world = stranded()
    assert downtime(world) == (150, "StillDown")
    world = released()
    world.wait(600)
    world.settle()
    assert downtime(world) == (760, "StillDown")
    subject = find_subject(world.snapshot, "sts/db", None, {})
    standing = standing_of(world.snapshot, subject, world.now)
    assert standing.availability.trouble.since == world.open_record.spec.since
    assert [each.caught.fate for _, each in standing.outages] == ["Stalled"]


@pytest.mark.parametrize(
    ("ready_after", "expected"), [(70, (220, "Running")), (3600, (150, "Unknown"))]
)
def test_after_its_node_has_returned_a_workload_is_down_until_it_is_ready(ready_after, expected):
    world = stranded()
    world.change(world.snapshot.pods.get(world.old.uid), ready_since=None)
    world.set_machine(powered=True)
    world.settle()
    run_again(world, ready_after, "n1", uid=world.old.uid)
    world.settle()
    assert downtime(world) == expected


def test_the_record_of_a_deleted_node_is_closed_and_kept_for_a_week(history):
    world = released()
    run_again(world, after=40)
    world.settle()
    world.snapshot.remove(world.dead_node)
    steps = world.settle()
    assert (world.open_record, steps.until) == (None, world.now + retention.KEPT_FOR)
    assert "Node deleted" in history(world)
    assert downtime(world) == (200, "Running")
    world.now = steps.until
    world.settle()
    assert len(world.snapshot.failovers) == 0


def test_the_records_of_deleted_nodes_are_bounded(monkeypatch):
    monkeypatch.setattr(retention, "KEPT_OF_DELETED_NODES", 2)
    world = released()
    for number in (1, 2):
        status = world.open_record.status.replace(node_deleted_at=NOW + timedelta(seconds=number))
        spec = world.open_record.spec.replace(node=world.open_record.spec.node.replace(name="gone"))
        closed = status.replace(phase="Recovered")
        world.change(world.open_record, uid=f"{number}", name=f"{number}", spec=spec, status=closed)
    world.snapshot.remove(world.dead_node)
    world.settle()
    assert len(world.snapshot.failovers) == 3  # Each node's records are deleted in its own turn.
    expired = next_steps(world.snapshot, "gone", None, world.now).expired
    assert [step.record.name for step in expired] == ["1"]


def test_a_false_proof_outlives_its_node(history):
    world = released()
    world.change(world.open_record, status=world.open_record.status.replace(false_proof=True))
    world.snapshot.remove(world.dead_node)
    world.settle()
    assert "may have run twice" in history(world)


def test_a_second_outage_does_not_end_the_downtime_of_the_first():
    world = stranded()
    world.change(world.snapshot.pods.get(world.old.uid), ready_since=None)
    world.set_machine(powered=True)
    assert world.settle().until == world.now + timedelta(minutes=30)
    (first,) = world.snapshot.failovers
    world.go_down()
    (caught,) = world.snapshot.failovers.get(first.uid).status.workloads
    assert (caught.is_followed, caught.running_at) == (False, None)


def test_since_and_namespace_narrow_it(history):
    world = recovered()
    world.wait(2 * 86400)
    counts = [
        history(world, "-ojson", *flags)["totals"]["outages"]
        for flags in ([], ["--since=3d"], ["--since=1d12h"], ["-n", "shop"], ["-n", "other"])
    ]
    assert counts == [1, 1, 0, 1, 0]


def test_in_a_dump_what_is_still_down_counts_only_until_its_latest_time(history):
    world = stranded()
    world.wait(WEEK)
    totals = history(world, "-ojson")["totals"]
    assert (totals["downtimeSeconds"], totals["complete"]) == (150, False)


def test_moves_are_counted_by_cause_and_outcome(history):
    world, web = crowded()
    spec = world.decide(web)
    for sequence, outcome in enumerate((Outcome.IMPROVED, Outcome.TIMED_OUT, Outcome.IMPROVED), 1):
        move = world.record(spec.replace(sequence=sequence))
        world.change(move, status=MoveStatus().ended(outcome, "", NOW))
    report = history(world, "-ojson")
    assert [tuple(each.values()) for each in report["moveCounts"]] == [
        ("Skew", "Improved", 2),
        ("Skew", "TimedOut", 1),
    ]
    assert "Outages are not shown: no nodefailovers in the input" in history(world)


def test_a_dump_without_records_is_refused(run):
    code, _, err = run(json.dumps(crowded()[0].dump()), "history", "-f", "dump")
    assert (code, "no nodefailovers or podmoves" in err) == (2, True)
