"""The real agent and the real operator, with a simulated device whose timeout is 5 s."""

import time

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.watchdog_helpers import agent_leases, armed, running_watchdogs, until_armed

LONGER_THAN_A_RESET_TAKES = 22
"""The hold is 15 s, and the device's timeout 5 s."""


@pytest.fixture
def watchdogs(cluster, outage):
    with running_watchdogs(cluster) as running:
        outage.stateful_set()
        outage.policy(fencing={"watchdog": {}})
        until_armed(cluster.client, "n1")
        yield running


def test_a_machine_that_is_cut_off_resets_itself_and_its_pod_is_released(
    cluster, outage, watchdogs
):
    wait_for("Fenceable", lambda: cluster.condition("Fenceable")["reason"] == "FencesWork")
    checked = cluster.respread("fence-check")
    assert (checked.returncode, checked.stdout.count("watchdog: Simulated watchdog")) == (0, 3)
    assert cluster.metric("respread_watchdog_armed", node="n1") == 1

    outage.fail(by="disconnect")

    outage.until(phase="Fencing")
    assert outage.pods_left() == ["db-0"]
    outage.until_fates(**{"db-0": "Running"})
    assert (watchdogs.resets, cluster.kubelets.overlaps) == (["n1"], [])
    assert outage.status()["proof"]["kind"] == "Watchdog"
    outage.until_tainted()
    assert cluster.events("SelfFencing", "default")

    cluster.kubelets.reconnect("n1")

    outage.until(phase="Recovered", falseProof=False, holdsTaint=False)

    def is_armed_where_it_runs():
        """Kubernetes evicts from a tainted node by name, which can hit the new pod once."""
        nodes = [pod["spec"].get("nodeName") for pod in cluster.pods("db")]
        return nodes and armed(cluster.client) == nodes

    wait_for("the pod's new node to be armed", is_armed_where_it_runs)


@pytest.mark.chaos
def test_a_dead_kubelet_on_a_machine_that_can_be_reached(cluster, outage, watchdogs):
    with cluster.kubelets.changing("n1") as machine:
        machine.kubelet_is_up = False
    outage.until(phase="Fencing")
    wait_for("the reset", lambda: watchdogs.resets)
    outage.until_fates(**{"db-0": "Running"})
    assert (watchdogs.resets, cluster.kubelets.overlaps) == (["n1"], [])


@pytest.mark.chaos
def test_an_api_outage_resets_nothing_even_if_the_agent_crashes_in_it(cluster, watchdogs):
    with cluster.plane.api_server_down():
        end = time.monotonic() + LONGER_THAN_A_RESET_TAKES
        watchdogs.kill_agent("n1")
        watchdogs.start_agent(watchdogs.boots["n1"])
        wait_for("the outage to last", lambda: watchdogs.resets or time.monotonic() > end)
    assert watchdogs.resets == []


@pytest.mark.chaos
def test_a_pause_a_blocked_port_and_a_stop_each_disarm(cluster, outage, watchdogs):
    boot = watchdogs.boots["n1"]

    def until_disarmed():
        wait_for("the device to stop", lambda: boot.resets_at is None)
        assert armed(cluster.client) == []

    outage.pause()
    until_disarmed()
    outage.resume()
    until_armed(cluster.client, "n1")

    watchdogs.boots["n2"].udp.is_blocked = True
    until_disarmed()
    outage.until_checked("do not answer: n2 (UDP 127.0.0.1:")
    assert cluster.metric("respread_fence_trouble", node="n1", state="Unfenceable") == 1
    assert cluster.respread("fence-check", "n1").returncode == 1
    watchdogs.boots["n2"].udp.is_blocked = False
    until_armed(cluster.client, "n1")

    boot.agent.is_told_to_stop = True
    wait_for("the agent to exit", lambda: boot.udp.fileno() < 0)
    until_disarmed()
    assert (watchdogs.resets, agent_leases(cluster.client)["n1"].acknowledged) == ([], None)
