"""A node dies at either end of a migration, and the VM never runs twice."""

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import Outages
from tests.support.vm_helpers import on


@pytest.fixture
def outage(cluster, vms):
    """The VM b is on its way from n1 to n2, under a policy that would release without proof."""
    vms.hosts(2)
    vms.handlers.stalling.add("b")
    vms.start({"a": "n1"}, nodeSelector={"kubernetes.io/hostname": "n1"})
    vms.start(on("n1", "b"))
    spread = {"workloads": ["VirtualMachine"], "groupBy": ["cluster"], "stableFor": "1s"}
    outages = Outages(cluster)
    outages.policy({"spread": spread}, release="AfterTimeout", allowSharedVolumes=True)
    vms.until_running()
    return outages


def test_the_source_is_cut_off_and_then_powered_off(cluster, vms, outage):
    before = vms.uids()["b"]
    outage.fail("n1", by="disconnect")
    wait_for("b to be held", lambda: outage.waits().get("b") == "NoProof")
    assert "being migrated" in outage.status()["message"]
    assert (vms.uids()["b"], cluster.outcomes()) == (before, ["MigrationFailed"])

    cluster.kubelets.power_off("n1")
    outage.confirm()

    wait_for("b to run again", lambda: outage.fates()["b"] == "Running")
    assert (vms.nodes()["b"], cluster.kubelets.overlaps) == ("n2", [])
    assert vms.uids()["b"] != before


def test_the_target_dies(cluster, vms, outage):
    before = vms.uids()
    outage.fail("n2")
    assert "being migrated" in outage.until("n2", waitingFor="NoProof")["message"]
    assert (outage.deletions(), cluster.outcomes()) == ([], ["MigrationFailed"])

    outage.confirm("n2")

    (caught,) = outage.until("n2", phase="Released")["workloads"]
    assert (caught["fate"], caught["node"], outage.pods_left("n2")) == ("Running", "n1", [])
    assert (vms.uids(), vms.placement(), cluster.kubelets.overlaps) == (before, [2, 0], [])
