"""One replica is tried for all that are alike, and no others are taken for alike."""

import pytest

from respread.rebalance.arbiter.equivalence import EquivalentPods
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from tests.support.snapshot_builder import World, hard_spread


def with_own_labels(world):
    for pod in list(world.snapshot.pods):
        world.change(pod, labels={**pod.labels, "own": pod.name})
    return sorted(pod.name for pod in world.snapshot.pods)


def test_labels_and_nodes_of_their_own_do_not_set_replicas_apart():
    world = World(nodes=5)
    world.spread(workloads=["StatefulSet"])
    db = world.deploy(
        "db", [2, 2, 2, 3, 0], "StatefulSet", topologySpreadConstraints=hard_spread("db")
    )
    with_own_labels(world)
    candidate = world.candidate(db)
    assert len(set(map(EquivalentPods(candidate).likeness, candidate.replicas))) == 2


@pytest.mark.parametrize("by", ["budget", "anti-affinity"])
def test_one_that_is_singled_out_by_its_own_label_blocks_no_other(by):
    world = World(nodes=2)
    world.spread(workloads=["StatefulSet"])
    db = world.deploy("db", [3, 0], "StatefulSet")
    *_, second, newest = with_own_labels(world)
    selector = {"matchLabels": {"own": newest}}
    if by == "budget":
        world.put(kinds.PDB, "one", spec={"selector": selector})
    else:
        rule = kept_apart("db", required=True)
        next(iter(rule["podAntiAffinity"].values()))[0]["labelSelector"] = selector
        world.pod("rival", "n2", affinity=rule)
    assert world.decide(db).pod.name == second


def test_a_node_that_is_made_anew_before_its_old_self_is_gone_counts_once():
    world = World(nodes=2)
    world.spread()
    web = world.deploy("web", [2, 0], containers=[container(cpu="2")])
    world.change(world.node("n2", room={"cpu": "1"}), uid="again", version=999)
    assert world.decide(web).message.endswith("not enough cpu (n2)")
