"""Where a move for load would help the shares, and is still not made."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from respread.api import MovePhase, MoveSpec, Unmet
from respread.meta import ZONE
from respread.rebalance.progress import next_step
from respread.sandbox.samples import container, kept_apart
from tests.support.load_snapshot_builder import (
    LoadWorld,
    first_move,
    left_because,
    moved,
    two_full_one_empty,
)

USAGE = {"source": "Usage", "resources": ["cpu"]}
LIVE = {"podSelector": {"matchLabels": {"live": "y"}}, "priority": 1}
NOBODY = {"podSelector": {"matchLabels": {"app": "none"}}, "priority": 1}


def done(world, spec):
    ended = {"finished_at": world.now, "evicted_at": world.now, "holds_slot": False}
    return world.record(spec, phase=MovePhase.SUCCEEDED, **ended)


def test_a_policy_that_observes_causes_no_move_in_its_pool():
    world = two_full_one_empty()
    (under_way, *_), _ = world.round()
    world.balance("trial", NOBODY | {"mode": "Observe"})
    assert "trial no longer enforces" in next_step(world.snapshot, under_way, world.now).message

    world = two_full_one_empty()
    world.balance("trial", NOBODY | {"mode": "Observe"})
    moves, blocker = world.round("trial")
    assert (moves, blocker.reason, "policy trial only" in blocker.message) == (
        [],
        Unmet.OBSERVING,
        True,
    )
    assert [move.enforced for move in world.plan().moves] == [False] * 3


def mixed(nodes, vms):
    world = LoadWorld(nodes=nodes)
    world.balance("watch", {"mode": "Observe", "priority": -1})
    world.balance("main", LIVE, maxConcurrentMoves=20)
    for number, (node, is_live, cpu, memory) in enumerate(vms):
        asking = {"containers": [container(cpu=str(cpu), memory=f"{memory}Gi")]}
        world.vm(f"vm-{number}", f"n{node}", {"live": "y"} if is_live else {}, launcher=asking)
    return world


def test_observed_workloads_do_not_starve_the_enforced():
    world = mixed(4, [(1, False, 1, 0)] * 90 + [(2, True, 5, 0)] * 14)
    world.fixed("n3", cpu=40)
    assert {move.spec.source for move in world.round()[0]} == {"n2"}


_SIZES = st.integers(0, 6).map(lambda n: n * 5)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(1, 3), st.booleans(), _SIZES, _SIZES), max_size=7))
def test_each_granted_move_helps_without_those_that_only_wait(vms):
    world = mixed(4, vms)
    shares = world.shares()
    assume(not isinstance(shares, str))  # No VM requests anything.
    for move in world.round()[0]:
        cost = shares.cost
        shares.shift(tuple(move.spec.load.values()), move.spec.source, *move.spec.destinations)
        assert shares.cost < cost


def test_an_estimate_neither_lasts_nor_fills_a_node_that_reads_hot():
    world, spec = two_full_one_empty(), first_move(two_full_one_empty())
    world.balance(load=USAGE)
    world.read(n1=60, n2=60, n3=0)
    world.now += timedelta(seconds=5)
    done(world, spec)
    world.read(n1=60, n2=60, n3=98)
    assert (world.points()[2], world.round()[0]) == (10, [])
    world.record(spec.replace(sequence=2))
    world.now += timedelta(minutes=4)
    world.read(n1=60, n2=60, n3=98)
    assert "have not caught up" in world.shares()


def test_usage_waits_for_a_reading_from_after_a_move_for_spread():
    world, spec = two_full_one_empty(), first_move(two_full_one_empty())
    world.balance(load=USAGE)
    world.read(n1=60, n2=60, n3=0)
    world.now += timedelta(seconds=5)
    done(world, spec.replace(load=None))
    assert "n3 have not caught up" in world.shares()
    world.now += timedelta(seconds=90)
    world.read(n1=55, n2=55, n3=10)
    assert world.points() == [55, 55, 10]


def test_a_pod_whose_reading_lacks_a_resource_stays():
    world = two_full_one_empty()
    world.balance(load=USAGE)
    world.read(n1=60, n2=60, n3=0)
    usage = world.snapshot.usage
    pods = {path: type(r)(r.start, r.end, {"memory": 1}) for path, r in usage.pods.items()}
    world.snapshot.usage = replace(usage, pods=pods)
    assert "no current metrics" in world.round()[1].message


@pytest.mark.parametrize(
    ("own", "theirs", "words"),
    [
        ("noisy", "none", "stay away from pods, which rules out n3"),
        ("none", "web", "would join pod"),
    ],
)
def test_preferred_anti_affinity_between_workloads_is_kept(own, theirs, words):
    world = LoadWorld(nodes=3)
    for node in ("n1", "n2"):
        world.fixed(node, cpu=30)
    world.app("web", [1, 1, 0], cpu=10, affinity=kept_apart(own, required=False))
    world.app("noisy", [0, 0, 1], affinity=kept_apart(theirs, required=False))
    plan = world.plan()
    assert (moved(plan), words in left_because(plan).message) == ([], True)


def test_two_that_avoid_each_other_are_not_sent_to_one_node_side_by_side():
    world = LoadWorld(nodes=3)
    apart = kept_apart("db", required=False)
    for node in ("n1", "n2"):
        world.fixed(node, cpu=40)
        launcher = {"containers": [container(cpu="10")], "affinity": apart}
        world.vm(f"db-{node}", node, {"app": "db"}, launcher=launcher, affinity=apart)
    assert len(world.round()[0]) == 1


def test_a_hard_spread_constraint_with_slack_is_not_used_up():
    world = LoadWorld()
    for name, zone in (("n1", "a"), ("n2", "b"), ("n3", "b")):
        world.host(name, zone=zone)
    world.fixed("n1", cpu=40)
    rule = {"maxSkew": 2, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    rule["labelSelector"] = {"matchLabels": {"app": "web"}}
    world.app("web", [1, 1, 0], cpu=10, topologySpreadConstraints=[rule])
    assert moved(world.plan()) == []


def test_moves_for_load_do_not_hold_a_repair_up():
    world, spec = two_full_one_empty(), first_move(two_full_one_empty())
    for sequence in (1, 2):
        done(world, spec.replace(sequence=sequence))
    world.relocate(spec.pod.uid, "n2" if spec.source == "n1" else "n1")
    world.now += timedelta(minutes=5)
    assert isinstance(world.decide(world.snapshot.workloads.get(spec.workload.uid)), MoveSpec)


def test_a_resource_that_no_node_has_is_not_balanced():
    world = two_full_one_empty()
    world.balance(load={"resources": ["cpus"]})
    assert world.shares() == "no eligible node has the resource cpus"


def test_a_pool_of_no_nodes_is_not_called_balanced():
    world = two_full_one_empty()
    world.balance(load={"nodeSelector": {"matchLabels": {"pool": "misspelt"}}})
    ((_, after),) = world.plan().pools
    assert after.summary == "it has no eligible node"


def test_a_node_under_pressure_is_relieved():
    world = LoadWorld(nodes=3)
    world.host("n1", taints=[{"key": "node.kubernetes.io/memory-pressure", "effect": "NoSchedule"}])
    for number in range(9):
        world.guest(f"vm-{number}", "n1", memory=10)
    world.plan()
    assert sorted(world.points(1)) == [20, 30, 40]


@pytest.mark.parametrize("key", ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"])
def test_an_autoscalers_drain_is_waited_for(key):
    world = two_full_one_empty()
    world.host("n4")
    world.update_node("n4", taints=[{"key": key, "effect": "NoSchedule"}])
    world.app("leaving", [0, 0, 0, 1], cpu=12)
    moves, blocker = world.round()
    assert (moves, blocker.reason) == ([], Unmet.DRAINING)


def test_a_relieved_node_is_not_refilled_while_a_better_move_is_settling():
    world = LoadWorld(load={"resources": ["cpu"], "tolerance": "15%"})
    for name, size in (("n1", 16), ("n2", 16), ("n3", 64)):
        world.host(name, size)
    for name in "ab":
        world.app(name, [0, 1, 1], cpu=3)
    world.app("young", [1, 1, 0], cpu=3)
    world.app("younger", [1, 1, 0], cpu=3)
    for pod in list(world.snapshot.pods):
        if pod.name.startswith("young"):
            world.change(pod, ready_since=world.now)
    done(world, first_move(two_full_one_empty()).replace(source="n1", destinations=["n3"]))
    moves, blocker = world.round()
    assert (moves, blocker.reason) == ([], Unmet.SETTLING)
