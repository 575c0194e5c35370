"""A VM leaves a dead node while the node is still down."""

import json

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.downtime import downtime_of_vm
from tests.support.installation import metric
from tests.support.outage_helpers import Outages
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def until_elsewhere(outage, watch):
    return watch.until("the VM to run elsewhere", lambda: outage.vm_runs_on() in ("n2", "n3"))


def test_on_a_persons_word(cluster, outage, kubevirt, measured):
    outage.vm()
    cluster.policy(failover={})
    cluster.kubelets.power_off("n1")
    watch = Stopwatch()
    watch.until("the record", lambda: outage.status().get("waitingFor") == "NoProof")
    assert "respread confirm-off n1" in cluster.respread("status").stdout
    assert cluster.respread("confirm-off", "n1", "--yes").returncode == 0
    measured("the VM runs elsewhere", until_elsewhere(outage, watch))
    assert (outage.readiness("n1"), cluster.kubelets.overlaps) == ("Unknown", [])


def test_after_the_timeout(cluster, outage, kubevirt, measured):
    outage.vm()
    cluster.policy(failover={"release": "AfterTimeout"})
    cluster.kubelets.power_off("n1")
    measured("the VM runs elsewhere", seconds := until_elsewhere(outage, Stopwatch()))
    outage.until_fates(vm="Running")
    printed = json.loads(cluster.respread("history", "-ojson").stdout)["totals"]["downtimeSeconds"]
    measured("its downtime, by history", printed)
    assert 120 <= printed == downtime_of_vm(cluster, "n1", "vm") < seconds
    assert (seconds > 150, "proof" in outage.status(), outage.taint()) == (True, False, None)


def test_when_the_leader_dies_with_the_node(stage, kubevirt, board, measured):
    stage.nodes(3)
    outage, leader = Outages(stage), stage.installation.start(NODE_NAME="n1")
    stage.installation.ensure_running()
    standby = stage.installation.start(NODE_NAME="n2")
    stage.fence_secret("n1", [board.outlet("bmc")])
    outage.vm()
    stage.policy(failover={"fencing": {"agents": {}}})
    wait_for("the policy to be seen", stage.status)

    leader.kill()
    stage.kubelets.disconnect("n1")

    measured("the VM runs elsewhere", until_elsewhere(outage, Stopwatch()))
    assert (board.commands, stage.kubelets.overlaps) == (["bmc off"], [])
    assert metric(standby, "respread_leader") == 1
