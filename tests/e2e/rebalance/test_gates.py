"""No pod is ever left at the gate."""

import re
from contextlib import contextmanager

import pytest

from respread.sandbox import samples
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, hang, refuse
from tests.support.crash_injection import killed_after_every_write
from tests.support.policy_stops import pause
from tests.support.preferred_affinity import ALWAYS_RETURNS
from tests.support.released_version import ROOT

OURS, THEIRS = {"name": "respread.io/steer"}, {"name": "example.com/quota"}


def gates(scene, app="web"):
    return [gate for pod in scene.pods(app) for gate in pod["spec"].get("schedulingGates", ())]


def assert_whole(scene, replicas=2):
    wait_for(
        "every replica", lambda: sum(scene.placement("web")) == replicas == len(scene.pods("web"))
    )
    wait_for("the moves to end", lambda: all(scene.outcomes()))
    scene.until_no_marks()


@contextmanager
def about_to_evict(scene, **spread):
    """The move is armed, and its eviction waits until the block ends."""
    scene.nodes(3)
    scene.deploy("web", [2, 0, 0], **ALWAYS_RETURNS)
    scene.installation.ensure_running()
    with Webhook(scene, "pods/eviction", ["CREATE"], hang) as hook:
        scene.spread(**spread)
        wait_for("the eviction", lambda: hook.requests)
        yield scene.moves()[0]


def dead_with_a_pod_at_the_gate(scene, **spread):
    with about_to_evict(scene, **spread) as move:
        scene.installation.operator.kill()
        scene.client.delete("Pod", move["spec"]["pod"]["name"], scene.namespace)
    wait_for("the replacement", lambda: gates(scene) == [OURS])
    return move


@pytest.mark.chaos
@pytest.mark.parametrize(
    ("kind", "method"), [("Deployment", "Evict"), ("Deployment", "Surge"), ("StatefulSet", "Evict")]
)
def test_kill_9_at_each_write(stage, proxy, kind, method):
    stage.nodes(2)
    stage.deploy("web", [2, 0], kind, **ALWAYS_RETURNS)
    stage.spread(method=method, workloads=[kind])
    with killed_after_every_write(stage.installation, proxy) as writes:
        wait_for("the move", lambda: "Improved" in stage.outcomes(), seconds=300)
        stage.until_no_marks()
    assert (stage.placement("web"), stage.evictions()) == ([1, 1], 1)
    assert (stage.moves()[-1]["status"]["steering"]["mode"], len(writes) >= 7) == ("Nominate", True)


def test_a_scale_up_is_let_go_at_once(cluster):
    with about_to_evict(cluster):
        cluster.edit("Deployment", "web", {"spec": {"replicas": 5}})
        wait_for("the new pods to run", lambda: sum(cluster.placement("web")) == 5)
        assert not [
            w
            for w in cluster.writes()
            if "/pods/" in w["requestURI"] and "/status" in w["requestURI"]
        ]
        pause(cluster)
    assert_whole(cluster, 5)


def test_a_rollout_goes_through(cluster):
    with about_to_evict(cluster):
        cluster.plane.kubectl("rollout", "restart", "-n", cluster.namespace, "deploy/web")
        cluster.plane.kubectl(
            "rollout", "status", "-n", cluster.namespace, "deploy/web", "--timeout=25s"
        )
        pause(cluster)
    assert_whole(cluster)


def test_a_destination_that_is_cordoned_is_a_miss_and_backs_off(cluster):
    with about_to_evict(cluster) as move:
        cluster.edit_node(move["spec"]["destinations"][0], unschedulable=True)
    assert "landed on n1" in cluster.until_held("web", "BackingOff")
    assert_whole(cluster)
    assert cluster.evictions() == 1


@pytest.mark.parametrize("kind", ["PodMove", "PlacementPolicy"])
def test_a_gate_that_nothing_explains_is_lifted(stage, kind):
    dead_with_a_pod_at_the_gate(stage)
    pause(stage)
    stage.client.delete(kind, namespace=stage.namespace if kind == "PodMove" else "")
    stage.installation.start()
    assert_whole(stage)


def test_the_admission_policy_is_removed_in_mid_move(stage):
    try:
        with about_to_evict(stage):
            stage.installation.steering("delete")
            stage.until_steering("AdmissionPolicyMissing")
        assert_whole(stage)
        assert (stage.status()["spread"]["steering"], stage.evictions()) == ("SoftTaint", 1)
    finally:
        stage.installation.steering("apply")


def test_sigterm_disarms_and_the_next_leader_starts_afresh(stage):
    with about_to_evict(stage) as move:
        assert stage.installation.operator.stop() == 0
    assert stage.marks() == []
    stage.edit("Deployment", "web", {"spec": {"replicas": 3}})
    wait_for("the new pod to run", lambda: sum(stage.placement("web")) == 3)
    stage.installation.start()
    stage.until_balanced()
    assert stage.get("PodMove", move["metadata"]["name"])["status"]["phase"] == "Cancelled"


def test_sigterm_lifts_a_gate_that_is_still_there(stage):
    with about_to_evict(stage):
        slow = Webhook(
            stage, "pods", ["UPDATE"], lambda hook, _: len(hook.requests) == 1 and hang(hook, _)
        )
    with slow:
        wait_for("the first try to hang", lambda: slow.requests)
        stage.installation.operator.stop()
        assert gates(stage) == []
    wait_for(
        "the replacement to run",
        lambda: stage.placement("web")[0] == 1 == sum(stage.placement("web")[1:]),
    )


