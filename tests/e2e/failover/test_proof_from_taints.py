"""When someone else's taint is proof, and when it is not."""

import pytest

from tests.support.outage_helpers import OUT_OF_SERVICE

SHUTDOWN = "node.cloudprovider.kubernetes.io/shutdown:NoSchedule"


@pytest.fixture
def tolerant(outage):
    """Kubernetes itself would remove any other pod for an out-of-service taint."""
    outage.stateful_set(tolerations=[{"operator": "Exists", "effect": "NoExecute"}])


@pytest.mark.parametrize(
    ("taint", "proof", "left"),
    [
        (f"{OUT_OF_SERVICE}=nodeshutdown:NoExecute", "OutOfService", "nodeshutdown"),
        (SHUTDOWN, "CloudShutdown", None),
    ],
)
def test_it_is_proof_and_is_never_removed(cluster, outage, tolerant, taint, proof, left):
    cluster.edit_node("n1", providerID="hcloud://1")
    outage.policy()
    outage.fail()
    outage.add_taint(taint)
    assert outage.until(phase="Released")["proof"]["kind"] == proof

    cluster.kubelets.power_on("n1")
    outage.until(phase="Recovered", holdsTaint=False)
    outage.until_clean()
    assert outage.taint() == left


@pytest.mark.parametrize("provider", ["harvester", "xenorchestra", "aws"])
def test_a_cloud_that_also_taints_sleeping_machines_has_to_be_trusted(
    cluster, outage, tolerant, provider
):
    cluster.edit_node("n1", providerID=f"{provider}://1")
    outage.policy()
    outage.fail()
    outage.add_taint(SHUTDOWN)
    outage.until_obstacle(f"on {provider}, a suspended", "trustCloudShutdown")
    assert (outage.deletions(), outage.taint()) == ([], None)

    cluster.edit_policy(failover={"trustCloudShutdown": True})
    assert outage.until(phase="Released")["proof"]["kind"] == "CloudShutdown"


def test_the_taint_that_harvester_sets_on_a_timer_is_no_proof(outage, tolerant):
    outage.policy()
    outage.fail(by="disconnect")
    outage.add_taint("kubevirt.io/drain:NoSchedule")
    outage.add_taint(f"{OUT_OF_SERVICE}:NoExecute")
    outage.until_obstacle("Harvester sets", "on a timer")
    assert (outage.deletions(), outage.pods_left()) == ([], ["db-0"])
