"""The pods of any controller, and groups of pods with different owners."""

import pytest

from respread.sandbox import samples
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook
from tests.support.sample_operator import LEDGER

QUORUM = "quorum=east"


@pytest.mark.parametrize("steering", ["Nominate", "SoftTaint"])
def test_an_operators_pods_are_spread_under_a_budget(cluster, ledgers, steering):
    cluster.nodes(3)
    ledgers.start("books", [3, 0, 0])
    cluster.budget("books", minAvailable=3)
    cluster.spread(workloads=[LEDGER], steering=steering)
    cluster.until_held("books", "BlockedByBudget")

    with cluster.counting_ready("books") as ready:
        cluster.edit("PodDisruptionBudget", "books", {"spec": {"minAvailable": 2}})
        cluster.until_balanced()

    assert (cluster.placement("books"), cluster.evictions(), min(ready)) == ([1, 1, 1], 2, 2)
    for move in cluster.moves():
        old, new = move["spec"]["pod"], move["status"]["replacement"]
        assert (old["name"] == new["name"], old["uid"] == new["uid"]) == (True, False)
        assert move["status"]["steering"]["mode"] == steering
    assert cluster.events("MoveSucceeded")[0]["involvedObject"]["kind"] == "Ledger"
    cluster.until_no_marks()


def test_an_operator_that_replaces_nothing_loses_one_pod_and_no_more(cluster, ledgers):
    cluster.nodes(3)
    ledgers.start("books", [4, 0, 0], terminationGracePeriodSeconds=0)
    ledgers.is_idle = True
    cluster.spread(workloads=[LEDGER], moveTimeout="1s", retryAfter="1s", steering="None")
    assert "3 of 4 replicas" in cluster.until_held("books", "Degraded")
    assert (cluster.outcomes(), cluster.evictions()) == (["TimedOut"], 1)


def test_what_is_not_handled_is_said_with_its_entry(cluster, ledgers):
    cluster.nodes(2)
    ledgers.start("books", [2, 0])
    cluster.deploy("db", [1, 1], "StatefulSet")
    cluster.daemon_set("agent")
    cluster.spread(policy={"failover": {"workloads": ["StatefulSet"]}})

    both = [{"kind": LEDGER, "pods": 2}, {"kind": "StatefulSet", "pods": 2}]
    wait_for("the status", lambda: cluster.status().get("spread", {}).get("unhandled") == both)

    assert cluster.status()["failover"]["unhandled"] == both[:1]
    assert cluster.condition("Balanced")["status"] == "Unknown"
    assert f"add {LEDGER} to failover.workloads" in cluster.condition("Handled")["message"]
    assert cluster.metric("respread_unhandled_pods", section="spread", kind=LEDGER) == 2
    assert f"add {LEDGER}, StatefulSet to spread" in " ".join(
        cluster.respread("plan").stdout.split()
    )

    listed = {"workloads": [LEDGER, "StatefulSet.apps"]}
    cluster.edit_policy(spread=listed, failover=listed)
    wait_for("all to be handled", lambda: cluster.condition("Handled")["status"] == "True")
    assert cluster.metric("respread_unhandled_pods") is None


def test_a_selector_that_matches_nothing_is_said_until_it_does(cluster):
    cluster.nodes(1)
    cluster.spread(policy={"podSelector": {"matchLabels": {"app": "web"}}})
    wait_for("the status", cluster.status)
    assert "podSelector matches no pod" in cluster.condition("Handled")["message"]
    assert cluster.condition("Balanced")["reason"] == "NoWorkloads"
    cluster.deploy("web", [1])
    wait_for("it to match", lambda: cluster.condition("Handled")["status"] == "True")


def test_what_controls_a_replica_set_is_the_workload(cluster, ledgers):
    cluster.nodes(2)
    replica_set = samples.workload("ReplicaSet", "web", cluster.namespace, 2)
    replica_set["metadata"]["ownerReferences"] = [ledgers.create("canary")]
    cluster.sandbox.place(replica_set, [2, 0])
    cluster.spread(workloads=["ReplicaSet", LEDGER])
    cluster.until_balanced()
    (move,) = cluster.moves()
    assert (move["spec"]["workload"]["name"], cluster.placement("web")) == ("canary", [1, 1])


@pytest.mark.parametrize("method", ["Evict", "Surge"])
def test_a_quorum_of_three_deployments_loses_one_member_at_a_time(cluster, method):
    cluster.nodes(3)
    members = ("one", "two", "three")
    for name in members:
        cluster.deploy(name, [1, 0, 0], labels={"quorum": "east"})

    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(groupBy=["quorum"], method=method)
        wait_for("a new pod", lambda: len(cluster.all_pods()) == 4)
        cluster.until_held(QUORUM, "Moving")
        assert len(cluster.moves()) == 1

    cluster.until_balanced()
    assert sorted(map(cluster.placement, members)) == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]
    first, second = (move["status"] for move in cluster.moves())
    assert first["finishedAt"] <= second.get("releasedAt", second["evictedAt"])
    assert [move["spec"]["group"] for move in cluster.moves()] == [{"quorum": "east"}] * 2
    cluster.until_no_marks()


def test_an_eviction_that_strimzi_denies_and_carries_out_itself_is_followed_as_a_move(cluster):
    cluster.nodes(2)
    cluster.deploy("kafka", [2, 0], "StatefulSet")
    status = {"code": 500, "message": "The pod will be rolled by the Strimzi Cluster Operator"}
    denial = {"allowed": False, "status": status}

    with Webhook(cluster, "pods/eviction", ["CREATE"], lambda *_: denial) as hook:
        cluster.spread(workloads=["StatefulSet"])
        wait_for("the move", lambda: [m for m in cluster.moves() if m["status"].get("evictedAt")])
        cluster.client.delete("Pod", hook.requests[0]["name"], cluster.namespace)
        cluster.until_balanced()

    assert (len(cluster.eviction_attempts()), cluster.outcomes()) == (1, ["Improved"])
