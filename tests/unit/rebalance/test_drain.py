import random
from datetime import timedelta

import pytest
from msgspec import structs

from respread.api import MovePhase, timestamp
from respread.decisions import EvictPod
from respread.messages import RespreadError
from respread.plan.drain import preview_drain
from respread.plan.moves import play_out
from respread.rebalance.planners import landed_well
from respread.rebalance.planners.drain.reports import reports_of
from respread.rebalance.planners.drain.schedule import DrainPlan, next_move
from respread.rebalance.progress import next_step
from respread.state import kinds
from tests.support.drain_snapshot_builder import SizedWorld
from tests.support.own_rules import near, only_on
from tests.support.sample_clusters import NIGHTS
from tests.support.snapshot_builder import NOW, ready

SOON = timestamp(NOW + timedelta(hours=1))


def preview(world, *nodes):
    return preview_drain(world.snapshot, nodes or ["n1"], world.now)


def only(world):
    (departure,) = preview(world).departures
    return departure


def landings(found):
    return {each.pod.labels["app"]: each.destination for each in found.departures}


def test_the_largest_goes_first_so_that_the_last_still_fits():
    world = SizedWorld(16, 4, 2)
    for name, cpu in (("a", 1), ("b", 1), ("c", 4)):
        world.app(name, "n1", cpu)
    assert list(landings(preview(world)).items()) == [("c", "n2"), ("a", "n3"), ("b", "n3")]


def test_nodes_are_packed_tightly_if_the_emptiest_first_leaves_a_pod_over():
    world = SizedWorld(16, 4, 6)
    for name, cpu in (("a", 4), ("b", 3), ("c", 3)):
        world.app(name, "n1", cpu)
    assert landings(preview(world)) == {"a": "n2", "b": "n3", "c": "n3"}


def test_a_small_pod_with_one_place_goes_before_a_large_one_with_two():
    world = SizedWorld(16, 4, 4, 4)
    for name in "ab":
        world.app(name, "n1", 4)
    world.app("c", "n1", 1, affinity=only_on("n1", "n3"))
    assert landings(preview(world))["c"] == "n3"


def test_a_pod_follows_the_one_that_it_needs():
    world = SizedWorld(16, 8, 8)
    world.app("cache", "n1", 1)
    world.app("web", "n1", 2, affinity=near("cache"))
    world.cordon("n1")
    moves = [(m.workload.name, m.destinations) for m in world.run_drain().values()]
    assert moves == [("cache", moves[0][1]), ("web", moves[0][1])]


def test_a_replica_goes_where_its_siblings_are_not():
    world = SizedWorld(16, 16, 4)
    world.app("web", "n1 n2")
    assert only(world).destination == "n3"


@pytest.mark.parametrize(
    ("method", "nodes", "is_guarded", "expected"),
    [
        ("Surge", "n1", True, ("Respread", "Surge", False, None)),
        ("SurgeOrEvict", "n1 n2", True, ("Respread", "Surge", False, None)),
        ("Evict", "n1", False, ("Respread", "Evict", True, None)),
        ("Evict", "n1 n2", False, ("Respread", "Evict", False, None)),
        ("Evict", "n1 n2", True, ("kubectl", "Evict", False, "BlockedByBudget")),
    ],
)
def test_only_replicas_and_closed_budgets(method, nodes, is_guarded, expected):
    world = SizedWorld(8, 8, method=method)
    world.app("web", nodes)
    if is_guarded:
        world.budget("web", len(nodes.split()))
    found = only(world)
    reason = found.blocker and found.blocker.reason
    assert (found.by, found.method, bool(found.downtime), reason) == expected


def test_an_only_replica_is_not_evicted_because_a_quota_is_full():
    world = SizedWorld(8, 8, method="SurgeOrEvict")
    world.app("web", "n1")
    quota = world.put(kinds.QUOTA, "team", spec={"hard": {"pods": 3}}, status={"used": {"pods": 3}})
    world.cordon("n1")
    assert (world.run_drain(), "ResourceQuota team" in only(world).note) == ({}, True)
    world.snapshot.remove(quota)
    assert [move.method for move in world.run_drain().values()] == ["Surge"]


def test_the_preview_names_the_downtime_of_a_pod_that_has_to_wait_for_room():
    world = SizedWorld(8, 4, 4)
    world.app("db", "n1", 4, kind="StatefulSet")
    world.record(world.decide(world.app("web", "n3 n3", affinity=only_on("n2", "n3"))))
    found = only(world)
    assert (found.by, found.destination, bool(found.downtime)) == ("Respread", "n2", True)


def test_a_pod_that_tolerates_a_cordon_does_not_hop_between_drained_nodes():
    world = SizedWorld(8, 8, 8, method="Surge")
    world.app("web", "n1", tolerations=[{"operator": "Exists"}])
    world.cordon("n1")
    world.cordon("n2")
    (departure,) = world.drain_plan()
    landings = (structs.replace(departure.pod, node=node) for node in ("n2", "n3"))
    assert [landed_well(world.snapshot, [], departure.move, pod) for pod in landings] == [
        False,
        True,
    ]


