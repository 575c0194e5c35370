"""`spread.repair`, on the real scheduler."""

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.own_rules import (
    EVERY_RULE,
    RESERVED,
    apart_from,
    near,
    only_on,
    prefers,
    spread_over,
)


def made(cluster):
    moves = cluster.moves()
    return sorted(
        (m["spec"]["workload"]["name"], m["spec"]["cause"], m["status"]["outcome"]) for m in moves
    )


@pytest.mark.parametrize("steering", ["Nominate", "SoftTaint"])
def test_each_rule_is_repaired_with_one_move(cluster, steering):
    cluster.zones("aaba")
    cluster.lone_pod("db", "n3")
    cluster.deploy_all(
        {
            "radio": ([1, 0, 0, 0], {"nodeSelector": {ZONE: "b"}}),
            "guest": ([0, 0, 0, 1], {"affinity": only_on("n2", "n4")}),
            "app": ([1, 0, 0, 0], {"affinity": near("db")}),
            "web": ([1, 1, 0, 0], {"topologySpreadConstraints": spread_over(ZONE, app="web")}),
            "api": ([1, 0, 0, 0], {"affinity": prefers(n2=1)}),
        }
    )
    cluster.edit_node("n4", taints=[RESERVED])
    cluster.spread(method="Surge", steering=steering)
    cluster.until_balanced(workloads=5)
    assert cluster.moves() == []

    cluster.edit_policy(spread={"repair": EVERY_RULE})

    cluster.until_balanced(workloads=5)
    causes = zip(("radio", "guest", "app", "web", "api"), EVERY_RULE, strict=True)
    assert made(cluster) == sorted((*each, "Improved") for each in causes)
    places = [cluster.placement(app).index(1) + 1 for app in ("radio", "guest", "app", "api")]
    assert (places, cluster.placement("web")[2]) == ([3, 2, 3, 2], 1)
    cluster.until_no_marks()


def test_a_vm_makes_way_for_a_pod_and_does_not_take_the_room_back(cluster, vms, monkeypatch):
    monkeypatch.setattr(cluster.kubelets, "seconds_to_end", 2)
    vms.hosts(3)
    vms.start({"rival": "n2"}, {"app": "rival"}, affinity=prefers(n2=1))
    cluster.deploy("needy", [1, 0, 0], affinity=only_on("n2") | apart_from("rival"))
    uids, kinds = vms.uids(), ["Deployment", "VirtualMachine"]

    cluster.spread(repair=EVERY_RULE, method="Surge", workloads=kinds)

    cluster.until_placed("needy", [0, 1, 0])
    cluster.until_held("rival", "NoPreferredRoom")
    assert made(cluster) == [(name, "NodeAffinity", "Improved") for name in ("needy", "rival")]
    assert (vms.nodes(), vms.uids()) == ({"rival": "n3"}, uids)


def test_a_companion_leads_and_pods_that_need_each_other_stay(cluster):
    cluster.nodes(2)
    specs = {"cache": {}, "app": near("cache"), "left": near("right"), "right": near("left")}
    cluster.deploy_all({name: ([1, 0], {"affinity": rule}) for name, rule in specs.items()})
    cluster.edit_node("n1", taints=[RESERVED])

    cluster.spread(repair=EVERY_RULE, method="Surge")

    cluster.until_placed("app", [0, 1])
    assert "no order of single moves" in cluster.until_held("left", "NoHelpfulMove")
    wait_for("both moves to end", lambda: all(cluster.outcomes()))
    assert cluster.outcomes() == ["Improved"] * 2, [m["status"] for m in cluster.moves()]
    assert (cluster.placement("cache"), cluster.placement("right")) == ([0, 1], [1, 0])


def test_a_stateful_set_follows_its_companion_when_that_is_replaced(cluster):
    cluster.zones("ab")
    cluster.lone_pod("db", "n1")
    cluster.deploy(
        "app", [2, 0], "StatefulSet", affinity=near("db", ZONE), containers=[container()]
    )
    goals = [{"topologyKey": HOSTNAME, "maxSkew": 5}]
    cluster.spread(repair=["PodAffinity"], workloads=["StatefulSet"], goals=goals)
    cluster.until_balanced()

    cluster.client.delete("Pod", "db", cluster.namespace, gracePeriodSeconds=0)
    cluster.lone_pod("db", "n2")

    cluster.until_placed("app", [0, 2])
    cluster.until_balanced()
    assert cluster.outcomes() == ["Improved"] * 2
