from datetime import timedelta

import pytest

from respread.api import timestamp
from respread.api.v1alpha1.policy import Failover
from respread.failover.storms import is_storm
from respread.plan.overview import overview
from respread.state import kinds
from tests.support.outage_snapshot_builder import OutageWorld
from tests.support.snapshot_builder import NOW, World, owned_by, ready
from tests.support.vm_snapshot_builder import custom

CLOUDS = {"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}


def waiting_for(world):
    world.settle()
    return world.open_record.status.waiting_for


def confirmed(world):
    world.go_down()
    world.confirm()
    world.settle()
    return world


def claim(world, mode, **use):
    world.put(kinds.PVC, "disk", spec={"accessModes": [mode], "volumeName": "pv"})
    world.put(kinds.PV, "pv", {"namespace": ""}, spec={"accessModes": [mode], "csi": {}})
    return {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"} | use}


def test_the_timer_for_marking_starts_when_the_node_stops_being_ready():
    world = OutageWorld()
    world.go_down(seconds=169)
    assert (world.marked, world.settle().until) == ([], NOW + timedelta(seconds=170))
    world.go_down(seconds=1)
    assert world.marked == ["launcher-vm"]


@pytest.mark.parametrize(
    ("volume", "allowed", "held"),
    [
        (lambda world: claim(world, "ReadWriteOnce"), False, False),
        (lambda world: claim(world, "ReadWriteMany"), False, True),
        (lambda world: claim(world, "ReadWriteMany"), True, False),
        (lambda world: claim(world, "ReadWriteMany", readOnly=True), False, False),
        (
            lambda world: {"name": "a", "persistentVolumeClaim": {"claimName": "unseen"}},
            False,
            True,
        ),
        *(
            (lambda world, k=kind: {"name": "a", k: {}}, False, True)
            for kind in ("nfs", "iscsi", "rbd", "fc", "csi", "flexVolume", "cinder")
        ),
    ],
)
def test_after_timeout_never_taints_and_holds_writers_of_shared_volumes(volume, allowed, held):
    world = OutageWorld(vm=False)
    world.vm("vm", volumes=[volume(world)])
    world.failover(release="AfterTimeout", allowSharedVolumes=allowed)
    world.go_down()
    assert (bool(world.pods_left), world.taints) == (held, [])


def test_a_launcher_and_its_hotplug_pod_are_held_and_released_as_one():
    world = OutageWorld(vm=False)
    metadata = owned_by("Pod", world.vm("vm"), "v1") | {"labels": {"kubevirt.io": "hotplug-disk"}}
    world.pod("hotplug", "n1", metadata, volumes=[claim(world, "ReadWriteMany")])
    world.failover(release="AfterTimeout", policy={"podSelector": {"matchLabels": {"app": "vm"}}})
    world.go_down()
    assert (world.marked, waiting_for(world)) == (["hotplug", "launcher-vm"], "SharedVolume")
    assert confirmed(world).pods_left == []


@pytest.mark.parametrize("careful", [{"release": "Never"}, {"mode": "Observe"}])
def test_one_careful_policy_keeps_the_taint_off_the_whole_node(careful):
    world = OutageWorld()
    world.vm("precious")
    selector = {"matchLabels": {"app": "precious"}}
    world.failover("careful", policy={"priority": 1, "podSelector": selector}, **careful)
    assert (confirmed(world).pods_left, world.taints) == (["launcher-precious"], [])


def test_an_excluded_node_is_left_alone():
    world = OutageWorld()
    world.set_machine(powered=False)
    world.wait(200)
    world.change(world.dead_node, labels={"respread.io/exclude": "true"})
    world.settle()
    assert (world.open_record, world.marked) == (None, [])


@pytest.mark.parametrize(
    ("down", "of", "limit", "storm"),
    [
        (1, 1, "0%", False),
        (2, 4, "49%", True),
        (2, 5, "49%", False),
        (2, 4, "50%", False),
        (1, 9, 0, True),
        (2, 2, 2, False),
    ],
)
def test_what_counts_as_a_storm(down, of, limit, storm):
    world = World()
    for number in range(of):
        world.node(f"n{number}", status=ready("Unknown" if number < down else "True"))
    assert is_storm(world.snapshot, Failover(maxUnhealthyNodes=limit)) == storm


def test_a_node_that_has_never_been_ready_is_no_part_of_a_storm():
    world = World(nodes=2)
    world.node("dead", status=ready("Unknown"))
    joining = {"creationTimestamp": timestamp(NOW)}
    world.put(kinds.NODE, "new", joining | {"namespace": ""}, status=ready("False", NOW))
    assert not is_storm(world.snapshot, Failover())
    world.put(kinds.NODE, "old", {"namespace": ""}, status=ready("False", NOW))
    assert is_storm(world.snapshot, Failover())


@pytest.mark.parametrize(
    ("provider", "is_trusted", "is_proof"),
    [
        ("hcloud", False, True),
        ("openstack", False, True),
        ("harvester", False, False),
        ("xenorchestra", False, False),
        ("aws", False, False),
        ("aws", True, True),
    ],
)
def test_whose_shutdown_taint_is_proof(provider, is_trusted, is_proof):
    world = OutageWorld()
    world.provider = provider
    world.failover(trustCloudShutdown=is_trusted)
    world.go_down()
    world.set_taints([CLOUDS])
    assert waiting_for(world) == (None if is_proof else "NoProof")
    assert is_proof or "trustCloudShutdown" in world.open_record.status.message


def test_pods_are_released_in_the_order_of_their_priority():
    world = OutageWorld(vm=False)
    for name, priority in (("a", 0), ("b", 1000), ("c", -5), ("d", 10)):
        world.vm(name, priority=priority)
    assert confirmed(world).deleted == [f"launcher-{name}" for name in "bdac"]


def test_a_wait_that_no_restart_may_put_off_ends_in_a_call_for_a_person():
    world = OutageWorld()
    world.failover(release="AfterTimeout")
    world.set_machine(powered=False)
    for _ in range(6):
        assert not (world.open_record and world.open_record.status.is_overdue(world.now))
        world.wait(60)
        world.restart_operator()
        world.settle()
    first = overview(world.snapshot, world.now)[0]
    assert (waiting_for(world), first.needs_a_person) == ("Settling", True)
    assert first.message.startswith("1 workload stranded, and overdue")


def test_in_a_storm_only_a_persons_proof_counts():
    world = OutageWorld()
    world.node("n2", status=ready("Unknown"))
    world.go_down()
    world.set_taints([CLOUDS])
    assert waiting_for(world) == "Storm"
    assert confirmed(world).pods_left == []


def test_automatic_steps_wait_anew_after_a_restart_and_the_record_keeps_the_proof():
    world = OutageWorld()
    world.go_down()
    world.set_taints([CLOUDS])
    world.step()
    world.restart_operator()
    world.wait(1)
    assert waiting_for(world) == "Settling"
    assert world.open_record.status.message.startswith("Respread has just started")
    world.go_down(seconds=120)
    assert world.pods_left == []


def test_a_taint_that_cannot_be_dated_is_no_proof():
    world = OutageWorld()
    world.go_down()
    world.set_taints([CLOUDS])
    world.restart_operator()
    world.go_down()
    assert waiting_for(world) == "NoProof"
    assert "may be older than the node's last heartbeat" in world.open_record.status.message


def test_a_lease_renewal_alone_voids_a_confirmation():
    world = OutageWorld()
    world.go_down()
    world.confirm()
    world.show_life(lease_only=True)
    assert waiting_for(world) == "KubeletAlive"
    world.wait(60)
    assert (waiting_for(world), world.open_record.spec.confirmed_off) == ("NoProof", False)


def test_the_taint_goes_before_the_node_is_ready_once_it_has_booted_anew():
    world = confirmed(OutageWorld())
    assert world.is_tainted
    world.set_machine(powered=True, healthy=False)
    world.settle()
    assert (world.taints, world.open_record.status.phase) == ([], "Released")


@pytest.mark.parametrize(
    ("vm", "fate", "words"),
    [
        ({"strategy": "RerunOnFailure"}, "Restarting", "no new one"),
        ({"strategy": "Manual"}, "WillNotRestart", "virtctl start -n shop vm"),
        ({"strategy": "Once"}, "WillNotRestart", "set it to Always"),
        ({"owner": None}, "WillNotRestart", "create the VMI again"),
        ({"owner": "VirtualMachineInstanceReplicaSet"}, "LeftToOwner", "new name"),
    ],
)
def test_what_becomes_of_a_released_vm(vm, fate, words):
    world = OutageWorld(vm=False)
    world.vm("vm", **vm)
    (caught,) = confirmed(world).open_record.status.workloads
    assert caught.fate == fate
    assert words in caught.message


def test_a_finished_record_is_kept_for_a_week():
    world = confirmed(OutageWorld())
    world.set_machine(powered=True)
    world.wait(timedelta(days=7).total_seconds() - 1)
    world.settle()
    assert len(world.snapshot.failovers) == 1
    world.wait(1)
    world.settle()
    assert len(world.snapshot.failovers) == 0


@pytest.mark.parametrize(
    "source", [{"persistentVolumeClaim": {"claimName": "disk"}}, {"dataVolume": {"name": "disk"}}]
)
def test_a_hotplugged_shared_disk_holds_the_vm_after_its_pod_is_gone(source):
    world = OutageWorld()
    claim(world, "ReadWriteMany")
    world.put(kinds.VMI, "vm", spec={"volumes": [source]})
    world.failover(release="AfterTimeout")
    world.go_down()
    assert waiting_for(world) == "SharedVolume"


def test_a_later_edit_does_not_make_a_void_confirmation_new():
    world = OutageWorld()
    world.go_down()
    world.confirm()
    world.set_machine(powered=True)
    world.set_machine(connected=False)
    world.wait(100)
    world.change(world.open_record, confirmed_at=world.now, confirmer_wrote_more=True)
    assert waiting_for(world) == "NoProof"


def test_a_taint_dated_in_the_future_is_voided_like_any_other():
    world = OutageWorld()
    world.go_down()
    world.set_taints([CLOUDS | {"timeAdded": "2031-01-01T00:00:00Z"}])
    world.show_life(lease_only=True)
    world.go_down()
    assert waiting_for(world) == "NoProof"


def test_a_replacement_on_the_dead_node_is_reported_and_not_released_again():
    world = confirmed(OutageWorld())
    pod = world.vm("vm")
    world.snapshot.remove(pod)
    world.change(pod, uid="new", created=world.now, ready_since=None)
    world.go_down()
    (caught,) = world.open_record.status.workloads
    assert (world.pods_left, caught.fate) == (["launcher-vm"], "Stalled")
    assert "whose taints it tolerates" in caught.message


def test_a_false_proof_is_noticed_even_if_the_node_is_silent_again():
    world = confirmed(OutageWorld())
    world.show_life()
    world.go_down()
    assert world.open_record.status.false_proof


def test_pods_of_a_namespace_that_is_being_deleted_still_follow_their_policy():
    world = OutageWorld()
    world.change(world.snapshot.namespaces.named("shop"), deleting=True)
    assert confirmed(world).pods_left == []


def test_the_taint_does_not_wait_for_marks_that_may_be_refused():
    world = OutageWorld()
    world.set_machine(powered=False)
    world.wait(200)
    world.step()
    world.obstacles = dict.fromkeys((pod.uid for pod in world.snapshot.pods), "refused")
    world.confirm()
    world.settle()
    assert (world.marked, world.is_tainted) == ([], True)


def test_a_new_pod_under_another_name_on_the_dead_node_is_not_released_again():
    world = OutageWorld(vm=False)
    world.failover(workloads=["Ledger.example.com"], release="AfterTimeout")
    world.pod("first", "n1", custom("Ledger", "books"))
    world.go_down()
    assert world.pods_left == []
    world.pod(
        "second",
        "n1",
        custom("Ledger", "books") | {"creationTimestamp": timestamp(world.now)},
        ready("Unknown"),
    )
    world.settle()
    (caught,) = world.open_record.status.workloads
    assert (world.pods_left, "on the dead node" in caught.message) == (["second"], True)


def test_the_only_launcher_needs_proof_if_its_vmi_names_another_node():
    world = OutageWorld()
    world.failover(release="AfterTimeout", allowSharedVolumes=True)
    world.change(next(iter(world.snapshot.vmis)), node="n2")
    world.go_down()
    assert (world.pods_left, world.open_record.status.waiting_for) == (["launcher-vm"], "NoProof")


def test_no_taint_while_a_pod_with_a_veto_could_be_out_of_sight():
    world = OutageWorld()
    world.failover("careful", mode="Observe", workloads=["Deployment"])
    world.snapshot.unsynced = {"persistentvolumeclaims"}
    world.go_down()
    world.confirm()
    world.settle()
    assert (world.pods_left, world.is_tainted) == ([], False)
    world.snapshot.unsynced = set()
    world.settle()
    assert world.is_tainted


def test_a_pod_is_still_wanted_though_the_first_replacement_is_taken_for_its_siblings():
    world = OutageWorld(vm=False)
    world.failover(workloads=["Deployment"])
    world.change(world.deploy("cron", [2, 0, 0, 0]), recreates=True)
    world.go_down()
    last = max(world.snapshot.pods, key=lambda pod: pod.name)
    world.relocate(last.uid, "n2", created=world.now)
    world.settle()
    assert [each.fate for each in world.open_record.status.workloads] == ["Stranded", "Restarting"]


@pytest.mark.parametrize(
    ("strategy", "has_returned", "fate", "words"),
    [
        ("Always", False, "Stranded", "a finalizer keeps it"),
        ("Always", True, "Restarting", "a finalizer keeps it"),
        ("Halted", False, "NotWanted", "stopped"),
        ("Manual", False, "WillNotRestart", "virtctl start"),
    ],
)
def test_a_pod_that_a_finalizer_keeps_is_marked_failed(strategy, has_returned, fate, words):
    world = OutageWorld(vm=False)
    launcher = world.vm("vm", strategy)
    world.go_down()
    world.change(launcher, deleting=True, force_deleted=True, has_finalizers=True)
    world.confirm()
    assert waiting_for(world) == "Finalizer"

    world.change(world.snapshot.pods.get(launcher.uid), finished=True)
    world.set_machine(powered=has_returned)
    world.settle()

    (record,) = world.snapshot.failovers
    (caught,) = record.status.workloads
    assert (caught.fate, words in caught.message) == (fate, True)


def test_an_obstacle_ends_with_the_calls_about_a_failed_pod():
    world = OutageWorld()
    (launcher,) = world.snapshot.pods
    world.obstacles[launcher.uid] = "a webhook refuses"
    world.go_down()
    assert world.open_record.status.obstacle == "a webhook refuses"

    world.change(launcher, deleting=True, force_deleted=True, has_finalizers=True, finished=True)

    assert (waiting_for(world), world.open_record.status.obstacle) == ("Finalizer", None)


def test_a_pod_that_is_about_to_vanish_is_not_said_to_have_a_finalizer():
    world = OutageWorld()
    world.go_down()
    world.change(*world.snapshot.pods, deleting=True, force_deleted=True)
    world.confirm()
    assert waiting_for(world) is None


def test_the_record_of_a_full_node_is_not_rewritten_after_each_delete():
    world = OutageWorld(vm=False)
    for number in range(8):
        world.vm(f"vm-{number}")
    world.go_down()
    world.confirm()
    world.step_until(lambda: world.deleted)
    world.writes.clear()
    world.step()
    assert (world.found.first, len(world.open_record.status.stranded)) == (None, 8)
    world.obstacles[next(iter(world.snapshot.pods)).uid] = "a webhook refuses"
    world.writes.clear()
    world.step()
    assert world.open_record.status.obstacle == "a webhook refuses"
    world.obstacles.clear()
    world.settle()
    assert (world.pods_left, world.open_record.status.stranded) == ([], [])
