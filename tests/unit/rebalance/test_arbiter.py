from datetime import timedelta

import pytest

from respread.api import MovePhase, MoveSpec
from respread.api.v1alpha1.podmove import Replacement
from respread.meta import HOSTNAME, ZONE
from respread.rebalance.checks.history import expiries
from respread.sandbox.samples import container
from respread.state import kinds
from respread.workloads import replicas_of
from tests.support.sample_clusters import crowded
from tests.support.snapshot_builder import NOW, World, ready

HOST_PATH = {"name": "host", "hostPath": {"path": "/data"}}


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
    older, newer = replicas_of(world.snapshot, web)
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
    assert world.decide(second).reason == "WaitingForRoom"


@pytest.mark.parametrize("order", ["small first", "big first"])
@pytest.mark.parametrize("phase", [MovePhase.REPLACING, MovePhase.CANCELLED])
def test_moves_that_the_scheduler_could_set_against_each_other_take_turns(order, phase):
    world = World(nodes=1)
    world.node("n2", room={"cpu": "1"})
    world.node("n3", room={"cpu": "3"})
    small, big = (world.deploy(f"w{n}", [2, 0, 0], containers=[container(cpu=n)]) for n in "13")
    first, second = (small, big) if order == "small first" else (big, small)
    world.spread()
    world.record(world.decide(first), phase=phase)
    assert world.decide(second).reason == "WaitingForRoom"


def test_moves_with_room_for_both_run_together():
    world, web = crowded()
    world.record(world.decide(web))
    assert isinstance(world.decide(world.deploy("api", [2, 0])), MoveSpec)


def test_a_companion_that_is_leaving_does_not_meet_pod_affinity():
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "cache"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    world, web = crowded(affinity=affinity)
    cache = world.pod("cache", "n2", {"labels": {"app": "cache"}})
    assert isinstance(world.decide(web), MoveSpec)
    world.change(cache, deleting=True)
    assert world.decide(web).reason == "DoesNotFit"


@pytest.mark.parametrize(
    "edit",
    [
        {"nodeSelector": {"no": "such-node"}},
        {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]},
    ],
)
def test_the_edited_template_of_a_bare_replica_set_has_to_fit_too(edit):
    world, web = crowded(kind="ReplicaSet")
    world.spread(workloads=["ReplicaSet"])
    world.change(web, template=World(nodes=2).deploy("web", [2, 0], **edit).template)
    assert world.decide(web).reason == "DoesNotFit"


@pytest.mark.parametrize(
    ("modes", "source"),
    [(["ReadWriteOnce", "ReadOnlyMany"], {}), (["ReadWriteMany"], {"hostPath": {"path": "/a"}})],
)
def test_claims_that_tie_a_pod_to_its_node(modes, source):
    world, web = crowded(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    world.put(kinds.PVC, "data", spec={"accessModes": modes, "volumeName": "disk"})
    world.put(kinds.PV, "disk", {"namespace": ""}, spec=source)
    assert world.decide(web).reason == "Unmovable"


def test_our_own_replacement_unsettles_the_workload_only_if_it_flaps_later():
    world = World(nodes=3)
    web = world.deploy("web", [3, 0, 0])
    world.spread()
    move = world.decide(web)
    pod = world.relocate(move.pod.uid, "n2", created=NOW, ready_since=NOW)
    landed = Replacement(name=pod.name, uid=pod.uid, node="n2")
    world.record(move, phase=MovePhase.SUCCEEDED, finished_at=NOW, replacement=landed)
    assert isinstance(world.decide(web), MoveSpec)
    world.now += timedelta(hours=2)
    world.change(pod, ready_since=world.now)
    assert world.decide(web).reason == "Settling"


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
        world.record(move.replace(sequence=sequence), **failed)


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


@pytest.mark.parametrize(
    ("operator", "bound", "level", "moves"),
    [
        ("Gt", "900", "950", True),
        ("Gt", "950", "950", False),
        ("Lt", "10", "-3", True),
        ("Lt", "10", "07", False),
    ],
)
def test_tolerations_that_compare(operator, bound, level, moves):
    world = World(nodes=1)
    world.node("n2", taints=[{"key": "sla", "value": level, "effect": "NoSchedule"}])
    web = world.deploy(
        "web", [2, 0], tolerations=[{"key": "sla", "operator": operator, "value": bound}]
    )
    world.spread()
    assert getattr(world.decide(web), "destinations", None) == (["n2"] if moves else None)


@pytest.mark.parametrize("field", ["schedulingGroup", "workloadRef"])
def test_a_member_of_a_scheduling_group_cannot_be_judged(field):
    world = World(nodes=2)
    web = world.deploy("web", [2, 0], **{field: {"podGroupName": "gang"}})
    world.spread()
    assert getattr(world.decide(web), "reason", None) == "CannotJudge"
