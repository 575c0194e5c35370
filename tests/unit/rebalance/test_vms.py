"""Which VM migrates where, and how its move goes on."""

from datetime import timedelta

import pytest

from respread.api import MovePhase, MoveSpec, Outcome, Unmet
from respread.decisions import CreateMigration, DeleteMigration, Wait
from respread.meta import HOSTNAME, ZONE
from respread.plan.failure import fail
from respread.plan.moves import play_out
from respread.rebalance.progress import next_step, undo_writes
from respread.sandbox.kubevirt.handlers import cpu_labels
from respread.sandbox.samples import kept_apart
from respread.state import kinds
from tests.support.snapshot_builder import NOW, ready
from tests.support.vm_snapshot_builder import BLUE, VmWorld

PASSTHROUGH = {"domain": {"cpu": {"model": "host-passthrough"}}}
NEEDS_AVX = {"host-model-required-features.node.kubevirt.io/avx": "true"}


def pair_on_n1(world, **spec):
    for name in "ab":
        world.vm(name, "n1", **spec)
    return world


@pytest.mark.parametrize(
    ("source", "destination", "spec", "moves"),
    [
        ({}, cpu_labels(), {}, True),
        ({}, cpu_labels("AMD", "Skylake"), {}, False),
        ({}, cpu_labels("Intel", "Haswell"), {}, False),
        ({}, cpu_labels("Intel", "Icelake", "Skylake"), {}, True),
        ({}, cpu_labels("Intel", "Icelake", "Skylake"), PASSTHROUGH, False),
        ({}, cpu_labels("Intel", "Haswell"), {"domain": {"cpu": {"model": "Penryn"}}}, True),
        (NEEDS_AVX, cpu_labels(), {}, False),
        ({}, cpu_labels(), {"nodeSelector": {HOSTNAME: "n1"}}, False),
        ({}, cpu_labels(), {"launcher": {"nodeSelector": {HOSTNAME: "n1", ZONE: "a"}}}, True),
        (
            {},
            cpu_labels(),
            {"launcher": {"nodeSelector": {"kubevirt.io/schedulable": "true"}}},
            False,
        ),
    ],
)
def test_which_nodes_can_take_a_vm(source, destination, spec, moves):
    world = VmWorld()
    world.node("n1", labels=cpu_labels() | source)
    world.node("n2", labels=destination)
    assert isinstance(pair_on_n1(world, **spec).decide(BLUE), MoveSpec) == moves


def test_the_selector_for_all_launchers_counts():
    world = pair_on_n1(VmWorld(hosts=2))
    world.node("n3", labels=cpu_labels() | {"pool": "vms"})
    configuration = {"developerConfiguration": {"nodeSelectors": {"pool": "vms"}}}
    world.put(kinds.KUBEVIRT, "kubevirt", spec={"configuration": configuration})
    assert world.decide(BLUE).destinations == ["n3"]


@pytest.mark.parametrize(
    ("hinder", "reason", "words"),
    [
        (
            lambda w: w.put(kinds.QUOTA, "q", spec={"hard": {"pods": 0}}),
            Unmet.CANNOT_MIGRATE,
            "Quota",
        ),
        (lambda w: [w.launcher(w.vmi(n), "") for n in "ab"], Unmet.CANNOT_MIGRATE, "behind"),
        (lambda w: w.migration("a"), Unmet.WAITING_TO_MIGRATE, "being migrated"),
        (lambda w: w.change(w.vmi("a"), phase="Failed"), Unmet.DEGRADED, "VirtualMachine a"),
        (lambda w: [w.change(w.vmi(n), kept_by="x") for n in "ab"], Unmet.UNMOVABLE, "annotated"),
        (lambda w: setattr(w.snapshot, "unsynced", {kinds.VMI.plural}), Unmet.STALE_VIEW, "view"),
        (
            lambda w: w.node("n2", room={"memory": "1M"}, labels=cpu_labels()),
            Unmet.DOES_NOT_FIT,
            "memory",
        ),
    ],
)
def test_what_holds_a_migration_up(hinder, reason, words):
    world = pair_on_n1(VmWorld(hosts=2))
    hinder(world)
    blocker = world.decide(BLUE)
    assert (blocker.reason, words in blocker.message) == (reason, True)


@pytest.mark.parametrize(
    ("limits", "sources", "may"),
    [
        ({}, ["n3"] * 3, True),
        ({}, ["n3"] * 4, False),
        ({}, ["n1"], False),
        ({"parallelOutboundMigrationsPerNode": 1}, [], True),
        ({"parallelMigrationsPerCluster": 1}, ["n3"], False),
        ({"parallelMigrationsPerCluster": 0}, [], False),
    ],
)
def test_room_is_left_for_a_drain(limits, sources, may):
    world = pair_on_n1(VmWorld(hosts=3))
    world.put(kinds.KUBEVIRT, "kubevirt", spec={"configuration": {"migrations": limits}})
    for number, node in enumerate(sources):
        world.vm(f"other-{number}", node, labels={})
        world.migration(f"other-{number}", phase="Pending")
    assert isinstance(world.decide(BLUE), MoveSpec) == may


