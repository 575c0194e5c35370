"""When a device's Off is proof, and when it is not."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import OUT_OF_SERVICE, Outages
from tests.support.power_outlets import AGENTS

HEALING = {"redfish": {}, "powerOn": "AfterRelease"}


def until_a_later_sign_of_life(cluster):
    def renewed():
        lease = cluster.client.get("Lease", "n1", "kube-node-lease")
        return datetime.fromisoformat(lease["spec"]["renewTime"])

    seen = datetime.now(UTC) + timedelta(seconds=1)
    wait_for("a later sign of life", lambda: renewed() > seen)


def fail_unseen(cluster, outage, by):
    """The operator that meets the outage has made no check of its own."""
    cluster.installation.stop_all()
    outage.fail(by=by)
    cluster.installation.start()


def test_a_trusted_devices_off_needs_no_command_even_after_a_restart(cluster, outage, bmc):
    bmc.follow(cluster.kubelets.machines["n1"])
    outage.stateful_set()
    outage.policy(fencing=HEALING)
    outage.until_checked()
    fail_unseen(cluster, outage, by="power_off")
    outage.until_obstacle("stays off, as it was found off")
    assert (outage.until(phase="Released")["proof"]["kind"], bmc.commands()) == ("Fenced", 0)


@pytest.mark.parametrize("was_once_right", [False, True])
def test_another_machines_off_is_no_proof_even_after_a_restart(
    cluster, outage, bmc, was_once_right
):
    bmc.system["PowerState"] = "On" if was_once_right else "Off"
    outage.stateful_set()
    outage.policy(fencing=HEALING)
    if was_once_right:
        outage.until_checked()
        bmc.system["PowerState"] = "Off"
        cluster.installation.kill_and_restart()
    outage.until_checked("reports off while the node is up")
    until_a_later_sign_of_life(cluster)

    fail_unseen(cluster, outage, by="disconnect")

    outage.until_obstacle("not fenced", "reports off while the node is up")
    assert (outage.deletions(), outage.taint(), cluster.kubelets.overlaps) == ([], None, [])


def test_a_device_that_has_never_said_on_is_not_believed(cluster, outage, bmc):
    bmc.system["PowerState"] = "Off"
    outage.stateful_set()
    outage.fail(by="disconnect")
    outage.policy(fencing=HEALING)
    outage.until_obstacle("not fenced", "has never reported on while the node was up")
    assert (outage.deletions(), outage.taint()) == ([], None)


@pytest.mark.parametrize("agent", ["fence_ovm", "fence_nutanix_ahv"])
def test_a_hypervisor_that_calls_a_suspended_machine_off_gives_no_proof(
    stage, board, tmp_path, agent
):
    (tmp_path / agent).symlink_to(AGENTS / "fence_simulated")
    stage.installation.start(PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    stage.nodes(3)
    stage.fence_secret("n1", [board.outlet("guest") | {"agent": agent}])
    outage = Outages(stage)
    outage.stateful_set()
    outage.policy(fencing={"agents": {}})
    outage.until_checked()

    board.is_on["guest"] = False
    outage.fail(by="disconnect")

    outage.until_obstacle("not fenced", "may mean a suspended machine")
    assert (outage.deletions(), outage.taint(), board.commands) == ([], None, [])


def test_a_machine_that_got_power_while_a_pause_held_its_release_is_fenced_again(
    cluster, outage, board
):
    board.stuck.add("bmc")
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    outage.policy(fencing={"agents": {}})
    outage.fail(by="disconnect")
    wait_for("the command", lambda: board.commands)
    outage.pause()
    outage.until(waitingFor="Paused")
    board.stuck.clear()
    board.is_on["bmc"] = False
    cluster.kubelets.power_off("n1")
    wait_for("the proof", lambda: outage.status().get("proof"))
    board.is_on["bmc"] = True
    cluster.kubelets.power_on("n1")

    outage.resume()

    outage.until_fates(**{"db-0": "Running"})
    assert (board.commands, board.is_on["bmc"]) == (["bmc off", "bmc off"], False)


@pytest.mark.parametrize("is_harvester", [True, False])
def test_anothers_out_of_service_taint_does_not_stop_the_fence(
    cluster, outage, board, is_harvester
):
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set(tolerations=[{"operator": "Exists", "effect": "NoExecute"}])
    outage.policy(after="1h", fencing={"agents": {}})
    outage.fail(by="disconnect")
    if is_harvester:
        outage.add_taint("kubevirt.io/drain:NoSchedule")
    outage.add_taint(f"{OUT_OF_SERVICE}:NoExecute")

    cluster.edit_policy(failover={"after": "1s"})

    outage.until_fates(**{"db-0": "Running"})
    assert (outage.status()["proof"]["kind"], board.commands) == ("Fenced", ["bmc off"])
    assert cluster.kubelets.overlaps == []
