"""A call that hangs or is refused delays only its own pod."""

import base64
import json
from functools import partial

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, hang, only_in, refuse
from tests.support.installation import NAMESPACE
from tests.support.outage_helpers import Outages

EVERYWHERE = {"namespaceSelector": {}}


def unanswered(scene):
    """The audit log has a write only once it has ended, as one that hangs does after 30 s."""
    return [each for each in scene.writes() if each["responseStatus"]["code"] >= 500]


def test_writes_that_hang_in_one_namespace_hold_up_no_other(cluster, outage):
    other = Outages(cluster.neighbour())
    outage.stateful_set(replicas=6)
    other.stateful_set("queue", replicas=6)
    holder = cluster.client.get("Lease", "respread", NAMESPACE)["spec"]["holderIdentity"]
    with Webhook(cluster, "pods", ["UPDATE", "DELETE"], only_in(cluster.namespace, hang)) as hook:
        outage.policy(EVERYWHERE, release="AfterTimeout")
        outage.fail()

        wait_for("the others to go", lambda: not other.pods_left(), seconds=30)
        assert unanswered(cluster) == []
        outage.until_obstacle(f"deleting pod {cluster.namespace}/db-")
        assert len(outage.pods_left()) == 6
        deletes = [each for each in hook.requests if each["operation"] == "DELETE"]
        assert len([each for each in deletes if each["namespace"] == cluster.namespace]) <= 4
        hook.open.set()
        wait_for("these to go too", lambda: not outage.pods_left())

    assert "obstacle" not in outage.until(phase="Released")
    assert cluster.client.get("Lease", "respread", NAMESPACE)["spec"]["holderIdentity"] == holder


def test_a_webhook_that_hangs_and_fails_open_only_delays_a_release(cluster, outage):
    outage.stateful_set()
    with Webhook(cluster, "pods", ["DELETE"], hang, failurePolicy="Ignore", timeoutSeconds=11):
        outage.policy(release="AfterTimeout")
        outage.fail()
        outage.until_fates(**{"db-0": "Running"})


def strip_the_mark(hook, request):
    patch = [{"op": "remove", "path": "/metadata/labels/respread.io~1stranded"}]
    return {
        "patchType": "JSONPatch",
        "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
    }


@pytest.mark.parametrize(
    ("review", "words"),
    [
        (hang, "no answer"),
        (refuse, "not on my watch"),
        (partial(refuse, code=409), "not on my watch"),
        (strip_the_mark, "reverts the change"),
    ],
    ids=["hangs", "refused", "refused as a conflict", "stripped"],
)
def test_a_mark_that_cannot_be_set_holds_back_no_release(cluster, outage, kubevirt, review, words):
    outage.vm()
    with Webhook(cluster, "pods", ["UPDATE"], review, mutating=review is strip_the_mark):
        outage.policy(release="AfterTimeout")
        outage.fail()
        outage.until_fates(vm="Running")
    (caught,) = outage.status()["workloads"]
    assert "marking pod" in caught["obstacle"]
    assert words in caught["obstacle"]


def test_a_workload_asks_for_no_confirmation_while_its_release_is_held_up(cluster, outage):
    def outlook():
        return str(cluster.status().get("availability"))

    outage.stateful_set()
    outage.policy()
    outage.fail()
    outage.until(waitingFor="NoProof")
    wait_for("the call for a person", lambda: "once a person confirms" in outlook())
    with (
        Webhook(cluster, "pods", ["DELETE"], refuse),
        Webhook(cluster, "nodes", ["UPDATE"], refuse),
    ):
        outage.confirm()
        wait_for("the release to show", lambda: "being released, on proof" in outlook())
        assert cluster.status()["availability"]["worst"][0]["reason"] == "NodeDown"
    outage.until(phase="Released")


def test_a_refused_delete_or_taint_delays_no_neighbour(cluster, outage):
    def refuse_the_first(hook, request):
        return refuse(hook, request) if request["name"] == "db-0" else None

    outage.stateful_set(replicas=6)
    outage.policy()
    outage.fail()
    outage.until(waitingFor="NoProof")
    with Webhook(cluster, "pods", ["DELETE"], refuse_the_first):
        with Webhook(cluster, "nodes", ["UPDATE"], refuse):
            outage.confirm()
            wait_for("the others to go", lambda: outage.pods_left() == ["db-0"])
            outage.until_obstacle("tainting node n1", "not on my watch")
            assert "deleting pod" in outage.status()["workloads"][0]["obstacle"]
        outage.until_tainted()
    outage.until(phase="Released")


@pytest.mark.parametrize(
    ("resource", "operation", "method", "review"),
    [
        ("pods/eviction", "CREATE", "Evict", hang),
        ("pods/eviction", "CREATE", "Evict", partial(refuse, code=429)),
        ("pods", "UPDATE", "Surge", hang),
        ("podmoves", "CREATE", "Evict", hang),
    ],
    ids=["eviction hangs", "eviction refused", "surge hangs", "record hangs"],
)
def test_a_stuck_move_holds_up_no_other(cluster, resource, operation, method, review):
    cluster.nodes(2)
    other = cluster.neighbour()
    cluster.deploy("web", [2, 0])
    other.deploy("web", [0, 2])
    with Webhook(cluster, resource, [operation], only_in(cluster.namespace, review)) as hook:
        cluster.spread(method=method)
        wait_for("the call", lambda: hook.requests)

        other.spread("other", method=method)

        wait_for("the other move", lambda: other.outcomes() == ["Improved"], seconds=25)
        assert (unanswered(cluster), cluster.placement("web")) == ([], [2, 0])


def test_a_refused_move_gives_the_last_slot_up(cluster):
    cluster.nodes(2)
    other = cluster.neighbour()
    cluster.deploy("web", [2, 0])
    busy = only_in(cluster.namespace, partial(refuse, code=429))
    with Webhook(cluster, "pods/eviction", ["CREATE"], busy) as hook:
        cluster.spread(policy=EVERYWHERE, maxConcurrentMoves=1)
        wait_for("the refusal", lambda: hook.requests)
        other.deploy("web", [0, 2])
        wait_for("the other move", lambda: other.outcomes() == ["Improved"], seconds=120)
    assert "gave up its slot" in cluster.moves()[0]["status"]["message"]


def test_a_move_whose_eviction_never_ends_says_so_and_gives_up(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with Webhook(cluster, "pods/eviction", ["CREATE"], hang, timeoutSeconds=3):
        cluster.spread(moveTimeout="2s")
        assert "the request failed" in cluster.until_held("web", "BackingOff")
    cluster.until_no_marks()


def test_an_undo_that_hangs_holds_up_no_other(stage):
    stage.nodes(2)
    other = stage.neighbour()
    operator = stage.installation.start()
    for scene in (stage, other):
        scene.deploy("web", [2, 0])
    with stage.kubelets.stalled(stage.namespace), stage.kubelets.stalled(other.namespace):
        stage.spread(policy=EVERYWHERE, method="Surge")
        wait_for("both surges", lambda: len(stage.pods("web") + other.pods("web")) == 6)
        operator.kill()
    stage.client.delete("PlacementPolicy")
    with Webhook(stage, "pods", ["UPDATE"], only_in(stage.namespace, hang)):
        stage.forget_writes()  # One that the kill cut short is logged as unanswered too.
        stage.installation.start()
        other.until_no_marks()
        assert (unanswered(stage), bool(stage.marks())) == ([], True)
    stage.until_no_marks()
