"""With the steering admission policy, every replacement lands on the node chosen for it."""

import random

import pytest

from respread.meta import ZONE
from respread.sandbox.samples import container, drawn_to, kept_apart
from respread.sandbox.timers import short_timers
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, hang
from tests.support.cluster_helpers import own_scene
from tests.support.preferred_affinity import UNSTEERABLE

SMALL = {"cpu": "100m", "memory": "128Mi"}
AT_REST = ["plain", "apart", "cached", "drawn"]
BESIDE_HOGS = ["apart-busy", "busy", "cached-busy", "cached-busy-drawn", "busy-unsteerable"]


def leaning(app):
    """A pod spec with the traits in its name."""
    spec = {"containers": [container(**SMALL) | {"image": f"example.com/{app}:1"}]}
    if "drawn" in app:
        spec["affinity"] = drawn_to("n1")
    if "apart" in app:
        spec["affinity"] = kept_apart(app, required=False)
    return spec | (UNSTEERABLE if "unsteerable" in app else {})


def cache_images(cluster, node, apps):
    with cluster.kubelets.changing(node) as machine:
        images = [{"names": [f"example.com/{app}:1"], "sizeBytes": 1 << 31} for app in apps]
        machine.images = images


def hog(cluster, node, cpu=6):
    load = container(cpu=str(cpu), memory=f"{4 * cpu}Gi")
    cluster.create("Pod", f"hog-{node}", spec={"nodeName": node, "containers": [load]})


def assert_all_landed_as_chosen(cluster, count):
    cluster.until_no_marks()
    moves = cluster.moves()
    assert cluster.outcomes() == ["Improved"] * count
    assert [[m["status"]["replacement"]["node"]] for m in moves] == [
        m["spec"]["destinations"] for m in moves
    ]
    assert {m["status"]["steering"]["mode"] for m in moves} == {"Nominate"}
    assert cluster.evictions() == count
    assert not [write for write in cluster.writes() if write["objectRef"]["resource"] == "nodes"]
    wait_for(
        "nothing to stay on any pod",
        lambda: "nominatedNodeName'" not in str([p["status"] for p in cluster.all_pods()]),
    )


@pytest.fixture
def patient_cluster(pytestconfig, version_under_test):
    """On a busy host, 100 simulated kubelets can miss the shared sandbox's short grace period."""
    kubernetes, timers = pytestconfig.getoption("kubernetes"), short_timers(node_grace="2m")
    with own_scene(timers, kubernetes, version_under_test) as scene:
        scene.installation.ensure_running()
        yield scene


@pytest.mark.parametrize(
    ("nodes", "scene"),
    [(3, "cluster"), pytest.param(100, "patient_cluster", marks=pytest.mark.chaos)],
)
def test_whatever_draws_the_replacement_back(request, nodes, scene):
    cluster = request.getfixturevalue(scene)

    def pile_up(apps):
        pile = [2] + [0] * (nodes - 1)
        cluster.deploy_all({app: (pile, leaning(app)) for app in apps})

    cluster.nodes(nodes)
    cache_images(cluster, "n1", [app for app in AT_REST + BESIDE_HOGS if "cached" in app])
    pile_up(AT_REST)
    cluster.spread()
    cluster.until_balanced(workloads=4)
    cluster.edit_policy(mode="Observe")
    for node in list(cluster.kubelets.machines)[1:]:
        hog(cluster, node)
    pile_up(BESIDE_HOGS)
    cluster.edit_policy(mode="Enforce")
    cluster.until_balanced(workloads=9)

    assert_all_landed_as_chosen(cluster, 9)
    assert [cluster.placement(app)[0] for app in AT_REST + BESIDE_HOGS] == [1] * 9


@pytest.mark.chaos
def test_200_random_moves(cluster):
    dice, nodes = random.Random(13), [f"n{number + 1}" for number in range(9)]
    cluster.zones("abcabcabc")
    workloads = {}
    for number in range(100):
        app, home = f"app-{number}", nodes[number % 9]
        preferences = [{}, drawn_to(home), drawn_to(dice.choice(nodes))]
        apart = [{}, kept_apart(app, required=False), kept_apart(app, ZONE, required=False)]
        size = container(cpu=f"{dice.randint(1, 6)}0m", memory=f"{dice.randint(16, 128)}Mi")
        spec = {
            "containers": [size | {"image": f"example.com/{app}:1"}],
            "affinity": dice.choice(preferences) | dice.choice(apart),
        }
        workloads[app] = [3 * (n == home) for n in nodes], spec | dice.choice([{}, UNSTEERABLE])
    for node in nodes:
        cache_images(cluster, node, dice.sample(sorted(workloads), 30))
        hog(cluster, node, cpu=dice.randint(0, 5))
    cluster.deploy_all(workloads)

    cluster.spread(maxConcurrentMoves=8)

    wait_for("200 moves", lambda: sum(map(bool, cluster.outcomes())) >= 200, seconds=400)
    cluster.until_balanced(workloads=100)
    assert_all_landed_as_chosen(cluster, 200)


@pytest.mark.parametrize(
    ("kind", "method"),
    [("Deployment", "Surge"), ("StatefulSet", "Evict"), ("ReplicaSet", "Evict")],
)
def test_every_kind_and_method(cluster, kind, method):
    cluster.nodes(3)
    cluster.deploy("web", [3, 0, 0], kind, affinity=drawn_to("n1"), **UNSTEERABLE)
    cluster.spread(method=method, workloads=[kind])
    cluster.until_balanced()
    assert_all_landed_as_chosen(cluster, 2)


def test_moves_run_side_by_side_each_with_its_own_room(cluster):
    one_each = {"allocatable": {"cpu": "1"}}
    cluster.nodes({}, one_each, one_each, one_each)
    sized = {"containers": [container(cpu="1")]}
    cluster.deploy_all({f"app-{number}": ([2, 0, 0, 0], sized) for number in range(4)})
    with Webhook(cluster, "pods/eviction", ["CREATE"], hang) as hook:
        cluster.spread()
        wait_for("three evictions at once", lambda: len(hook.requests) == 3)
        wait_for("the fourth to wait", lambda: "WaitingForRoom" in str(cluster.unmet()))
    wait_for("the fourth to give up", lambda: "DoesNotFit" in str(cluster.unmet()))
    wait_for("the moves to end", lambda: all(cluster.outcomes()))
    assert_all_landed_as_chosen(cluster, 3)
    assert sorted(m["spec"]["destinations"][0] for m in cluster.moves()) == ["n2", "n3", "n4"]


def test_a_node_that_is_to_be_scaled_down_is_no_destination(cluster):
    candidate = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}
    cluster.nodes({}, {"taints": [candidate]})
    cluster.deploy("web", [2, 0])
    cluster.spread()
    assert candidate["key"] in cluster.until_held("web", "DoesNotFit")
    cluster.edit_node("n2", taints=None)
    cluster.until_balanced()
