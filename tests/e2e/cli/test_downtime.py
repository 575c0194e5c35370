"""What `status`, `explain` and `history` say of a workload, during its outage and afterwards."""

import json

from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.accounts import tenant
from tests.support.downtime import downtime_of_pod, downtime_of_vm


def said(scene, *arguments):
    result = scene.respread(*arguments)
    print(result.stdout, result.stderr)
    return result.returncode, " ".join(result.stdout.split())


def test_an_outage_from_its_start_to_the_morning_after(cluster, outage, kubevirt, tmp_path):
    outage.vm()
    outage.stateful_set()
    cluster.deploy("web", [0, 2, 0])
    outage.policy(policy={"spread": {"stableFor": "1s"}})
    cluster.until_balanced()
    as_tenant = f"--kubeconfig={tenant(cluster)}"
    wait_for("three workloads", lambda: cluster.status()["availability"]["workloads"] == 3)
    code, text = said(cluster, "status")
    assert (code, text.startswith("Workloads: 3 up. Nothing needs attention.")) == (0, True)

    outage.fail()
    outage.until(waitingFor="NoProof")
    wait_for("both to be down", lambda: cluster.status()["availability"]["down"] == 2)
    assert cluster.condition("Available")["reason"] == "WorkloadsDown"
    code, text = said(cluster, "status")
    assert (code, text.startswith("Workloads: 2 down,")) == (1, True)
    _, text = said(cluster, "explain", "vm/vm", "-n", cluster.namespace)
    assert text.startswith(f"VirtualMachine {cluster.namespace}/vm is down for ")
    assert ("respread confirm-off n1" in text, "still down" in text) == (True, True)
    code, text = said(cluster, "explain", "sts/db", as_tenant)
    assert (code, "/db is down for" in text, "nothing proves that n1 is off" in text) == (
        0,
        True,
        True,
    )
    assert "no permission to list nodes" in text
    outage.confirm()
    outage.until_fates(**{"db-0": "Running", "vm": "Running"})
    expected = {
        "db": downtime_of_pod(cluster, "n1", "db-0"),
        "vm": downtime_of_vm(cluster, "n1", "vm"),
    }
    cluster.kubelets.power_on("n1")
    outage.until(phase="Recovered")
    wait_for("all to be up", lambda: cluster.condition("Available")["status"] == "True")

    report = json.loads(cluster.respread("history", "-ojson").stdout)
    (told,) = report["outages"]
    printed = {
        each["name"].partition("-")[0]: each["downtimeSeconds"] for each in told["workloads"]
    }
    assert printed == expected
    assert cluster.metric("respread_outage_downtime_seconds", node="n1") == sum(printed.values())
    assert "node back" in said(cluster, "history")[1]

    (dump := tmp_path / "dump.yaml").write_text(
        cluster.plane.kubectl("get", "respread", "-A", "-oyaml")
    )
    assert json.loads(cluster.respread("history", "-ojson", "-f", dump).stdout)["outages"] == [told]
    code, text = said(cluster, "history", as_tenant)
    assert (code, "Skew Improved" in text, "no permission to list nodefailovers" in text) == (
        0,
        True,
        True,
    )


def test_a_pending_workload_and_one_whose_pods_are_refused(cluster):
    cluster.nodes(2)
    cluster.policy(failover={})
    cluster.deploy("web", [1, 0])
    cluster.plane.kubectl("-n", cluster.namespace, "scale", "deployment/web", "--replicas=0")
    wait_for("it to be stopped", lambda: not cluster.all_pods())
    assert "/web is stopped" in said(cluster, "explain", "deploy/web", "-n", cluster.namespace)[1]

    def until(reason):
        def entry():
            worst = cluster.status().get("availability", {}).get("worst", ())
            return next((each for each in worst if reason in each["message"]), None)

        wait_for(reason, entry)
        assert said(cluster, "status")[1].startswith("Workloads: 1 down.")
        return said(cluster, "explain", "deploy/web", "-n", cluster.namespace)[1]

    huge = {"template": {"spec": {"containers": [container(cpu="99")]}}, "replicas": 1}
    cluster.edit("Deployment", "web", {"spec": huge})
    assert "not enough cpu" in until("Insufficient cpu")

    cluster.create("ResourceQuota", "none", spec={"hard": {"pods": "0"}})
    wait_for("the quota", lambda: cluster.get("ResourceQuota", "none").get("status"))
    cluster.plane.kubectl("-n", cluster.namespace, "delete", "pods", "--all")
    assert "NoPod: its new pods are refused" in until("exceeded quota")
