"""`spread.repair`. A node has 100 CPUs, and a lone replica may move, as the method is Surge."""

from datetime import timedelta

import pytest

from respread.api import MovePhase, MoveSpec, Outcome, Unmet
from respread.api.steering_policy import WORKING
from respread.meta import HOSTNAME, ZONE
from respread.plan.explanation import explain
from respread.plan.subjects import find_subject
from respread.rebalance.assessments import assessment_of, following
from respread.rebalance.candidate import candidate_of
from respread.rebalance.planners import decide
from respread.rebalance.progress import next_step
from respread.sandbox.samples import container, kept_apart
from respread.workloads import replicas_of
from tests.support.load_snapshot_builder import LoadWorld, moved
from tests.support.own_rules import (
    EVERY_RULE,
    RESERVED,
    apart_from,
    near,
    only_on,
    prefers,
    spread_over,
)
from tests.support.snapshot_builder import NOW, ready

LOOSE = [{"topologyKey": HOSTNAME, "maxSkew": 10}]


def repairing(nodes=3, zones="", **spread):
    spread = {"repair": EVERY_RULE, "load": None, "method": "SurgeOrEvict"} | spread
    world = LoadWorld(0 if zones else nodes, **spread)
    for number, zone in enumerate(zones, 1):
        world.host(f"n{number}", zone=zone)
    world.snapshot.exact_steering = WORKING
    return world


def lone(world, name, node, cpu=1, **spec):
    labels = {"pod-template-hash": "1"}
    return world.deploy_on(
        name, [node], labels=labels, containers=[container(cpu=str(cpu))], **spec
    )


def causes(plan):
    return [move.spec.cause for move in plan.moves]


def held(plan):
    return {each.name: each.reason for each in plan.unmet}


def drifted(rule, **spread):
    world = repairing(zones="aab", goals=LOOSE, **spread)
    if rule == "NodeAffinity":
        lone(world, "web", "n1", nodeSelector={ZONE: "b"})
    elif rule == "NodeTaints":
        world.host("n1", zone="a", taints=[RESERVED])
        world.host("n2", zone="a", taints=[RESERVED])
        lone(world, "web", "n1")
    elif rule == "PodAffinity":
        world.pod("db", "n3", {"labels": {"app": "db"}})
        lone(world, "web", "n1", affinity=near("db"))
    elif rule == "TopologySpread":
        world.app("web", [2, 0, 0], topologySpreadConstraints=spread_over(ZONE, app="web"))
    else:
        lone(world, "web", "n1", affinity=prefers(ZONE, b=1))
    return world


@pytest.mark.parametrize("rule", EVERY_RULE)
def test_a_rule_is_repaired_only_if_it_is_listed(rule):
    plan = drifted(rule, repair=[rule]).plan()
    assert (moved(plan), causes(plan), held(plan)) == ([("web", "n1", "n3")], [rule], {})
    others = drifted(rule, repair=[each for each in EVERY_RULE if each != rule]).plan()
    assert (others.moves, others.unmet) == ([], [])


@pytest.mark.parametrize("rule", EVERY_RULE)
def test_no_rule_needs_exact_steering(rule):
    assert moved(drifted(rule, exact=False).plan()) == [("web", "n1", "n3")]


@pytest.mark.parametrize("spec", [{"nodeSelector": {ZONE: "b"}}, {"affinity": prefers(ZONE, b=1)}])
def test_a_lone_vm_migrates(spec):
    world = repairing(zones="aab")
    world.vm("db", "n1", {}, **spec)
    (move,) = world.plan().moves
    assert (move.spec.method, move.spec.destinations) == ("Migrate", ["n3"])


def test_a_label_that_kubevirt_manages_is_no_rule_of_the_vm():
    world = repairing(nodes=1)
    world.host("n2", labels={"kubevirt.io/schedulable": "true"})
    world.vm("db", "n1", {}, launcher={"nodeSelector": {"kubevirt.io/schedulable": "true"}})
    assert (world.plan().moves, world.plan().unmet) == ([], [])


def test_an_only_replica_is_not_evicted():
    assert held(drifted("NodeAffinity", method="Evict").plan()) == {"web": Unmet.UNMOVABLE}


