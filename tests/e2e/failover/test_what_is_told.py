"""What the status and the commands say of an outage is what happens."""

from respread.sandbox import samples
from respread.sandbox.waiting import wait_for

ELSEWHERE = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["n1"]}


def test_a_dead_node_that_the_policy_leaves_out_is_named(cluster, outage):
    outage.stateful_set()
    outage.policy(nodeSelector={"matchExpressions": [ELSEWHERE]})
    wait_for("its pod to count", lambda: cluster.condition("Handled")["status"] == "False")
    assert "fencing.nodeSelector" in cluster.condition("Handled")["message"]
    assert cluster.status()["failover"]["unhandled"] == [{"kind": "StatefulSet", "pods": 1}]

    outage.fail()

    wait_for("the metric", lambda: cluster.metric("respread_unhandled_node_down", node="n1"))
    shown = cluster.respread("status")
    assert (shown.returncode, "Node n1" in shown.stdout, outage.records()) == (1, True, [])


def test_two_policies_that_split_the_nodes_count_their_own(cluster, outage, kubevirt):
    cluster.nodes(2)
    cluster.plane.kubectl("label", "node", "n1", "n2", "n3", "rack=a")
    cluster.plane.kubectl("label", "node", "n4", "n5", "rack=b")
    outage.vm("patient", "n2")
    outage.vm("other", "n4")
    cluster.sandbox.place(samples.virtual_machine("evicted", cluster.namespace), [1, 0, 0, 0, 0])
    outage.policy(nodeSelector={"matchLabels": {"rack": "a"}})
    cluster.policy("b", failover={"after": "2s", "nodeSelector": {"matchLabels": {"rack": "b"}}})

    outage.fail("n1", "n2")

    message = outage.until(waitingFor="Storm")["message"]
    wait_for("Kubernetes' eviction", lambda: not cluster.pods("evicted"))
    cluster.edit_policy(priority=1)

    def counts(policy):
        found = cluster.status(policy).get("failover", {})
        return found.get("stranded"), found.get("workloads")

    wait_for("the count", lambda: counts("main")[0] == 2)
    assert (counts("main"), counts("b")) == ((2, 2), (0, 1))
    assert "2 of the 3 nodes that policy main selects" in message


def test_confirm_off_lists_what_will_happen(cluster, outage):
    stays = {"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}
    cluster.deploy("cron", [1, 0, 0], spec={"strategy": {"type": "Recreate"}}, **stays)
    outage.stateful_set("later", **stays)
    outage.policy(workloads=["Deployment"])
    cluster.policy("slow", failover={"after": "1h", "workloads": ["StatefulSet"]})
    outage.fail()
    outage.until(waitingFor="NoProof")
    cron, _ = outage.pods_left()

    listed = cluster.respread("confirm-off", "n1", "--yes").stdout

    assert f"{cron}: force-deleted\n" in listed
    assert "later-0: force-deleted later: its policy's failover.after delay ends at" in listed
    outage.until(phase="Released")
    assert outage.pods_left() == ["later-0"]
