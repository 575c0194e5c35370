"""What is installed, what its account is refused, and what is left after an uninstall."""

import json

import pytest

from respread.meta import HOSTNAME
from respread.sandbox.client import RequestError, path_of
from respread.sandbox.kubevirt.objects import MIGRATION
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.installation import NAMESPACE
from tests.support.outage_helpers import OUT_OF_SERVICE, Outages
from tests.support.released_version import ROOT

THEIRS = {"key": "theirs", "effect": "NoSchedule"}
STRANGER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "1"}


def refusal(call, *arguments):
    with pytest.raises(RequestError) as refused:
        call(*arguments)
    assert refused.value.status == 403
    return str(refused.value)


def test_the_account_changes_only_what_is_its_own(stage):
    stage.nodes({"taints": [THEIRS]})
    stage.deploy("web", [1], annotations={"theirs": "1"})
    account, (pod,) = stage.installation.account, stage.pods("web")
    name, containers = pod["metadata"]["name"], pod["spec"]["containers"]
    admins = {"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"}
    for patch in (
        {"spec": {"containers": [containers[0] | {"image": "example.com/other"}]}},
        {"metadata": {"labels": {"app": "other"}}},
        {"metadata": {"labels": {"app": None}}},
        {"metadata": {"labels": {"new": "1"}}},
        {"metadata": {"labels": {"pod-template-hash": None}}},
        {"metadata": {"labels": {"pod-template-hash": "other"}}},
        {"metadata": {"labels": {"respread.io/stranded": "true"}}},
        {"metadata": {"annotations": {"theirs": None}}},
        {"metadata": {"annotations": {"new": "1"}}},
        {"metadata": {"finalizers": ["example.com/hold"]}},
        {"metadata": {"ownerReferences": None}},
        {"metadata": {"ownerReferences": [STRANGER | {"kind": "Deployment", "controller": True}]}},
        {"metadata": {"ownerReferences": [*pod["metadata"]["ownerReferences"], STRANGER]}},
    ):
        assert "Respread may" in refusal(account.patch, "Pod", name, patch, stage.namespace), patch
    for patch in (
        {"spec": {"taints": None}},
        {"spec": {"taints": [THEIRS, admins]}},
        {"spec": {"taints": [THEIRS, admins | {"value": "respread"}]}},
        {"spec": {"unschedulable": True}},
        {"metadata": {"annotations": {"respread.io/drain": "true"}}},
        {"metadata": {"labels": {"new": "1"}}},
    ):
        assert "Respread may" in refusal(account.patch, "Node", "n1", patch), patch
    assert "marked as stranded" in refusal(account.delete, "Pod", name, stage.namespace)
    spec = {
        "node": {"name": "n1", "uid": "1"},
        "since": "2030-01-01T00:00:00Z",
        "confirmedOff": True,
    }
    forged = {"kind": "NodeFailover", "metadata": {"name": "forged"}, "spec": spec}
    assert "may not confirm" in refusal(account.create, forged)
    stage.forget_writes()


def test_the_account_lifts_only_its_own_gate_and_nominates_only_there(stage):
    ours, theirs = {"name": "respread.io/steer"}, {"name": "example.com/quota"}
    stage.nodes(1)
    for name, gates in (("held", [ours, theirs]), ("queued", [theirs])):
        stage.create("Pod", name, spec={"containers": [container()], "schedulingGates": gates})
    stage.lone_pod("running", "n1")
    patch, nomination = stage.installation.account.patch, {"status": {"nominatedNodeName": "n1"}}
    for name, change, part in (
        ("held", {"spec": {"schedulingGates": None}}, ""),
        ("held", {"spec": {"schedulingGates": [ours]}}, ""),
        ("held", {"spec": {"schedulingGates": [theirs], "nodeSelector": {"a": "b"}}}, ""),
        ("held", {"status": {"phase": "Failed"}}, "status"),
        ("held", nomination | {"metadata": {"labels": {"a": "b"}}}, "status"),
        ("held", nomination | {"metadata": {"annotations": {"a": "b"}}}, "status"),
        ("queued", nomination, "status"),
        ("running", {"status": {"conditions": None}}, "status"),
    ):
        assert "Respread may" in refusal(patch, "Pod", name, change, stage.namespace, part), change
    patch("Pod", "held", nomination, stage.namespace, "status")
    patch("Pod", "held", {"spec": {"schedulingGates": [theirs]}}, stage.namespace)
    stage.forget_writes()


