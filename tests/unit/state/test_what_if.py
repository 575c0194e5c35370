"""An overlay answers for the changed cluster, and the snapshot beneath stays as it is."""

from msgspec import structs

from respread.meta import Selector
from respread.sandbox.samples import container
from tests.support.snapshot_builder import NAMESPACE, World


def answers(snapshot):
    nodes = ("n1", "n2")
    full = snapshot.free_capacity.short_of("cpu", 3000)
    return (
        [len(snapshot.pods_on[name]) for name in nodes],
        [snapshot.pods.requested_on(name).get("cpu", 0) for name in nodes],
        sorted(pod.node for pod in snapshot.pods.matching(NAMESPACE, Selector())),
        [node.name for node in snapshot.node_index.members(full)],
    )


def test_a_pod_that_is_moved_in_an_overlay():
    world = World()
    for name in ("n1", "n2"):
        world.node(name, room={"cpu": "4"})
    world.deploy("web", [2, 0], containers=[container(cpu="1")])
    before, overlay = answers(world.snapshot), world.snapshot.what_if()

    overlay.put(structs.replace(next(iter(overlay.pods)), node="n2"))

    assert answers(overlay) == ([1, 1], [1000, 1000], ["n1", "n2"], [])
    assert answers(world.snapshot) == before == ([2, 0], [2000, 0], ["n1", "n1"], ["n1"])
