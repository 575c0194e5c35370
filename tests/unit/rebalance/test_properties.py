"""What holds for every cluster and every sequence of moves."""

from hypothesis import given, settings
from hypothesis import strategies as st

from respread.api import MoveSpec
from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container, kept_apart
from tests.support.snapshot_builder import World

placements = st.lists(st.integers(0, 4), min_size=2, max_size=6).filter(any)
skews = st.integers(1, 3)
goals = st.lists(
    st.fixed_dictionaries(
        {"topologyKey": st.sampled_from([ZONE, HOSTNAME]), "maxSkew": skews},
        optional={"enoughDomains": st.integers(2, 4)},
    ),
    min_size=1,
    max_size=2,
    unique_by=lambda goal: goal["topologyKey"],
)
TAINT = {"key": "reserved", "effect": "NoSchedule"}


def follow_moves(world, workload, data):
    """Land each move on any of its destinations. Returns the cost before each, and at the end."""
    costs = [world.candidate(workload).balance.cost]
    while isinstance(move := world.decide(workload), MoveSpec):
        world.relocate(move.pod.uid, data.draw(st.sampled_from(move.destinations)))
        costs.append(world.candidate(workload).balance.cost)
        assert costs[-1] < costs[-2]
    return costs


@settings(max_examples=250)
@given(placements, goals, st.booleans(), st.data())
def test_every_move_lowers_the_cost_so_any_sequence_ends(placement, goals, apart, data):
    world = World()
    for number, count in enumerate(placement):
        world.node(
            f"n{number}",
            zone=data.draw(st.sampled_from(["a", "b", "c", None])),
            room={"cpu": count + data.draw(st.integers(0, 3))},
            taints=data.draw(st.sampled_from([[], [], [TAINT]])),
        )
    affinity = kept_apart("web", required=True) if apart else {}
    web = world.deploy("web", placement, containers=[container(cpu="1")], affinity=affinity)
    world.spread(goals=goals)

    follow_moves(world, web, data)

    for name, count in zip(world.node_names(), world.placement(web), strict=True):
        assert count * 1000 <= world.snapshot.nodes.named(name).allocatable["cpu"]


@settings(max_examples=150)
@given(placements, st.sampled_from([ZONE, HOSTNAME]), skews, st.data())
def test_a_single_goal_is_reached_whenever_room_allows(placement, key, max_skew, data):
    world = World()
    zones = [data.draw(st.sampled_from("abc")) for _ in placement]
    domains = zones if key == ZONE else list(range(len(placement)))
    fair_share = -(-sum(placement) // len(set(domains)))
    for number, (count, zone) in enumerate(zip(placement, zones, strict=True)):
        world.node(f"n{number}", zone, room={"cpu": max(count, fair_share)})
    web = world.deploy("web", placement, containers=[container(cpu="1")])
    world.spread(goals=[{"topologyKey": key, "maxSkew": max_skew}])

    follow_moves(world, web, data)

    counts = dict.fromkeys(domains, 0)
    for domain, count in zip(domains, world.placement(web), strict=True):
        counts[domain] += count
    assert max(counts.values()) - min(counts.values()) <= max_skew


@given(st.integers(0, 3), skews, st.data())
def test_a_balanced_workload_gets_no_move(fewest, max_skew, data):
    counts = st.integers(fewest, fewest + max_skew)
    placement = data.draw(st.lists(counts, min_size=1, max_size=6))
    world = World(nodes=len(placement))
    web = world.deploy("web", placement)
    world.spread(goals=[{"topologyKey": HOSTNAME, "maxSkew": max_skew}])
    assert world.decide(web) is None
