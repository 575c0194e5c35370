"""Emptying a node, on request and beside the real `kubectl drain`."""

import json
from contextlib import ExitStack

import pytest

from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.crash_injection import killed_after_every_write
from tests.support.forked_cli import Fork

ALL_KINDS = ["Deployment", "StatefulSet", "VirtualMachine"]


def guarded_only_replica(scene):
    scene.nodes(2)
    scene.deploy("web", [1, 0])
    scene.budget("web", minAvailable=1)


def made(scene):
    """A move that lost a race for room is cancelled before it touches a pod, and made again."""
    moves = (move for move in scene.moves() if move["status"]["phase"] != "Cancelled")
    specs = (move["spec"] | move["status"] for move in moves)
    return {each["pod"]["name"]: (each["method"], each["replacement"]["node"]) for each in specs}


def test_a_drain_does_what_its_preview_shows_and_the_last_pod_still_fits(cluster):
    cluster.nodes(*({"allocatable": {"cpu": cpu}} for cpu in ("16", "4", "6")))
    sizes = {"large": "4", "first": "3", "second": "3"}
    cluster.deploy_all(
        {n: ([1, 0, 0], {"containers": [container(cpu=c)]}) for n, c in sizes.items()}
    )
    cluster.deploy("db", [2, 0, 0], "StatefulSet")
    cluster.daemon_set("logs")
    cluster.budget("large", maxUnavailable=0)
    cluster.budget("db", maxUnavailable=1)
    cluster.spread(method="SurgeOrEvict", workloads=ALL_KINDS, stableFor="1h")
    cluster.until_steering("AdmissionPolicyWorks")
    preview = cluster.respread("plan", "--drain", "n1", "-o", "json")

    with cluster.counting_ready("large") as ready:
        result = cluster.respread("drain", "n1", input="y\n")

    shown = {p["name"]: (p["method"], p["to"]) for p in json.loads(preview.stdout)["pods"]}
    assert (preview.returncode, result.returncode, min(ready)) == (0, 0, 1), result.stdout
    assert (made(cluster), len(shown)) == (shown, 5)
    assert "Succeeded, moved from n1 to n2" in result.stdout
    cluster.plane.kubectl("uncordon", "n1")
    cluster.until_no_marks()


def test_vms_migrate_to_the_chosen_nodes_and_what_is_left_is_named(cluster, vms):
    vms.hosts(3)
    vms.handlers.unmigratable.add("gpu")
    vms.start({"a": "n1", "b": "n1", "gpu": "n1"}, evictionStrategy="LiveMigrate")
    cluster.lone_pod("debug", "n1")
    vms.spread(stableFor="1h")
    before = vms.uids()

    result = cluster.respread("drain", "n1", "--yes")

    told = " ".join(result.stdout.split())
    assert (result.returncode, vms.placement(), vms.uids()) == (1, [1, 1, 1], before), told
    assert "/gpu: it cannot migrate (its disk is not shared)" in told
    assert told.endswith("kubectl drain n1 --ignore-daemonsets --delete-emptydir-data --force")
    wait_for(
        "it alone to be left",
        lambda: cluster.until_listed("drains", "DrainBlocked", "/gpu")["pods"] == 1,
    )
    assert "respread plan --drain n1" in cluster.respread("status").stdout


def test_nothing_changes_without_a_yes(cluster):
    guarded_only_replica(cluster)
    assert [cluster.respread("drain", name, input="n\n").returncode for name in ("n1", "n9")] == [
        2,
        2,
    ]
    assert "unschedulable" not in cluster.client.get("Node", "n1")["spec"]


def test_a_plain_cordon_moves_nothing_by_default(cluster):
    guarded_only_replica(cluster)
    cluster.deploy("other", [0, 1])
    cluster.nodes(1)
    cluster.spread(method="Surge")
    cluster.edit_node("n1", unschedulable=True)
    assert cluster.respread("drain", "n2", "--yes").returncode == 0
    assert [move["spec"]["source"] for move in cluster.moves()] == ["n2"]


def test_the_drain_outlasts_the_command_and_the_operator(stage, tmp_path):
    guarded_only_replica(stage)
    stage.spread(method="Surge")
    output = tmp_path / "output"
    command = Fork(
        ["drain", "n1", "--yes"], stage.plane.environment(), ["/dev/null", output, output]
    )
    wait_for("its wait", lambda: output.exists() and "has no leader" in output.read_text())
    command.kill()
    assert stage.respread("drain", "n1", "--timeout", "1s").returncode == 1

    stage.installation.start()

    assert (stage.respread("drain", "n1").returncode, stage.placement("web")) == (0, [0, 1])
    assert stage.respread("cleanup").stdout.startswith("node n1: removed the annotation")


