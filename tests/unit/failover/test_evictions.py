"""The order of force-deletes, the taint and Kubernetes' own evictions."""

from datetime import timedelta

import pytest

from respread.api import timestamp
from respread.failover.devices import Power
from tests.support.outage_snapshot_builder import OURS, SLOW, OutageWorld, fencing
from tests.support.snapshot_builder import ready

THEIRS = OURS | {"value": "nodeshutdown"}
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}


def stranded(pods, *tolerations):
    world = OutageWorld(vm=False)
    world.deploy_on("db", ["n1"] * pods, "StatefulSet", tolerations=list(tolerations))
    world.failover(workloads=["StatefulSet"])
    world.go_down()
    return world


def evict(world):
    for pod in list(world.snapshot.pods):
        world.change(pod, deleting=True)


def seconds_until_released(world):
    """The operator wakes only when it has asked to."""
    start = world.now
    while (until := world.settle().until) and world.pods_left:
        world.wait((until - world.now).total_seconds())
    return (world.now - start).total_seconds()


def test_the_taint_follows_the_last_force_delete():
    world = stranded(6)
    world.confirm()
    world.step_until(lambda: world.is_tainted)
    assert world.pods_left == []


def test_the_taint_is_set_even_if_no_workload_is_waiting_by_then():
    world = OutageWorld(vm=False)
    world.vm("vm", strategy="Halted")
    world.go_down()
    world.confirm()
    world.settle()
    assert (world.open_record.status.workloads[0].fate.is_final, world.is_tainted) == (True, True)


@pytest.mark.parametrize(("obstacle", "is_tainted"), [(SLOW, False), ("refused", True)])
def test_the_taint_waits_for_a_slow_delete_and_not_for_a_stuck_one(obstacle, is_tainted):
    world = stranded(1)
    (pod,) = world.snapshot.pods
    world.obstacles[pod.uid] = obstacle
    world.confirm()
    world.settle()
    assert (world.pods_left, world.is_tainted) == ([pod.name], is_tainted)


def test_our_own_taint_holds_the_force_deletes_that_are_left():
    world = stranded(40)
    world.obstacles = dict.fromkeys((pod.uid for pod in world.snapshot.pods), "refused")
    world.confirm()
    world.settle()
    world.obstacles = {}
    evict(world)
    assert (world.is_tainted, seconds_until_released(world)) == (True, 32)


def test_an_eviction_that_is_late_is_waited_for_longer():
    world = stranded(1)
    world.set_taints([THEIRS])
    assert seconds_until_released(world) == 22


@pytest.mark.parametrize(("pods", "seconds"), [(1, 2), (10, 2), (40, 32), (80, 42)])
def test_anothers_taint_is_left_to_do_its_work(pods, seconds):
    world = stranded(pods)
    world.set_taints([THEIRS])
    evict(world)
    assert seconds_until_released(world) == seconds


@pytest.mark.parametrize(
    ("state", "taints", "seconds"),
    [("Unknown", [THEIRS], 50), ("Unknown", [], 2), ("True", [THEIRS], 2)],
)
def test_another_dead_nodes_evictions_may_be_ahead_in_the_queue(state, taints, seconds):
    world = stranded(2)
    world.update_node("n2", status=ready(state), taints=taints)
    world.confirm()
    world.set_taints([THEIRS])
    evict(world)
    assert seconds_until_released(world) == seconds


@pytest.mark.parametrize(("is_evicted", "seconds"), [(False, 40), (True, 2)])
def test_tolerations_that_run_out_on_two_nodes_hold_a_pod_until_it_is_evicted(is_evicted, seconds):
    world = stranded(10, UNREACHABLE | {"operator": "Exists", "tolerationSeconds": 0})
    world.update_node("n2", status=ready("Unknown"), taints=[UNREACHABLE])
    world.set_taints([UNREACHABLE | {"timeAdded": timestamp(world.now)}])
    if is_evicted:
        evict(world)
    world.confirm()
    assert seconds_until_released(world) == seconds


def test_a_pod_that_tolerates_the_taint_does_not_wait():
    world = stranded(40, {"key": THEIRS["key"], "operator": "Exists"})
    world.set_taints([THEIRS])
    assert seconds_until_released(world) == 0


def test_a_vm_does_not_wait():
    world = OutageWorld()
    world.go_down()
    world.set_taints([THEIRS])
    assert seconds_until_released(world) == 0


@pytest.mark.parametrize(
    ("tolerated", "age", "seconds"),
    [(300, 297, 0), (300, 298, 10), (300, 304, 4), (300, 308, 0), (2**62, 300, 0), (-9, 0, 8)],
)
def test_a_release_waits_while_tolerations_run_out(tolerated, age, seconds):
    world = stranded(40, UNREACHABLE | {"operator": "Exists", "tolerationSeconds": tolerated})
    world.set_taints([UNREACHABLE | {"timeAdded": timestamp(world.now - timedelta(seconds=age))}])
    evict(world)
    world.confirm()
    assert seconds_until_released(world) == seconds


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_power_on_follows_the_taint_unless_that_is_refused(is_refused):
    world = fencing(powerOn="AfterRelease")
    if is_refused:
        world.obstacles[world.dead_node.uid] = "refused"
    world.cut_off()
    world.devices_answer = True
    world.step_until(lambda: world.open_record.status.power_on and not world.pods_left)
    world.writes = []  # The taint's write is slow.
    world.step()
    assert (world.open_record.status.power_on.phase == "Waiting") != is_refused
    world.settle()
    assert world.devices[0].commands == [Power.OFF, Power.ON]
