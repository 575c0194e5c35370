"""The incidents that Respread was made for. The one with VMs is in test_release.py."""

import pytest

from respread.sandbox.samples import kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.own_rules import prefers
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_replicas_that_piled_up_in_an_outage_are_spread_again(cluster, measured):
    apps = ("virt-api", "virt-controller")
    cluster.nodes(2)
    for app in apps:
        cluster.deploy(app, [1, 1], affinity=kept_apart(app, required=False))
        cluster.budget(app, minAvailable=1)
    cluster.policy(spread={})

    def lie(placement):
        return all(cluster.placement(app) == placement for app in apps)

    cluster.kubelets.disconnect("n2")
    assert Stopwatch().until("Kubernetes to evict them", lambda: lie([2, 0]), minutes=8) > 300
    with cluster.counting_ready("virt-api") as ready:
        cluster.kubelets.reconnect("n2")
        measured("both are 1/1", seconds := Stopwatch().until("the refill", lambda: lie([1, 1])))
        cluster.until_balanced(workloads=2)
    assert (seconds > 55, min(ready), cluster.evictions()) == (True, 1, 2)


def test_a_webhook_that_landed_on_one_node_is_spread(cluster, measured):
    cluster.nodes(3)
    cluster.deploy("webhook", [2, 0, 0])
    assert "all-on-one-node" in cluster.respread("audit").stdout
    cluster.policy(spread={})
    seconds = Stopwatch().until("the move", lambda: cluster.outcomes() == ["Improved"])
    measured("it is spread", seconds)
    assert (sorted(cluster.placement("webhook")), cluster.evictions()) == ([0, 1, 1], 1)


def test_two_routers_that_were_bound_to_one_node_are_parted(cluster, measured):
    cluster.nodes(2)
    cluster.policy(spread={})
    cluster.until_balanced(workloads=0)
    cluster.deploy("router", [2, 0], affinity=kept_apart("router", required=True))
    seconds = Stopwatch().until("the move", lambda: cluster.outcomes() == ["Improved"])
    measured("they are apart", seconds)
    assert cluster.placement("router") == [1, 1]
    assert [move["spec"]["cause"] for move in cluster.moves()] == ["BrokenAntiAffinity"]


def test_an_agent_that_would_not_come_back_is_reported_when_the_taint_appears(cluster):
    cluster.nodes(2)
    cluster.daemon_set("agent")
    cluster.until_placed("agent", [1, 1])
    cluster.policy(coverage={})
    wait_for("coverage", lambda: cluster.condition("Covered")["status"] == "True")
    cluster.edit_node("n2", taints=[{"key": "worker", "effect": "NoSchedule"}])
    wait_for("the Event", lambda: cluster.events("WouldNotReturn"))
    assert cluster.placement("agent") == [1, 1]


def test_pods_and_vms_return_to_their_preferred_pool_with_one_move_each(cluster, vms, measured):
    vms.hosts(4)
    cluster.plane.kubectl("label", "node", "n1", "n2", "pool=fast")
    home, kinds = prefers("pool", fast=100), ["Deployment", "StatefulSet", "VirtualMachine"]
    for node in ("n1", "n2"):
        cluster.kubelets.power_off(node)
    Stopwatch().until("the outage", lambda: cluster.client.get("Node", "n2")["spec"].get("taints"))
    cluster.deploy("web", [0, 0, 1, 1], affinity=home)
    cluster.deploy("db", [0, 0, 1, 1], "StatefulSet", affinity=home)
    vms.start({"vm-1": "n3", "vm-2": "n4"}, affinity=home)
    cluster.policy(spread={"repair": ["PreferredNodeAffinity"], "workloads": kinds})
    cluster.until_balanced(workloads=4)

    for node in ("n1", "n2"):
        cluster.kubelets.power_on(node)

    seconds = Stopwatch().until("their return", lambda: cluster.outcomes() == ["Improved"] * 6)
    measured("all six are back", seconds)
    cluster.until_balanced(workloads=4)
    assert (seconds > 55, len(cluster.moves()), vms.placement()[2:]) == (True, 6, [0, 0])
    assert cluster.placement("web") == cluster.placement("db") == [1, 1, 0, 0]
