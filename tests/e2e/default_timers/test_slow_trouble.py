"""Waits of ten minutes, and those that end only at their deadline."""

import pytest

from respread.sandbox.samples import container
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_load_waits_for_quiet_and_spread_for_the_end_of_a_probation(cluster, measured):
    """n3 of one pool comes back empty. n5 of another fails twice."""
    cluster.nodes(*({"labels": {"pool": pool}} for pool in "aaabb"))
    spec = {"containers": [container(cpu="1")], "nodeSelector": {"pool": "a"}}
    cluster.deploy_all({f"app-{number}": ([1, 1, 0, 0, 0], spec) for number in range(6)})
    cluster.kubelets.power_off("n3")
    Stopwatch().until("its outage", lambda: cluster.client.get("Node", "n3")["spec"].get("taints"))
    cluster.policy(spread={"load": {"nodeSelector": {"matchLabels": {"pool": "a"}}}})

    cluster.flap("n5")
    cluster.flap("n5")
    cluster.deploy("web", [0, 0, 0, 2, 0], nodeSelector={"pool": "b"})
    cluster.kubelets.power_on("n3")

    watch = Stopwatch()
    cluster.until_held("web", "OnProbation")
    measured("the first move", first := watch.until("a move", cluster.moves, minutes=12))
    even = watch.until("the refill", lambda: cluster.pods_per_node() == [4, 4, 4, 1, 1], minutes=14)
    measured("the load is even", even)
    cluster.until_load("WithinBand")
    assert (first > 570, cluster.evictions()) == (True, 5)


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
