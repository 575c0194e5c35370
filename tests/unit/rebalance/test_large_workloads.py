"""One decision holds the event loop, so its work may grow only as fast as the workload does."""

import cProfile
import pstats

import pytest

from respread.api.steering_policy import WORKING
from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container, kept_apart
from tests.support.own_rules import EVERY_RULE, near, prefers, spread_over
from tests.support.snapshot_builder import World

IN_THE_EMPTY_ZONE = {"nodeSelector": {ZONE: "c"}}
SHAPES = {
    "hard spread": {
        "topologySpreadConstraints": spread_over(ZONE, app="it") + spread_over(HOSTNAME, app="it")
    },
    "a broken selector": IN_THE_EMPTY_ZONE,
    "preferences": {"affinity": prefers(ZONE, c=50) | kept_apart("it", required=False)},
    "near itself": {"affinity": near("it", ZONE)},
    "near another": {"affinity": near("other")},
}


def calls_to_decide(nodes, spec, others_spec):
    """The workload has two of three zones, and no node has room for another of its pods."""
    world = World()
    for number in range(nodes):
        world.node(f"n{number}", "abc"[number % 3])
    world.spread(goals=[{"topologyKey": ZONE}], repair=EVERY_RULE)
    world.snapshot.exact_steering = WORKING
    hosts = [f"n{number}" for number in range(nodes) if number % 3 != 2]
    world.deploy_on("other", hosts, **others_spec)
    workload = world.deploy_on("it", hosts * 3, containers=[container(memory="256Gi")], **spec)
    profile = cProfile.Profile()
    assert profile.runcall(world.decide, workload).reason == "DoesNotFit"
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("spec", "others_spec"),
    [*((each, {}) for each in SHAPES.values()), (IN_THE_EMPTY_ZONE, {"affinity": near("it")})],
    ids=[*SHAPES, "needed by another"],
)
def test_three_times_the_replicas_take_about_three_times_the_work(spec, others_spec):
    small, large = (calls_to_decide(nodes, spec, others_spec) for nodes in (120, 360))
    assert large < 4 * small