@pytest.mark.chaos
def test_the_standby_nominates_for_a_killed_leader(stage):
    with about_to_evict(stage) as move:
        leader = stage.installation.operator
        stage.installation.start()
        leader.kill()
        stage.client.delete("Pod", move["spec"]["pod"]["name"], stage.namespace)
    assert_whole(stage)
    assert stage.moves()[0]["status"]["replacement"]["node"] == move["spec"]["destinations"][0]


def runbook(scene):
    section = (ROOT / "docs/how-to/alerts.md").read_text().partition("## RespreadPodsGated")[2]
    scene.shell(re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1])


def cleanup(scene):
    assert "lifted the scheduling gate" in scene.respread("cleanup").stdout


@pytest.mark.parametrize("remedy", [runbook, cleanup])
def test_with_every_replica_dead_only_that_workload_waits(stage, remedy):
    dead_with_a_pod_at_the_gate(stage)
    stage.client.create(samples.workload("Deployment", "other", stage.namespace, 2))
    wait_for("another workload to run", lambda: sum(stage.placement("other")) == 2)
    for name, spec in (
        ("queued", {"schedulingGates": [THEIRS]}),
        ("big", {"nodeSelector": {"a": "b"}}),
    ):
        stage.create("Pod", name, spec={"containers": [container()]} | spec)

    remedy(stage)

    stage.edit("Deployment", "web", {"spec": {"replicas": 3}})
    wait_for("every replica", lambda: sum(stage.placement("web")) == 3)
    assert stage.get("Pod", "queued")["spec"]["schedulingGates"] == [THEIRS]


@pytest.mark.chaos
def test_with_every_replica_dead_new_pods_are_not_held_for_ever(stage):
    def a_new_pod_is_let_through():
        for pod in stage.pods("web"):
            if "schedulingGates" in pod["spec"]:
                stage.client.delete("Pod", pod["metadata"]["name"], stage.namespace)
        return sum(stage.placement("web")) == 2

    dead_with_a_pod_at_the_gate(stage, moveTimeout="5s")
    wait_for("the move to run out", a_new_pod_is_let_through, seconds=120)
    assert "respread.io/steer" in stage.moves()[0]["metadata"]["labels"]


def test_the_gates_of_others_stay(cluster):
    cluster.nodes(1)
    cluster.create(
        "Pod", "both", spec={"containers": [container()], "schedulingGates": [OURS, THEIRS]}
    )
    cluster.client.create(
        samples.workload("ReplicaSet", "own", cluster.namespace, 1, schedulingGates=[OURS])
    )
    wait_for("its pod", lambda: cluster.pods("own"))
    cluster.create("Pod", "last", spec={"containers": [container()], "schedulingGates": [OURS]})
    wait_for("the sweep", lambda: "nodeName" in cluster.get("Pod", "last")["spec"])
    wait_for(
        "ours to go", lambda: cluster.get("Pod", "both")["spec"]["schedulingGates"] == [THEIRS]
    )
    assert gates(cluster, "own") == [OURS]


def test_its_own_pods_are_never_held(stage):
    """Not even by a move that is armed for them, which the operator would never record."""
    move = dead_with_a_pod_at_the_gate(stage)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
    owners = [owner | {"uid": move["spec"]["controller"]}]

    def admitted(name):
        metadata = {
            "name": "probe",
            "ownerReferences": owners,
            "labels": {"app.kubernetes.io/name": name},
        }
        path = f"/api/v1/namespaces/{stage.namespace}/pods?dryRun=All"
        body = {
            "metadata": metadata,
            "spec": {"containers": [container()], "schedulingGates": [THEIRS]},
        }
        return stage.client.request("POST", path, body)["spec"]["schedulingGates"]

    assert (admitted("respread"), admitted("other")) == ([THEIRS], [THEIRS, OURS])


@pytest.mark.parametrize("review", [refuse, hang])
def test_a_nomination_that_fails_keeps_no_gate_and_is_not_relied_on_again(cluster, review):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with Webhook(cluster, "pods/status", ["UPDATE"], review) as hook:
        cluster.spread(steering="Nominate")
        wait_for("the nomination", lambda: hook.requests)
        assert_whole(cluster)
        cluster.deploy("api", [2, 0])
        assert "no node could be nominated" in cluster.until_held("api", "NoExactSteering")


def test_sigterm_does_not_wait_for_a_nomination(stage):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    operator = stage.installation.start()
    with Webhook(stage, "pods/status", ["UPDATE"], hang) as hook:
        stage.spread()
        wait_for("the nomination", lambda: hook.requests)
        operator.stop()
        assert gates(stage) == []


@pytest.mark.parametrize("review", [refuse, hang])
def test_a_pod_whose_gate_cannot_be_lifted_is_replaced(cluster, review):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with Webhook(cluster, "pods", ["UPDATE"], review) as hook:
        cluster.spread()
        wait_for("the attempt", lambda: hook.requests)
        assert_whole(cluster)
    assert cluster.events("UndoStalled")
