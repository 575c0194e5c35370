"""Whose pods are one workload, and when such a workload is healthy."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from respread.api import MovePhase, MoveSpec, Unmet
from respread.api.steering_policy import WORKING
from respread.decisions import Wait
from respread.meta import Owner, Record
from respread.rebalance.assessments import assessment_of, following
from respread.rebalance.membership import GroupKey
from respread.rebalance.planners import decide
from respread.rebalance.progress import next_step
from respread.state import kinds
from tests.support.snapshot_builder import NAMESPACE, NOW, World
from tests.support.vm_snapshot_builder import custom

EAST = GroupKey(NAMESPACE, {"quorum": "east"})
BOOKS = Record(uid="Ledger/books", name="books")


@pytest.fixture
def ledger():
    world = World(nodes=3)
    world.spread(workloads=["Ledger.example.com"])
    for name in "abc":
        world.pod(name, "n1", custom("Ledger", "books") | {"labels": {"name": name}})
    return world


def test_a_guarded_primary_stays_and_an_errand_is_no_replica(ledger):
    ledger.put(kinds.PDB, "primary", spec={"selector": {"matchLabels": {"name": "c"}}})
    ledger.pod("d-backup", "n1", custom("Ledger", "books"), restartPolicy="Never")
    move = ledger.decide(BOOKS)
    assert (move.pod.name, move.workload.replicas) == ("b", 3)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"deleting": True}, Unmet.DEGRADED),
        ({"finished": True}, Unmet.DEGRADED),
        ({"ready_since": None}, Unmet.DEGRADED),
        ({"labels": {"controller-revision-hash": "2"}}, Unmet.ROLLING_OUT),
    ],
)
def test_an_operators_pods_move_only_while_all_are_well(ledger, change, reason):
    ledger.change(ledger.snapshot.pods.get("Pod/a"), labels={"controller-revision-hash": "1"})
    ledger.change(ledger.snapshot.pods.get("Pod/b"), **change)
    assert ledger.decide(BOOKS).reason == reason


def test_a_count_has_to_be_steady_from_its_first_sight_and_from_each_change(ledger):
    def look(last, seconds):
        ledger.now = NOW + timedelta(seconds=seconds)
        candidate = following(ledger.candidate(BOOKS), last)
        return assessment_of(candidate, decide(candidate), last)

    first = look(None, 0)
    assert (first.reason, look(first, 61).reason) == (Unmet.SETTLING, Unmet.MOVING)
    ledger.snapshot.remove(ledger.snapshot.pods.get("Pod/a"))
    assert look(first, 61).reason == Unmet.SETTLING


def test_another_groups_stateful_set_is_not_ours():
    world = World(nodes=2)
    for name in "ab":
        world.pod(name, "n1", custom("StatefulSet", "db"))
    world.spread(workloads=["StatefulSet"])
    assert world.candidate(Record(uid="StatefulSet/db", name="db")) is None


def quorum(world, *placements, **options):
    world.spread(groupBy=["quorum"])
    named = enumerate(placements)
    return [world.deploy(f"m{n}", each, labels=EAST.labels, **options) for n, each in named]


def test_a_member_is_no_workload_of_its_own_and_an_unlisted_kind_is_no_member():
    world = World(nodes=2)
    (member,) = quorum(world, [2, 0])
    world.deploy("db", [0, 2], "StatefulSet", labels=EAST.labels)
    assert (world.candidate(member), len(world.candidate(EAST).replicas)) == (None, 2)


def test_a_higher_policy_keeps_its_workload_out_of_a_group():
    world = World(nodes=2)
    quorum(world, [1, 0], [1, 0], [1, 0])
    world.policy(
        "shield", priority=1, mode="Observe", podSelector={"matchLabels": {"app": "m2"}}, spread={}
    )
    assert world.decide(EAST).workload.name == "m1"


def three_ledgers(through_replica_sets=False):
    world = World(nodes=3)
    world.spread(groupBy=["quorum"], workloads=["Ledger.example.com"], retryAfter="1s")
    for name in "abc":
        if through_replica_sets:
            replica_set = world.deploy(name, [1, 0, 0], "ReplicaSet", labels=EAST.labels)
            template = structs.replace(replica_set.template, labels=EAST.labels)
            owner = Owner("example.com/v1", "Ledger", name, f"Ledger/{name}", True)
            world.change(replica_set, controller=owner, template=template)
        else:
            world.pod(name, "n1", custom("Ledger", name) | {"labels": EAST.labels})
    return world


def test_a_planned_move_is_withdrawn_when_another_member_vanishes():
    world = three_ledgers()
    move = world.record(world.decide(EAST))
    world.snapshot.remove(world.snapshot.pods.get("Pod/a"))
    assert world.advance(move).status.message == "the size of the groupBy group has changed"


def test_a_group_waits_for_an_owner_whose_replica_set_has_no_pod():
    world = three_ledgers(through_replica_sets=True)
    world.snapshot.remove(next(iter(world.snapshot.pods)))
    assert world.decide(EAST).reason == Unmet.DEGRADED


def test_pods_that_run_to_an_end_never_move():
    world = World(nodes=2)
    world.spread(workloads=["Ledger.example.com"])
    for name in "ab":
        world.pod(name, "n1", custom("Ledger", "books"), restartPolicy="Never")
    assert world.decide(BOOKS).reason == Unmet.UNMOVABLE


@pytest.mark.parametrize("through_replica_sets", [False, True])
@pytest.mark.parametrize("phase", [MovePhase.REPLACING, MovePhase.FAILED])
def test_a_group_waits_for_a_member_whose_only_pod_is_gone(phase, through_replica_sets):
    world = three_ledgers(through_replica_sets)
    move = world.record(world.decide(EAST), phase=phase, evicted_at=NOW)
    world.snapshot.remove(world.snapshot.pods.get(move.spec.pod.uid))
    world.pod("errand", "n2", custom("Ledger", move.spec.workload.name), restartPolicy="Never")
    world.now += timedelta(minutes=2)
    assert isinstance(next_step(world.snapshot, move, world.now), Wait)
    assert world.decide(EAST).reason == (Unmet.MOVING if move.is_open else Unmet.DEGRADED)


def test_a_group_waits_for_a_deployment_that_has_no_pod():
    world = World(nodes=3)
    *_, empty = quorum(world, [1, 0, 0], [1, 0, 0], [0, 0, 0])
    template = structs.replace(empty.template, labels=EAST.labels)
    world.change(empty, wanted=1, template=template)
    assert world.decide(EAST).message.startswith("Deployment m2: 0 of 1")


@settings(max_examples=100)
@given(
    st.lists(
        st.lists(st.integers(0, 2), min_size=4, max_size=4).filter(any), min_size=2, max_size=4
    )
)
def test_a_groups_moves_end_and_no_owners_spread_gets_worse(placements):
    world = World(nodes=4)
    members = quorum(world, *placements)
    world.spread(groupBy=["quorum"], method="Evict", steering="Nominate")
    world.snapshot.exact_steering = WORKING

    def crowding():
        return [sum(count**2 for count in world.placement(each)) for each in members]

    while isinstance(move := world.decide(EAST), MoveSpec):
        before, cost = crowding(), world.candidate(EAST).balance.cost
        world.relocate(move.pod.uid, move.destinations[0])
        assert world.candidate(EAST).balance.cost < cost
        assert all(new <= old for new, old in zip(crowding(), before, strict=True))
    assert move is None