def test_the_account_creates_and_deletes_only_migrations_of_its_own(stage, kubevirt):
    account, somewhere = stage.installation.account, {"addedNodeSelector": {HOSTNAME: "n1"}}
    move = {"apiVersion": "respread.io/v1alpha1", "kind": "PodMove", "name": "a", "uid": "1"}
    ours = {"name": "respread-1", "labels": {"respread.io/move": "1"}, "ownerReferences": [move]}

    def migration(metadata, **spec):
        metadata = metadata | {"namespace": stage.namespace}
        return {"kind": MIGRATION, "metadata": metadata, "spec": {"vmiName": "vm"} | spec}

    for body in (
        migration(ours | {"name": "other"}, **somewhere),
        migration(ours | {"labels": {}}, **somewhere),
        migration(ours | {"ownerReferences": []}, **somewhere),
        migration(ours),
        migration(ours, sendTo={"connectURL": "elsewhere.example.com"}, **somewhere),
    ):
        assert "Respread may" in refusal(account.create, body), body
    stage.client.create(migration({"name": "theirs", "labels": ours["labels"]}))
    assert "Respread may" in refusal(account.delete, MIGRATION, "theirs", stage.namespace)
    assert "forbidden" in refusal(account.patch, MIGRATION, "theirs", {}, stage.namespace)
    stage.forget_writes()


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", path_of("Secret", "kube-system", "any")),
        ("GET", path_of("Secret", "kube-system")),
        ("POST", path_of("Secret", NAMESPACE)),
        ("POST", path_of("Pod", "default")),
        ("DELETE", path_of("Node", name="any")),
        ("PATCH", path_of("Node", name="any", part="status")),
        ("PATCH", path_of("Deployment", "default", "any")),
        ("PATCH", path_of("PlacementPolicy", name="any")),
        ("PATCH", path_of("Lease", "kube-node-lease", "any")),
        ("POST", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"),
        ("POST", "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies"),
        ("PATCH", "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings/any"),
        ("DELETE", path_of("VolumeAttachment", name="any")),
        ("DELETE", path_of("VirtualMachineInstance", "default", "any")),
    ],
)
def test_the_account_has_no_other_rights(installation, method, path):
    assert "forbidden" in refusal(installation.account.request, method, path)


def test_viewers_can_read_policies_and_records(installation):
    def viewable():
        rules = json.loads(installation.plane.kubectl("get", "clusterrole/view", "-o=json"))[
            "rules"
        ]
        return [rule for rule in rules or () if rule["apiGroups"] == ["respread.io"]]

    (rule,) = wait_for("the aggregation", viewable)
    assert (len(rule["resources"]), rule["verbs"]) == (3, ["get", "list", "watch"])


def test_the_replicas_pass_the_restricted_level_and_land_on_two_nodes(stage):
    stage.nodes(2)
    scale = ("scale", "-n", NAMESPACE, "deployment/respread")
    stage.plane.kubectl(*scale, "--replicas=2")
    try:
        stage.plane.kubectl(
            "rollout", "status", "-n", NAMESPACE, "deployment/respread", "--timeout=1m"
        )
        assert {pod["spec"]["nodeName"] for pod in stage.client.all("Pod", NAMESPACE)} == {
            "n1",
            "n2",
        }
    finally:
        stage.plane.kubectl(*scale, "--replicas=0")
        wait_for("them to go", lambda: not stage.client.all("Pod", NAMESPACE))


def test_the_examples_are_valid_and_the_monitoring_builds(installation):
    kubectl = installation.plane.kubectl
    assert "observe-everything" in kubectl(
        "apply", "--dry-run=server", "-f", ROOT / "manifests/examples"
    )
    assert "admissionregistration.k8s.io/v1\n" in kubectl(
        "kustomize", ROOT / "manifests/steering/v1"
    )
    assert "kind: PrometheusRule" in kubectl("kustomize", ROOT / "manifests/monitoring")


def test_cleanup_removes_what_an_operator_left_in_mid_failover(stage):
    stage.nodes(3)
    outage = Outages(stage)
    outage.stateful_set()
    stage.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    outage.add_taint(f"{OUT_OF_SERVICE}=nodeshutdown:NoExecute", "n2")
    operator = stage.installation.start()
    outage.policy()
    outage.fail()
    outage.until_marked("db")
    outage.confirm()
    outage.until(waitingFor="Finalizer")
    outage.until_tainted()
    operator.kill()

    result = stage.respread("cleanup")

    assert (result.returncode, result.stdout.count("removed")) == (0, 2)
    assert "node n1: may still be down" in result.stdout
    assert (outage.marked(), outage.taint(), outage.taint("n2")) == ([], None, "nodeshutdown")
    assert stage.respread("cleanup").stdout.endswith("Nothing of Respread's was found.\n")
    stage.edit("Pod", "db-0", {"metadata": {"finalizers": None}})
