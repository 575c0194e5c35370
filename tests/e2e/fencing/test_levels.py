"""Levels of fence agents, and knowing beforehand which of them work."""

import pytest

from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for
from tests.support.power_outlets import PASSWORD
from tests.support.redfish_bmcs import LOGIN, assert_no_password_in_sight

AGENTS = {"agents": {}, "timeout": "4s"}


def until_fenceable(cluster, status, *words):
    def has_come():
        found = cluster.condition("Fenceable")
        return found["status"] == status and all(w in found["message"] for w in words)

    wait_for(f"Fenceable={status} with {words}", has_come)


def test_dead_levels_fall_through_to_one_that_works(cluster, outage, board):
    cluster.bmc_secret("n1", **LOGIN, address=f"https://127.0.0.1:{free_port()}")
    dead = board.outlet("bmc") | {"ipport": free_port()}
    cluster.fence_secret("n1", [dead], [board.outlet("a"), board.outlet("b")])
    outage.stateful_set()
    outage.policy(fencing={"redfish": {}, "agents": {}})

    outage.fail(by="disconnect")

    outage.until_fates(**{"db-0": "Running"})
    levels = [(each["name"], "failure" in each) for each in outage.fence()["levels"]]
    assert levels == [("Redfish", True), ("level 1", True), ("level 2", False)]
    assert (sorted(board.commands), cluster.kubelets.overlaps) == (["a off", "b off"], [])
    assert "powerOn" not in outage.status()
    assert_no_password_in_sight(cluster)


@pytest.mark.parametrize(
    ("mischief", "words"),
    [
        (lambda board: board.stuck.add("b"), "one of the devices did not report Off"),
        (lambda board: board.stuck.update("ab"), "the device did not report Off"),
        (lambda board: board.answers.update({("b", "off"): board.closing.wait}), "did not report"),
        (
            lambda board: board.answers.update({("b", "status"): board.closing.wait}),
            "device 2: fence_simulated does not answer",
        ),
    ],
    ids=["one supply stays on", "says it succeeded", "the command hangs", "the status hangs"],
)
def test_a_level_that_is_not_all_off_releases_nothing(cluster, outage, board, mischief, words):
    mischief(board)
    cluster.fence_secret("n1", [board.outlet("a"), board.outlet("b")])
    outage.stateful_set()
    outage.fail(by="disconnect")
    outage.policy(fencing=AGENTS)
    outage.until_obstacle("not fenced", words)
    assert (outage.deletions(), outage.taint(), outage.pods_left()) == ([], None, ["db-0"])
    assert_no_password_in_sight(cluster)


def test_a_device_that_two_nodes_share_gets_no_call(cluster, outage, board):
    cluster.fence_secret("n1", [board.outlet("7")])
    cluster.fence_secret("n2", [board.outlet("8")], [board.outlet("07")])
    outage.stateful_set()
    outage.fail(by="disconnect")
    checked = cluster.respread("fence-check", "n1")
    assert (checked.returncode, "node n2 names the same" in checked.stdout) == (1, True)
    outage.policy(fencing=AGENTS)
    outage.until_obstacle("node n2 names the same device")
    assert (board.commands, set(board.statuses) - {"8 status"}) == ([], set())


def test_a_broken_fence_is_known_before_the_outage(cluster, outage, board):
    missing = {"agent": "fence_absent", "ip": "127.0.0.1", "ipport": 1, "password": PASSWORD}
    cluster.fence_secret("n1", [board.outlet("1")])
    cluster.fence_secret("n2", [missing], [board.outlet("2")])
    outage.policy(fencing=AGENTS)
    until_fenceable(cluster, "False", "on n3, it has no Secret")
    assert cluster.metric("respread_fence_trouble", node="n3", state="Unfenceable") == 1

    cluster.fence_secret("n3", [board.outlet("3")])
    cluster.edit_policy(priority=1)  # Spares the minute until the Secrets are read again.

    until_fenceable(cluster, "True", "on n2, level 1: fence_absent is not installed")
    assert (board.commands, sorted(board.statuses)) == ([], ["1 status", "2 status", "3 status"])
    checked = cluster.respread("fence-check")
    results = [line.split()[:2] for line in checked.stdout.splitlines() if line.startswith("n")]
    assert results == [["n1", "ok"], ["n2", "failed"], ["n2", "ok"], ["n3", "ok"]]
    assert (checked.returncode, board.commands) == (1, [])
    assert PASSWORD not in checked.stdout + checked.stderr
    assert_no_password_in_sight(cluster)


def test_a_node_with_no_device_is_left_out_of_fencing_and_still_failed_over(cluster, outage, board):
    cluster.plane.kubectl("label", "node", "n2", "bmc=yes")
    cluster.fence_secret("n2", [board.outlet("2")])
    outage.stateful_set()
    outage.policy(fencing=AGENTS | {"nodeSelector": {"matchLabels": {"bmc": "yes"}}})
    until_fenceable(cluster, "True")
    assert cluster.respread("fence-check").returncode == 0
    outage.fail()
    outage.until_obstacle("fencing.nodeSelector leaves it out", "respread confirm-off n1")
    outage.confirm()
    outage.until_fates(**{"db-0": "Running"})
