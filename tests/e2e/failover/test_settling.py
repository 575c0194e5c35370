"""What restarts the wait before a release, and what does not."""

import time

from respread.sandbox.waiting import wait_for
from tests.support.api_proxy import failure
from tests.support.outage_helpers import Outages


def behind(proxy, stage):
    stage.nodes(3)
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    outage = Outages(stage)
    outage.stateful_set()
    outage.policy(release="AfterTimeout", after="8s")
    outage.fail()
    return outage


def test_a_proxy_that_drops_every_connection_every_few_seconds(stage, proxy):
    outage = behind(proxy, stage)

    def is_released_after_another_drop():
        proxy.cut_connections()
        time.sleep(3)  # The fault itself, not a wait for something.
        return outage.fates() == {"db-0": "Running"}

    wait_for("the release", is_released_after_another_drop)


def test_an_api_server_that_was_out_of_reach_for_over_ten_seconds(stage, proxy):
    outage = behind(proxy, stage)
    proxy.before = lambda request: failure(503)
    proxy.cut_connections()
    time.sleep(11)  # The fault itself.
    proxy.before = lambda request: None
    assert "reconnected" in outage.until(waitingFor="Settling")["message"]
    outage.until_fates(**{"db-0": "Running"})


def test_a_node_that_has_never_been_ready_makes_no_storm(cluster, outage):
    outage.stateful_set()
    cluster.create_global("Node", "joining")
    outage.policy(release="AfterTimeout")
    outage.fail()
    outage.until_fates(**{"db-0": "Running"})
