import json

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from respread.survival import Extent, damage_of_each
from tests.support.snapshot_builder import NOW, World, hard_spread, owned_by, ready

EVICTED = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 5}]


def damage(world, name="n1", extent=Extent.NODE):
    return next(d for each, d in damage_of_each(world.snapshot, extent, NOW) if each.name == name)


def unplaced(world, name="n1"):
    return [(each.pod.labels["app"], each.short) for each in damage(world, name).unplaceable]


def sized(cpu, **more):
    return {"containers": [container(cpu=str(cpu))], **more}


@pytest.mark.parametrize(
    ("kind", "placement", "down", "without_quorum", "is_fatal"),
    [
        ("Deployment", [2, 0, 0], 1, 0, False),
        ("Deployment", [1, 0, 0], 1, 0, False),
        ("Deployment", [2, 1, 0], 0, 0, False),
        ("StatefulSet", [2, 0, 0], 1, 0, True),
        ("StatefulSet", [2, 1, 0], 0, 1, False),
        ("StatefulSet", [2, 1, 1], 0, 1, False),
        ("StatefulSet", [1, 1, 1], 0, 0, False),
        ("StatefulSet", [1, 1, 0], 0, 0, False),
    ],
)
def test_what_is_lost(kind, placement, down, without_quorum, is_fatal):
    world = World(nodes=3)
    world.deploy("web", placement, kind)
    found = damage(world)
    assert (len(found.lose_every_replica), len(found.lose_quorum)) == (down, without_quorum)
    assert found.is_fatal == is_fatal


def test_a_replica_on_a_node_that_is_down_already_saves_nothing():
    world = World(nodes=3)
    world.deploy("db", [1, 1, 0], "StatefulSet")
    world.node("n2", status=ready("Unknown"))
    assert damage(world).is_fatal


@pytest.mark.parametrize(("allowed", "lost"), [(1, [2]), (2, [])])
def test_a_budget_breaks_when_more_is_lost_than_it_allows(allowed, lost):
    world = World(nodes=2)
    world.deploy("web", [2, 2])
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed}
    world.put(kinds.PDB, "web", spec={"selector": {}}, status=status)
    assert [each.lost for each in damage(world).break_budget] == lost


def test_replacements_compete_for_room_and_the_short_resource_is_named():
    world = World(nodes=2)
    world.deploy("web", [2, 1], **sized(30))
    assert unplaced(world) == [("web", ("cpu",))]
    assert len(world.snapshot.pods_on["n1"]) == 2


@pytest.mark.parametrize(("policy", "loser"), [("", "batch"), ("Never", "web")])
def test_an_important_pod_takes_the_room_of_another(policy, loser):
    world = World(nodes=2)
    world.deploy("web", [1, 0], **sized(40, priority=9, preemptionPolicy=policy))
    world.deploy("batch", [0, 1], **sized(40))
    assert unplaced(world) == [(loser, ("cpu",))]


@pytest.mark.parametrize(
    ("rule", "pending"),
    [
        ({"affinity": kept_apart("web", required=True)}, 1),
        ({"topologySpreadConstraints": hard_spread()}, 1),
        ({"topologySpreadConstraints": hard_spread(nodeTaintsPolicy="Honor")}, 0),
    ],
)
def test_a_strict_rule_leaves_a_replica_with_no_place(rule, pending):
    world = World(nodes=3)
    world.deploy("web", [1, 1, 1], **rule)
    assert unplaced(world) == [("web", ())] * pending


def test_a_pod_that_needs_company_follows_it():
    world = World()
    for name in "123":
        world.node(f"n{name}", zone=name)
    near = {"podAffinity": kept_apart("db", ZONE, required=True)["podAntiAffinity"]}
    world.deploy("cache", [1, 0, 0], affinity=near)
    world.deploy("db", [1, 0, 0])
    assert (unplaced(world), len(set(damage(world).landings.values()))) == ([], 1)


@pytest.mark.parametrize(
    ("kind", "tolerations", "words"),
    [
        ("StatefulSet", EVICTED, ["no policy fails it over"]),
        ("Deployment", [{"operator": "Exists"}], ["for ever"]),
        ("Deployment", EVICTED, []),
    ],
)
def test_who_is_stranded(kind, tolerations, words):
    world = World(nodes=2)
    world.deploy("web", [1, 1], kind, tolerations=tolerations)
    assert [why[-len(words[0]) :] for _, why, _ in damage(world).stranded] == words


@pytest.mark.parametrize(
    ("placement", "options", "code", "survived"),
    [
        ([1, 1], {}, 0, [("n1", True), ("n2", True)]),
        ([0, 2], {}, 0, [("n2", True), ("n1", True)]),
        ([1, 1], sized(40), 0, [("n1", True), ("n2", True)]),
        ([0, 2], {"nodeSelector": {HOSTNAME: "n2"}}, 1, [("n2", False), ("n1", True)]),
        ([0, 1], {"schedulerName": "other"}, 2, [("n2", None), ("n1", True)]),
    ],
)
def test_the_worst_comes_first_and_sets_the_exit_code(run, placement, options, code, survived):
    world = World(nodes=2)
    world.deploy("web", placement, **options)
    exited, out, _ = run(json.dumps(world.dump()), "plan", "--fail-each=node", "-f-", "-ojson")
    assert [(each["node"], each["survived"]) for each in json.loads(out)["failures"]] == survived
    assert exited == code


def test_zones_cannot_fail_where_there_are_none(run):
    world = World(nodes=2)
    world.deploy("web", [1, 1])
    code, _, err = run(json.dumps(world.dump()), "plan", "--fail-each=zone", "-f-")
    assert (code, ZONE in err) == (2, True)


def test_preemption_frees_no_host_port():
    world = World(nodes=2)
    listening = container(cpu="20") | {"ports": [{"hostPort": 80}]}
    world.deploy("ingress", [1, 1], containers=[listening], priority=9)
    world.deploy("batch", [0, 1], **sized(40))
    assert [app for app, _ in unplaced(world)] == ["ingress"]


def test_a_pod_in_doubt_takes_its_room_once():
    world = World()
    for name in ("n1", "n2"):
        world.node(name, zone="a")
    near = {"podAffinity": kept_apart("web", ZONE, required=True)["podAntiAffinity"]}
    world.deploy("web", [1, 1], affinity=near, schedulerName="other")
    world.deploy("db", [1, 1], "StatefulSet")
    assert [each.is_certain for each in damage(world).unplaceable] == [False]


def test_vms_whose_owners_are_not_in_the_input_are_never_survived(run):
    world = World(nodes=2)
    owner = owned_by(kinds.VMI.name, world.put(kinds.SERVICE, "vm"), "kubevirt.io/v1")
    world.pod("launcher", "n1", owner | {"labels": {"kubevirt.io": "virt-launcher"}})
    code, out, err = run(json.dumps(world.dump()), "plan", "--fail-each=node", "-f-", "-ojson")
    assert (code, "no virtualmachineinstances in the input" in err) == (1, True)
    assert [each["survived"] for each in json.loads(out)["failures"]] == [False, None]
