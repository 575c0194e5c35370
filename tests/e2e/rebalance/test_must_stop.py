"""When moves do not help, they have to end."""

import pytest

from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support import policy_stops
from tests.support.preferred_affinity import ALWAYS_RETURNS


def test_a_replacement_that_returns_to_its_node_ends_in_a_back_off(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], **ALWAYS_RETURNS)
    cluster.spread(steering="SoftTaint")

    assert "landed on n1" in cluster.until_held("web", "BackingOff")
    assert cluster.outcomes() == ["LandedNoBetter"]
    assert cluster.metric("respread_unmet_workloads", reason="BackingOff") == 1
    assert cluster.events("MoveFailed")[0]["type"] == "Warning"

    cluster.installation.kill_and_restart()
    cluster.edit_policy(priority=1)
    cluster.until_held("web", "BackingOff")
    assert cluster.evictions() == 1


def test_the_move_is_tried_again_when_the_back_off_ends(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], **ALWAYS_RETURNS)
    cluster.spread(steering="SoftTaint", retryAfter="2s")
    wait_for("a second try", lambda: cluster.outcomes() == ["LandedNoBetter"] * 2)
    first, second = cluster.moves()
    assert second["metadata"]["creationTimestamp"] > first["status"]["finishedAt"]


def test_a_workload_that_is_packed_again_and_again_is_given_up(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.spread()
    for moves in (1, 2):
        wait_for("a good move", lambda moves=moves: cluster.outcomes() == ["Improved"] * moves)
        with cluster.plane.scheduler_paused():
            moved = cluster.moves()[-1]["status"]["replacement"]["name"]
            cluster.client.delete("Pod", moved, cluster.namespace)
            unbound = wait_for(
                "its successor",
                lambda: [p for p in cluster.pods("web") if "nodeName" not in p["spec"]],
            )
            cluster.sandbox.bind(unbound[0], "n1")

    assert "piling the replicas up" in cluster.until_held("web", "Repacked")
    assert cluster.evictions() == 2


@pytest.mark.parametrize("trouble", ["created", "available"])
def test_failing_replacements_cost_no_more_replicas_than_there_are_slots(cluster, trouble):
    apps = [f"app-{number}" for number in range(20)]
    cluster.nodes(2)
    for app in apps:
        cluster.deploy(app, [2, 0])
    if trouble == "created":
        limits = [{"type": "Pod", "max": {"cpu": "1"}}]  # It refuses a pod that sets no limit.
        cluster.create("LimitRange", "unforeseen", spec={"limits": limits})

    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(maxConcurrentMoves=3, moveTimeout="2s")
        wait_for("three failures", lambda: cluster.outcomes() == ["TimedOut"] * 3)
        cluster.edit_policy(priority=1)
        wait_for(
            "the rest to wait",
            lambda: cluster.metric("respread_unmet_workloads", reason="TooManyMoves") == 17,
        )
        wait_for("a new look at all of them", cluster.status)

        assert cluster.evictions() == 3
        assert sum(sum(cluster.placement(app)) for app in apps) == 37
        assert f"no replacement was {trouble}" in cluster.moves()[0]["status"]["message"]

    if trouble == "available":
        cluster.edit_policy(spread={"moveTimeout": "1m"})
        cluster.until_balanced(workloads=20)


def pause(cluster):
    policy_stops.pause(cluster)
    wait_for("the pause", lambda: cluster.condition("Ready")["reason"] == "Paused")


def observe(cluster):
    policy_stops.observe(cluster)
    wait_for("the mode", lambda: cluster.condition("Ready")["reason"] == "Observing")


def delete(cluster):
    policy_stops.delete_policy(cluster)
    cluster.spread("witness", policy={"mode": "Observe"})
    wait_for("its status", lambda: cluster.status("witness"))


@pytest.mark.parametrize(
    ("stop", "policy", "reason"),
    [(pause, "main", "Paused"), (observe, "main", "Observing"), (delete, "witness", "Observing")],
)
def test_a_policy_that_stops_in_mid_move_starts_nothing_new(cluster, stop, policy, reason):
    cluster.nodes(4)
    cluster.deploy("web", [4, 0, 0, 0])
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread()
        wait_for("the first eviction", cluster.evictions)
        stop(cluster)

    assert "would move" in cluster.until_held("web", reason, policy)
    assert cluster.evictions() == 1
    assert len(cluster.pods("web")) == 4
    cluster.until_no_marks()


def test_a_slot_is_freed_although_the_workload_was_scaled_past_the_clusters_room(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], containers=[container(cpu="3")])
    with cluster.plane.scheduler_paused():
        cluster.spread()
        wait_for("the eviction", cluster.evictions)
        cluster.edit("Deployment", "web", {"spec": {"replicas": 6}})
        wait_for("the move to end", lambda: cluster.outcomes() == ["Interrupted"])
        assert cluster.moves()[0]["status"]["holdsSlot"]
    wait_for("its slot", lambda: not cluster.moves()[0]["status"]["holdsSlot"])
