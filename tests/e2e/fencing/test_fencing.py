"""Failover with nobody awake."""

import json
import uuid

import pytest

from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for
from tests.support.redfish_bmcs import (
    LOGIN,
    PASSWORD,
    Emulator,
    Misbehaving,
    assert_no_password_in_sight,
    self_signed,
)

FENCING = {"redfish": {}}
ALLOWING = {"spec": {"failover": {"fencing": {"allowControlPlane": True}}}}


@pytest.fixture
def emulator(cluster, outage, tmp_path):
    running = Emulator(cluster, tmp_path)
    cluster.bmc_secret("n1", **running.secret)
    yield running
    running.process.kill()


def test_a_partitioned_node_is_powered_off_before_its_vm_runs_elsewhere(
    cluster, outage, emulator, kubevirt
):
    outage.vm()
    outage.policy(fencing=FENCING)

    outage.fail(by="disconnect")

    outage.until_fates(vm="Running")
    assert (emulator.power(), emulator.commands(), cluster.kubelets.overlaps) == ("Off", 1, [])
    assert outage.status()["proof"]["kind"] == "Fenced"
    outage.until_tainted()
    assert_no_password_in_sight(cluster)
    cluster.installation.stop_all()
    assert "node n1: fenced, and may still be powered off" in cluster.respread("cleanup").stdout


def test_a_restart_in_mid_fence_resumes_it(cluster, outage, bmc):
    outage.stateful_set()
    outage.policy(fencing=FENCING)
    outage.fail(by="disconnect")
    wait_for("the command", bmc.commands)
    cluster.installation.kill_and_restart()
    assert (outage.status()["phase"], outage.deletions()) == ("Fencing", [])

    cluster.kubelets.power_off("n1")
    bmc.system["PowerState"] = "Off"

    outage.until(phase="Released")
    assert bmc.commands() == 1


def until_failure(cluster, outage, words):
    """Each attempt reads the Secret anew. A new record has its own three."""
    cluster.client.delete("NodeFailover")
    wait_for(f"a failure with {words!r}", lambda: words in outage.fence().get("failure", ""))
    assert words in outage.until(phase="Stranded", waitingFor="NoProof")["message"]
    assert (outage.deletions(), outage.taint()) == ([], None)


def test_a_wrong_secret_releases_nothing_and_fence_check_finds_it_first(cluster, outage, emulator):
    good = cluster.respread("fence-check", "n1")
    assert (good.returncode, "the right machine, powered on" in good.stdout) == (0, True)
    assert "there is no Secret bmc-n2" in cluster.respread("fence-check").stdout
    outage.stateful_set()
    outage.fail(by="disconnect")
    with cluster.kubelets.changing("n1") as machine:
        right_uuid = machine.system_uuid

    for keys, system_uuid, words in [
        ({"password": f"not-{PASSWORD}"}, right_uuid, "refuses the credentials"),
        ({"ca.crt": ""}, right_uuid, "certificate is not trusted"),
        ({"serialNumber": "another"}, right_uuid, "serial number is not"),
        ({}, str(uuid.uuid4()), "UUID is not"),
    ]:
        cluster.client.delete("PlacementPolicy")
        wait_for("the record to go", lambda: not outage.records())
        cluster.bmc_secret("n1", **emulator.secret | keys)
        info = {"status": {"nodeInfo": {"systemUUID": system_uuid}}}
        cluster.client.patch("Node", "n1", info, part="status")
        checked = cluster.respread("fence-check", "n1")
        assert (checked.returncode, words in checked.stdout) == (1, True)
        outage.policy(fencing=FENCING)
        until_failure(cluster, outage, words)

    assert (emulator.power(), emulator.commands()) == ("On", 0)
    assert cluster.events("FencingFailed", "default")
    assert_no_password_in_sight(cluster)


