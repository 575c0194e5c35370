from datetime import timedelta

import pytest

from respread.api.steering_policy import WORKING
from respread.decisions import LiftGate
from respread.rebalance.progress import mark_writes, next_step
from respread.sandbox.samples import container, kept_apart
from respread.workloads import replicas_of
from tests.support.snapshot_builder import NOW, World


def granted(placement=(2, 0, 0), kind="Deployment", confirmed=True, **pod_spec):
    world = World(nodes=len(placement))
    world.snapshot.exact_steering = WORKING
    world.spread(workloads=[kind])
    web = world.deploy("web", placement, kind, **pod_spec)
    move = world.change(world.record(world.decide(web)), armed=True, confirmed=confirmed)
    return world, web, move


def recreate(world, pod, name):
    world.snapshot.remove(pod)
    return world.change(pod, uid=f"new {name}", name=name, node="", gated=True, created=NOW)


def nominations(world, now=NOW):
    lifts = (each for each in mark_writes(world.snapshot, now) if isinstance(each, LiftGate))
    return {each.subject.name: each.move and each.move.spec.destinations[0] for each in lifts}


def test_only_one_pod_is_nominated_when_a_sibling_is_lost_too():
    world, web, move = granted()
    world.advance(move)
    first, second = (
        recreate(world, p, n) for p, n in zip(replicas_of(world.snapshot, web), "ab", strict=True)
    )
    assert nominations(world) == {"a": "n2", "b": None}
    world.change(first, gated=False, nominated_node="n2")
    assert nominations(world) == {second.name: None}


def test_a_replacement_that_is_seen_before_its_victims_going_is_still_nominated():
    world, _, move = granted()
    world.advance(move)
    victim = world.snapshot.pods.get(move.spec.pod.uid)
    world.change(victim, uid="new", name="new", node="", gated=True, created=NOW)
    assert nominations(world) == {}
    assert nominations(world, NOW + timedelta(seconds=5)) == {"new": None}
    world.change(victim, deleting=True)
    assert nominations(world) == {"new": "n2"}


def test_in_a_stateful_set_the_replacement_has_the_victims_name():
    world, web, move = granted(kind="StatefulSet")
    world.advance(move)
    sibling, victim = sorted(
        replicas_of(world.snapshot, web), key=lambda p: p.uid == move.spec.pod.uid
    )
    world.change(victim, deleting=True)
    recreate(world, sibling, sibling.name)
    assert nominations(world) == {sibling.name: None}
    recreate(world, victim, victim.name)
    assert nominations(world) == {sibling.name: None, victim.name: "n2"}


@pytest.mark.parametrize(
    ("kind", "seconds", "begins"),
    [
        ("Deployment", 900, True),
        ("Deployment", 3600, False),
        ("StatefulSet", 300, True),
        ("StatefulSet", 400, False),
    ],
)
def test_nothing_is_evicted_whose_replacement_the_gate_would_miss(kind, seconds, begins):
    world, _, move = granted(kind=kind, terminationGracePeriodSeconds=600)
    world.now += timedelta(seconds=seconds)
    assert world.advance(move).status.outcome == (None if begins else "Withdrawn")


def test_a_new_leader_asks_before_it_gives_a_confirmation_up():
    world, _, move = granted(confirmed=False)
    assert next_step(world.snapshot, move, NOW).otherwise is None
    step = next_step(world.snapshot, move, NOW + timedelta(seconds=20))
    assert (step.subject, step.otherwise.outcome) == (move, "Withdrawn")


@pytest.mark.parametrize(
    ("pod_spec", "verdict"),
    [
        ({"affinity": kept_apart("web", required=True)}, "WaitingForRoom"),
        ({"containers": [container(cpu="30")]}, "Nominate"),
    ],
    ids=["repelled", "counted once"],
)
def test_a_nominated_pod_keeps_its_room(pod_spec, verdict):
    world, _, move = granted((2, 0), containers=[container(cpu="30")])
    victim = world.snapshot.pods.get(move.spec.pod.uid)
    world.change(recreate(world, victim, "new"), gated=False, nominated_node="n2")
    decision = world.decide(world.deploy("api", [2, 0], **pod_spec))
    assert (getattr(decision, "reason", None) or decision.steering) == verdict
