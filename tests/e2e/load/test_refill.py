"""Load by requests. A node has 8 CPUs and 32 Gi, unless a test says otherwise."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from respread.meta import ZONE
from respread.plan.moves import play_out
from respread.sandbox.samples import container, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.vm_helpers import on

CANDIDATE = {
    "key": "DeletionCandidateOfClusterAutoscaler",
    "value": "1",
    "effect": "PreferNoSchedule",
}


def deploy(cluster, count, placement, stem="app", **requests):
    spec = {"containers": [container(**requests)]}
    cluster.deploy_all({f"{stem}-{number}": (placement, spec) for number in range(count)})


def is_even(cluster, moves):
    cluster.until_load("WithinBand")
    made = [
        (m["metadata"]["name"], m["spec"]["source"], *m["spec"]["destinations"])
        for m in cluster.moves()
    ]
    assert (cluster.outcomes(), cluster.plan().moves) == (["Improved"] * moves, []), made
    return {move["spec"]["cause"] for move in cluster.moves()} <= {"Load"}


@pytest.mark.parametrize("steering", ["Nominate", "SoftTaint"])
def test_the_node_that_came_back_empty_is_refilled_and_no_spread_is_lost(cluster, steering):
    cluster.nodes(6)
    deploy(cluster, 12, [1, 1, 1, 1, 1, 0], cpu="200m")
    cluster.lone_pod("agent", "n6", containers=[container(cpu="160m")])
    (finding,) = (each for each in cluster.audit() if each["id"] == "uneven-load")
    assert (finding["name"], finding["evidence"][:13]) == ("n6", "2% of its cpu")

    cluster.spread(load={}, steering=steering, policy={"mode": "Observe"})
    cluster.until_load("OutsideBand", "would move")
    assert cluster.metric("respread_load_share", resource="cpu", of="lowest") == 0.02
    planned = json.loads(cluster.respread("plan", "-o", "json").stdout)
    assert planned["load"][0]["nodes"][-1]["after"]["cpu"] == 0.17
    cluster.edit_policy(mode="Enforce")

    assert is_even(cluster, moves=len(planned["moves"]))
    assert (cluster.evictions(), cluster.pods_per_node()[-1]) == (6, 7)
    assert {max(cluster.placement(f"app-{number}")) for number in range(12)} == {1}
    cluster.until_no_marks()


@pytest.mark.chaos
def test_130_vms_on_six_of_twelve_nodes(cluster, vms):
    vms.hosts(12)
    for number in range(6):
        names = (f"vm-{each}" for each in range(number, 130, 6))
        vms.start(on(f"n{number + 1}", names))
    uids = vms.uids()
    vms.kubevirt.configure(migrations={"parallelMigrationsPerCluster": 7})

    vms.spread(
        groupBy=None, load={"resources": ["memory"], "tolerance": "15%"}, maxConcurrentMoves=6
    )

    cluster.until_load("WithinBand", seconds=300)
    assert (vms.uids(), cluster.eviction_attempts(), set(cluster.outcomes())) == (
        uids,
        [],
        {"Improved"},
    )
    assert min(vms.placement()) >= 7
    assert len(cluster.moves()) == sum(vms.placement()[6:]) <= 42


def test_a_pod_bigger_than_the_band_does_not_go_back_and_forth(cluster):
    cluster.nodes(3)
    deploy(cluster, 2, [1, 0, 0], cpu="3")
    cluster.spread(load={}, method="Surge", retryAfter="1s")
    cluster.until_load("LoadBlocked", "NoHelpfulMove")
    assert (cluster.outcomes(), sorted(cluster.pods_per_node())) == (["Improved"], [0, 1, 1])


def test_shares_count_and_a_tainted_pool_does_not(cluster):
    gpu = {"taints": [{"key": "gpu", "effect": "NoSchedule"}], "allocatable": {"cpu": "64"}}
    cluster.nodes(
        {"allocatable": {"cpu": "4"}},
        {"allocatable": {"cpu": "4"}},
        {"allocatable": {"cpu": "16"}},
        gpu,
    )
    deploy(cluster, 4, [1, 1, 0, 0], cpu="750m")
    cluster.spread(load={"resources": ["cpu"], "tolerance": "15%"})
    assert is_even(cluster, moves=4)
    assert cluster.pods_per_node() == [2, 2, 4, 0]
    assert cluster.metric("respread_load_share", of="mean") == 0.25


def test_one_node_is_hot_on_cpu_and_another_on_memory(cluster):
    cluster.nodes(2)
    cluster.lone_pod("hot-cpu", "n1", containers=[container(cpu="4")])
    cluster.lone_pod("hot-memory", "n2", containers=[container(memory="20Gi")])
    deploy(cluster, 1, [1, 0], "cache", cpu="400m", memory="6Gi")
    deploy(cluster, 1, [1, 0], "worker", cpu="800m", memory="100Mi")
    cluster.spread(load={}, method="Surge")
    cluster.until_load("LoadBlocked", "NoHelpfulMove")
    assert [move["spec"]["workload"]["name"] for move in cluster.moves()] == ["worker-0"]


def test_an_autoscaler_is_not_fought_and_a_node_left_cordoned_holds_nothing(cluster):
    cluster.nodes({}, {}, {"taints": [CANDIDATE]}, {})
    deploy(cluster, 4, [1, 1, 0, 0], cpu="1")
    deploy(cluster, 1, [0, 0, 0, 1], "last", cpu="100m")
    cluster.edit_node("n4", unschedulable=True)
    cluster.spread(load={})
    assert cluster.until_load("WithinBand").startswith("2 nodes")

    cluster.edit_node("n3", taints=None)

    wait_for("the moves", lambda: cluster.outcomes() == ["Improved"] * 2)
    assert is_even(cluster, moves=2)


def test_no_move_is_made_until_a_rolling_reboot_has_ended(cluster):
    cluster.nodes(3)
    deploy(cluster, 6, [1, 0, 0], cpu="1")
    cluster.spread(load={"quietFor": "20s"}, method="Surge")

    for node in ("n1", "n2", "n3"):
        cluster.plane.kubectl("drain", node)
        cluster.flap(node)
        cluster.plane.kubectl("uncordon", node)
        cluster.until_load("OutsideBand", f"{node} was uncordoned within load.quietFor")
        assert cluster.moves() == []

    planned = play_out(cluster.snapshot(), datetime.now(UTC) + timedelta(minutes=1)).moves
    assert planned
    assert is_even(cluster, moves=len(planned))


def test_neither_a_job_nor_a_brief_imbalance_moves_anything(cluster):
    cluster.nodes(3)
    deploy(cluster, 3, [1, 1, 0], cpu="1")
    cluster.lone_pod("fixed", "n3", containers=[container(cpu="3")])
    cluster.lone_pod("job", "n1", containers=[container(cpu="4")], restartPolicy="Never")
    cluster.spread(load={}, stableFor="8s")
    cluster.until_load("WithinBand")

    cluster.client.delete("Pod", "fixed", cluster.namespace, gracePeriodSeconds=0)
    cluster.until_load("OutsideBand", "for less than stableFor")
    cluster.lone_pod("fixed", "n3", containers=[container(cpu="3")])

    assert is_even(cluster, moves=0)


def test_a_miss_backs_off_the_node_and_costs_one_eviction(cluster):
    cluster.nodes(3)
    deploy(cluster, 8, [1, 1, 0], cpu="500m")

    def unbound():
        return [pod for pod in cluster.all_pods() if "nodeName" not in pod["spec"]]

    with cluster.plane.scheduler_paused():
        cluster.spread(load={}, steering="SoftTaint")
        (replacement,) = wait_for("a replacement", unbound)
        (move,) = (each for each in cluster.moves() if each["status"].get("steering"))
        cluster.sandbox.bind(replacement, move["spec"]["source"])

    cluster.until_load("LoadBlocked", "failed to reach n3")
    assert (cluster.evictions(), set(cluster.outcomes())) == (1, {"LandedNoBetter", "Withdrawn"})


@pytest.mark.parametrize(("kind", "moves"), [("Deployment", 0), ("StatefulSet", 1)])
def test_a_move_within_a_zone_that_the_old_pod_keeps_its_replacement_out_of(
    cluster, monkeypatch, kind, moves
):
    """While the old pod ends on n1, the scheduler refuses n2, and would take n3 in zone b."""
    monkeypatch.setattr(cluster.kubelets, "seconds_to_end", 5)
    cluster.zones("aabc")
    for node in ("n1", "n3", "n4"):
        cluster.lone_pod(f"fixed-{node}", node, containers=[container(cpu="2")])
    spec = {"containers": [container(cpu="2")], "terminationGracePeriodSeconds": 30}
    cluster.deploy(
        "web", [1, 0, 0, 1], kind, affinity=kept_apart("web", ZONE, required=True), **spec
    )
    cluster.lone_pod("agent", "n2", containers=[container(cpu="100m")])
    cluster.plane.kubectl("label", "node", "n1", "n2", "pool=a")

    cluster.spread(workloads=[kind], load={"nodeSelector": {"matchLabels": {"pool": "a"}}})

    if moves:
        cluster.until_load("WithinBand")
    else:
        cluster.until_load("LoadBlocked", "while that pod terminates")
    assert cluster.outcomes() == ["Improved"] * moves
    assert cluster.placement("web") == [1 - moves, moves, 0, 1]
