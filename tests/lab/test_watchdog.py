"""No BMC is described here. Each guest has a watchdog device, and the shared disk is the judge."""

import time

import pytest
import yaml

from respread.sandbox.machines import is_ready
from respread.watchdog.lease import NAMESPACE
from tests.support.lab_helpers import WRITER, until, writers
from tests.support.released_version import ROOT
from tests.support.stopwatch import Stopwatch
from tests.support.watchdog_helpers import agent_leases, armed, seconds_from_stranding_to_release

pytestmark = pytest.mark.lab
FAILOVER = {"workloads": ["StatefulSet"], "fencing": {"watchdog": {"allowVirtual": True}}}
AGENT = "$(busybox ps | busybox awk '/respread [w]atchdog/ {print $1}')"


@pytest.fixture
def site(bare):
    bare.install("--set=watchdog.enabled=true")
    return bare


@pytest.fixture
def machine(site, witness):
    return armed_and_writing(site, witness, FAILOVER)


def armed_and_writing(site, witness, failover):
    name = min(site.machines.keys() - {site.leader()["spec"]["nodeName"]})
    site.policy(failover=failover)
    with site.only_on(name):
        site.deploy("db", 1, WRITER, "StatefulSet")
    until("the first write", lambda: witness.writer)
    until(
        "it to be armed",
        lambda: armed(site.client) == [name] and site.condition("Fenceable") == "True",
    )
    return site.machines[name]


def boots(site):
    return [each.boots for each in site.machines.values()]


def for_a_while(seconds, invariant):
    end = time.monotonic() + seconds
    until(f"{seconds} s to pass", lambda: not invariant() or time.monotonic() > end, minutes=12)
    assert invariant()


def test_a_virtual_machine_is_refused_unless_allowed(site):
    site.policy(failover=FAILOVER | {"fencing": {"watchdog": {}}})
    until("the check", lambda: site.respread("fence-check").stdout.count("allowVirtual") == 3)
    devices = {each.report.device for each in agent_leases(site.client).values()}
    assert [(d.identity, d.timeout, d.software) for d in devices] == [("i6300ESB timer", 30, False)]


def test_a_power_cut_needs_no_person(site, machine, witness, measured):
    machine.power("off")
    machine.disconnect_bmc()

    measured(
        "its replacement writes", Stopwatch().until("it", lambda: len(writers(witness)) == 2, 6)
    )

    (record,) = site.client.all("NodeFailover")
    measured("the release, from the end of `after`", seconds_from_stranding_to_release(record))
    assert record["status"]["proof"]["kind"] == "Watchdog"


def test_the_fast_policy_after_a_power_cut(bare, witness, measured):
    bare.install("--set=watchdog.enabled=true", "--set=watchdog.timeout=10")
    example = yaml.safe_load((ROOT / "manifests/examples/fast-failover.yaml").read_text())
    machine = armed_and_writing(bare, witness, example["spec"]["failover"] | FAILOVER)
    before, old = boots(bare), bare.client.get("Pod", "db-0", bare.namespace)["metadata"]["uid"]
    for_a_while(120, lambda: boots(bare) == before)

    def is_released():
        pod = bare.client.find("Pod", "db-0", bare.namespace)
        return not pod or pod["metadata"]["uid"] != old

    machine.power("off")
    machine.disconnect_bmc()

    watch = Stopwatch()
    measured("the pod is released", watch.until("it", is_released, 3))
    measured("its replacement writes", watch.until("it", lambda: len(writers(witness)) == 2, 3))
    assert bare.outage()["proof"]["kind"] == "Watchdog"


@pytest.mark.parametrize("fault", ["cut off", "frozen agent", "dead kubelet"])
def test_a_machine_whose_pod_writes_resets_itself_before_the_release(
    site, machine, witness, fault, measured
):
    before, watch = machine.boots, Stopwatch()
    if fault == "dead kubelet":
        machine.run("busybox killall -STOP kubelet")
    else:
        machine.cut()
    if fault == "frozen agent":
        machine.run(f"kill -STOP {AGENT}")

    measured("the machine boots", watch.until("its reset", lambda: machine.boots > before, 6))

    assert site.client.get("Pod", "db-0", site.namespace)["spec"]["nodeName"] == machine.name
    assert writers(witness) == [machine.name]
    machine.cut()  # Or the boot would cure the kubelet, and its pod would start again in place.
    measured("its replacement writes", watch.until("it", lambda: len(writers(witness)) == 2, 8))
    machine.mend()
    until("its return", lambda: site.outage()["phase"] == "Recovered")
    assert (site.outage()["proof"]["kind"], site.outage()["falseProof"]) == ("Watchdog", False)
    assert (len(writers(witness)), machine.boots) == (2, before + 1)


def test_no_short_cut_api_outage_upgrade_or_uninstall_resets_a_machine(site, machine, witness):
    before = boots(site)

    def none_is_reset():
        return boots(site) == before

    def is_armed_again():
        nodes = site.client.all("Node")
        return all(map(is_ready, nodes)) and armed(site.client) == [machine.name]

    machine.cut()
    for_a_while(30, none_is_reset)
    machine.mend()
    for_a_while(60, none_is_reset)
    until("it to be armed", is_armed_again)

    with site.lab.plane.api_server_down():
        for_a_while(600, none_is_reset)
    back = time.time()
    until(
        "a renewal", lambda: agent_leases(site.client)[machine.name].reported_at.timestamp() > back
    )
    until("it to be armed", is_armed_again)

    site.kubectl("rollout", "restart", "-n", NAMESPACE, "daemonset/respread-watchdog")
    site.kubectl(
        "rollout", "status", "-n", NAMESPACE, "daemonset/respread-watchdog", "--timeout=10m"
    )
    until("it to be armed", is_armed_again)

    site.helm("uninstall", "respread")
    for_a_while(90, none_is_reset)
    assert (site.client.find("Namespace", NAMESPACE), writers(witness)) == (None, [machine.name])
