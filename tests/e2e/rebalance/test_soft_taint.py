"""The soft taint, in setups where the scheduler would put a replacement back."""

import pytest

from respread.sandbox.samples import container, drawn_to, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.preferred_affinity import UNSTEERABLE

STEER = {"key": "respread.io/steer", "effect": "PreferNoSchedule"}
THEIRS = {"key": "theirs", "effect": "PreferNoSchedule"}
# Replaces the scheduler's default spreading with one that scores both nodes alike. The default
# leaves n1 only 5 points ahead, so a moment's lag in the scheduler's cache would pick the node.
INDIFFERENT = {
    "topologyKey": "kubernetes.io/os",
    "maxSkew": 1,
    "whenUnsatisfiable": "ScheduleAnyway",
    "labelSelector": {"matchLabels": {"app": "web"}},
}


def set_up(cluster, traits):
    cluster.nodes(2)
    pod_spec = {
        "containers": [container(cpu="100m", memory="128Mi")],
        "topologySpreadConstraints": [INDIFFERENT],
    }
    if "cached" in traits:
        with cluster.kubelets.changing("n1") as machine:
            machine.images = [{"names": [container()["image"]], "sizeBytes": 3 << 29}]
    if "busy" in traits:
        cluster.lone_pod(
            "hog",
            "n2",
            containers=[container(cpu="6", memory="24Gi") | {"image": "example.com/hog:1"}],
        )
    if "drawn" in traits:
        pod_spec["affinity"] = drawn_to("n1")
    if "apart" in traits:
        pod_spec["affinity"] = kept_apart("web", required=False)
    cluster.deploy("web", [2, 0], **pod_spec | (UNSTEERABLE if "unsteerable" in traits else {}))


@pytest.mark.parametrize(
    "traits", ["plain", "apart", "apart busy", "cached", "busy", "cached busy", "drawn"]
)
def test_one_steered_eviction_spreads_it(cluster, traits):
    set_up(cluster, traits)
    cluster.spread(steering="SoftTaint")
    cluster.until_balanced()
    assert (cluster.placement("web"), cluster.evictions()) == ([1, 1], 1)
    assert cluster.moves()[0]["status"]["steering"] == {"mode": "SoftTaint", "nodes": ["n1"]}
    wait_for("the taint to go", lambda: STEER["key"] not in cluster.marks())


@pytest.mark.parametrize("traits", ["cached", "busy", "drawn"])
def test_without_steering_the_replacement_goes_back(cluster, traits):
    set_up(cluster, traits)
    cluster.spread(steering="None")
    cluster.until_held("web", "BackingOff")
    assert not [write for write in cluster.writes() if write["objectRef"]["resource"] == "nodes"]


@pytest.mark.parametrize("traits", ["cached busy drawn", "busy unsteerable"])
@pytest.mark.parametrize(("method", "evictions"), [("Evict", 1), ("Surge", 0)])
def test_where_steering_cannot_win_little_is_lost(cluster, traits, method, evictions):
    set_up(cluster, traits)
    originals = cluster.uids("web")
    cluster.spread(method=method, steering="SoftTaint")
    cluster.until_held("web", "BackingOff")
    cluster.until_placed("web", [2, 0])
    assert (cluster.evictions(), len(originals - cluster.uids("web"))) == (evictions, evictions)


def test_moves_in_opposite_directions_take_turns(cluster):
    cluster.nodes(2)
    for number in range(3):
        cluster.deploy(f"left-{number}", [2, 0], affinity=drawn_to("n1"))
        cluster.deploy(f"right-{number}", [0, 2], affinity=drawn_to("n2"))
    cluster.spread(steering="SoftTaint")
    cluster.until_balanced(workloads=6)
    assert cluster.outcomes() == ["Improved"] * 6


def test_anothers_taint_survives_and_ours_goes_with_the_policy(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with cluster.plane.scheduler_paused():
        cluster.spread(steering="SoftTaint")
        wait_for("the eviction", cluster.evictions)
        assert cluster.metric("respread_steered_nodes") == 1
        cluster.edit_node("n1", taints=[THEIRS, STEER])

        cluster.client.delete("PlacementPolicy")

        cluster.until_no_marks()
    assert cluster.client.get("Node", "n1")["spec"]["taints"] == [THEIRS]


def test_a_steering_taint_that_no_record_explains_is_swept_away(cluster):
    cluster.nodes({"taints": [STEER]})
    cluster.until_no_marks()