def test_a_bmc_that_misbehaves_releases_nothing(cluster, outage, bmc):
    outage.stateful_set()
    outage.policy(fencing=FENCING | {"timeout": "2s"})
    outage.fail(by="disconnect")
    until_failure(cluster, outage, "did not report Off in time")
    assert bmc.commands() >= 1
    reset = bmc.system["Actions"]["#ComputerSystem.Reset"]
    reset["target"] = bmc.address.replace("//", "//:x@")
    until_failure(cluster, outage, "points to another address")
    reset["target"] = "/reset"

    with Misbehaving(bmc.system["UUID"]) as elsewhere:
        for answer, words in [
            (lambda: bmc.closing.wait(), "does not answer"),
            (lambda: (200, {}, f"<html>{PASSWORD}"), "is not Redfish"),
            (
                lambda: (200, {}, json.dumps(bmc.system | {"PowerState": "PoweringOff"})),
                "did not report Off",
            ),
            (lambda: (500, {}, PASSWORD), "HTTP 500"),
            (lambda: (307, {"Location": elsewhere.address}, ""), "points to another address"),
        ]:
            bmc.answer = answer
            until_failure(cluster, outage, words)
        assert elsewhere.requests == []

    cluster.bmc_secret("n1", **bmc.secret | {"address": f"http://127.0.0.1:{free_port()}"})
    until_failure(cluster, outage, "cannot talk to the BMC")
    assert_no_password_in_sight(cluster)


def test_a_node_in_maintenance_or_without_a_selected_pod_is_spared(cluster, outage, bmc):
    cluster.bmc_secret("n2", **bmc.secret)
    outage.stateful_set()
    cluster.edit_node("n1", unschedulable=True)
    outage.fail("n1", "n2", by="disconnect")
    outage.policy(fencing=FENCING, maxUnhealthyNodes=3)
    assert "in maintenance" in outage.until(waitingFor="NoProof")["message"]
    assert (bmc.commands(), outage.records("n2")) == (0, [])


def test_a_node_that_stirs_at_the_last_moment_gets_no_command(cluster, outage, bmc):
    def answer_as_it_stirs(answer=bmc.answer):
        renewal = {"spec": {"renewTime": "2000-01-01T00:00:00.000000Z"}}
        cluster.client.patch("Lease", "n1", renewal, "kube-node-lease")
        return answer()

    bmc.answer = answer_as_it_stirs
    outage.stateful_set()
    outage.fail(by="disconnect")
    outage.policy(fencing=FENCING)
    wait_for("a look", lambda: bmc.requests)
    outage.until(phase="Stranded", waitingFor="KubeletAlive")
    assert set(bmc.requests) == {"GET"}


def test_no_command_in_a_storm_or_as_it_clears(cluster, outage, bmc):
    outage.stateful_set()
    outage.policy(fencing=FENCING, after="5s")
    outage.fail("n1", "n2", by="disconnect")
    outage.until(waitingFor="Storm")
    cluster.kubelets.reconnect("n2")
    outage.until(waitingFor="Settling")
    cluster.kubelets.reconnect("n1")
    outage.until(phase="Recovered")
    assert (outage.fence(), bmc.commands()) == ({}, 0)


@pytest.mark.parametrize(
    ("guard", "words", "lift"),
    [
        (
            ("label", "node", "n1", "node-role.kubernetes.io/control-plane="),
            "allowControlPlane",
            ("patch", "placementpolicy/main", "--type=merge", f"-p={json.dumps(ALLOWING)}"),
        ),
        (
            ("taint", "node", "n1", "remediation.medik8s.io/snr:NoSchedule"),
            "another remediator",
            ("taint", "node", "n1", "remediation.medik8s.io/snr-"),
        ),
    ],
    ids=["control plane", "another remediator"],
)
def test_a_guarded_node_gets_no_command_until_the_guard_goes(
    cluster, outage, bmc, guard, words, lift
):
    outage.stateful_set()
    cluster.plane.kubectl(*guard)
    outage.fail(by="disconnect")
    outage.policy(fencing=FENCING)
    outage.until_obstacle(words)
    assert bmc.commands() == 0
    cluster.plane.kubectl(*lift)
    wait_for("the command", bmc.commands)


