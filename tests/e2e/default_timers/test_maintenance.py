from datetime import UTC, datetime

import pytest

from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from respread.sandbox.samples import container
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_a_node_is_drained_and_then_room_is_made(cluster, measured):
    cluster.nodes(3)
    sized = {"containers": [container(cpu="3")]}
    cluster.deploy_all({"a": ([1, 0, 0], sized), "b": ([0, 1, 0], sized)})
    cluster.budget("a", minAvailable=1)
    cluster.policy(spread={"method": "Surge", "drain": "WhenCordoned", "makeRoom": True})
    cluster.until_balanced(workloads=2)

    watch = Stopwatch()
    cluster.plane.kubectl("drain", "n1", "--timeout=2m")
    measured(
        "kubectl has drained it", watch.until("it", lambda: cluster.outcomes() == ["Improved"])
    )
    assert cluster.pods_per_node() == [0, 1, 1]

    cluster.pending_pod("large", containers=[container(cpu="7")])
    seconds = Stopwatch().until("the pod to run", lambda: is_ready(cluster.get("Pod", "large")))
    measured("the Pending pod runs", seconds)
    assert (seconds > 55, cluster.outcomes()) == (True, ["Improved"] * 2)


def test_a_workload_that_does_not_start_needs_a_person_after_five_minutes(cluster, measured):
    cluster.nodes(1)
    cluster.policy(failover={})
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.client.create(samples.workload("Deployment", "web", cluster.namespace, 1))
        watch = Stopwatch()
        watch.until("it to be down", lambda: cluster.condition("Available")["status"] == "False")
        assert "Nothing needs attention yet." in cluster.respread("status").stdout
        deadline = datetime.fromisoformat(cluster.status()["availability"]["worst"][0]["deadline"])
        seconds = watch.until("its deadline", lambda: datetime.now(UTC) > deadline, minutes=6)
        measured("it needs a person", seconds)
        assert (cluster.respread("status").returncode, seconds > 290) == (1, True)
