from respread.plan.failure import fail
from respread.state import kinds
from tests.support.snapshot_builder import NOW, World, owned_by


def test_a_node_failure_is_judged_for_any_kind_of_controller():
    world = World(nodes=2)
    owner = owned_by("Cluster", world.put(kinds.SERVICE, "pg"), "postgresql.example.com/v1")
    for name in ("pg-1", "pg-2"):
        world.pod(name, "n1", owner)
    damage, after = fail(world.snapshot, [world.snapshot.nodes.named("n1")], NOW)
    assert [(e.owner.kind, e.owner.name) for e in damage.lose_every_replica] == [("Cluster", "pg")]
    assert sorted(pod.name for pod in after.pods_on["n2"]) == ["pg-1", "pg-2"]
