"""Opt-outs, hostPaths, and pods whose fit cannot be predicted."""

from datetime import timedelta

import pytest

from respread.api import MoveSpec, Unmet, timestamp
from respread.plan.explanation import explain
from respread.plan.subjects import find_subject
from respread.sandbox.samples import container
from respread.state import kinds
from respread.workloads import KINDS
from tests.support.snapshot_builder import NAMESPACE, NOW, World
from tests.support.vm_snapshot_builder import BLUE, VmWorld

STAY = {"respread.io/do-not-move": "true"}


def piled(kind="Deployment", **options):
    world = World(nodes=2)
    world.spread(workloads=[kind])
    return world, world.deploy("web", [2, 0], kind, **options)


def annotate(world, kind, name):
    body = world.bodies[kind.name, name]
    body["metadata"]["annotations"] = STAY
    world.snapshot.put(kind.parse(body))


def explained(world, reference):
    return explain(world.snapshot, find_subject(world.snapshot, reference, None, {}), world.now)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_do_not_move_on_a_workload(kind):
    world, _ = piled(kind)
    annotate(world, KINDS[kind], "web")
    found, words = explained(world, f"{kind}/web"), f"belongs to {kind} web, which is annotated"
    assert (found.blocker, words in found.message) == (Unmet.UNMOVABLE, True)


def test_the_copy_that_a_deployment_leaves_on_its_replica_set_counts_for_nothing():
    world, web = piled()
    annotate(world, KINDS["ReplicaSet"], "web")
    assert isinstance(world.decide(web), MoveSpec)


def test_explain_shows_a_namespaces_opt_out_even_if_nothing_has_to_move():
    world = World(nodes=1)
    world.spread()
    world.deploy("web", [2])
    annotate(world, kinds.NAMESPACE, NAMESPACE)
    ((why, pods),) = explained(world, "deploy/web").opt_outs.items()
    assert (why.startswith("belongs to namespace shop"), len(pods)) == (True, 2)


def test_do_not_move_on_a_virtual_machine():
    world = VmWorld(hosts=2)
    for name in "ab":
        world.vm(name, "n1")
    annotate(world, kinds.VM, "b")
    assert world.decide(BLUE).vmi.name == "a"
    annotate(world, kinds.VM, "a")
    assert world.decide(BLUE).reason == Unmet.UNMOVABLE


@pytest.mark.parametrize(
    ("value", "hours"), [("4h", 3), ("1h30m", 0.5), ("30m", 0), ("false", 0), ("-1h", 0)]
)
def test_karpenters_duration_runs_from_the_pods_start(value, hours):
    world, web = piled(annotations={"karpenter.sh/do-not-disrupt": value})
    for (kind, _), body in list(world.bodies.items()):
        if kind == "Pod":
            body["status"]["startTime"] = timestamp(NOW - timedelta(hours=1))
            world.snapshot.put(kinds.POD.parse(body))
    if hours:
        assert world.decide(web).until == NOW + timedelta(hours=hours)
    world.now += timedelta(hours=hours)
    assert isinstance(world.decide(web), MoveSpec)


@pytest.mark.parametrize(
    ("path", "kind", "pins"),
    [
        ("/var/lib/kubelet/plugins/block.example.com", "", False),
        ("/var/lib/k0s/kubelet/plugins_registry/", "Directory", False),
        ("/run/containerd/containerd.sock", "", False),
        ("/run/agent", "Socket", False),
        ("/dev/kvm", "", False),
        ("/dev/dri/card0", "CharDevice", False),
        ("/dev/sdb", "BlockDevice", True),
        ("/dev", "", True),
        ("/var/lib/kubelet", "", True),
        ("/srv/plugins", "", True),
    ],
)
def test_only_a_host_path_that_can_hold_data_pins_a_pod(path, kind, pins):
    mounted = container() | {"volumeMounts": [{"name": "host"}]}
    volume = {"name": "host", "hostPath": {"path": path, "type": kind}}
    world, web = piled(containers=[mounted], volumes=[volume])
    assert isinstance(world.decide(web), MoveSpec) != pins


def test_a_resource_that_no_node_lists_cannot_be_judged():
    world, web = piled(containers=[container(**{"example.com/gpu": "1"})])
    assert world.decide(web).reason == Unmet.CANNOT_JUDGE
    assert (
        explained(world, "deploy/web").fates["n1"].count("whether it fits elsewhere is unknown")
        == 1
    )
    world.node("n1", room={"example.com/gpu": "2"})
    assert "not enough example.com/gpu" in world.decide(web).message
