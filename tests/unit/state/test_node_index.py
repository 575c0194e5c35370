import random

import pytest

from respread.sandbox.samples import container
from tests.support.random_clusters import NODES, Dice
from tests.support.snapshot_builder import World


@pytest.mark.parametrize("seed", range(10))
def test_sets_of_nodes_agree_with_asking_each_node(seed):
    dice, world = Dice(random.Random(seed)), World()
    for name in NODES:
        options = dice.node(name)
        world.node(name, room=options.pop("allocatable"), **options)
    for _ in range(30):
        rules = world.pod("probe", "", **dice.newcomer([{}])).needs.node_rules
        expected = [node for node in world.snapshot.nodes if node.takes_pods and rules.admit(node)]
        assert list(world.snapshot.eligible_nodes(rules)) == expected


def test_free_capacity_follows_the_pods():
    world = World(nodes=2)

    def short():
        nodes = world.snapshot.free_capacity.short_of("cpu", 30_000)
        return [node.name for node in world.snapshot.node_index.members(nodes)]

    assert short() == []
    large = world.pod("large", "n1", containers=[container(cpu="40")])
    assert short() == ["n1"]
    world.change(large, node="n2")
    assert short() == ["n2"]
    world.node("n1", room={"cpu": "1"})
    assert short() == ["n1", "n2"]
