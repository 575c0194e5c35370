"""The simulated kubelets."""

from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from respread.state.nodes import NODE_LEASES
from tests.support.admission_webhook import Webhook, hang, only_in


def test_a_pod_that_is_slow_to_start_does_not_make_its_node_look_dead(cluster):
    def renewed():
        return cluster.client.get("Lease", "n1", NODE_LEASES)["spec"]["renewTime"]

    cluster.nodes(1)
    review = only_in(cluster.namespace, hang)
    with Webhook(cluster, "pods/status", ["UPDATE"], review, matchConditions=[]) as hook:
        cluster.create("Pod", "slow", spec={"nodeName": "n1", "containers": [container()]})
        wait_for("the kubelet's report", lambda: hook.requests)
        before = renewed()
        wait_for("a renewal", lambda: renewed() > before, seconds=20)
