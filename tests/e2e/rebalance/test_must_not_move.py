"""Workloads that have to be left alone, with the reason where a goal is unmet."""

import re

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for

CONTROL_PLANE = {
    "taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
}
POOL = {"labels": {"pool": "a"}}


@pytest.mark.parametrize(
    ("nodes", "placement", "pod_spec"),
    [
        pytest.param([{}] * 5, [2, 2, 2, 2, 2], {}, id="even"),
        pytest.param([{}, {}, CONTROL_PLANE], [3, 3, 0], {}, id="beside a tainted node"),
        pytest.param([POOL, POOL, {}], [2, 2, 0], {"nodeSelector": {"pool": "a"}}, id="pinned"),
        pytest.param([{}, {}, {"unschedulable": True}], [3, 2, 0], {}, id="beside a cordoned node"),
    ],
)
def test_balanced_over_the_eligible_nodes(cluster, nodes, placement, pod_spec):
    cluster.nodes(*nodes)
    cluster.deploy("web", placement, **pod_spec)
    cluster.spread()
    cluster.until_balanced()
    assert cluster.condition("Balanced")["status"] == "True"
    assert cluster.eviction_attempts() == []


def test_enough_domains_meet_the_goal(cluster):
    cluster.nodes(4)
    cluster.deploy("web", [2, 1, 1, 0])
    cluster.spread(goals=[{"topologyKey": HOSTNAME, "enoughDomains": 3}])
    cluster.until_balanced()
    assert cluster.eviction_attempts() == []


def test_a_node_without_room_holds_the_move_until_room_is_made(cluster):
    cluster.nodes(3)
    cluster.lone_pod("hog", "n3", containers=[container(memory="32Gi")])
    cluster.deploy("web", [3, 2, 0], containers=[container(memory="1Gi")])
    cluster.spread()
    assert "not enough memory (n3)" in cluster.until_held("web", "DoesNotFit")
    assert cluster.eviction_attempts() == []

    cluster.client.delete("Pod", "hog", cluster.namespace)
    cluster.until_placed("web", [2, 2, 1])


def test_a_volume_bound_to_the_first_zone(cluster):
    cluster.zones("ab")
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
    affinity = {"required": {"nodeSelectorTerms": [in_zone]}}
    volume = cluster.volume("data", "ReadWriteMany", nodeAffinity=affinity)
    cluster.deploy("web", [2, 0], volumes=[volume])
    cluster.spread()
    assert f"volume {cluster.namespace}-data" in cluster.until_held("web", "DoesNotFit")
    assert cluster.eviction_attempts() == []


def test_a_node_that_flaps_puts_the_move_off_each_time(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.spread(stableFor="1h")

    def until(reason):
        return re.search(r"n2 .* until (\S+)", cluster.until_held("web", reason))[1]

    first = until("NodeNotStable")
    cluster.flap("n2")
    wait_for("a later time", lambda: until("NodeNotStable") > first)
    cluster.flap("n2")
    assert until("OnProbation") > first
    assert cluster.eviction_attempts() == []


def test_the_pod_is_judged_as_it_was_admitted(cluster):
    cluster.nodes({}, {"allocatable": {"cpu": "1"}})
    injected = {"type": "Container", "defaultRequest": {"cpu": "600m"}}
    cluster.create("LimitRange", "defaults", spec={"limits": [injected]})
    sidecar = container("proxy") | {"restartPolicy": "Always"}
    cluster.deploy("web", [2, 0], containers=[container(cpu="600m")], initContainers=[sidecar])
    cluster.spread()
    assert "not enough cpu (n2)" in cluster.until_held("web", "DoesNotFit")
    assert cluster.eviction_attempts() == []


def test_a_drain_goes_first(cluster):
    cluster.nodes({}, {"unschedulable": True}, {})
    cluster.deploy("web", [2, 1, 0])
    cluster.spread()
    assert "n2" in cluster.until_held("web", "Draining")
    assert cluster.eviction_attempts() == []


def test_a_replica_that_is_not_ready(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [3, 0])
    with cluster.kubelets.stalled(cluster.namespace):
        unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
        cluster.edit("Pod", cluster.pods("web")[0]["metadata"]["name"], unready, "status")
        cluster.spread()
        assert "2 of 3" in cluster.until_held("web", "Degraded")
        assert cluster.eviction_attempts() == []


def test_a_replica_that_is_pending(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with cluster.plane.scheduler_paused():
        cluster.edit("Deployment", "web", {"spec": {"replicas": 3}})
        cluster.spread()
        assert "2 of 3" in cluster.until_held("web", "Degraded")
        assert cluster.eviction_attempts() == []


def test_a_budget_that_allows_nothing_holds_the_move_until_it_is_relaxed(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.budget("web", "strict", minAvailable=2)
    cluster.spread()
    assert "PodDisruptionBudget strict" in cluster.until_held("web", "BlockedByBudget")
    assert cluster.eviction_attempts() == []

    cluster.edit("PodDisruptionBudget", "strict", {"spec": {"minAvailable": 1}})
    cluster.until_placed("web", [1, 1])


def test_two_budgets_are_named_and_no_eviction_is_tried(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.budget("web", "first", minAvailable=1)
    cluster.budget("web", "second", minAvailable=1)
    cluster.spread()
    assert "first, second" in cluster.until_held("web", "OverlappingBudgets")
    assert cluster.eviction_attempts() == []


def test_neighbours_are_never_victims(cluster):
    cluster.nodes(2)
    pod = {"nodeName": "n1", "restartPolicy": "Never", "containers": [container()]}
    template = {"metadata": {"labels": {"app": "batch"}}, "spec": pod}
    cluster.create("Job", "batch", spec={"parallelism": 2, "template": template})
    cluster.until_placed("batch", [2, 0])
    cluster.lone_pod("lone", "n1")
    cluster.deploy("unselected", [2, 0])
    cluster.deploy("web", [2, 0])
    others = {"key": "app", "operator": "NotIn", "values": ["unselected"]}

    cluster.spread(policy={"podSelector": {"matchExpressions": [others]}})

    cluster.until_balanced()
    (eviction,) = cluster.eviction_attempts()
    assert eviction["objectRef"]["name"].startswith("web-")


def test_a_shared_single_node_claim(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], volumes=[cluster.volume("data")])
    cluster.spread()
    assert "ReadWriteOnce PVC data" in cluster.until_held("web", "Unmovable")
    assert cluster.eviction_attempts() == []
