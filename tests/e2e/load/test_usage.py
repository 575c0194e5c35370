"""Load by usage, read through the API server's aggregation layer. No pod requests anything."""

import json
from datetime import timedelta

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.metrics_server import MetricsApi

USAGE = {"source": "Usage", "resources": ["cpu"]}


@pytest.fixture
def metrics(cluster):
    """Each pod uses a tenth of a node."""
    cluster.nodes(3)
    with MetricsApi(cluster, per_pod=800) as running:
        yield running


def deploy(cluster, *placements):
    cluster.deploy_all({f"app-{number}": (each, {}) for number, each in enumerate(placements)})


def test_a_moved_pod_counts_at_its_destination_until_the_metrics_catch_up(cluster, metrics):
    deploy(cluster, *[[1, 1, 0]] * 6)
    cluster.spread(load=USAGE, maxConcurrentMoves=1, policy={"mode": "Observe"})
    cluster.until_load("OutsideBand", "would move")
    assert len(json.loads(cluster.respread("plan", "-o", "json").stdout)["moves"]) == 3
    metrics.frozen = metrics.nodes()

    cluster.edit_policy(mode="Enforce")

    cluster.until_load("WithinBand")
    assert (cluster.evictions(), cluster.pods_per_node()[2]) == (3, 3)
    metrics.frozen, metrics.extra["n3"] = None, 240
    wait_for("a new reading", lambda: cluster.metric("respread_load_share", of="lowest") == 0.33)
    assert cluster.evictions() == 3


def test_a_spike_moves_nothing(cluster, metrics):
    deploy(cluster, [1, 1, 0], [1, 0, 1], [0, 1, 1])
    metrics.extra["n1"] = 4000
    metrics.frozen = metrics.nodes()  # One reading, however often it is read.
    cluster.spread(load=USAGE)
    cluster.until_load("OutsideBand", "has been outside the band for less than stableFor")
    metrics.extra.clear()
    metrics.frozen = None
    cluster.until_load("WithinBand")
    assert cluster.moves() == []


def test_metrics_that_are_down_partial_or_stale_move_nothing(cluster, metrics):
    deploy(cluster, *[[1, 1, 0]] * 6)
    metrics.is_down = True
    cluster.spread(load=USAGE)
    cluster.until_load("NoMetrics", "no scrape has worked")
    metrics.missing, metrics.is_down = {"n2"}, False
    cluster.until_load("NoMetrics", "the metrics of n2 are missing")
    metrics.age, metrics.missing = timedelta(minutes=10), set()
    cluster.until_load("NoMetrics", "n1, n2, n3 are stale")
    assert (cluster.moves(), cluster.condition("LoadBalanced")["status"]) == ([], "Unknown")
