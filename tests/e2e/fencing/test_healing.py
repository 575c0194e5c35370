"""From a dead machine to a healed cluster, with no human step."""

import json
from types import SimpleNamespace

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.crash_injection import killed_after_every_write
from tests.support.outage_helpers import PATIENT, Outages
from tests.support.power_outlets import needs_real_agents
from tests.support.redfish_bmcs import Emulator, assert_no_password_in_sight, set_power

HEALING = {"agents": {}, "powerOn": "AfterRelease"}


def heals(cluster, outage, driver):
    outage.vm()
    outage.stateful_set()
    cluster.deploy("web", [1, 1, 1], tolerations=PATIENT)
    cluster.spread(policy={"podSelector": {"matchLabels": {"app": "web"}}})
    failover = {"after": "2s", "workloads": ["VirtualMachine", "StatefulSet"]}
    cluster.policy("ha", failover=failover | {"fencing": {driver: {}, "powerOn": "AfterRelease"}})

    cluster.kubelets.disconnect("n1")

    outage.until_fates(**{"vm": "Running", "db-0": "Running"})
    outage.until_power_on("Returned")
    outage.until_clean()
    wait_for("the refill", lambda: cluster.placement("web") == [1, 1, 1])
    assert outage.vm_runs_on() in ("n2", "n3")
    assert (outage.status()["falseProof"], cluster.kubelets.overlaps) == (False, [])
    assert_no_password_in_sight(cluster)


@needs_real_agents
def test_by_fence_ipmilan(cluster, outage, board, kubevirt):
    with board.ipmi("bmc") as device:
        cluster.fence_secret("n1", [device])
        heals(cluster, outage, "agents")
    assert board.commands == ["bmc off", "bmc on"]


def test_by_redfish(cluster, outage, kubevirt, tmp_path):
    emulator = Emulator(cluster, tmp_path)
    cluster.bmc_secret("n1", **emulator.secret)
    with emulator.wired(cluster.kubelets):
        heals(cluster, outage, "redfish")
    emulator.process.kill()
    assert emulator.commands() == 2


def test_pods_volumes_and_a_pause_each_hold_the_power_on_back(cluster, outage, board):
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    spec = {"attacher": "example.com", "nodeName": "n1", "source": {"persistentVolumeName": "disk"}}
    cluster.create_global("VolumeAttachment", "held", spec=spec)
    outage.policy(fencing=HEALING)

    outage.fail(by="disconnect")

    outage.until_power_on("Waiting", "pods are still there")
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": None}})
    outage.until_power_on("Waiting", "volumes are still attached: disk")
    outage.pause()
    outage.until_power_on("Waiting", "paused")
    cluster.client.delete("VolumeAttachment", "held")
    outage.until_fates(**{"db-0": "Running"})
    assert board.commands == ["bmc off"]
    outage.resume()
    outage.until_power_on("Returned")
    assert board.commands == ["bmc off", "bmc on"]


def test_a_pause_that_comes_as_the_device_answers_stops_the_power_on(cluster, outage, board):
    def pause_as_it_looks():
        if board.is_on["bmc"]:
            return 0, "Status: ON"
        if outage.status().get("powerOn", {}).get("phase") == "PoweringOn":
            outage.pause()
        return 2, "Status: OFF"

    board.answers["bmc", "status"] = pause_as_it_looks
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    outage.policy(fencing=HEALING)
    outage.fail(by="disconnect")
    outage.until_power_on("Waiting", "paused")
    assert (board.commands, "commandedAt" in outage.status()["powerOn"]) == (["bmc off"], False)


def test_a_machine_that_a_person_powers_off_in_a_pause_is_not_ours(cluster, outage, bmc):
    def pause_as_it_answers(answer=bmc.answer):
        if outage.readiness("n1") != "True":
            outage.pause()
        return answer()

    bmc.answer = pause_as_it_answers
    outage.stateful_set()
    outage.policy(fencing={"redfish": {}, "powerOn": "AfterRelease"})
    outage.until_checked()
    outage.fail(by="disconnect")
    outage.until(phase="Stranded", waitingFor="Paused")
    cluster.kubelets.power_off("n1")
    bmc.follow(cluster.kubelets.machines["n1"])
    outage.resume()
    outage.until_power_on("StaysOff", "found off")
    assert bmc.commands() == 0