def test_no_more_than_max_concurrent_nodes_are_fenced_at_once(cluster, outage, bmc):
    with Misbehaving(cluster.kubelets.machines["n2"].system_uuid) as second:
        cluster.bmc_secret("n2", **second.secret)
        bmcs = {"n1": bmc, "n2": second}
        for node in bmcs:
            outage.stateful_set(f"db-{node}", node)
        outage.fail(*bmcs, by="disconnect")
        # Both become due in one instant.
        outage.policy(fencing=FENCING | {"maxConcurrent": 1}, maxUnhealthyNodes=2)
        first = wait_for("a command", lambda: next((n for n in bmcs if bmcs[n].commands()), None))
        (other,) = bmcs.keys() - {first}
        assert f"the turn of {first}" in outage.until(other, waitingFor="Fencing")["message"]
        assert bmcs[other].commands() == 0

        bmcs[first].system["PowerState"] = "Off"

        wait_for("the other's command", bmcs[other].commands)


def test_a_device_that_hangs_delays_only_its_own_machine(cluster, outage, bmc):
    with Misbehaving(cluster.kubelets.machines["n2"].system_uuid) as second:
        cluster.bmc_secret("n2", **second.secret)
        for node in ("n1", "n2"):
            outage.stateful_set(f"db-{node}", node)
        outage.fail("n1", "n2", by="disconnect")
        outage.policy(fencing=FENCING | {"timeout": "10m"}, maxUnhealthyNodes=2)
        wait_for("both commands", lambda: bmc.commands() and second.commands())

        second.system["PowerState"] = "Off"

        outage.until("n2", phase="Released")
        assert outage.until("n1", phase="Fencing")["fence"]["phase"] == "PoweringOff"


def test_a_fence_is_given_up_after_three_attempts(cluster, outage, bmc):
    bmc.answer = lambda: (401, {}, "")
    outage.stateful_set()
    outage.fail(by="disconnect")
    outage.policy(fencing=FENCING)
    outage.until_obstacle("gave up after 3 attempts")
    assert (bmc.requests, outage.deletions()) == (["GET"] * 3, [])


def test_a_self_signed_certificate_is_trusted_by_itself_whatever_its_name(cluster, tmp_path):
    cluster.nodes(1)
    own, other = (self_signed(tmp_path / name) for name in ("own", "other"))
    with Misbehaving(cluster.kubelets.machines["n1"].system_uuid, own) as bmc:
        for trusted, code in ((other, 1), (own, 0)):
            assert bmc.requests == []
            certificate = {"ca.crt": trusted.read_text().partition("-----BEGIN PRIVATE")[0]}
            cluster.bmc_secret("n1", **LOGIN, address=bmc.address, **certificate)
            checked = cluster.respread("fence-check")
            assert (checked.returncode, "not trusted" in checked.stdout) == (code, bool(code))


def test_a_bmc_with_only_rsa_key_exchange_is_reached_under_a_key_of_its_secret(cluster, tmp_path):
    cluster.nodes(1)
    system, certificate = cluster.kubelets.machines["n1"].system_uuid, self_signed(tmp_path / "pem")
    with Misbehaving(system, certificate, only_cipher="AES256-GCM-SHA384") as bmc:
        cluster.bmc_secret("n1", **bmc.secret)
        refused = cluster.respread("fence-check")
        assert (refused.returncode, bmc.requests) == (1, [])
        assert all(words in refused.stdout for words in ("RSA key exchange", "legacyCiphers"))
        cluster.bmc_secret("n1", **bmc.secret, legacyCiphers="true")
        assert cluster.respread("fence-check").returncode == 0
