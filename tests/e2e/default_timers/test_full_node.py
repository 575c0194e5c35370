"""Kubernetes' own evictions from a dead node go by name, and must not hit the replacements."""

import threading
from contextlib import contextmanager

import pytest

from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from tests.support.outage_helpers import OUT_OF_SERVICE
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers
PODS = 60
THEIR_TAINT = f"{OUT_OF_SERVICE}=nodeshutdown:NoExecute"


@contextmanager
def replacements_seen(scene, dead=("n1",)):
    """Yields the UIDs of all pods that have been on no dead node, deleted or not."""
    uids, stop = set(), threading.Event()

    def note(pod):
        if pod["spec"].get("nodeName") not in dead:
            uids.add(pod["metadata"]["uid"])

    threading.Thread(target=scene.client.follow, args=("Pod", note, stop), daemon=True).start()
    try:
        yield uids
    finally:
        stop.set()


def a_person_confirms(outage, watch):
    outage.confirm()


def a_person_taints(outage, watch):
    outage.add_taint(THEIR_TAINT)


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


def test_a_small_node_waits_behind_the_evictions_from_full_ones(cluster, outage, measured):
    cluster.nodes(4)
    full = ["n2", "n3", "n4"]
    outage.stateful_set(replicas=9, spec={"podManagementPolicy": "Parallel"})
    for number in range(3 * PODS):
        spec = {"nodeName": full[number % 3], "containers": [samples.container()]}
        cluster.create("Pod", f"other-{number}", spec=spec)
    cluster.lone_pod("bystander", "n1")
    cluster.policy(failover={"workloads": ["StatefulSet"], "maxUnhealthyNodes": 4})
    for node in ("n1", *full):
        cluster.kubelets.power_off(node)
    watch = Stopwatch()
    watch.until("the marks", lambda: len(outage.marked()) == 9)

    with replacements_seen(cluster, ["n1", *full]) as uids:
        cluster.plane.kubectl("taint", "node", *full, "n1", THEIR_TAINT)
        watch = Stopwatch()
        gone = watch.until("the release", lambda: set(outage.pods_left()) <= {"bystander"})
        watch.until("the rest to go", lambda: not any(map(outage.pods_left, ("n1", *full))))
        watch.until("every replica", lambda: sum(map(is_ready, cluster.pods("db"))) == 9)

    measured("9 pods are released behind 180 others", gone)
    assert (len(uids), uids == cluster.uids("db")) == (9, True)
