from dataclasses import replace
from datetime import timedelta

import pytest

from respread.api import FAILOVER, timestamp
from respread.api.v1alpha1.nodefailover import Fence
from respread.failover.devices import Power, Trouble, Trust
from respread.failover.fence import adopted
from tests.support.outage_snapshot_builder import Device, OutageWorld, cordon, fencing, status
from tests.support.snapshot_builder import ready

SILENT, REFUSED = Trouble("silent", retryable=True), Trouble("refused", retryable=False)


def under_never(world):
    world.vm("precious")
    selector = {"matchLabels": {"app": "precious"}}
    world.failover("careful", policy={"podSelector": selector}, release="Never")
    world.failover(
        policy={"priority": 1, "podSelector": {"matchLabels": {"app": "vm"}}},
        fencing={"redfish": {}},
    )


@pytest.mark.parametrize(
    ("before", "words"),
    [
        (cordon, "in maintenance"),
        (
            lambda w: w.labels.update({"node-role.kubernetes.io/control-plane": ""}),
            "allowControlPlane",
        ),
        (
            lambda w: w.set_taints([{"key": "remediation.medik8s.io/snr", "effect": "NoSchedule"}]),
            "another remediator",
        ),
        (lambda w: w.node("n2", status=ready("Unknown")), "points to the network"),
        (under_never, "never releases"),
    ],
)
def test_guards(before, words):
    world = fencing()
    before(world)
    world.go_down()
    assert (status(world).phase, status(world).fence) == ("Stranded", None)
    assert words in status(world).message


def test_what_is_no_guard():
    world = fencing(allowControlPlane=True)
    world.labels["node-role.kubernetes.io/control-plane"] = ""
    world.go_down(seconds=60)
    cordon(world)
    world.go_down()
    assert status(world).phase == "Fencing"


def test_a_kubelet_that_reports_is_not_powered_off():
    world = fencing()
    world.set_machine(healthy=False)
    world.wait(600)
    assert (status(world).waiting_for, status(world).fence) == ("KubeletAlive", None)


def being_fenced(world, node, policy="main"):
    spec = {"node": {"name": node, "uid": node}, "since": timestamp(world.now)}
    running = {"fence": Fence(started_at=world.now, policy=policy).to_json(), "phase": "Recovered"}
    return world.put(FAILOVER, node, spec=spec, status=running)


def test_no_more_than_max_concurrent_machines_of_a_policy_are_fenced_at_once():
    world = fencing(maxConcurrent=2)
    being_fenced(world, "n2")
    being_fenced(world, "n3", policy="another")
    last = being_fenced(world, "n4")
    world.go_down()
    assert "maxConcurrent is 2, and it is the turn of n2" in status(world).message
    world.snapshot.remove(last)
    assert status(world).phase == "Fencing"
    being_fenced(world, "n4")  # As if the limit had been lowered.
    assert status(world).phase == "Fencing"


@pytest.mark.parametrize(("before_due", "is_asked"), [(11, False), (10, True), (1, True)])
def test_the_device_is_asked_while_after_runs(before_due, is_asked):
    world = fencing()
    world.cut_off(seconds=50 + 120 - before_due)
    assert (bool(world.found.early), world.open_record) == (is_asked, None)
    assert world.found.until == world.now + timedelta(seconds=before_due if is_asked else 1)


@pytest.mark.parametrize(
    "hinder",
    [
        cordon,
        lambda world: world.failover(mode="Observe", fencing={"redfish": {}}),
        lambda world: world.failover(maxUnhealthyNodes=0, fencing={"redfish": {}}),
        lambda world: world.failover(fencing={"watchdog": {}}),
    ],
    ids=["in maintenance", "observing", "storm", "no device"],
)
def test_no_device_is_asked_early_for_a_fence_that_is_barred(hinder):
    world = fencing()
    hinder(world)
    world.cut_off(seconds=50 + 115)
    assert world.found.early is None


@pytest.mark.parametrize(
    ("powered", "waits", "timeout", "counts"),
    [
        (True, 10, "2m", True),
        (True, 14, "2m", False),
        (False, 10, "2m", False),
        (True, 10, "1m", False),
    ],
    ids=["on", "too old", "off", "the policy has changed"],
)
def test_which_early_answer_saves_the_first_question(powered, waits, timeout, counts):
    world = fencing()
    world.set_machine(connected=False, powered=powered)
    world.cut_off(seconds=50 + 110)
    early = world.ask(world.found.early)
    world.failover(fencing={"redfish": {}, "timeout": timeout})
    world.wait(waits)
    ask = world.settle().device
    assert adopted(early, ask, world.now) == (replace(early, ask=ask) if counts else None)


def test_no_command_is_sent_once_another_record_of_the_node_cannot_be_read():
    world = fencing()
    world.cut_off()
    world.devices_answer = True
    world.step_until(lambda: world.open_record.status.fence.phase == "PoweringOff")
    body = {"metadata": {"name": "later", "uid": "2"}, "spec": {"node": {"name": "n1"}}}
    world.snapshot.put(FAILOVER.read(body))
    assert "cannot read" in status(world).message
    assert (world.devices[0].commands, status(world).fence.to_restore) == ([], [])


def test_attempts_are_spaced_and_limited():
    world = fencing()
    world.go_down()
    for _ in range(3):
        assert status(world).phase == "Fencing"
        world.end_fence("no answer")
        assert status(world).phase == "Stranded"
        world.wait(120)
    assert "no answer; gave up after 3 attempts" in status(world).message
    assert world.pods_left == ["launcher-vm"]


def test_a_fence_is_void_after_a_sign_of_life():
    world = fencing()
    world.go_down()
    world.end_fence()
    world.show_life(lease_only=True)
    world.wait(60)
    assert (status(world).phase, world.pods_left) == ("Fencing", ["launcher-vm"])