def test_of_two_vms_that_must_be_apart_one_leaves():
    world = VmWorld(hosts=3)
    rule = {"labels": {"app": "cp"}, "affinity": kept_apart("cp", required=True)}
    a, b = (world.vm(name, "n1", **rule) for name in "ab")
    world.record(world.decide(a))
    assert world.decide(b) is None


def test_plan_spreads_a_pool_and_restarts_a_vm_on_another_vendor():
    world = VmWorld(hosts=3)
    for name in "abcdef":
        world.vm(name, "n1", labels={}, pool="workers")
    plan = play_out(world.snapshot, NOW)
    assert [after for *_, after in plan.pictures.values()] == [{"n1": 2, "n2": 2, "n3": 2}]
    assert [move.spec.method for move in plan.moves] == ["Migrate"] * 4
    world.node("n4", labels=cpu_labels("AMD", "EPYC"))
    intel = [node for node in world.snapshot.nodes if node.name != "n4"]
    assert fail(world.snapshot, intel, NOW)[0].unplaceable == []


@pytest.fixture
def migrating():
    world = pair_on_n1(VmWorld(hosts=1))
    world.node("n2", labels=cpu_labels() | {HOSTNAME: "n2.example.com"})
    move = world.advance(world.advance(world.record(world.decide(BLUE))))
    assert next_step(world.snapshot, move, NOW) == CreateMigration(move, "n2.example.com")
    owner = {"kind": "PodMove", "uid": move.uid}
    ours = {"labels": {"respread.io/move": move.uid}, "ownerReferences": [owner]}
    migration = world.migration(
        "b", f"respread-{move.uid}", ours, addedNodeSelector={HOSTNAME: "n2"}
    )
    return world, world.advance(move), migration


@pytest.mark.parametrize(
    ("event", "outcome", "is_withdrawn"),
    [
        (lambda w, m: w.change(m, phase="Failed"), Outcome.MIGRATION_FAILED, False),
        (lambda w, m: w.change(m, hostname=None), Outcome.MIGRATION_FAILED, True),
        (lambda w, m: w.node("n2", status=ready("Unknown")), Outcome.MIGRATION_FAILED, True),
        (lambda w, m: w.change(m, deleting=True), Outcome.INTERRUPTED, False),
        (lambda w, m: w.change(w.vmi("b"), phase="Failed"), Outcome.INTERRUPTED, True),
        (lambda w, m: setattr(w, "now", NOW + timedelta(hours=1)), Outcome.TIMED_OUT, True),
    ],
)
def test_how_a_migration_ends(migrating, event, outcome, is_withdrawn):
    world, move, migration = migrating
    assert (move.status.phase, list(undo_writes(world.snapshot, NOW))) == (MovePhase.MIGRATING, [])
    event(world, migration)
    status = world.advance(move).status
    assert (status.outcome, status.holds_slot) == (outcome, False)
    assert list(map(type, undo_writes(world.snapshot, NOW))) == [DeleteMigration] * is_withdrawn


def test_a_vm_that_is_out_of_sight_has_not_stopped(migrating):
    world, move, _ = migrating
    world.snapshot.remove(world.vmi("b"))
    world.snapshot.unsynced = {kinds.VMI.plural}
    assert isinstance(next_step(world.snapshot, move, NOW), Wait)


def test_a_vmi_that_has_the_launchers_label_key_is_still_migrated():
    world = pair_on_n1(VmWorld(hosts=2), labels={**BLUE.labels, "kubevirt.io": "mine"})
    move = world.decide(BLUE)
    assert move.method == "Migrate"
    forged = world.record(move.replace(method="Evict", vmi=None))
    assert world.advance(forged).status.message == "the pod runs a virtual machine"


def test_a_rule_that_a_running_vm_was_given_keeps_others_off_its_node():
    world = pair_on_n1(VmWorld(hosts=2), labels={**BLUE.labels, "app": "cp"})
    world.vm("loner", "n2", labels={}, affinity=kept_apart("cp", required=True))
    assert world.decide(BLUE).reason == Unmet.DOES_NOT_FIT


def test_a_migration_that_has_not_begun_hides_no_clash():
    world = VmWorld(hosts=2)
    rule = {"labels": {"app": "cp"}, "affinity": kept_apart("cp", required=True)}
    a, _ = (world.vm(name, "n1", **rule) for name in "ab")
    world.migration("b", phase="Pending")
    assert world.decide(a).reason == Unmet.WAITING_TO_MIGRATE
