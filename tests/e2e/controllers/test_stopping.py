"""Once a reason to stop has reached the operator, no further destructive call starts."""

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook
from tests.support.installation import NAMESPACE
from tests.support.policy_stops import delete_policy, observe, pause

NEVER_EVICTED = [{"operator": "Exists", "effect": "NoExecute"}]


def node_returns(scene):
    scene.kubelets.reconnect("n1")


def lease_is_renewed(scene):
    renewal = {"spec": {"renewTime": "2000-01-01T00:00:00.000000Z"}}
    scene.client.patch("Lease", "n1", renewal, "kube-node-lease")


def proof_is_withdrawn(scene):
    (record,) = scene.client.all("NodeFailover")
    scene.client.patch(
        "NodeFailover", record["metadata"]["name"], {"spec": {"confirmedOff": False}}
    )


def lease_is_taken(scene):
    scene.client.patch("Lease", "respread", {"spec": {"holderIdentity": "another"}}, NAMESPACE)
    wait_for("it to notice", lambda: not scene.metric("respread_leader"))


def has_come_to_rest(scene, outage, stop):
    if stop is lease_is_taken:
        return True
    if stop is delete_policy:
        return not outage.marked()
    return outage.status()["phase"] in ("Stranded", "Recovered")


@pytest.mark.parametrize(
    "stop",
    [
        observe,
        pause,
        delete_policy,
        node_returns,
        lease_is_renewed,
        proof_is_withdrawn,
        lease_is_taken,
    ],
)
def test_only_the_deletes_in_flight_land(cluster, outage, stop):
    """The webhook takes 2 s for each delete, and longer for those that the stop has to overtake."""

    def slow(hook, request):
        wait_for("the stop", lambda: stopped)
        hook.open.wait(2)

    stopped = []
    outage.stateful_set(replicas=20, tolerations=NEVER_EVICTED)
    outage.policy()
    outage.fail(by="disconnect")
    outage.until_marked(*["db"] * 20)
    # A kubelet that rewrote its pods at once would make the deletes fail their preconditions.
    with (
        cluster.kubelets.stalled(cluster.namespace),
        Webhook(cluster, "pods", ["DELETE"], slow) as hook,
    ):
        outage.confirm()
        wait_for("the first delete", lambda: hook.requests)
        stop(cluster)
        stopped.append(True)

        wait_for("it to rest", lambda: has_come_to_rest(cluster, outage, stop), seconds=120)
        asked = {request["name"] for request in hook.requests}
        wait_for("the calls to end", lambda: len(outage.deletions()) >= len(asked))

    assert 1 <= len({request["name"] for request in hook.requests}) <= 4
    assert len(outage.pods_left()) >= 16
    if stop is lease_is_taken:
        cluster.installation.stop_all()


@pytest.mark.parametrize("stop", [observe, pause, delete_policy])
def test_a_surged_pod_that_nothing_would_adopt_is_not_evicted_after_a_stop(stage, stop):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    operator = stage.installation.start()
    with stage.kubelets.stalled(stage.namespace):
        stage.spread(method="Surge")
        wait_for("the extra pod", lambda: len(stage.pods("web")) == 3)
        operator.kill()
    rolled = {"template": {"metadata": {"annotations": {"a": "b"}}}, "revisionHistoryLimit": 0}
    stage.edit("Deployment", "web", {"spec": rolled})
    stage.plane.kubectl("rollout", "status", "-n", stage.namespace, "deployment/web")
    wait_for("the pruning", lambda: len(stage.client.all("ReplicaSet", stage.namespace)) == 1)
    stop(stage)

    stage.installation.start()

    wait_for("an Event or an eviction", lambda: stage.events("UndoStalled") or stage.evictions())
    assert stage.eviction_attempts() == []
    assert stage.respread("cleanup").returncode == 0
    stage.until_no_marks()
