"""`audit` and `plan` on a live cluster and on its dumps, and coverage in the operator."""

import json
import re

import pytest
import yaml

from respread.sandbox import samples
from respread.sandbox.kubevirt import definition
from respread.sandbox.samples import container, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import Outages

KINDS = "nodes,namespaces,pods,deployments,replicasets,statefulsets,daemonsets,pdb"
ADDONS = {"key": "CriticalAddonsOnly", "operator": "Exists"}
LOAD_BALANCER = {"key": "worker", "value": "load-balancer", "effect": "NoSchedule"}


def ids(findings):
    return [each["id"] for each in findings if each["severity"] != "info"]


def printed_fix(result):
    """The first command as the table shows it, line breaks and all."""
    return re.search(r"^  (?:kubectl|echo) .*?(?=^  or in Git|^$)", result.stdout, re.M | re.S)[0]


def test_an_agent_that_would_not_come_back_is_reported_before_the_reboot(cluster):
    cluster.nodes(2)
    cluster.daemon_set("agent", tolerations=[ADDONS])
    cluster.until_placed("agent", [1, 1])
    cluster.policy(coverage={})
    wait_for("coverage", lambda: cluster.condition("Covered")["status"] == "True")

    cluster.edit_node("n2", taints=[LOAD_BALANCER])

    wait_for("the gap", lambda: cluster.condition("Covered")["status"] == "False")
    assert cluster.placement("agent") == [1, 1]
    assert cluster.metric("respread_coverage_gaps", workload="agent", reason="WouldNotReturn") == 1
    (event,) = wait_for("the Event", lambda: cluster.events("WouldNotReturn"))
    assert "worker=load-balancer:NoSchedule" in event["message"]
    assert ids(cluster.audit()) == ["agent-would-not-return"]
    report = cluster.respread("audit")

    cluster.kubelets.reboot("n2")
    wait_for("the warning to come true", lambda: cluster.events("KeptOff"))
    assert cluster.placement("agent") == [1, 0]

    cluster.shell(printed_fix(report))
    cluster.until_placed("agent", [1, 1])
    cluster.kubelets.reboot("n2")
    cluster.until_placed("agent", [1, 1])
    wait_for("the finding to go", lambda: cluster.audit() == [])
    wait_for("coverage", lambda: cluster.condition("Covered")["status"] == "True")
    assert ADDONS in cluster.get("DaemonSet", "agent")["spec"]["template"]["spec"]["tolerations"]


@pytest.mark.parametrize(
    ("group", "version", "kind", "path"),
    [
        ("kubevirt.io", "v1", "KubeVirt", "workloads.nodePlacement"),
        ("hco.kubevirt.io", "v1beta1", "HyperConverged", "workloads.nodePlacement"),
        ("hco.kubevirt.io", "v1", "HyperConverged", "deployment.nodePlacements.workload"),
    ],
)
def test_the_fix_for_virt_handler_goes_to_what_manages_it(stage, group, version, kind, path):
    crd = definition(group, version, kind)
    stage.sandbox.install([crd])
    present = {"key": "old", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}
    spec = placement = {"tolerations": [present], "nodeSelector": {"a": "b"}}
    for key in reversed(path.split(".")):
        spec = {key: spec}
    kubectl, where = stage.plane.kubectl, f"/apis/{group}/{version}/namespaces/{stage.namespace}"
    where += f"/{crd['spec']['names']['plural']}"
    body = {"apiVersion": f"{group}/{version}", "kind": kind, "metadata": {"name": "own-name"}}
    stage.shell(f"echo '{json.dumps(body | {'spec': spec})}' | kubectl create --raw {where} -f -")
    stage.nodes(1)
    stage.daemon_set("virt-handler", {"kubevirt.io": "virt-handler"})
    stage.until_placed("virt-handler", [1])
    stage.edit_node("n1", taints=[LOAD_BALANCER])

    stage.shell(printed_fix(stage.respread("audit")))

    placement["tolerations"].append(LOAD_BALANCER | {"operator": "Equal"})
    assert json.loads(kubectl("get", "--raw", f"{where}/own-name"))["spec"] == spec
    kubectl("delete", "crd", crd["metadata"]["name"])


def test_the_rule_printed_for_a_piled_up_webhook_clears_its_finding(stage):
    stage.zones("abc")
    stage.deploy("webhook", [2, 0, 0])
    report = stage.respread("audit")
    assert "&id" not in report.stdout
    assert (report.returncode, "all-on-one-node" in report.stdout) == (1, True)
    assert max(map(len, report.stdout.splitlines())) <= 100

    stage.shell(printed_fix(report))

    stage.plane.kubectl("rollout", "status", "-n", stage.namespace, "deployment/webhook")
    assert (sorted(stage.placement("webhook")), stage.audit()) == ([0, 1, 1], [])


def test_a_healthy_cluster_gets_a_short_quiet_report(stage):
    master = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    gpu = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    stage.nodes(
        *[{"taints": [master], "labels": {"role": "master"}}] * 3, {}, {}, {"taints": [gpu]}
    )
    on_masters = {"tolerations": [master], "nodeSelector": {"role": "master"}}
    stage.deploy(
        "etcd", [1, 1, 1, 0, 0, 0], affinity=kept_apart("etcd", required=True), **on_masters
    )
    stage.budget("etcd", maxUnavailable=1)
    stage.deploy("web", [0, 0, 0, 3, 2, 0])
    stage.budget("web", maxUnavailable=1)
    stage.daemon_set("agent")
    stage.until_placed("agent", [0, 0, 0, 1, 1, 0])
    stage.lone_pod("launcher", "n4")
    own = {"kubevirt.io/created-by": "1234"}
    stage.edit("Pod", "launcher", {"metadata": {"labels": own}})
    stage.budget("launcher", minAvailable=1, selector={"matchLabels": own})

    report = stage.respread("audit")

    assert (report.returncode, len(report.stdout.splitlines())) == (0, 2), report.stdout
    informational = stage.audit("--fail-on=info")
    assert [each["id"] for each in informational] == ["no-spread-rule", "strict-spread-rule"]
    assert stage.respread("audit", "--fail-on=info").returncode == 1
    stage.shell(informational[1]["fix"]["command"])
    assert [each["id"] for each in stage.audit()] == ["no-spread-rule"]


