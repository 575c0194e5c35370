"""Workloads that have to be spread, with no more evictions than it takes."""

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import kept_apart
from respread.sandbox.waiting import wait_for


def test_replicas_that_piled_up_in_an_outage_spread_once_the_node_is_stable(cluster):
    apps = ("virt-api", "virt-controller")
    cluster.nodes(2)
    for app in apps:
        scratch = {"name": "scratch", "emptyDir": {}}
        critical = {"priorityClassName": "system-cluster-critical", "volumes": [scratch]}
        cluster.deploy(app, [1, 1], affinity=kept_apart(app, required=False), **critical)
        cluster.budget(app, minAvailable=1)
    cluster.spread(stableFor="3s")
    cluster.until_balanced(workloads=2)

    cluster.kubelets.disconnect("n2")
    for app in apps:
        cluster.until_placed(app, [2, 0])
    with cluster.counting_ready("virt-api") as ready:
        cluster.kubelets.reconnect("n2")
        for app in apps:
            cluster.until_placed(app, [1, 1])
        cluster.until_balanced(workloads=2)

    assert cluster.evictions() == 2
    assert min(ready) == 1
    assert cluster.outcomes() == ["Improved", "Improved"]


def test_a_webhook_without_anti_affinity_is_spread(cluster):
    cluster.nodes(3)
    cluster.deploy("webhook", [2, 0, 0])
    cluster.spread()
    cluster.until_balanced()
    assert sorted(cluster.placement("webhook")) == [0, 1, 1]
    assert cluster.evictions() == 1


def test_a_broken_required_anti_affinity_is_repaired_without_any_node_event(cluster):
    cluster.nodes(2)
    cluster.spread(goals=[{"topologyKey": HOSTNAME, "maxSkew": 5}])
    cluster.until_balanced(workloads=0)

    cluster.deploy("router", [2, 0], affinity=kept_apart("router", required=True))

    cluster.until_placed("router", [1, 1])
    assert cluster.evictions() == 1
    assert cluster.moves()[0]["spec"]["cause"] == "BrokenAntiAffinity"
    assert "broken by 1 pair" in cluster.events("BrokenAntiAffinity")[0]["message"]


@pytest.mark.parametrize(
    ("before", "after", "evictions"),
    [([2, 2, 0], [1, 1, 2], 1), ([2, 2, 0, 0], [1, 1, 1, 1], 2), ([4, 0, 0, 0], [1, 1, 1, 1], 3)],
    ids=str,
)
def test_replicas_move_one_at_a_time_until_even(cluster, before, after, evictions):
    cluster.nodes(len(before))
    cluster.deploy("web", before)
    cluster.spread(policy={"mode": "Observe"})
    cluster.until_held("web", "Observing")
    planned = cluster.plan().moves
    with cluster.counting_ready("web") as ready:
        cluster.edit_policy(mode="Enforce")
        cluster.until_balanced()
    assert sorted(cluster.placement("web")) == after
    assert cluster.evictions() == len(planned) == evictions
    assert cluster.moves()[0]["spec"]["pod"]["name"] == planned[0].spec.pod.name
    assert min(ready) == sum(before) - 1


@pytest.mark.parametrize("kind", ["StatefulSet", "ReplicaSet"])
def test_other_kinds_move_once_the_policy_names_them(cluster, kind):
    cluster.nodes(2)
    cluster.deploy("db", [2, 0], kind)
    cluster.spread()
    cluster.until_balanced(workloads=0)

    cluster.edit_policy(spread={"workloads": [kind]})

    cluster.until_balanced()
    assert cluster.placement("db") == [1, 1]
    assert cluster.evictions() == 1


def test_zones_come_before_hosts(cluster):
    cluster.zones("aab")
    cluster.deploy("web", [1, 1, 0])
    cluster.spread(goals=[{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}])
    cluster.until_balanced()
    assert cluster.placement("web") in ([1, 0, 1], [0, 1, 1])
    assert cluster.evictions() == 1


def test_a_scale_down_that_empties_a_zone_is_repaired(cluster):
    cluster.zones("abc")
    cluster.deploy("web", [4, 3, 3])
    cluster.spread(goals=[{"topologyKey": ZONE}])
    cluster.until_balanced()
    survivors = ["n1", "n1", "n2"]
    for pod in cluster.pods("web"):
        if pod["spec"]["nodeName"] in survivors:
            survivors.remove(pod["spec"]["nodeName"])
            cost = {"controller.kubernetes.io/pod-deletion-cost": "1"}
            cluster.edit("Pod", pod["metadata"]["name"], {"metadata": {"annotations": cost}})

    cluster.edit("Deployment", "web", {"spec": {"replicas": 3}})

    cluster.until_placed("web", [1, 1, 1])
    assert cluster.evictions() == 1


def test_nothing_moves_until_a_rollout_has_ended(cluster):
    cluster.nodes(3)
    all_at_once = {"strategy": {"rollingUpdate": {"maxSurge": 5, "maxUnavailable": 0}}}
    cluster.deploy("web", [2, 2, 1], spec=all_at_once)
    cluster.spread()
    cluster.until_balanced()
    old = cluster.uids("web")

    with cluster.kubelets.stalled(cluster.namespace):
        with cluster.plane.scheduler_paused():
            restart = {"metadata": {"annotations": {"restarted": "yes"}}}
            cluster.edit("Deployment", "web", {"spec": {"template": restart}})
            wait_for("the new pods", lambda: len(cluster.pods("web")) == 10)
            new = [pod for pod in cluster.pods("web") if pod["metadata"]["uid"] not in old]
            for pod, node in zip(new, ["n1", "n1", "n1", "n2", "n2"], strict=True):
                cluster.sandbox.bind(pod, node)
        cluster.until_held("web", "RollingOut")
        assert cluster.evictions() == 0

    wait_for("a move", lambda: cluster.outcomes() == ["Improved"])
    cluster.until_balanced()
    assert cluster.placement("web") == [2, 2, 1]
    assert cluster.evictions() == 1


def test_a_budget_that_allows_one_disruption_lets_the_move_through(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.budget("web", maxUnavailable=1)
    cluster.spread()
    cluster.until_balanced()
    assert cluster.placement("web") == [1, 1]
    assert cluster.evictions() == 1
