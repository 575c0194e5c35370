"""Which steering is in force, and what is not risked without an exact one."""

import json

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import drawn_to
from respread.sandbox.waiting import wait_for

BINDING = "mutatingadmissionpolicybinding/respread-steering"


def modes(scene):
    return [(m["spec"]["steering"], m["status"]["outcome"]) for m in scene.moves()]


def test_auto_follows_the_admission_policy(stage):
    stage.nodes(2)
    stage.installation.steering("delete")
    try:
        stage.installation.start()
        stage.deploy("web", [2, 0])
        assert stage.spread()["spec"]["spread"]["steering"] == "Auto"
        stage.until_balanced()
        assert "apply -k manifests/steering/v1beta1" in stage.until_steering(
            "AdmissionPolicyMissing"
        )
        assert (stage.status()["spread"]["steering"], modes(stage)) == (
            "SoftTaint",
            [("SoftTaint", "Improved")],
        )
        stage.edit_policy(spread={"steering": "Nominate"})
        stage.deploy("api", [2, 0])
        assert "is missing" in stage.until_held("api", "NoExactSteering")
        assert "steering" not in stage.status()["spread"]
    finally:
        stage.installation.steering("apply")
    stage.until_balanced(workloads=2)
    assert (stage.status()["spread"]["steering"], stage.metric("respread_exact_steering")) == (
        "Nominate",
        1,
    )
    assert ("Nominate", "Improved") in modes(stage)


@pytest.mark.parametrize(
    ("target", "change", "reason"),
    [
        (
            "mutatingadmissionpolicy/respread-steering",
            {"matchConditions": [{"name": "never", "expression": "false"}]},
            "AdmissionPolicyFails",
        ),
        (BINDING, {"policyName": "another"}, "AdmissionPolicyMissing"),
    ],
    ids=["does nothing", "is not bound"],
)
def test_a_policy_that_is_there_and_does_not_work(stage, edited, target, change, reason):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.installation.start()
    stage.spread(policy={"mode": "Observe"})
    stage.until_steering("AdmissionPolicyWorks")
    edited(target, change)
    stage.until_steering(reason)
    stage.edit_policy(mode="Enforce")
    stage.until_balanced()
    assert modes(stage) == [("SoftTaint", "Improved")]


@pytest.fixture
def edited(stage):
    def edit(target, change):
        stage.plane.kubectl("patch", target, "--type=merge", "-p", json.dumps({"spec": change}))

    yield edit
    stage.installation.steering("delete")
    stage.installation.steering("apply")


def test_in_a_namespace_that_is_left_out_nothing_is_evicted_on_trust(stage, edited):
    stage.nodes(2)
    edited(BINDING, {"matchResources": {"namespaceSelector": {"matchLabels": {"steered": "yes"}}}})
    stage.deploy("web", [2, 0], affinity=drawn_to("n1"))
    stage.installation.start()
    stage.spread()
    stage.until_balanced()
    assert (modes(stage), stage.evictions()) == (
        [("Nominate", "Withdrawn"), ("SoftTaint", "Improved")],
        1,
    )


def test_its_own_kind_of_pod_is_steered_by_taint(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], labels={"app.kubernetes.io/name": "respread"})
    cluster.spread()
    cluster.until_balanced()
    assert modes(cluster) == [("SoftTaint", "Improved")]


def test_on_60_nodes_with_one_good_destination(cluster):
    cluster.zones("a" * 59 + "b")
    cluster.deploy("web", [1, 1] + [0] * 58, affinity=drawn_to("n1"))
    goals = [{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}]
    cluster.spread(goals=goals, steering="SoftTaint")
    wait_for("every node", lambda: "over 50 nodes" in cluster.until_held("web", "CouldLandWorse"))
    assert (cluster.moves(), cluster.condition("ExactSteering")["reason"]) == ([], "NotAskedFor")
    cluster.edit_policy(spread={"steering": "Auto"})
    cluster.until_balanced()
    assert (cluster.placement("web")[-1], cluster.evictions()) == (1, 1)
