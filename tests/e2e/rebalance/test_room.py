"""Moves that make room for a Pending pod, under the real scheduler."""

from datetime import UTC, datetime

import pytest

from respread.api import timestamp
from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.crash_injection import killed_after_every_write

LARGE = {"containers": [container(cpu="8")]}


def fragmented(scene):
    """Each of three nodes has half of its 8 CPUs free, and a pod wants all 8."""
    scene.nodes(3)
    sized = {"containers": [container(cpu="2")]}
    scene.deploy_all(
        {
            f"{app}{n}": ([int(n == each) for each in range(3)], sized)
            for app in "ab"
            for n in range(3)
        }
    )
    scene.pending_pod("large", **LARGE)


def until_running(scene, name):
    wait_for(f"{name} to run", lambda: is_ready(scene.get("Pod", name)), seconds=400)


def test_the_moves_are_shown_first_and_made_once_make_room_is_on(cluster):
    fragmented(cluster)
    cluster.spread(method="Surge")
    shown = cluster.until_listed("pending", "MakeRoomOff", "2 moves off n1")["message"]
    for command in ("status", "plan", f"explain pod/large -n {cluster.namespace}"):
        assert "lacks 4000m of cpu" in " ".join(cluster.respread(*command.split()).stdout.split())
    assert cluster.moves() == []

    cluster.edit_policy(spread={"makeRoom": True})

    until_running(cluster, "large")
    cluster.until_no_marks()
    moves = [move["spec"] for move in cluster.moves()]
    assert [f"{m['pod']['name']} to {m['destinations'][0]}" in shown for m in moves] == [True] * 2
    wait_for("the status to clear", lambda: "pending" not in cluster.status()["spread"])


def test_a_daemon_sets_pod_gets_its_node(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 1], containers=[container(cpu="2")])
    cluster.deploy("small", [1, 0], containers=[container(cpu="3500m")])
    cluster.daemon_set("logs", containers=[container(cpu="1")])
    cluster.spread(makeRoom=True)
    cluster.until_placed("logs", [1, 1])
    assert [(m["spec"]["cause"], m["spec"]["workload"]["name"]) for m in cluster.moves()] == [
        ("MakeRoom", "web")
    ]


def test_after_a_failover_the_highest_priority_vm_gets_the_room(cluster, vms):
    cluster.nodes(*[{"allocatable": {"memory": "8Gi"}}] * 4)
    wait_for(
        "the handlers",
        lambda: not cluster.client.all("Node", labelSelector="!kubevirt.io/schedulable"),
    )
    cluster.create_global("PriorityClass", "important", value=100, preemptionPolicy="Never")
    for name, node, memory, more in (
        ("plain", "n1", "7Gi", {}),
        ("vital", "n2", "7Gi", {"priorityClassName": "important"}),
        ("a", "n3", "2Gi", {}),
        ("b", "n4", "2Gi", {}),
    ):
        domain = samples.vmi_template({})["spec"]["domain"]
        domain["resources"]["requests"]["memory"] = memory
        vms.start({name: node}, domain=domain, **more)
    cluster.spread(workloads=["VirtualMachine"])
    cluster.policy(
        "ha", failover={"after": "1s", "release": "AfterTimeout", "maxUnhealthyNodes": 2}
    )
    for node in ("n1", "n2"):
        cluster.kubelets.power_off(node)
    wait_for(
        "both to be Pending",
        lambda: len(cluster.status().get("spread", {}).get("pending", ())) == 2,
    )

    cluster.edit_policy(spread={"makeRoom": True})

    wait_for("the VM to run", lambda: vms.nodes().get("vital") in ("n3", "n4"))
    assert (vms.migrated(), "plain" in vms.nodes()) == ([("a", "Improved")], False)


def test_a_pod_that_an_autoscaler_is_adding_a_node_for_is_left_alone(cluster):
    fragmented(cluster)
    metadata = cluster.get("Pod", "large")["metadata"]
    about = {key: metadata[key] for key in ("name", "namespace", "uid")} | {"kind": "Pod"}
    event = {"reason": "TriggeredScaleUp", "lastTimestamp": timestamp(datetime.now(UTC))}
    cluster.create("Event", "scale-up", involvedObject=about, **event)
    cluster.spread(makeRoom=True, method="Surge")
    cluster.until_listed("pending", "BeingScheduled", "an autoscaler is adding a node")
    assert cluster.moves() == []


def test_once_the_pending_pod_is_deleted_no_further_pod_moves(cluster):
    fragmented(cluster)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.spread(makeRoom=True, method="Surge")
        wait_for("a surge", lambda: any("replacement" in m["status"] for m in cluster.moves()))
        cluster.client.delete("Pod", "large", cluster.namespace)
    wait_for("the surge to end", lambda: cluster.outcomes() == ["Improved"])
    wait_for("the status to clear", lambda: "pending" not in cluster.status()["spread"])
    cluster.until_no_marks()
    assert (sorted(cluster.pods_per_node()), len(cluster.moves())) == ([1, 2, 3], 1)


@pytest.mark.chaos
def test_kill_9_at_each_step_of_making_room(stage, proxy):
    fragmented(stage)
    stage.spread(makeRoom=True, method="Surge")
    with killed_after_every_write(stage.installation, proxy):
        until_running(stage, "large")
        stage.until_no_marks()
    assert (stage.outcomes(), sum(stage.pods_per_node())) == (["Improved"] * 2, 7)
