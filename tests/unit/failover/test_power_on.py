from collections import deque

import pytest

from respread.api import timestamp
from respread.failover.devices import Power, Trouble
from tests.support.outage_snapshot_builder import Device, cordon, fencing, status

HEALING = {"redfish": {}, "powerOn": "AfterRelease"}


def fenced(world=None):
    world = world or fencing(**HEALING)
    world.cut_off()
    world.end_fence()
    return world


def powering_on(world):
    """The command has reached the device, which has not followed it yet."""
    world.settle()
    world.devices[0].obeys = False
    world.work(0)
    world.devices_answer, world.devices[0].obeys = False, True
    assert world.devices[0].commands[-1] is Power.ON
    return world


def test_it_follows_the_release_and_voids_the_proof():
    world = fenced()
    assert (status(world).power_on.phase, world.pods_left) == ("PoweringOn", [])
    world.work(30)
    world.devices_answer = False
    world.vm("late")
    assert (status(world).phase, world.pods_left) == ("Fencing", ["launcher-late"])
    world.end_fence()
    assert "fenced again" in status(world).power_on.message


def test_a_taint_from_before_the_power_on_is_no_proof_after_it():
    world = fenced()
    world.set_taints([{"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}])
    powering_on(world).wait(30)
    world.vm("late")
    world.settle()
    assert world.pods_left == ["launcher-late"]


def test_nor_is_a_taint_that_comes_while_the_machine_gets_power():
    world = powering_on(fenced())
    world.wait(5)
    taint = {"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}
    world.set_taints([*world.taints, taint | {"timeAdded": timestamp(world.now)}])
    world.vm("late")
    world.settle()
    assert world.pods_left == ["launcher-late"]


@pytest.mark.parametrize(
    ("own", "other", "phase"), [(HEALING, None, "PoweringOn"), ({"redfish": {}}, HEALING, None)]
)
def test_the_policy_that_fenced_decides_although_anothers_pod_goes_last(own, other, phase):
    world = fencing()
    world.failover(
        policy={"priority": 1, "podSelector": {"matchLabels": {"app": "vm"}}}, fencing=own
    )
    world.failover("lower", fencing=other)
    slow = world.vm("slow")
    world.settle()
    fenced(world)
    world.snapshot.remove(world.snapshot.pods.get("Pod/launcher-vm"))
    assert world.snapshot.pods.get(slow.uid)
    assert getattr(status(world).power_on, "phase", None) == phase


def test_it_outlasts_a_policy_that_is_replaced():
    world = fenced()
    bystander = world.pod("bystander", "n1")
    world.settle()
    world.snapshot.remove(world.snapshot.policies.named("main"))
    assert "no longer asks for a power-on" in status(world).power_on.message
    world.failover(fencing=HEALING)
    world.snapshot.remove(bystander)
    assert status(world).power_on.phase == "PoweringOn"


def unsynced(world):
    world.snapshot.unsynced = frozenset({"volumeattachments"})


@pytest.mark.parametrize(
    ("change", "phase", "words"),
    [
        (cordon, "StaysOff", "cordoned"),
        (lambda w: w.confirm(), "StaysOff", "confirmed"),
        (lambda w: w.pod("bystander", "n1"), "Waiting", "bystander"),
        (unsynced, "Waiting", "no current view"),
        (lambda w: w.failover(mode="Observe", fencing=HEALING), "Waiting", "only observes"),
    ],
)
def test_what_holds_it(change, phase, words):
    world = fenced()
    change(world)
    found = status(world).power_on
    assert (found.phase, words in found.message, found.commanded_at) == (phase, True, None)


def test_a_pod_that_tolerates_the_taint_may_stay():
    world = fencing(**HEALING)
    world.pod("agent", "n1", tolerations=[{"operator": "Exists"}])
    assert status(fenced(world)).power_on.phase == "PoweringOn"


@pytest.mark.parametrize(("hours", "phase"), [(23, "StaysOff"), (25, "PoweringOn")])
def test_a_second_failure(hours, phase):
    world = fenced()
    world.work(60)
    world.set_machine(connected=True)
    world.settle()
    world.devices_answer = False
    world.wait(hours * 3600)
    world.vm("second")
    assert status(fenced(world)).power_on.phase == phase


@pytest.mark.parametrize(
    ("fault", "seconds", "phase", "commands"),
    [
        ({"lag": 29}, 29, "PoweredOn", 1),
        ({"obeys": False}, 119, "PoweringOn", 4),
        ({"obeys": False}, 120, "Failed", 4),
        ({"refuses": Trouble("not ready", retryable=True)}, 119, "PoweringOn", 4),
        ({"refuses": Trouble("not ready", retryable=True)}, 120, "Failed", 4),
        ({"refuses": Trouble("not allowed", retryable=False)}, 0, "Failed", 1),
        ({"says": Trouble("silent", retryable=True)}, 119, "PoweringOn", 0),
        ({"says": Trouble("silent", retryable=True)}, 120, "Failed", 0),
    ],
)
def test_a_device_has_until_the_timeout(fault, seconds, phase, commands):
    world = fenced()
    world.settle()
    vars(world.devices[0]).update(fault)
    world.work(seconds)
    assert status(world).power_on.phase == phase
    assert world.devices[0].commands.count(Power.ON) == commands


def commanded():
    """The device has the power-off command, and takes 20 s to follow it."""
    world = fencing(**HEALING)
    world.devices = [Device(lag=20)]
    world.cut_off()
    world.work(1)
    return world


@pytest.mark.parametrize("lag", [40, 100, 200])
def test_a_repeat_of_the_power_off_does_not_land_after_the_power_on(lag):
    world = fencing(**HEALING)
    world.devices = [device := Device(lag=lag)]
    world.cut_off()
    world.work(lag)
    device.lag, device.pending, queued = 0, deque(), device.pending
    world.devices.append(Device("the queue", pending=queued))
    world.work(600)
    assert (device.commands.count(Power.OFF) > 1, world.powered, world.boots) == (True, True, 2)


def test_the_record_says_that_the_machine_had_a_command_once_no_policy_fences():
    world = commanded()
    world.failover()
    assert "has had a power-off command from Respread" in status(world).message


def test_a_machine_that_was_found_off_stays_off():
    world = fencing(**HEALING)
    world.go_down()
    world.work(600)
    assert (world.pods_left, status(world).power_on.phase) == ([], "StaysOff")


def test_a_command_is_undone_although_a_person_has_deleted_the_pod():
    world = commanded()
    world.snapshot.remove(*world.snapshot.pods)
    world.work(60)
    assert (world.boots, status(world).power_on.phase) == (2, "PoweredOn")


def test_a_command_is_undone_that_lands_after_the_node_was_ready_again():
    world = commanded()
    world.set_machine(connected=True)
    world.snapshot.remove(*world.snapshot.pods)
    world.work(20)
    assert (world.powered, world.open_record) == (False, None)
    world.work(200)
    assert (world.boots, world.dead_node.ready) == (2, True)


@pytest.mark.parametrize("was_ready_again", [False, True])
def test_a_record_with_a_command_outlives_its_node(was_ready_again):
    world = commanded()
    world.set_machine(connected=was_ready_again)
    world.settle()
    world.snapshot.remove(world.dead_node)
    assert "may be off on Respread's command" in status(world).message
    assert status(world).deadline


def test_a_machine_whose_pods_no_policy_wants_released_gets_its_power_back():
    world = commanded()
    world.failover(fencing=HEALING, workloads=["StatefulSet"])
    world.work(60)
    assert (world.boots, world.pods_left, world.taints) == (2, ["launcher-vm"], [])


def test_pods_that_are_no_longer_due_are_not_called_gone():
    world = fenced()
    world.failover(fencing=HEALING, after="1h")
    found = status(world)
    assert (found.phase, world.pods_left, world.taints) == ("Stranded", ["launcher-vm"], [])
    assert found.message.startswith("its pods count as stranded once failover.after has passed")
    world.failover(fencing=HEALING)
    assert (status(world).power_on.phase, world.pods_left) == ("PoweringOn", [])