@pytest.mark.parametrize(
    "taint",
    [
        {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
        {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"},
        {"key": "node.cilium.io/agent-not-ready", "effect": "NoSchedule"},
        {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"},
        RESERVED | {"effect": "PreferNoSchedule"},
        RESERVED | {"effect": "NoExecute"},
    ],
)
def test_these_taints_break_no_rule(taint):
    world = repairing()
    world.host("n1", taints=[taint])
    assert world.decide(lone(world, "web", "n1")) is None


@pytest.mark.parametrize("rule", EVERY_RULE[:3])
def test_the_operator_has_to_see_a_rule_broken_for_stable_for(rule):
    world, last = drifted(rule), None
    for seconds, reason in ((0, Unmet.SETTLING), (59, Unmet.SETTLING), (1, Unmet.MOVING)):
        world.now += timedelta(seconds=seconds)
        candidate = following(candidate_of(world.snapshot, "Deployment/web", world.now), last)
        last = assessment_of(candidate, decide(candidate), last)
        assert last.reason == reason


def test_a_rule_that_cannot_be_repaired_does_not_hold_up_the_spread():
    world = repairing()
    world.host("n4", taints=[RESERVED])
    web = world.app("web", [3, 0, 0, 1])
    pinned = next(pod for pod in replicas_of(world.snapshot, web) if pod.node == "n4")
    world.change(pinned, kept_by="respread.io/do-not-move")
    plan = world.plan()
    assert (causes(plan), held(plan)) == (["Skew"] * 2, {"web": Unmet.UNMOVABLE})
    assert len(plan.unmet[0].misplaced) == 1


def test_a_required_rule_goes_to_the_node_that_needs_no_second_move():
    world = repairing(nodes=4)
    world.host("n1", taints=[RESERVED])
    world.app("web", [1, 1, 0, 0], affinity=prefers(n4=1, n2=5))
    assert moved(world.plan()) == [("web", "n1", "n4")]


def test_a_pile_goes_straight_to_the_preferred_nodes():
    world = repairing(nodes=5)
    world.app("web", [3, 0, 0, 0, 0], affinity=prefers(n1=1, n4=1, n5=1))
    assert sorted(moved(world.plan())) == [("web", "n1", "n4"), ("web", "n1", "n5")]


# Making way.


def blocked_by_a_rival(**spread):
    world = repairing(**spread)
    needy = lone(world, "needy", "n1", affinity=only_on("n2") | apart_from("rival"))
    return world, needy, lone(world, "rival", "n2", affinity=prefers(n2=1))


def test_a_rival_makes_way():
    plan = blocked_by_a_rival()[0].plan()
    assert (moved(plan), held(plan)) == (
        [("rival", "n2", "n3"), ("needy", "n1", "n2")],
        {"rival": Unmet.NO_PREFERRED_ROOM},
    )
    assert plan.moves[0].spec.makes_way_for.nodes == ["n2"]


def test_the_one_pod_that_frees_enough_room_makes_way():
    world = repairing()
    lone(world, "needy", "n1", cpu=40, affinity=only_on("n2"))
    for name, cpu in {"small": 15, "tiny": 10, "enough": 30, "large": 35}.items():
        lone(world, name, "n2", cpu)
    assert [name for name, *_ in moved(world.plan())] == ["enough", "needy"]


def test_a_chain_makes_way_from_its_far_end():
    world = repairing(nodes=4)
    lone(world, "a", "n1", cpu=60, affinity=only_on("n2"))
    lone(world, "b", "n2", cpu=60, affinity=only_on("n2", "n3"))
    lone(world, "c", "n3", cpu=60, affinity=only_on("n3", "n4"))
    assert moved(world.plan()) == [("c", "n3", "n4"), ("b", "n2", "n3"), ("a", "n1", "n2")]


def test_two_rivals_that_would_have_to_swap_stay():
    world = repairing()
    lone(world, "a", "n1", affinity=only_on("n2") | apart_from("b"))
    lone(world, "b", "n2", affinity=only_on("n1"))
    plan = world.plan()
    assert (plan.moves, held(plan)) == ([], dict.fromkeys("ab", Unmet.DOES_NOT_FIT))


def test_nothing_makes_way_unless_the_whole_way_works():
    world = repairing()
    lone(world, "needy", "n1", cpu=80, affinity=only_on("n2"))
    lone(world, "free", "n2", cpu=30)
    world.fixed("n2", cpu=30)
    plan = world.plan()
    assert (plan.moves, held(plan)) == ([], {"needy": Unmet.DOES_NOT_FIT})


def test_a_pod_whose_policy_lacks_the_rule_does_not_make_way():
    world, needy, _ = blocked_by_a_rival()
    selector = {"podSelector": {"matchLabels": {"app": "rival"}}, "priority": 1}
    world.balance("theirs", selector, method="Surge", load=None)
    assert world.decide(needy).reason == Unmet.DOES_NOT_FIT


def test_the_way_is_kept_until_the_pod_has_moved():
    world, needy, rival = blocked_by_a_rival()
    other = lone(world, "other", "n1", affinity=prefers(n2=1))
    move = world.record(world.decide(needy))
    assert next_step(world.snapshot, world.change(move, armed=True), NOW).subject.uid == move.uid
    assert world.decide(needy).reason == Unmet.MOVING
    assert world.decide(other).reason == Unmet.WAITING_FOR_ROOM

    old = world.snapshot.pods.get(move.spec.pod.uid)
    world.relocate(old.uid, "n3")
    world.change(old, deleting=True)
    ended = move.status.replace(phase=MovePhase.SUCCEEDED, finished_at=NOW, holds_slot=False)
    world.change(move, status=ended)
    assert {world.decide(each).reason for each in (needy, rival, other)} == {Unmet.WAITING_FOR_ROOM}

    world.snapshot.remove(old)
    assert world.decide(needy).destinations == ["n2"]
    world.relocate(world.decide(needy).pod.uid, "n2")
    assert world.decide(other).destinations == ["n2"]


def test_a_move_that_makes_way_is_withdrawn_once_the_rule_is_met():
    world, needy, _ = blocked_by_a_rival()
    move = world.record(world.decide(needy))
    world.snapshot.remove(replicas_of(world.snapshot, needy)[0])
    assert world.advance(move).status.message == "the rule is met without this move"


# Pod affinity.


def test_a_companion_comes_to_a_pod_that_cannot_move():
    world = repairing()
    lone(world, "app", "n1", affinity=near("cache") | only_on("n1"))
    lone(world, "cache", "n2")
    plan = world.plan()
    assert (moved(plan), held(plan)) == ([("cache", "n2", "n1")], {})


@pytest.mark.parametrize("whose", ["app", "cache"])
def test_a_pod_and_its_companion_leave_one_after_the_other(whose):
    world = repairing()
    rules = {whose: only_on("n3")}
    lone(world, "app", "n1", affinity=near("cache") | rules.get("app", {}))
    lone(world, "cache", "n1", affinity=rules.get("cache", {}))
    plan = world.plan()
    assert (moved(plan), held(plan)) == ([("cache", "n1", "n3"), ("app", "n1", "n3")], {})


def test_the_node_of_a_pod_that_leads_is_steered_to_and_kept_for_its_follower():
    world = repairing(steering="SoftTaint")
    world.host("n1", taints=[RESERVED])
    world.fixed("n2", cpu=70)
    app = lone(
        world, "app", "n1", cpu=50, affinity=near("cache"), tolerations=[{"key": "reserved"}]
    )
    cache, other = (
        lone(world, "cache", "n1"),
        lone(world, "other", "n2", 20, affinity=prefers(n3=1)),
    )
    move = world.advance(world.record(world.decide(cache)))
    assert (move.spec.destinations, move.status.steering.nodes) == (["n3"], ["n2"])

    world.relocate(move.spec.pod.uid, "n3")
    world.change(move, status=move.status.ended(Outcome.IMPROVED, "", NOW))
    assert world.decide(other).reason == Unmet.WAITING_FOR_ROOM
    world.relocate(world.decide(app).pod.uid, "n3")
    assert world.decide(other).destinations == ["n3"]


def test_a_follower_that_has_to_leave_too_waits_for_the_leaders_move_to_end():
    world = repairing()
    world.host("n1", taints=[RESERVED])
    app, cache = lone(world, "app", "n1", affinity=near("cache")), lone(world, "cache", "n1")
    move = world.record(world.decide(cache))
    old = world.snapshot.pods.get(move.spec.pod.uid)
    world.relocate(old.uid, move.spec.destinations[0])
    world.change(old, deleting=True)
    assert world.decide(app).reason == Unmet.MOVING
    world.change(move, status=move.status.ended(Outcome.IMPROVED, "", NOW))
    assert world.decide(app).destinations == move.spec.destinations


def test_a_companion_stays_if_the_other_could_not_follow():
    world = repairing()
    lone(world, "app", "n1", affinity=near("cache") | only_on("n1"))
    cache = lone(world, "cache", "n1", affinity=only_on("n3"))
    assert "needs it in the same kubernetes.io/hostname" in world.decide(cache).message


def test_pods_that_must_stay_together_cannot_leave_and_it_says_so():
    world = repairing()
    world.host("n1", taints=[RESERVED])
    lone(world, "a", "n1", affinity=near("b"))
    lone(world, "b", "n1", affinity=near("a"))
    plan = world.plan()
    assert plan.moves == []
    assert ["no order of single moves" in each.message for each in plan.unmet] == [True] * 2


def test_two_that_need_each_other_do_not_pass_on_the_way():
    world = repairing()
    a, b = lone(world, "a", "n1", affinity=near("b")), lone(world, "b", "n2", affinity=near("a"))
    world.record(world.decide(a))
    assert not isinstance(world.decide(b), MoveSpec)


@pytest.mark.parametrize("stage", ["terminating in its zone", "pending"])
def test_a_pod_waits_for_its_companions_replacement(stage):
    world = repairing(zones="aab")
    world.pod("db-1", "n3", {"labels": {"app": "db"}})
    web = lone(world, "web", "n1", affinity=near("db", ZONE))
    planned = world.record(world.decide(web))
    metadata = {"labels": {"app": "db"}, "creationTimestamp": NOW.isoformat()}
    if stage == "pending":
        world.pod("db-0", "", metadata)
    else:
        world.change(world.pod("db-0", "n2", metadata), deleting=True)
    assert "which it has to be near" in world.advance(planned).status.message
    assert world.decide(web).reason == Unmet.SETTLING


# Spread constraints and preferred nodes.


@pytest.mark.parametrize("when", ["DoNotSchedule", "ScheduleAnyway"])
def test_a_constraint_counts_the_pods_of_several_workloads(when):
    world = repairing(zones="aabb", goals=LOOSE)
    spec = {
        "labels": {"tier": "web"},
        "topologySpreadConstraints": spread_over(ZONE, when, tier="web"),
    }
    first, second = (world.app(name, [1, 1, 0, 0], **spec) for name in ("first", "second"))
    move = world.record(world.decide(first))
    assert world.decide(second).reason == Unmet.WAITING_FOR_ROOM
    world.snapshot.remove(move)
    assert causes(world.plan()) == ["TopologySpread"] * 2


def test_a_constraint_is_not_repaired_at_the_cost_of_a_goal():
    world = repairing(zones="aaaab")
    world.app("web", [1, 1, 1, 1, 1], topologySpreadConstraints=spread_over(ZONE, app="web"))
    plan = world.plan()
    assert (plan.moves, held(plan)) == ([], {"web": Unmet.NO_HELPFUL_MOVE})


@pytest.mark.parametrize(
    ("spread", "spec"),
    [
        ({}, {}),
        (
            {"goals": LOOSE},
            {"topologySpreadConstraints": spread_over(HOSTNAME, "ScheduleAnyway", app="web")},
        ),
        ({"goals": LOOSE}, {"affinity": kept_apart("web", required=False)}),
    ],
)
def test_a_preferred_node_is_not_worth_a_spread(spread, spec):
    world = repairing(**spread)
    world.app("web", [0, 1, 1], **spec | {"affinity": prefers(n1=1) | spec.get("affinity", {})})
    plan = world.plan()
    assert (len(plan.moves), plan.unmet) == (1, [])


def test_the_most_preferred_node_is_waited_for_while_it_is_not_stable():
    world = repairing()
    web = lone(world, "web", "n3", affinity=prefers(n1=100, n2=50))
    world.host("n1", status=ready(since=NOW))
    assert world.decide(web).reason == Unmet.NODE_NOT_STABLE
    world.now += timedelta(minutes=1)
    assert moved(world.plan()) == [("web", "n3", "n1")]


def test_load_does_not_take_a_pod_off_its_preferred_node():
    world = repairing(nodes=2, load={})
    for name in "abcd":
        lone(world, name, "n2", cpu=20, affinity=prefers(n1=1))
    assert causes(world.plan()) == ["PreferredNodeAffinity"] * 4


def test_explain_names_a_broken_rule_that_the_policy_does_not_list():
    snapshot = drifted("NodeAffinity", repair=[]).snapshot
    found = explain(snapshot, find_subject(snapshot, "deploy/web", None, {}), NOW)
    assert found.message.startswith("its goals are met, but n1 no longer matches")
    assert found.remedy.startswith("add NodeAffinity to spread.repair")


def test_a_misspelt_rule_is_answered_with_the_right_ones():
    _, message = LoadWorld().spread(repair=["NodeAfinity"]).fault
    assert "repair[0]: Input should be 'NodeAffinity', 'NodeTaints'," in message
