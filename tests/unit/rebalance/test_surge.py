import pytest

from respread.api import MovePhase
from respread.api.v1alpha1.podmove import Replacement
from respread.decisions import EvictPod
from respread.meta import ZONE
from respread.rebalance.progress import mark_writes, next_step
from respread.sandbox.samples import container
from respread.state import kinds
from respread.workloads import KINDS
from tests.support.snapshot_builder import NOW, World

HASH = {"pod-template-hash": "abc"}
SIZED = container(cpu="1")
SIZED["resources"]["limits"] = {"memory": "1Gi"}


def crowded(kind="Deployment"):
    world = World(nodes=2)
    return world, world.deploy("web", [2, 0], kind, labels=HASH, containers=[SIZED])


def quota(world, hard, used, **spec):
    world.put(kinds.QUOTA, "team", spec={"hard": hard} | spec, status={"used": used})


def method_or_message(world, web, method):
    world.spread(method=method, workloads=[web.kind])
    decision = world.decide(web)
    return getattr(decision, "method", None) or decision.message


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("StatefulSet", lambda world: None, "only a Deployment"),
        (
            "Deployment",
            lambda w: w.put(kinds.SERVICE, "a", spec={"selector": HASH}),
            "Service a selects",
        ),
        (
            "Deployment",
            lambda w: quota(w, {"requests.cpu": "2500m"}, {"requests.cpu": "2"}),
            "requests.cpu",
        ),
        (
            "Deployment",
            lambda w: quota(w, {"limits.memory": "2Gi"}, {"limits.memory": "2Gi"}),
            "limits.memory",
        ),
        (
            "Deployment",
            lambda w: w.put(
                kinds.PDB,
                "a",
                spec={"selector": {"matchLabels": HASH}},
                status={"disruptionsAllowed": 1},
            ),
            "PodDisruptionBudget a selects",
        ),
    ],
)
def test_surge_refuses_and_surge_or_evict_falls_back(kind, change, words):
    world, web = crowded(kind)
    change(world)
    assert words in method_or_message(world, web, "Surge")
    assert method_or_message(world, web, "SurgeOrEvict") == "Evict"


@pytest.mark.parametrize(
    "strategy",
    [
        {"type": "Recreate"},
        {"rollingUpdate": {"maxSurge": 0}},
        {"rollingUpdate": {"maxSurge": "0%"}},
    ],
)
def test_a_strategy_without_extra_pods_is_respected(strategy):
    world, web = crowded()
    parsed = World().put(KINDS["Deployment"], "web", spec={"strategy": strategy})
    world.change(web, surges=parsed.surges)
    assert "Recreate, or has maxSurge 0" in method_or_message(world, web, "Surge")


def test_a_volume_with_one_writer_is_never_given_a_second():
    world = World(nodes=2)
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    web = world.deploy("web", [2, 0], labels=HASH, volumes=[volume])
    world.put(kinds.PVC, "data", spec={"accessModes": ["ReadWriteOnce"]})
    assert "PVC data" in method_or_message(world, web, "Surge")


@pytest.mark.parametrize(
    ("hard", "spec"),
    [({"cpu": "3"}, {}), ({"pods": "0"}, {"scopes": ["BestEffort"]})],
    ids=["room", "other scope"],
)
def test_a_quota_that_has_room_or_does_not_apply(hard, spec):
    world, web = crowded()
    quota(world, hard, {"cpu": "2"}, **spec)
    assert method_or_message(world, web, "SurgeOrEvict") == "Surge"


def test_a_surge_has_to_fit_with_the_old_pod_still_there():
    world = World()
    for name in ("n1", "n2"):
        world.node(name, "a")
    two_per_zone = {
        "topologyKey": ZONE,
        "maxSkew": 2,
        "minDomains": 2,
        "whenUnsatisfiable": "DoNotSchedule",
    }
    constraint = two_per_zone | {"labelSelector": {"matchLabels": {"app": "web"}}}
    web = world.deploy("web", [2, 0], labels=HASH, topologySpreadConstraints=[constraint])
    assert "topology spread" in method_or_message(world, web, "Surge")
    assert method_or_message(world, web, "SurgeOrEvict") == "Evict"


def surging():
    """The replacement is available on n2, so the old pod is about to be evicted."""
    world, web = crowded()
    world.spread(method="Surge")
    spec = world.decide(web)
    old = world.snapshot.pods.get(spec.pod.uid)
    new = world.change(old, uid="new", node="n2", created=NOW)
    labels = {"app": "web", "respread.io/surge": "abc"}
    old = world.change(old, labels=labels, owner=None, detached_from=web.uid)
    landed = Replacement(name=new.name, uid=new.uid, node="n2")
    move = world.record(spec, phase=MovePhase.SURGING, replacement=landed, requested_at=NOW)
    assert next_step(world.snapshot, move, NOW) == EvictPod(old)
    return world, move, old


@pytest.mark.parametrize("change", ["annotated", "cordoned"])
def test_a_surge_looks_again_before_it_evicts(change):
    world, move, old = surging()
    if change == "annotated":
        world.change(old, kept_by="respread.io/do-not-move")
    else:
        world.node("n2", unschedulable=True)
    assert world.advance(move).status.outcome == "Withdrawn"
    (write,) = mark_writes(world.snapshot, NOW)
    assert (write.subject.uid, write.metadata["labels"]) == ("new", {"respread.io/surge": "extra"})


def test_a_finished_surge_is_not_undone_while_the_watch_catches_up():
    world, move, _ = surging()
    world.change(move, status=move.status.evicted(NOW).replace(phase=MovePhase.SUCCEEDED))
    assert list(mark_writes(world.snapshot, NOW)) == []


@pytest.mark.parametrize("is_ready", [True, False])
def test_under_a_drain_the_extra_pod_is_never_given_up(is_ready):
    world, move, old = surging()
    world.snapshot.remove(move)
    world.change(world.snapshot.pods.get("new"), ready_since=NOW if is_ready else None)
    world.put(kinds.PDB, "web", spec={"selector": {"matchLabels": {"app": "web"}}})
    world.node("n1", unschedulable=True)
    writes = [(type(each), each.subject) for each in mark_writes(world.snapshot, NOW)]
    assert writes == [(EvictPod, old)] * is_ready
