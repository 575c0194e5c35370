"""A stateful pod writes to the shared disk all the time, and the disk judges each test."""

import time

import pytest

from respread.sandbox.machines import is_ready
from tests.support.lab_helpers import WRITER, until, writers
from tests.support.outage_helpers import OUT_OF_SERVICE
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.lab
FAILOVER = {"workloads": ["StatefulSet"], "fencing": {"agents": {}, "powerOn": "AfterRelease"}}


def writing_on(site, witness, leads=False):
    """Returns the machine: the leader's, or another."""
    leaders = site.leader()["spec"]["nodeName"]
    name = leaders if leads else min(site.machines.keys() - {leaders})
    site.describe_bmcs()
    site.policy(failover=FAILOVER, spread={"workloads": ["Deployment"]})
    with site.only_on(name):
        site.deploy("db", 1, WRITER, "StatefulSet")
    until("the first write", lambda: witness.writer)
    until("the check of the BMCs", lambda: site.condition("Fenceable") == "True")
    return site.machines[name]


@pytest.mark.parametrize("leads", [False, True], ids=["a machine", "the leader's machine"])
def test_a_machine_that_is_cut_off_is_fenced_and_refilled(site, witness, leads, measured):
    site.deploy("web", 3)
    machine = writing_on(site, witness, leads)
    until("a replica on each node", lambda: site.placement("web") == [1, 1, 1])
    name, boot_id = machine.name, site.boot_id(machine.name)

    def is_fenced():
        if is_off := "offAt" in site.outage().get("fence", ()):
            machine.mend()  # The boot cures whatever had cut it off.
        return is_off

    machine.cut()

    watch = Stopwatch()
    for what, has_come in {
        "the node is Unknown": lambda: not is_ready(site.node(name)),
        "the machine is off": is_fenced,
        "the pod is released": lambda: site.outage()["phase"] in ("Released", "Recovered"),
        "its replacement writes": lambda: len(writers(witness)) == 2,
        "the node is Ready": lambda: is_ready(site.node(name)),
        "its taints are gone": lambda: not site.taints(name),
        "the node is refilled": lambda: site.placement("web") == [1, 1, 1],
    }.items():
        measured(what, watch.until(what, has_come, minutes=6))
    status = site.outage()
    assert (status["proof"]["kind"], status["powerOn"]["phase"]) == ("Fenced", "Returned")
    assert (status["falseProof"], site.boot_id(name) != boot_id) == (False, True)
    assert [node == name for node in writers(witness)] == [True, False]


def test_a_power_cut_that_takes_the_bmc_too_waits_for_a_person(site, witness):
    machine = writing_on(site, witness)
    machine.power("off")
    machine.disconnect_bmc()
    until("the fence to fail", lambda: site.outage().get("waitingFor") == "NoProof")
    assert f"respread confirm-off {machine.name}" in site.respread("status").stdout

    assert site.respread("confirm-off", machine.name, "--yes").returncode == 0

    until("another writer", lambda: len(writers(witness)) == 2)
    until("the taint", lambda: OUT_OF_SERVICE in site.taints(machine.name))
    machine.connect_bmc()
    machine.power("on")
    until("its return", lambda: site.outage()["phase"] == "Recovered")
    until("its taints to go", lambda: not site.taints(machine.name))
    assert (site.outage()["proof"]["kind"], len(writers(witness))) == ("ConfirmedOff", 2)


def test_a_reboot_that_is_shorter_than_after_fences_nothing(site, witness):
    machine = writing_on(site, witness)
    name, boot_id = machine.name, site.boot_id(machine.name)
    machine.power("off")
    until("Kubernetes to notice", lambda: not is_ready(site.node(name)))
    noticed = time.monotonic()
    machine.power("on")
    until("its return", lambda: is_ready(site.node(name)) and site.boot_id(name) != boot_id)
    boot_id = site.boot_id(name)

    until("the pod to run again", lambda: sum(site.placement("db")))
    until("the end of `after`", lambda: site.outage() or time.monotonic() > noticed + 130)

    assert (site.outage(), site.boot_id(name), writers(witness)) == ({}, boot_id, [name])


def test_a_cut_that_no_device_can_end_releases_nothing_and_heals(site, witness):
    machine = writing_on(site, witness)
    boot_id = site.boot_id(machine.name)
    machine.disconnect_bmc()
    machine.cut()
    until("the fence to fail", lambda: "failure" in site.outage().get("fence", ()))

    # Long enough for a replacement to start, if the pod had been released.
    end = time.monotonic() + 60
    until("a minute to pass", lambda: writers(witness) and time.monotonic() > end)
    assert site.outage()["waitingFor"] == "NoProof"
    machine.mend()

    until("its return", lambda: site.outage()["phase"] == "Recovered")
    assert [each["fate"] for each in site.outage()["workloads"]] == ["NodeReturned"]
    assert (site.boot_id(machine.name), writers(witness)) == (boot_id, [machine.name])
