"""Moves that start the replacement first."""

import threading

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.api_proxy import failure
from tests.support.crash_injection import killed_after_every_write
from tests.support.preferred_affinity import ALWAYS_RETURNS


def identities(scene):
    parts = ("uid", "labels", "ownerReferences", "annotations")
    return [{part: pod["metadata"].get(part) for part in parts} for pod in scene.pods("web")]


def crowded(scene, **options):
    scene.nodes(2)
    scene.deploy("web", [2, 0], **options)
    return identities(scene)


def until_surging(scene):
    wait_for(
        "the extra pod to have a node",
        lambda: any(m["status"].get("replacement") for m in scene.moves()),
    )


def assert_undone(scene, originals):
    scene.until_no_marks()
    wait_for("the originals alone", lambda: identities(scene) == originals)
    assert scene.evictions() == 0


@pytest.mark.parametrize(
    "limit",
    [{"minAvailable": 2}, {"minAvailable": "100%"}, {"maxUnavailable": 0}, {"maxUnavailable": 1}],
    ids=str,
)
def test_no_endpoint_is_lost_under_any_budget(cluster, limit):
    crowded(cluster)
    cluster.budget("web", **limit)
    cluster.create("Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    ready, stop = [], threading.Event()

    def note(endpoint_slice):
        if endpoint_slice["metadata"]["namespace"] == cluster.namespace:
            ready.append(
                sum(each["conditions"]["ready"] for each in endpoint_slice["endpoints"] or ())
            )

    threading.Thread(
        target=cluster.client.follow, args=("EndpointSlice", note, stop), daemon=True
    ).start()
    wait_for("both endpoints", lambda: ready[-1:] == [2])
    del ready[:-1]

    cluster.spread(method="Surge")

    cluster.until_balanced()
    cluster.until_no_marks()
    wait_for("the endpoints to settle", lambda: len(ready) > 1 and ready[-1] == 2)
    stop.set()
    assert (cluster.placement("web"), cluster.evictions(), min(ready)) == ([1, 1], 1, 2)
    assert cluster.get("Deployment", "web")["metadata"]["generation"] == 1


def test_a_replacement_that_never_starts_is_undone(cluster):
    originals = crowded(cluster)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(method="Surge", moveTimeout="1s")
        wait_for("the failure", lambda: cluster.outcomes() == ["TimedOut"])
    assert_undone(cluster, originals)


def test_an_eviction_that_stays_refused_is_undone(cluster):
    originals = crowded(cluster)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(method="Surge", moveTimeout="5s")
        until_surging(cluster)
        cluster.budget("web", minAvailable=3)
    wait_for("the failure", lambda: cluster.outcomes() == ["EvictionRefused"])
    assert_undone(cluster, originals)
    assert cluster.metric("respread_eviction_refusals_total", cause="DisruptionBudget") > 0


def test_the_pod_goes_back_to_its_replica_set_if_the_deployment_orphans_them(cluster):
    crowded(cluster)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(method="Surge")
        until_surging(cluster)
        cluster.installation.stop_all()
        cluster.plane.kubectl("delete", "-n", cluster.namespace, "deploy/web", "--cascade=orphan")
    cluster.installation.ensure_running()
    cluster.until_no_marks()
    wait_for("two replicas", lambda: len(cluster.pods("web")) == 2)
    assert cluster.evictions() == 0


@pytest.mark.parametrize("kind", ["PlacementPolicy", "PodMove"])
def test_a_surge_whose_policy_or_record_is_deleted_is_undone(cluster, kind):
    originals = crowded(cluster)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(method="Surge")
        until_surging(cluster)
        assert cluster.metric("respread_surging_pods") == 1
        cluster.installation.stop_all()
        cluster.edit_policy(mode="Observe")
        cluster.client.delete(kind, namespace=cluster.namespace if kind == "PodMove" else "")
    cluster.installation.ensure_running()
    assert_undone(cluster, originals)


@pytest.mark.parametrize(
    ("change", "replicas"),
    [
        ({"replicas": 1}, 1),
        ({"replicas": 4}, 4),
        ({"template": {"metadata": {"annotations": {"rolled": "yes"}}}}, 2),
        (
            {
                "template": {"metadata": {"annotations": {"rolled": "yes"}}},
                "revisionHistoryLimit": 0,
            },
            2,
        ),
        (None, 0),
    ],
    ids=["scaled down", "scaled up", "rolled", "rolled and pruned", "deleted"],
)
def test_no_pod_leaks_whatever_happens_to_the_deployment_while_we_are_dead(stage, change, replicas):
    crowded(stage)
    operator = stage.installation.start()
    with stage.kubelets.stalled(stage.namespace):
        stage.spread(method="Surge")
        until_surging(stage)
        operator.kill()
    stage.edit_policy(spread={"stableFor": "1h"})
    if change:
        stage.edit("Deployment", "web", {"spec": change})
        stage.plane.kubectl("rollout", "status", "-n", stage.namespace, "deployment/web")
    else:
        stage.client.delete("Deployment", "web", stage.namespace)
        wait_for("its pods to go with it", lambda: not stage.client.all("Pod", stage.namespace))

    stage.installation.start()

    stage.until_no_marks()
    wait_for("the wanted count", lambda: len(stage.client.all("Pod", stage.namespace)) == replicas)


@pytest.mark.chaos
def test_kill_9_at_each_step_of_a_surge(stage, proxy):
    crowded(stage)
    stage.budget("web", minAvailable=2)
    stage.spread(method="Surge")
    with killed_after_every_write(stage.installation, proxy) as writes:
        wait_for("the move", lambda: stage.outcomes() == ["Improved"], seconds=180)
        stage.until_no_marks()
    assert (stage.placement("web"), stage.evictions(), len(writes) >= 8) == ([1, 1], 1, True)


@pytest.mark.chaos
def test_kill_9_at_each_step_of_an_undo(stage, proxy):
    originals = crowded(stage, **ALWAYS_RETURNS)
    stage.spread(steering="SoftTaint", method="Surge")
    with killed_after_every_write(stage.installation, proxy):
        wait_for("the failure", lambda: stage.outcomes() == ["LandedNoBetter"], seconds=180)
        assert_undone(stage, originals)


def test_cleanup_undoes_a_steered_surge(stage):
    originals = crowded(stage)
    operator = stage.installation.start()
    with stage.plane.scheduler_paused():
        stage.spread(steering="SoftTaint", method="Surge")
        wait_for("the extra pod", lambda: len(stage.pods("web")) == 3)
        operator.kill()
    stage.until_placed("web", [2, 1])
    assert "respread.io/steer" in stage.marks()

    assert stage.respread("cleanup").returncode == 0

    assert_undone(stage, originals)


def test_without_quota_surge_says_so_and_surge_or_evict_evicts(cluster):
    crowded(cluster)
    cluster.create("ResourceQuota", "tight", spec={"hard": {"pods": "2"}})
    wait_for("its status", lambda: cluster.get("ResourceQuota", "tight")["status"].get("used"))
    cluster.spread(method="Surge")
    assert "ResourceQuota tight" in cluster.until_held("web", "CannotSurge")

    cluster.edit_policy(spread={"method": "SurgeOrEvict"})

    cluster.until_balanced()
    assert [move["spec"]["method"] for move in cluster.moves()] == ["Evict"]


def test_an_eviction_that_keeps_failing_is_undone(stage, proxy):
    originals = crowded(stage)
    proxy.before = lambda request: failure(500) if request.path.endswith("/eviction") else None
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    stage.spread(method="Surge", moveTimeout="5s")
    wait_for("the failure", lambda: stage.outcomes() == ["EvictionRefused"])
    assert_undone(stage, originals)


def test_kubectl_drain_gets_through_a_surge_that_is_under_way(cluster):
    crowded(cluster)
    cluster.budget("web", minAvailable="100%")
    with cluster.counting_ready("web") as ready:
        with cluster.kubelets.stalled(cluster.namespace):
            cluster.spread(method="Surge", maxConcurrentMoves=1)
            until_surging(cluster)
            preview = cluster.plane.kubectl("drain", "n1", "--dry-run=client")
            cluster.edit_node("n1", unschedulable=True)
        cluster.plane.kubectl("drain", "n1", "--pod-selector=respread.io/surge", "--timeout=1m")
        wait_for("the move", lambda: cluster.outcomes() == ["Improved"])
    assert ("n1 drained" in preview, cluster.placement("web"), min(ready)) == (True, [1, 1], 2)


def test_a_surge_that_fails_during_a_drain_is_undone_only_after_it(cluster):
    originals = crowded(cluster)
    cluster.budget("web", minAvailable=2)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(method="Surge")
        until_surging(cluster)
        cluster.edit_node("n1", unschedulable=True)
        cluster.edit_policy(mode="Observe")
        wait_for("the withdrawal", lambda: cluster.outcomes() == ["Withdrawn"])
    wait_for("the refusal to undo", lambda: cluster.events("UndoStalled"))
    assert cluster.placement("web") == [2, 1]

    cluster.edit_node("n1", unschedulable=False)

    assert_undone(cluster, originals)