def test_an_uncordon_in_mid_drain_ends_it_and_leaves_no_mark(cluster):
    cluster.nodes(2)
    cluster.deploy_all({name: ([1, 0], {}) for name in ("a", "b", "c")})
    cluster.spread(method="Surge", maxConcurrentMoves=1)
    with cluster.kubelets.stalled(cluster.namespace):
        cluster.ask_to_drain("n1")
        wait_for("a surge", lambda: any("replacement" in m["status"] for m in cluster.moves()))
        cluster.plane.kubectl("uncordon", "n1")
    wait_for("the surge to end", lambda: cluster.outcomes() == ["Improved"])
    cluster.until_no_marks()
    assert (cluster.pods_per_node(), len(cluster.moves())) == ([2, 1], 1)


def test_a_machine_that_dies_in_mid_drain_is_reported(cluster, tmp_path):
    cluster.nodes(3)
    cluster.deploy("db", [2, 0, 0], "StatefulSet")
    cluster.spread(workloads=ALL_KINDS, stableFor="1h")
    output = tmp_path / "output"
    with cluster.kubelets.stalled(cluster.namespace):
        streams = ["/dev/null", output, output]
        command = Fork(["drain", "n1", "--yes"], cluster.plane.environment(), streams)
        wait_for("the first eviction", cluster.evictions)
        cluster.kubelets.power_off("n1")

    assert (command.wait(), "went down in mid-drain" in output.read_text()) == (1, True)
    assert cluster.until_listed("drains", "NodeDownInDrain")["pods"] == 2
    assert cluster.respread("status").returncode == 1


@pytest.mark.chaos
def test_kill_9_at_each_step_of_a_drain(stage, proxy):
    guarded_only_replica(stage)
    stage.spread(method="Surge")
    stage.ask_to_drain("n1")
    with stage.counting_ready("web") as ready, killed_after_every_write(stage.installation, proxy):
        wait_for("the move", lambda: stage.outcomes() == ["Improved"], seconds=180)
        stage.plane.kubectl("uncordon", "n1")
        stage.until_no_marks()
    assert (stage.placement("web"), min(ready)) == ([0, 1], 1)


@pytest.mark.chaos
def test_six_nodes_are_drained_by_kubectl_and_rebooted_in_turn(cluster, vms):
    vms.hosts(6)
    vms.start({"a": "n1", "b": "n3", "c": "n5"}, evictionStrategy="LiveMigrate")
    apps = {
        "alone": ([1, 0, 0, 0, 0, 0], {"minAvailable": 1}),
        "lone": ([0, 0, 0, 1, 0, 0], {"maxUnavailable": 0}),
        "trio": ([0, 1, 0, 1, 0, 1], {"minAvailable": "100%"}),
    }
    sized = {"containers": [container(cpu="2")]}
    cluster.deploy_all({name: (placement, sized) for name, (placement, _) in apps.items()})
    for name, (_, limit) in apps.items():
        cluster.budget(name, **limit)
    before = vms.uids()
    with ExitStack() as stack:
        stack.enter_context(vms.evacuating_on_eviction())
        ready = {name: stack.enter_context(cluster.counting_ready(name)) for name in apps}
        load = {"quietFor": "45s", "resources": ["cpu"]}
        cluster.spread(drain="WhenCordoned", method="Surge", workloads=ALL_KINDS, load=load)

        for node in list(cluster.kubelets.machines):
            cluster.plane.kubectl("drain", node, "--timeout=2m")
            cluster.kubelets.reboot(node)
            wait_for("its boot", lambda node=node: cluster.kubelets.machines[node].is_ready)
            cluster.plane.kubectl("uncordon", node)
            cluster.kubelets.until_schedulable()

        causes = {move["spec"]["cause"] for move in cluster.moves()}
        assert {name: min(counts) for name, counts in ready.items()} == {
            "alone": 1,
            "lone": 1,
            "trio": 3,
        }
    assert (vms.uids(), cluster.kubelets.overlaps, causes) == (before, [], {"Drain"})
    assert (set(cluster.outcomes()), vms.writes_to_migrations()) == ({"Improved"}, [])