def test_a_supply_that_is_still_off_when_the_node_returns_is_reported(cluster, outage, board):
    board.answers["a", "on"] = lambda: (1, "Connection timed out")
    cluster.fence_secret("n1", [board.outlet("a"), board.outlet("b")])
    outage.stateful_set()
    outage.policy(fencing=HEALING)

    outage.fail(by="disconnect")

    outage.until_power_on("Returned", "before level 1 reported On; check that no supply is off")
    outage.until_checked("reports off while the node is up")


def test_a_machine_that_fails_again_within_a_day_stays_off(cluster, outage, board):
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    outage.policy(fencing=HEALING)
    cluster.kubelets.disconnect("n1")
    outage.until_power_on("Returned")
    outage.until_clean()
    cluster.kubelets.until_schedulable()
    cluster.installation.kill_and_restart()
    outage.stateful_set("second")

    outage.fail(by="disconnect")

    outage.until_fates(**{"second-0": "Running"})
    outage.until_power_on("StaysOff", "failed again within a day")
    assert board.commands == ["bmc off", "bmc on", "bmc off"]


@pytest.mark.parametrize("meanwhile", ["the pod is deleted", "the policy lets it go"])
def test_a_command_is_undone_whatever_becomes_of_the_pod(cluster, outage, board, meanwhile):
    board.stuck.add("bmc")
    cluster.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    outage.policy(fencing=HEALING)
    outage.fail(by="disconnect")
    wait_for("the command", lambda: board.commands)

    if meanwhile == "the pod is deleted":
        cluster.client.delete("Pod", "db-0", cluster.namespace, gracePeriodSeconds=0)
    else:
        cluster.edit_policy(failover={"workloads": ["VirtualMachine"]})
    wait_for("it to be seen", lambda: outage.fates().get("db-0") != "Stranded")
    board.stuck.clear()
    board.act("bmc", "off")

    outage.until_power_on("Returned")
    assert (board.commands[-1], outage.readiness("n1")) == ("bmc on", "True")


@pytest.mark.parametrize("message_id", ["iLO.2.15.InvalidOperationForSystemState", "IDRAC.SYS518"])
def test_a_bmc_that_is_not_ready_for_the_power_on_is_tried_again(cluster, outage, bmc, message_id):
    refusals = [json.dumps({"error": {"@Message.ExtendedInfo": [{"MessageId": message_id}]}})]

    def reset(reset_type):
        if reset_type == "On" and refusals:
            return 400, refusals.pop()
        set_power(cluster.kubelets, reset_type == "On")
        return 204, ""

    bmc.on_reset = reset
    bmc.follow(cluster.kubelets.machines["n1"])
    outage.stateful_set()
    outage.policy(fencing={"redfish": {}, "powerOn": "AfterRelease", "timeout": "10s"})
    outage.fail(by="disconnect")
    outage.until_power_on("Returned")
    assert (refusals, bmc.commands()) == ([], 3)


@pytest.mark.chaos
def test_killed_after_every_write_and_every_command(stage, proxy, board):
    stage.nodes(3)
    outage, follow, pods_at_power_on, seen = Outages(stage), board.on_command, [], set()
    stage.fence_secret("n1", [board.outlet("a"), board.outlet("b")])
    outage.stateful_set()
    fencing = HEALING | {"timeout": "20s"}
    stage.policy(failover={"after": "1s", "workloads": ["StatefulSet"], "fencing": fencing})
    outage.fail(by="disconnect")

    def is_news(request):
        """Each new process records anew that it is settling, which must not be fatal for ever."""
        status = outage.status()
        parts = sorted(status.get("fence", ())), status.get("powerOn", {}).get("phase")
        state = request.method, request.path, status.get("phase"), str(parts)
        return state not in seen and not seen.add(state)

    with killed_after_every_write(stage.installation, proxy, is_news) as writes:

        def die_unanswered(plug, action):
            pods_at_power_on.extend(outage.pods_left() if action == "on" else ())
            follow(plug, action)
            if board.is_on["a"] == board.is_on["b"]:
                proxy.after(SimpleNamespace(method="POST", path=f"/{action}", query={}))

        board.on_command = die_unanswered
        wait_for("the fence", lambda: len(board.commands) >= 2, 120)
        wait_for("the power-on", lambda: len(board.commands) >= 4, 120)
        outage.until_power_on("Returned")
        outage.until_clean()

    assert sorted(board.commands) == ["a off", "a on", "b off", "b on"]
    assert (pods_at_power_on, stage.kubelets.overlaps) == ([], [])
    assert {"POST /off", "POST /on"} < set(writes)
