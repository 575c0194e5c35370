"""A freeze, a window and an hourly limit hold moves, and never failover."""

from datetime import UTC, datetime, timedelta

import pytest

from respread.api import timestamp
from respread.sandbox.waiting import wait_for

FREEZE = "respread.io/moves-paused-until"
FAILOVER = {"after": "1s", "workloads": ["StatefulSet"]}


def freeze(cluster, until):
    cluster.client.patch("PlacementPolicy", "main", {"metadata": {"annotations": {FREEZE: until}}})


def tomorrow():
    return (datetime.now(UTC) + timedelta(hours=12)).replace(minute=0, second=0, microsecond=0)


@pytest.mark.parametrize("how", ["freeze", "window", "bad window"])
def test_a_dead_node_is_failed_over_and_nothing_is_evicted(cluster, outage, how):
    cluster.nodes(1)
    cluster.deploy("web", [0, 2, 0, 0])
    outage.stateful_set()
    later = tomorrow()
    window = {"schedule": f"0 {later.hour if how == 'window' else 25} * * *", "duration": "1h"}
    windows = None if how == "freeze" else [window]
    cluster.spread(windows=windows, policy={"mode": "Observe", "failover": FAILOVER})
    freeze(cluster, timestamp(later) if how == "freeze" else None)
    cluster.edit_policy(mode="Enforce")

    message = cluster.until_held("web", "OutsideWindow" if how == "window" else "MovesPaused")
    if how == "bad window":
        ready = cluster.condition("Ready")
        assert (ready["status"], "windows[0].schedule" in ready["message"]) == ("False", True)
    else:
        assert cluster.status()["spread"]["movesResumeAt"] == timestamp(later)
        assert timestamp(later) in message
    outage.fail()
    outage.until(waitingFor="NoProof")
    outage.confirm()
    outage.until_fates(**{"db-0": "Running"})
    assert (cluster.eviction_attempts(), cluster.moves()) == ([], [])


def test_a_freeze_undoes_a_surge_and_ends_by_itself(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with cluster.counting_ready("web") as ready:
        with cluster.kubelets.stalled(cluster.namespace):
            cluster.spread(method="Surge")
            wait_for("the extra pod", lambda: len(cluster.pods("web")) == 3)
            freeze(cluster, "2999-01-01T00:00:00Z")
            wait_for("its withdrawal", lambda: cluster.outcomes() == ["Withdrawn"])
        cluster.until_no_marks()
        cluster.until_held("web", "MovesPaused")
        assert cluster.evictions() == 0
        freeze(cluster, timestamp(datetime.now(UTC) + timedelta(seconds=3)))
        cluster.until_balanced()
    wait_for("the status", lambda: cluster.condition("MovesAllowed")["status"] == "True")
    assert min(ready) == 2


def test_the_hourly_limit_survives_a_restart(cluster):
    cluster.nodes(4)
    cluster.deploy("web", [4, 0, 0, 0])
    cluster.spread(maxMovesPerHour=2)
    cluster.until_held("web", "HourlyLimit")
    cluster.installation.kill_and_restart()
    cluster.edit_policy(priority=1)
    cluster.until_held("web", "HourlyLimit")
    wait_for("the metric", lambda: cluster.metric("respread_moves_held", reason="HourlyLimit"))
    assert cluster.evictions() == 2
