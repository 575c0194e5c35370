"""What the API server accepts as a policy, and how policies work together."""

from datetime import UTC, datetime, timedelta

import pytest

from respread.api import POLICY, WorkloadKind, timestamp
from respread.api.v1alpha1.policy import PolicySpec
from respread.meta import HOSTNAME
from respread.sandbox.client import RequestError
from respread.sandbox.waiting import wait_for

GOAL = {"topologyKey": HOSTNAME}


def try_policy(sandbox, spec):
    body = {"apiVersion": "respread.io/v1alpha1", "kind": "PlacementPolicy", "spec": spec}
    path = "/apis/respread.io/v1alpha1/placementpolicies?dryRun=All&fieldValidation=Strict"
    return sandbox.client.request("POST", path, body | {"metadata": {"name": "tried"}})


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({}, "a policy needs"),
        ({"namespaceSelector": None, "spread": {}}, "spec.namespaceSelector"),
        ({"mode": "DryRun", "spread": {}}, "spec.mode"),
        ({"spread": {"goals": []}}, "spec.spread.goals"),
        ({"spread": {"goals": [GOAL, GOAL]}}, "each topologyKey may appear once"),
        ({"spread": {"goals": [GOAL | {"maxSkew": 0}]}}, "spec.spread.goals[0].maxSkew"),
        ({"spread": {"goals": [{"topologyKey": "a b"}]}}, "spec.spread.goals[0].topologyKey"),
        ({"spread": {"stableFor": "1d"}}, "spec.spread.stableFor"),
        ({"spread": {"moveTimeout": "0s"}}, "spec.spread.moveTimeout"),
        ({"spread": {"retryAfter": "9999999999h"}}, "spec.spread.retryAfter"),
        ({"spread": {"workloads": ["Job"]}}, "spec.spread.workloads[0]"),
        ({"spread": {"workloads": ["Job.batch"]}}, "never move"),
        ({"spread": {"workloads": ["clusters.postgresql.cnpg.io"]}}, "spec.spread.workloads[0]"),
        ({"failover": {"workloads": ["Cluster"]}}, "spec.failover.workloads[0]"),
        ({"spread": {"groupBy": ["a b"]}}, "spec.spread.groupBy[0]"),
        ({"spread": {"method": "Migrate"}}, "spec.spread.method"),
        ({"spread": {"load": {"tolerance": "10"}}}, "spec.spread.load.tolerance"),
        ({"spread": {"load": {"resources": ["cpu", "cpu"]}}}, "each resource may appear once"),
        ({"spread": {"load": {"source": "Usage", "resources": ["pods"]}}}, "only cpu and memory"),
        ({"spread": {"maxConcurrentMoves": 0}}, "spec.spread.maxConcurrentMoves"),
        ({"failover": {"maxUnhealthyNodes": "half"}}, "spec.failover.maxUnhealthyNodes"),
        ({"failover": {"maxUnhealthyNodes": -1}}, "spec.failover.maxUnhealthyNodes"),
        ({"failover": {"allowSharedVolumes": True}}, "spec.failover.allowSharedVolumes"),
        ({"failover": {"fencing": {}}}, "spec.failover.fencing"),
        ({"failover": {"release": "Never", "fencing": {"redfish": {}}}}, "spec.failover.fencing"),
        ({"spread": {"stabelFor": "1m"}}, "spec.spread.stabelFor"),
        (
            {"spread": {}, "podSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}},
            "spec.podSelector.matchExpressions[0].values",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_policy_is_refused_with_the_field_named(sandbox, spec, named):
    with pytest.raises(RequestError) as refusal:
        try_policy(sandbox, {"namespaceSelector": {}} | spec)
    assert named in str(refusal.value)
    from_a_file = POLICY.parse({"metadata": {}, "spec": {"namespaceSelector": {}} | spec})
    assert from_a_file.fault


def test_the_api_server_and_the_models_fill_in_the_same_defaults(sandbox):
    least = {
        "namespaceSelector": {},
        "spread": {"load": {}},
        "failover": {"fencing": {"redfish": {}}},
        "coverage": {},
    }
    assert try_policy(sandbox, least)["spec"] == PolicySpec.model_validate(least).to_json()


def test_every_short_name_and_any_kind_with_its_group_is_taken(sandbox):
    listed = {"workloads": [*WorkloadKind, "StatefulSet.apps.kruise.io"]}
    spec = try_policy(sandbox, {"namespaceSelector": {}, "spread": listed, "failover": listed})[
        "spec"
    ]
    assert PolicySpec.model_validate(spec).spread.workloads == listed["workloads"]


def test_the_highest_priority_wins_and_the_loser_says_so(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.spread("careful", policy={"mode": "Observe", "priority": 5})
    cluster.spread("bold")
    cluster.until_held("web", "Observing", "careful")
    cluster.until_balanced(workloads=0, policy="bold")
    assert cluster.status("bold")["spread"]["overriddenBy"] == [
        {"policy": "careful", "workloads": 1}
    ]
    assert cluster.eviction_attempts() == []

    cluster.edit_policy("bold", priority=5)  # A tie goes to the first name.

    cluster.until_balanced(policy="bold")
    assert cluster.moves()[0]["spec"]["policy"] == "bold"


def paused_policy(cluster, until):
    cluster.spread(policy={"mode": "Observe"})
    annotations = {"respread.io/paused-until": until}
    patch = {"metadata": {"annotations": annotations}, "spec": {"mode": "Enforce"}}
    cluster.client.patch("PlacementPolicy", "main", patch)


def test_a_pause_ends_by_itself(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    until = timestamp(datetime.now(UTC) + timedelta(seconds=4))
    paused_policy(cluster, until)

    cluster.until_balanced()

    assert cluster.moves()[0]["metadata"]["creationTimestamp"] >= until
    wait_for("the status", lambda: cluster.condition("Ready")["reason"] == "Enforcing")


def test_a_pause_that_cannot_be_read_is_a_pause(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    paused_policy(cluster, "tomorrow")
    cluster.until_held("web", "Paused")
    assert cluster.condition("Ready")["reason"] == "InvalidPause"
    assert cluster.eviction_attempts() == []


def test_a_topology_key_that_no_node_has_is_pointed_out(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.spread(goals=[{"topologyKey": "rack"}])
    cluster.until_balanced()
    assert cluster.condition("Balanced")["message"] == "no node has the label rack"
