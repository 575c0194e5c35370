"""Kubernetes' own evictions from a dead node go by name, and must not hit the replacements."""

import threading
from contextlib import contextmanager

import pytest

from respread.sandbox.machines import is_ready
from tests.support.outage_helpers import OUT_OF_SERVICE
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers
PODS = 60


@contextmanager
def replacements_seen(scene):
    """Yields the UIDs of all pods that have been on another node than n1, deleted or not."""
    uids, stop = set(), threading.Event()

    def note(pod):
        if pod["spec"].get("nodeName") != "n1":
            uids.add(pod["metadata"]["uid"])

    threading.Thread(target=scene.client.follow, args=("Pod", note, stop), daemon=True).start()
    try:
        yield uids
    finally:
        stop.set()


def a_person_confirms(outage, watch):
    outage.confirm()


def a_person_taints(outage, watch):
    outage.add_taint(f"{OUT_OF_SERVICE}=nodeshutdown:NoExecute")


def a_person_confirms_as_the_tolerations_run_out(outage, watch):
    watch.until("an eviction", lambda: "DisruptionTarget" in str(outage.scene.all_pods()))
    outage.confirm()


@pytest.mark.parametrize(
    "prove", [a_person_confirms, a_person_taints, a_person_confirms_as_the_tolerations_run_out]
)
def test_each_pod_is_replaced_once(cluster, outage, measured, prove):
    outage.stateful_set(replicas=PODS, spec={"podManagementPolicy": "Parallel"})
    cluster.lone_pod("bystander", "n1")
    cluster.policy(failover={"workloads": ["StatefulSet"]})
    cluster.kubelets.power_off("n1")
    watch = Stopwatch()
    watch.until("the marks", lambda: len(outage.marked()) == PODS)

    with replacements_seen(cluster) as uids:
        prove(outage, watch)
        watch = Stopwatch()
        gone = watch.until("the release", lambda: set(outage.pods_left()) <= {"bystander"})
        # Only Kubernetes removes this one, so by then it has been through its queue.
        watch.until("the bystander to go", lambda: not outage.pods_left())
        watch.until("every replica", lambda: sum(map(is_ready, cluster.pods("db"))) == PODS)

    measured(f"{PODS} pods are released", gone)
    assert (len(uids), uids == cluster.uids("db")) == (PODS, True)
