"""A refill by load, and waits that end only at their deadline."""

import pytest

from respread.sandbox.samples import container
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_a_node_that_came_back_empty_is_refilled_by_load(cluster, measured):
    cluster.nodes(3)
    spec = {"containers": [container(cpu="1")]}
    cluster.deploy_all({f"app-{number}": ([1, 1, 0], spec) for number in range(6)})
    cluster.kubelets.power_off("n3")
    Stopwatch().until("its outage", lambda: cluster.client.get("Node", "n3")["spec"].get("taints"))
    cluster.policy(spread={"load": {}})

    cluster.kubelets.power_on("n3")

    seconds = Stopwatch().until("the refill", lambda: cluster.pods_per_node() == [4, 4, 4])
    measured("the load is even", seconds)
    cluster.until_load("WithinBand")
    assert (seconds > 55, cluster.evictions()) == (True, 4)


def test_a_fence_that_takes_too_long_asks_for_a_person(cluster, outage, board, measured):
    """Each of its three levels takes the command, and stays on for the whole timeout."""
    board.stuck.update("abc")
    cluster.fence_secret("n1", *([board.outlet(plug)] for plug in "abc"))
    outage.stateful_set()
    cluster.policy(failover={"workloads": ["StatefulSet"], "fencing": {"agents": {}}})
    cluster.kubelets.disconnect("n1")

    watch = Stopwatch()
    seconds = watch.until("the deadline", lambda: cluster.metric("respread_overdue_outage"), 10)

    measured("it is overdue", seconds)
    shown = cluster.respread("status")
    assert (shown.returncode, "stranded, and overdue" in shown.stdout) == (1, True)
    assert (outage.status()["phase"], outage.deletions()) == ("Fencing", [])
    assert board.commands[:8] == ["a off"] * 4 + ["b off"] * 4