def test_a_cluster_and_its_dumps_give_the_same_findings(stage, tmp_path):
    stage.zones("aab")
    stage.deploy("router", [0, 2, 0], affinity=kept_apart("router", required=True))
    stage.budget("router", minAvailable=2)
    stage.budget("router", "second", maxUnavailable=1)
    outage = Outages(stage)
    outage.stateful_set()
    outage.fail()
    live = stage.audit()
    assert set(ids(live)) == {
        "stranded",
        "all-on-one-node",
        "broken-anti-affinity",
        "budgets-overlap",
        "budget-allows-nothing",
        "budget-on-one-node",
    }

    for form in ("yaml", "json"):
        (tmp_path / f"dump.{form}").write_text(stage.plane.kubectl("get", KINDS, "-A", "-o", form))
        assert stage.audit("-f", tmp_path / f"dump.{form}") == live
    stage.plane.kubectl(
        "cluster-info", "dump", "-n", stage.namespace, f"--output-directory={tmp_path / 'info'}"
    )
    partial = stage.respread("audit", "-f", tmp_path / "info", "-o", "json")
    report = json.loads(partial.stdout)
    assert "no statefulsets in the input" in partial.stderr
    assert [each | {"fix": None} for each in report["findings"]] == [
        each | {"fix": None} for each in live if not each["id"].startswith("budget")
    ]
    assert {each["kind"] for each in report["skipped"]} == {"PodDisruptionBudget", "StatefulSet"}

    for finding in live:
        if finding["id"] in ("budgets-overlap", "budget-allows-nothing"):
            stage.shell(finding["fix"]["command"])
    wait_for(
        "the budget's status",
        lambda: stage.get("PodDisruptionBudget", "router")["status"]["disruptionsAllowed"],
    )
    stage.shell(
        next(each for each in live if each["id"] == "broken-anti-affinity")["fix"]["command"]
    )
    wait_for("the findings to go", lambda: ids(stage.audit()) == ["stranded"])


def test_what_is_forbidden_is_named_and_never_called_fine(stage):
    stage.nodes(2)
    kubectl, account = stage.plane.kubectl, f"--serviceaccount={stage.namespace}:default"
    kubectl("create", "rolebinding", "view", "-n", stage.namespace, "--clusterrole=view", account)
    token = kubectl("create", "token", "default", "-n", stage.namespace).strip()
    viewer = stage.plane.write_kubeconfig("viewer", {"token": token})
    stage.deploy("web", [2, 0])

    result = stage.respread("audit", "-n", stage.namespace, "--kubeconfig", viewer)

    assert result.returncode == 2
    assert "no permission to list nodes" in result.stderr
    assert "all-on-one-node" in result.stdout.partition("Skipped")[2]


def test_plan_previews_a_policy_and_writes_nothing(stage, tmp_path):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.deploy("guarded", [2, 0])
    stage.budget("guarded", minAvailable=2)
    policy = tmp_path / "policy.yaml"
    policy.write_text(yaml.dump(samples.policy("new", stage.namespace, spread={"stableFor": "1s"})))

    def planned():
        plan = json.loads(stage.respread("plan", "--policy", policy, "-o", "json").stdout)
        return plan["moves"] and plan

    plan = wait_for("the nodes to be stable", planned)
    assert [(move["name"], move["from"], move["to"]) for move in plan["moves"]] == [
        ("web", "n1", "n2")
    ]
    assert plan["placements"][0]["after"] == {"n1": 1, "n2": 1}
    assert [(each["name"], each["reason"]) for each in plan["unmet"]] == [
        ("guarded", "BlockedByBudget")
    ]
    table = stage.respread("plan", "--policy", policy).stdout
    print(table)
    assert "1 move; 1 of 2 workloads would stay unmet" in table
    assert (stage.placement("web"), stage.client.all("PlacementPolicy")) == ([2, 0], [])


def test_plan_says_what_a_zone_failure_would_do(stage, kubevirt):
    stage.zones("ab")
    Outages(stage).vm()
    stage.deploy("piled", [2, 0])
    stage.deploy("big", [1, 1], containers=[container(cpu="5")])

    failure = json.loads(stage.respread("plan", "--fail-zone", "a", "-o", "json").stdout)["failure"]

    assert [each["name"] for each in failure["loseEveryReplica"]] == ["piled"]
    assert [each["message"] for each in failure["unplaceable"]] == ["not enough cpu (1 node)"]
    assert [(each["kind"], each["name"]) for each in failure["stranded"]] == [
        ("VirtualMachine", "vm")
    ]
    print(stage.respread("plan", "--fail-node", "n1").stdout)
    assert "no node n9" in stage.respread("plan", "--fail-node", "n9").stderr


def test_node_maintenance_makes_no_coverage_gap(cluster):
    cluster.nodes(2)
    cluster.daemon_set("agent")
    cluster.until_placed("agent", [1, 1])
    for node, key in (("n1", "medik8s.io/drain"), ("n2", "gpu")):
        cluster.edit_node(node, taints=[{"key": key, "effect": "NoSchedule"}])
    cluster.policy(coverage={})
    assert wait_for("a gap", lambda: cluster.status().get("coverage", {}).get("gaps")) == 1
