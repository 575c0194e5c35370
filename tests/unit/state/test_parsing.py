import pytest

from respread.informer.cache import Informer
from respread.sandbox.samples import container
from respread.workloads import WATCHED, replicas_of
from tests.support.snapshot_builder import World, hard_spread

SIDECAR = {"restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [container(cpu="1"), container(cpu="250m")]}, 1250),
        ({"containers": [container(cpu="1n")]}, 1),
        ({"containers": [{"resources": {"limits": {"cpu": 2}}}]}, 2000),
        ({"containers": [container(cpu="1")], "initContainers": [container(cpu="3")]}, 3000),
        ({"initContainers": [container(cpu="1") | SIDECAR, container(cpu="3")]}, 4000),
        ({"initContainers": [container(cpu="3"), container(cpu="1") | SIDECAR]}, 3000),
        ({"resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "100m"}}, 2100),
    ],
)
def test_what_a_pod_requests(spec, millicores):
    assert dict(World().pod("web", "n1", **spec).needs.requests) == {"cpu": millicores}


def test_pods_that_differ_only_in_their_volumes_or_labels_have_needs_of_their_own():
    world, mounting = World(), container() | {"volumeMounts": [{"name": "a"}]}
    for name, writes in (("a", True), ("b", False)):
        volumes = [{"name": name, "hostPath": {}}]
        pod = world.pod("web", "n1", containers=[mounting], volumes=volumes)
        assert pod.needs.writes_host_path == writes
    rules = hard_spread(matchLabelKeys=["hash"])
    for value in "12":
        pod = world.pod("web", "n1", {"labels": {"hash": value}}, topologySpreadConstraints=rules)
        assert pod.needs.spread[0].selector.matches({"app": "web", "hash": value})


def test_replicas_share_one_copy_of_their_needs():
    world = World(nodes=2)
    first, second = replicas_of(world.snapshot, world.deploy("web", [1, 1]))
    assert first.needs is second.needs


@pytest.mark.parametrize("kind", WATCHED, ids=lambda kind: kind.name)
@pytest.mark.parametrize("body", [{}, {"spec": None}, {"spec": 7, "status": []}], ids=str)
def test_no_odd_object_raises_in_the_informer(kind, body):
    informer = Informer()
    informer.on_event(kind, "ADDED", {"metadata": {"name": "odd", "uid": "1"}} | body)
    informer.on_event(kind, "DELETED", {"metadata": {"name": "odd", "uid": "1"}} | body)
    assert not informer.knows(kind, "1")


@pytest.mark.parametrize("spread", [{"fromTheFuture": True}, {"method": "Teleport"}])
def test_a_policy_from_a_later_version_wins_its_workloads_and_acts_on_nothing(spread):
    world = World(nodes=2)
    web = world.deploy("web", [2, 0])
    world.spread()
    policy = world.policy("newer", priority=1, spread=spread)
    assert f"spec.spread.{next(iter(spread))}" in policy.fault[1]
    assert world.decide(web).reason == "Paused"
