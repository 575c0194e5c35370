import pytest

from respread.sandbox.samples import kept_apart
from respread.state.selection import keeps_its_standing
from tests.support.snapshot_builder import World


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({"ready_since": None}, True),
        ({"labels": {"app": "web", "beat": "2"}}, True),
        ({"labels": {"app": "web", "tier": "gold"}}, False),
        ({"labels": {"app": "web", "quorum": "east"}}, False),
        ({"labels": {"app": "shop"}}, False),
        ({"deleting": True}, False),
        ({"node": "n2"}, False),
    ],
    ids=["ready", "unread", "policy", "groupBy", "anti-affinity", "deleting", "bound"],
)
def test_which_changes_of_a_pod_can_unbalance_nothing(change, is_kept):
    world = World(nodes=2)
    world.policy(podSelector={"matchLabels": {"tier": "gold"}}, spread={"groupBy": ["quorum"]})
    world.pod("rival", "n1", affinity=kept_apart("web", required=True))
    before = world.pod("web", "n1", {"labels": {"app": "web"}})
    assert keeps_its_standing(world.snapshot, before, world.change(before, **change)) == is_kept
