"""Small clusters and policies that the tests of several packages start from."""

from respread.state import kinds
from tests.support.load_snapshot_builder import LoadWorld
from tests.support.snapshot_builder import World


def crowded(**options):
    world = World(nodes=2)
    world.spread()
    return world, world.deploy("web", [2, 0], **options)


def freeze(until):
    return {"annotations": {"respread.io/moves-paused-until": until}}


def under_another_pool(policy=None, **spread):
    """The workloads follow `main`, and the nodes `pool`."""
    world = LoadWorld(nodes=3, method="Surge", steering="None")
    for number in range(6):
        world.app(f"app-{number}", [1, 1, 0], cpu=10, labels={"pod-template-hash": "1"})
    nobody = {"priority": 10, "podSelector": {"matchLabels": {"app": "none"}}}
    world.balance("pool", policy=nobody | (policy or {}), **spread)
    return world


def budget(world, name, allowed=0, app="web"):
    spec = {"selector": {"matchLabels": {"app": app}}, "minAvailable": 2}
    world.put(kinds.PDB, name, spec=spec, status={"disruptionsAllowed": allowed})


NIGHTS = [{"schedule": "0 22 * * *", "duration": "8h"}]
