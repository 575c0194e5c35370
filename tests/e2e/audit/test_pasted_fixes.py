"""Fixes for broken rules, dead nodes and budgets, pasted into a shell as they are printed."""

import pytest

from respread.sandbox.samples import container, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import Outages


def mend(scene, risk):
    """Waits until that is the only finding, runs its fix, and waits until there is none."""

    def findings():
        return [each for each in scene.audit() if each["severity"] != "info"]

    (found,) = wait_for(risk, lambda: [each["id"] for each in findings()] == [risk] and findings())
    scene.shell(found["fix"]["command"])
    wait_for("the finding to go", lambda: not findings())


def test_broken_rules_and_a_lone_dns_pod(stage):
    stage.nodes({"labels": {"dongle": "yes"}}, {})
    stage.deploy("radio", [1, 0], nodeSelector={"dongle": "yes"})
    near = {"podAffinity": kept_apart("radio", required=True)["podAntiAffinity"]}
    stage.deploy("recorder", [1, 0], affinity=near)
    stage.plane.kubectl("label", "node", "n1", "dongle-")
    stage.plane.kubectl("label", "node", "n2", "dongle=yes")

    first, *_ = stage.audit()
    assert first["id"] == "broken-node-rule"
    stage.shell(first["fix"]["command"])
    stage.until_placed("radio", [0, 1])
    mend(stage, "broken-pod-affinity")
    stage.until_placed("recorder", [0, 1])

    apart = kept_apart("dns", required=False)
    stage.deploy("dns", [1, 0], labels={"k8s-app": "kube-dns"}, affinity=apart)
    mend(stage, "critical-single-replica")
    stage.until_placed("dns", [1, 1])


def test_a_pod_that_tolerates_a_dead_node(stage):
    stage.nodes({}, {"taints": [{"key": "infra", "effect": "NoSchedule"}]})
    stage.deploy("controller", [1, 0], tolerations=[{"operator": "Exists"}])
    Outages(stage).fail("n1")
    mend(stage, "stranded")
    stage.until_placed("controller", [0, 1])


@pytest.mark.parametrize("owner", ["Job", None])
def test_a_budget_that_cannot_count_holds_a_drain_until_it_is_mended(stage, owner):
    stage.nodes(2)
    if owner:
        stage.deploy("batch", [1, 1])
        pod = {"containers": [container()], "restartPolicy": "Never", "nodeName": "n2"}
        template = {"metadata": {"labels": {"app": "batch"}}, "spec": pod}
        stage.create("Job", "report", spec={"template": template})
        stage.until_placed("batch", [1, 2])
    else:
        stage.lone_pod("batch", "n1")
    selector = {"matchLabels": {"app": "batch"}}
    stage.create(
        "PodDisruptionBudget", "batch", spec={"selector": selector, "maxUnavailable": "50%"}
    )
    wait_for(
        "its status", lambda: stage.get("PodDisruptionBudget", "batch")["status"].get("conditions")
    )
    assert stage.get("PodDisruptionBudget", "batch")["status"]["disruptionsAllowed"] == 0

    mend(stage, "budget-cannot-count")

    stage.plane.kubectl("drain", "n1", "--force", "--timeout=60s")


def test_a_vm_that_cannot_migrate_is_let_stop(cluster, kubevirt):
    cluster.nodes(2)
    Outages(cluster).vm()
    unmigratable = [{"type": "LiveMigratable", "status": "False", "reason": "HostDevice"}]
    patch = {"spec": {"evictionStrategy": "LiveMigrate"}, "status": {"conditions": unmigratable}}
    cluster.edit("VirtualMachineInstance", "vm", patch)
    (found,) = cluster.audit()
    assert found["id"] == "blocks-drain"

    cluster.shell(found["fix"]["command"])
    cluster.client.delete("VirtualMachineInstance", "vm", cluster.namespace)

    def strategy():
        vmi = cluster.client.find("VirtualMachineInstance", "vm", cluster.namespace) or {}
        return vmi.get("spec", {}).get("evictionStrategy")

    wait_for("its next start", lambda: strategy() == "LiveMigrateIfPossible")