def test_a_mere_cordon_costs_no_only_replica():
    world = SizedWorld(8, 8, drain="WhenCordoned")
    world.app("web", "n1")
    world.cordon("n1", requested=False)
    assert [each.note.split(" ", 2)[2] for each in world.drain_plan()] == ["is the only replica"]


def test_a_budget_that_is_used_up_for_now_holds_the_move_and_keeps_its_place():
    world = SizedWorld(8, 8)
    world.app("web", "n1 n2")
    world.budget("web", 2, spare=1, healthy=1)
    found = preview(world)
    (departure,) = found.departures
    assert (departure.by, departure.destination) == ("Respread", "n2")
    assert (found.blocker(departure).reason, found.blocked) == ("BlockedByBudget", [departure])


def test_with_no_policy_it_says_what_kubectl_would_do():
    world = SizedWorld(8, 3)
    world.snapshot.remove(world.snapshot.policies.named("main"))
    world.app("large", "n1", 4)
    world.app("pair", "n1 n1")
    world.pod("bare", "n1")
    world.pod("logs", "n1", {"ownerReferences": [AGENT]})
    found = preview(world)
    told = [each.why_it_stays if each.blocker else each.downtime for each in found.departures]
    assert sorted(told) == [
        *["all Ready replicas are evicted at once, as no PodDisruptionBudget covers them"] * 2,
        "it fits on no other node: not enough cpu (n2)",
        "it has no controller to replace it, so kubectl drain needs --force",
    ]
    assert (len(found.left), len(found.blocked)) == (4, 2)


AGENT = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "l", "uid": "l", "controller": True}


