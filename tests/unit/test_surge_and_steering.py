from datetime import timedelta

import pytest

from respread.decisions.spread.progress import Evict, next_step
from respread.decisions.spread.steering import MOST_NODES, taint_changes
from respread.decisions.spread.undo import MarkExtra, undo_steps
from respread.decisions.waiting import Wait
from respread.model import kinds
from respread.model.nodes import ZONE
from respread.model.podmove import MovePhase, Replacement
from respread.sandbox.samples import container
from tests.unit.world import NOW, World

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
                kinds.BUDGET,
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
    parsed = World().put(kinds.WORKLOADS["Deployment"], "web", spec={"strategy": strategy})
    world.change(web, surges=parsed.surges)
    assert "Recreate, or has maxSurge 0" in method_or_message(world, web, "Surge")


def test_a_volume_with_one_writer_is_never_given_a_second():
    world = World(nodes=2)
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    web = world.deploy("web", [2, 0], labels=HASH, volumes=[volume])
    world.put(kinds.CLAIM, "data", spec={"accessModes": ["ReadWriteOnce"]})
    assert "claim data" in method_or_message(world, web, "Surge")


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


def advance(world, move):
    return world.change(move, status=next_step(world.snapshot, move, world.now))


def test_steering_is_recorded_first_has_one_turn_at_a_time_and_is_bounded():
    world, web = crowded()
    world.spread()
    first = advance(world, world.record(world.decide(web)))
    second = world.record(world.decide(world.deploy("api", [2, 0])))
    assert [(node.name, add) for node, add in taint_changes(world.snapshot, NOW)] == [("n1", True)]
    assert next_step(world.snapshot, first, NOW) == Wait(NOW + timedelta(seconds=30))
    assert next_step(world.snapshot, second, NOW) == Wait(NOW + timedelta(seconds=1))

    world.node("n1", taints=[{"key": "respread.io/steer", "effect": "PreferNoSchedule"}])
    first = advance(world, first)
    assert isinstance(next_step(world.snapshot, first, NOW), Evict)

    world.now += timedelta(seconds=30)
    assert "ended before" in advance(world, first).status.steering.note
    assert [(node.name, add) for node, add in taint_changes(world.snapshot, NOW)] == [("n1", False)]


def test_past_the_limit_a_move_is_unsteered_and_says_so():
    world = World(nodes=MOST_NODES + 2)
    web = world.deploy("web", [2] + [1] * MOST_NODES + [0])
    world.spread()
    move = advance(world, world.record(world.decide(web)))
    assert (move.status.steering.nodes, "over 50 nodes" in move.status.steering.note) == ([], True)
    assert isinstance(next_step(world.snapshot, advance(world, move), NOW), Evict)


def surging():
    """The replacement is available on n2, so the old pod is about to be evicted."""
    world, web = crowded()
    world.spread(method="Surge")
    spec = world.decide(web)
    old = world.snapshot.pods.get(spec.pod.uid)
    new = world.change(old, uid="new", node="n2", created=NOW)
    labels = {"app": "web", "respread.io/surge": "abc"}
    old = world.change(old, labels=labels, owner=None, released_from=web.uid)
    landed = Replacement(name=new.name, uid=new.uid, node="n2")
    move = world.record(spec, phase=MovePhase.SURGING, replacement=landed, requested_at=NOW)
    assert next_step(world.snapshot, move, NOW) == Evict(old)
    return world, move, old


@pytest.mark.parametrize("change", ["annotated", "cordoned"])
def test_a_surge_looks_again_before_it_evicts(change):
    world, move, old = surging()
    if change == "annotated":
        world.change(old, kept_by="respread.io/do-not-move")
    else:
        world.node("n2", unschedulable=True)
    assert advance(world, move).status.outcome == "Withdrawn"
    assert [type(step) for step in undo_steps(world.snapshot, "shop")] == [MarkExtra]


def test_a_finished_surge_is_not_undone_while_the_watch_catches_up():
    world, move, _ = surging()
    world.change(move, status=move.status.evicted(NOW).but(phase=MovePhase.SUCCEEDED))
    assert list(undo_steps(world.snapshot, "shop")) == []