def test_after_timeout_gives_the_fence_its_chance_first():
    world = fencing("AfterTimeout")
    world.go_down()
    assert world.pods_left == ["launcher-vm"]
    world.end_fence("no answer")
    assert (status(world).phase, world.taints) == ("Released", [])


def test_maintenance_that_began_while_we_were_away_is_respected():
    world = OutageWorld()
    world.go_down()
    world.set_machine(powered=True)
    cordon(world)
    world.set_machine(powered=False)
    world.wait(60)
    world.restart_operator()
    world.failover(fencing={"redfish": {}})
    world.go_down()
    world.go_down()
    assert "in maintenance" in status(world).message


def fenced_by(*devices, **options):
    """The machine is cut off, and its fence has just begun."""
    world = fencing(**options)
    world.devices = list(devices)
    world.cut_off()
    return world


def test_a_machine_with_power_gets_one_command_and_is_released_once_it_is_off():
    world = fenced_by(device := Device(lag=20))
    world.work(19)
    assert (status(world).fence.phase, world.pods_left) == ("PoweringOff", ["launcher-vm"])
    world.work(1)
    assert (status(world).proof.kind, world.pods_left) == ("Fenced", [])
    assert device.commands == [Power.OFF]


def test_a_command_is_repeated_every_30_s_until_the_timeout():
    world = fenced_by(device := Device(obeys=False))
    world.work(29)
    assert len(device.commands) == 1
    world.work(1)
    assert len(device.commands) == 2
    world.work(90)
    assert status(world).fence.failure == "Redfish: the device did not report Off in time"
    assert (len(device.commands), world.pods_left) == (4, ["launcher-vm"])


@pytest.mark.parametrize(
    ("trouble", "seconds", "phase"),
    [(SILENT, 119, "Asking"), (SILENT, 120, "Failed"), (REFUSED, 0, "Failed")],
)
def test_only_trouble_that_may_pass_is_waited_out(trouble, seconds, phase):
    world = fenced_by(Device(says=trouble))
    world.work(seconds)
    assert status(world).fence.phase == phase


def test_each_level_has_its_own_time_and_the_attempt_names_every_cause():
    world = fenced_by(Device("level 1", obeys=False), Device("level 2", says=SILENT))
    world.work(239)
    assert status(world).fence.phase == "Asking"
    world.work(1)
    fence = status(world).fence
    assert fence.failure == "level 1: the device did not report Off in time; level 2: silent"
    assert (fence.attempts, [level.name for level in fence.to_restore]) == (1, ["level 1"])


@pytest.mark.parametrize(
    ("device", "words"),
    [
        (Device(), None),
        (Device(trust=Trust()), "has never reported on while the node was up"),
        (Device(cuts_power=False), "may mean a suspended machine"),
    ],
)
def test_an_off_that_we_did_not_command(device, words):
    world = fencing()
    world.devices = [device]
    world.go_down()
    world.work(1)
    assert (world.pods_left, device.commands) == (["launcher-vm"] if words else [], [])
    assert not words or words in status(world).message


def test_any_device_gives_proof_that_said_on_and_then_got_the_command():
    world = fenced_by(Device(cuts_power=False, trust=Trust()))
    world.work(1)
    assert (world.powered, world.pods_left) == (False, [])


def test_a_device_that_said_off_while_the_node_was_up_gets_no_command():
    world = fencing()
    world.devices = [device := Device(trust=Trust(said_on=True, off_since=world.now))]
    world.wait(10)
    world.cut_off()
    world.work(1)
    assert (device.commands, world.pods_left) == ([], ["launcher-vm"])
    assert "may be another machine's" in status(world).message


@pytest.mark.parametrize(("pause", "is_proof"), [(120, True), (7200, False)])
def test_a_command_explains_an_off_for_an_hour(pause, is_proof):
    world = fenced_by(device := Device(cuts_power=False, lag=10))
    world.work(1)
    device.says = SILENT
    world.work(120)
    world.failover(mode="Observe", fencing={"redfish": {}})
    world.wait(pause)
    world.failover(fencing={"redfish": {}})
    device.says = None
    world.work(1)
    assert (world.powered, not world.pods_left) == (False, is_proof)


@pytest.mark.parametrize("held_for", [1, 600])
def test_a_machine_that_got_power_while_its_release_was_held_is_fenced_again(held_for):
    world = fenced_by(device := Device(lag=5))
    world.work(1)
    world.failover(mode="Observe", fencing={"redfish": {}})
    world.work(5)
    assert status(world).proof.kind == "Fenced"
    world.set_machine(powered=True)
    world.wait(held_for)
    world.failover(fencing={"redfish": {}})
    world.work(4)
    assert world.pods_left == ["launcher-vm"]
    world.work(1)
    assert (len(device.commands), world.powered, world.pods_left) == (2, False, [])


def test_anothers_taint_does_not_call_the_fence_off():
    world = fenced_by(Device(lag=20))
    world.set_taints([{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}])
    world.work(19)
    assert (status(world).phase, world.pods_left) == ("Fencing", ["launcher-vm"])
    world.work(1)
    assert (status(world).proof.kind, world.pods_left) == ("Fenced", [])


def test_a_node_outside_the_fencing_selector_is_released_on_other_proof():
    world = fenced_by(device := Device(), nodeSelector={"matchLabels": {"bmc": "yes"}})
    world.work(1)
    assert (device.commands, status(world).waiting_for) == ([], "NoProof")
    assert "fencing.nodeSelector leaves it out" in status(world).message
    world.confirm()
    assert (status(world).phase, world.pods_left) == ("Released", [])
