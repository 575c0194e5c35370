"""A mistake in what the user typed gets one line that names it."""

import json

import pytest

from tests.support.cluster_dumps import cluster

POLICY = "apiVersion: respread.io/v1alpha1\nkind: {}\nmetadata: {{name: a}}\nspec: {}\n"
CONTEXT = "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("42", "Expected `object`, got `int`"),
        ("contexts: 3", "got `int` - at `$.contexts`"),
        ("contexts: [3]\ncurrent-context: a", "at `$.contexts[0]`"),
        ("contexts: [{context: {}}]", "missing required field `name`"),
        (CONTEXT + "clusters: [{name: a, cluster: {server: 6443}}]", "cluster.server`"),
        (CONTEXT + "users: [{name: a, user: {token: 123456}}]", "user.token`"),
        (CONTEXT + "users: [{name: a, user: {exec: aws}}]", "user.exec`"),
    ],
)
def test_a_malformed_kubeconfig(run, text, words):
    code, _, err = run(text, "status", "--kubeconfig", "dump")
    assert (code, words in err, err.count("\n"), "123456" in err) == (2, True, 1, False), err


@pytest.mark.parametrize(
    ("kind", "spec", "words"),
    [
        ("PlacmentPolicy", "{namespaceSelector: {}}", "PlacmentPolicy is spelt PlacementPolicy"),
        ("PlacementPolicy", "{namespaceSelector: {}, priority: high}", "priority"),
        ("PlacementPolicy", "{namespaceSelector: {}, spread: {stableFor: 60}}", "stableFor"),
        ("PlacementPolicy", "{namespaceSelector: {}, spread: {workloads: [sts]}}", "workloads"),
    ],
)
def test_a_mistake_in_a_policy(run, tmp_path, kind, spec, words):
    (tmp_path / "policy.yaml").write_text(POLICY.format(kind, spec))
    code, _, err = run(json.dumps(cluster()), "plan", "-f", "dump", "--policy", "policy.yaml")
    assert (code, words in err, err.count("\n")) == (2, True, 1), err


@pytest.mark.parametrize(
    ("right", "typed", "words"),
    [
        ('"kind": "Deployment"', '"kind": "Deploymnet"', "Deploymnet is spelt Deployment"),
        ('"kind": "Pod"', '"kind": "Pods"', "Pods is spelt Pod"),
        ('"replicas": 2', '"replicas": "2"', "Expected `int`, got `str` - at `$.spec.replicas`"),
    ],
)
def test_a_mistake_in_a_dump(run, right, typed, words):
    code, out, err = run(json.dumps(cluster()).replace(right, typed))
    assert (code > 0, words in " ".join((out + err).split())) == (True, True), out + err


@pytest.mark.parametrize(
    ("version", "kind"),
    [
        ("v1", "PodTemplate"),
        ("v1", "ServiceAccount"),
        ("batch/v1", "CronJob"),
        ("kubevirt.io/v1", "VirtualMachineInstanceReplicaSet"),
        ("kubevirt.io/v1", "VirtualMachineInstancePreset"),
        ("example.com/v1", "Deployments"),
    ],
)
def test_a_kind_that_only_resembles_one_of_ours_is_passed_over(run, version, kind):
    other = {"apiVersion": version, "kind": kind, "metadata": {"name": "a"}}
    assert "1 other object" in run(json.dumps([*cluster(), other]))[1]


def test_a_mistyped_kind_in_explain(run):
    code, _, err = run(json.dumps(cluster()), "explain", "deploymnet/web", "-f", "dump")
    assert (code, "meant to be deployment?" in err) == (2, True)