def test_a_local_volume_is_named():
    world = SizedWorld(8, 8)
    here = only_on("n1")["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    world.put(kinds.PV, "disk-1", {"namespace": ""}, spec={"nodeAffinity": {"required": here}})
    world.put(kinds.PVC, "data", spec={"volumeName": "disk-1"})
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    world.app("db", "n1", kind="StatefulSet", volumes=[volume])
    assert "volume disk-1 of PVC data is restricted" in only(world).blocker.message


@pytest.mark.parametrize(
    ("strategy", "can_migrate", "expected"),
    [
        ("LiveMigrate", True, ("Migrate", False, None)),
        ("LiveMigrate", False, (None, False, "CannotMigrate")),
        ("LiveMigrateIfPossible", False, ("Restart", True, None)),
        ("External", True, (None, False, "CannotMigrate")),
        ("", True, ("Restart", True, None)),
    ],
)
def test_a_vm_that_is_left_to_kubectl_goes_by_its_eviction_strategy(
    strategy, can_migrate, expected
):
    world = SizedWorld(8, 8, drain="Never")
    world.vm("db", "n1", evictionStrategy=strategy)
    world.change(world.vmi("db"), unmigratable=None if can_migrate else "it has a GPU")
    found = only(world)
    assert (found.method, bool(found.downtime), found.blocker and found.blocker.reason) == expected
    assert found.note == "policy main has drain: Never"


@pytest.mark.parametrize("sign", ["the mark of an eviction", "its taint", "a migration"])
def test_kubevirts_own_evacuation_is_left_alone(sign):
    world = SizedWorld(8, 8)
    world.vm("db", "n1", evictionStrategy="LiveMigrate")
    taints = [{"key": "kubevirt.io/drain", "effect": "NoSchedule"}] * (sign == "its taint")
    world.cordon("n1", taints=taints)
    world.change(world.vmi("db"), is_evacuating=sign == "the mark of an eviction")
    if sign == "a migration":
        world.migration("db")
    assert [each.by for each in world.drain_plan()] == ["UnderWay"]


@pytest.mark.parametrize("key", ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"])
def test_a_node_that_an_autoscaler_removes_is_left_to_it(key):
    world = SizedWorld(8, 8, drain="WhenCordoned")
    world.app("web", "n1 n2")
    world.cordon("n1", requested=False, taints=[{"key": key, "effect": "NoSchedule"}])
    assert world.drain_plan() == []


def test_somebody_elses_drain_has_a_head_start():
    world = SizedWorld(8, 8, drain="WhenCordoned")
    world.app("web", "n1 n2")
    world.cordon("n1", requested=False)
    assert world.run_drain() == {}
    world.now += timedelta(seconds=5)
    assert len(world.run_drain()) == 1


@pytest.mark.parametrize(
    ("settings", "moves"),
    [
        ({"metadata": {"annotations": {"respread.io/moves-paused-until": SOON}}}, True),
        ({"windows": NIGHTS}, True),
        ({"maxMovesPerHour": 1}, True),
        ({"metadata": {"annotations": {"respread.io/paused-until": SOON}}}, False),
        ({"policy": {"mode": "Observe"}}, False),
        ({"drain": "Never"}, False),
    ],
    ids=str,
)
def test_a_freeze_or_a_window_does_not_hold_a_drain_and_a_pause_does(settings, moves):
    world = SizedWorld(8, 8, **settings)
    world.app("web", "n1 n1")
    world.cordon("n1")
    assert len(world.run_drain()) == 2 * moves


def begun(**settings):
    world = SizedWorld(8, 8, steering="None", **settings)
    world.app("web", "n1 n2")
    world.cordon("n1")
    _, spec = next_move(world.snapshot, world.drain_plan()[0], NOW)
    return world, world.record(spec)


def test_a_move_goes_on_in_a_freeze():
    world, move = begun(metadata={"annotations": {"respread.io/moves-paused-until": SOON}})
    move = world.advance(world.advance(move))
    assert isinstance(next_step(world.snapshot, move, NOW), EvictPod)


def test_after_an_uncordon_the_annotation_counts_for_nothing():
    world, move = begun()
    world.update_node("n1", {"respread.io/drain": "true"})
    assert (world.advance(move).status.message, world.drain_plan()) == (
        "the drain of n1 has ended",
        [],
    )


def test_a_failed_move_backs_off_and_is_named():
    world, move = begun()
    failed = {"phase": MovePhase.FAILED, "finished_at": NOW, "holds_slot": False}
    world.change(move, status=move.status.replace(**failed))
    (report,) = reports_of(world.snapshot, departures := world.drain_plan(), {}, NOW)
    assert (report.state, departures[0].until) == ("DrainBlocked", NOW + timedelta(minutes=10))
    assert "PodMove web-1 failed" in report.message


def test_a_node_that_has_just_returned_is_a_destination_and_one_on_probation_is_not():
    world = SizedWorld(8, 8)
    world.app("web", "n1")
    node = world.update_node("n2", status=ready(since=NOW))
    assert only(world).by == "Respread"
    world.change(node, stored_outages=(NOW, NOW))
    assert "on probation" in only(world).note


def test_a_node_that_dies_in_mid_drain_is_reported():
    world = SizedWorld(8, 8)
    world.app("db", "n1", kind="StatefulSet")
    world.cordon("n1", status=ready("Unknown", since=NOW))
    (report,) = reports_of(world.snapshot, world.drain_plan(), {}, NOW)
    assert (report.state, "Pod shop/db-" in report.message) == ("NodeDownInDrain", True)
    assert world.run_drain() == {}
    with pytest.raises(RespreadError, match="n1 is not Ready"):
        preview(world)


def test_a_pod_that_goes_while_the_plan_is_made_is_not_reported_as_left():
    world = SizedWorld(8, 8)
    world.app("large", "n1", 2)
    small = world.app("small", "n1")
    plan = DrainPlan(world.snapshot, [world.cordon("n1")], NOW, {})
    next(steps := plan.steps())
    world.snapshot.remove(world.candidate(small).replicas[0])
    list(steps)
    assert [each.by for each in plan.departures] == ["Respread"]


def test_plan_shows_a_drain_that_is_under_way():
    world = SizedWorld(8, 8)
    world.app("web", "n1")
    world.cordon("n1")
    assert [(m.spec.cause, m.enforced) for m in play_out(world.snapshot, NOW).moves] == [
        ("Drain", True)
    ]


def seeded(seed):
    dice = random.Random(seed)
    free = {f"n{n + 1}": dice.choice((6, 8, 12)) for n in range(dice.randint(3, 6))}
    world = SizedWorld(*free.values(), method=dice.choice(("Evict", "Surge", "SurgeOrEvict")))
    for number in range(dice.randint(4, 14)):
        cpu, nodes = dice.choice((1, 1, 2, 3, 4)), []
        for node in dice.choices(list(free), k=dice.randint(1, 3)):
            if free[node] >= cpu:
                free[node] -= cpu
                nodes.append(node)
        kind = dice.choice(("Deployment", "Deployment", "StatefulSet", "VirtualMachine"))
        if nodes and kind == "VirtualMachine":
            launcher = {"containers": [{"resources": {"requests": {"cpu": cpu}}}]}
            world.vm(f"vm{number}", nodes[0], launcher=launcher, evictionStrategy="LiveMigrate")
        elif nodes:
            some = only_on(*nodes, *dice.sample(list(free), 2)) if dice.random() < 0.2 else {}
            world.app(f"app{number}", " ".join(nodes), cpu, dice.randint(0, 1), kind, affinity=some)
            if dice.random() < 0.4:
                world.budget(f"app{number}", len(nodes), spare=dice.randint(0, 1))
    return world, dice.sample(list(free), dice.choice((1, 1, 2)))


@pytest.mark.parametrize("seed", range(150))
def test_the_preview_agrees_with_the_drain_in_whatever_order_its_moves_end(seed):
    world, nodes = seeded(seed)
    shown = preview(world, *nodes)
    for node in nodes:
        world.cordon(node)

    made = {uid: (m.method, m.destinations[0]) for uid, m in world.run_drain(seed).items()}

    ours = (each for each in shown.departures if each.by == "Respread")
    assert made == {each.pod.uid: (each.method, each.destination) for each in ours}
    assert {each.pod.uid for each in world.drain_plan()} == {each.pod.uid for each in shown.left}
    for node in world.snapshot.nodes:
        assert world.snapshot.pods.requested_on(node.name)["cpu"] <= node.allocatable["cpu"]
