import json
import shlex

import pytest

from respread.audit import CHECKS, audit
from respread.audit.finding import Risk
from respread.cli.terminal import wrapped_command
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from tests.support.snapshot_builder import NOW, World, hard_spread, ready


def risks(world):
    return [
        finding.risk
        for finding in audit(world.snapshot, (), NOW)
        if finding.risk.severity != "info"
    ]


def zoned(zones):
    world = World()
    for number, zone in enumerate(zones, 1):
        world.node(f"n{number}", zone)
    return world


def test_every_risk_has_one_check():
    assert sorted(risk for check in CHECKS for risk in check.risks) == sorted(Risk)


@pytest.mark.parametrize(
    ("zones", "placement", "expected"),
    [
        ("a", [3], []),
        ("abc", [1, 0, 0], []),
        ("abc", [2, 1, 1], []),
        ("aa", [11, 9], []),
        ("a" * 8, [2, 1, 1, 1, 1, 1, 1, 0], []),
        ("aaaaaa", [3, 3, 0, 0, 0, 0], ["crowded-node"]),
        ("abc", [2, 0, 0], ["all-on-one-node"]),
        ("aab", [1, 1, 0], ["all-in-one-zone"]),
        ("aaa", [3, 1, 0], ["crowded-node"]),
        ("aaab", [1, 1, 1, 1], ["crowded-zone"]),
    ],
)
def test_crowding(zones, placement, expected):
    world = zoned(zones)
    world.deploy("web", placement)
    assert risks(world) == expected


def test_a_broken_hard_spread_constraint():
    world = World(nodes=3)
    world.deploy("web", [2, 2, 0], topologySpreadConstraints=hard_spread())
    assert risks(world) == ["broken-spread-constraint"]


@pytest.mark.parametrize(("policy", "is_strict"), [("Ignore", True), ("Honor", False)])
def test_a_constraint_that_counts_dead_nodes_leaves_replicas_pending(policy, is_strict):
    world = World(nodes=3)
    world.deploy("web", [1, 1, 1], topologySpreadConstraints=hard_spread(nodeTaintsPolicy=policy))
    assert [f.risk for f in audit(world.snapshot, (), NOW)] == ["strict-spread-rule"] * is_strict


def test_an_annotation_silences_only_the_ids_that_it_names():
    world = World(nodes=2)
    web = world.deploy("web", [2, 0])
    world.change(web, audit_ignore="crowded-node, all-on-one-node")
    assert [finding.risk for finding in audit(world.snapshot, (), NOW)] == ["no-spread-rule"]


def test_a_fix_is_quoted_and_warns_of_a_manager():
    world = World(nodes=2)
    world.change(world.deploy("it's; $(web)", [2, 0]), manager="Foo foo")
    fix = audit(world.snapshot, (), NOW)[0].fix
    assert shlex.split(fix.command)[2] == "deployment/it's; $(web)"
    assert "managed by Foo foo, so a direct edit may be reverted" in fix.summary
    wrapped = "\n".join(wrapped_command(fix.command, 60)).replace("\\\n", "")
    assert ["".join(word.split()) for word in shlex.split(wrapped)] == [
        "".join(word.split()) for word in shlex.split(fix.command)
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "local"}}]},
        {"annotations": {"respread.io/do-not-move": "true"}},
        {"labels": {"kubevirt.io": "virt-launcher"}},
        {"containers": [container(cpu="2")]},
    ],
    ids=["volume", "annotated", "launcher", "no room"],
)
def test_no_fix_evicts_or_strands_a_pod_that_cannot_move(options):
    world = World(nodes=1)
    world.node("n2", room={"cpu": "1"})
    world.deploy("web", [2, 0], "StatefulSet", **options)
    world.put(kinds.PDB, "web", spec={"selector": {}})
    findings = audit(world.snapshot, (), NOW)
    assert len(findings) == 3
    assert not any(
        word in f.fix.command for f in findings for word in ("eviction", "DoNotSchedule")
    )


def test_a_budget_that_is_used_up_by_a_pending_pod_names_it():
    world = World(nodes=1)
    world.pod("waiting", "", status=ready("False"))
    world.put(kinds.PDB, "web", spec={"selector": {}}, status={"observedGeneration": 1})
    assert "waiting" in audit(world.snapshot, (), NOW)[0].fix.summary


def test_a_long_path_is_broken_so_that_the_shell_joins_it():
    command = f"kubectl create --raw /api/v1/namespaces/{'n' * 60}/pods/{'p' * 60}/eviction -f -"
    lines = wrapped_command(command, 100)
    assert max(map(len, lines)) <= 100
    assert "\n".join(lines).replace("\\\n", "").split() == command.split()


def test_a_cluster_with_no_ready_node():
    world = World()
    world.node("n1", status=ready("Unknown"))
    world.node("n2", status=ready("False"))
    assert risks(world) == ["no-ready-node"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"topologySpreadConstraints": hard_spread("wbe")}, ["rule-selects-nothing"]),
        ({"topologySpreadConstraints": hard_spread(labelSelector=None)}, ["rule-selects-nothing"]),
        ({"affinity": kept_apart("wbe", required=False)}, ["rule-selects-nothing"]),
        ({"affinity": kept_apart("db", required=True)}, []),
        ({"topologySpreadConstraints": hard_spread()}, []),
    ],
)
def test_a_rule_that_selects_nothing(rule, expected):
    world = World(nodes=3)
    world.deploy("db", [0, 0, 1])
    world.deploy("web", [1, 1, 0], **rule)
    assert risks(world) == expected


@pytest.mark.parametrize(
    ("options", "is_own_doing"),
    [
        ({"affinity": kept_apart("web", required=True)}, True),
        ({"topologySpreadConstraints": hard_spread()}, True),
        ({"topologySpreadConstraints": hard_spread(nodeTaintsPolicy="Honor")}, False),
        ({"topologySpreadConstraints": hard_spread(), "containers": [container(cpu="40")]}, False),
    ],
    ids=["anti-affinity", "constraint", "about to be placed", "no room either"],
)
def test_a_pending_replica_is_blamed_on_its_rule_only_if_that_is_all(options, is_own_doing):
    world = World(nodes=2)
    world.node("n3", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    world.deploy("web", [1, 1, 1], **options)
    world.change(*world.snapshot.pods_on["n3"], node="", ready_since=None)
    assert risks(world) == ["blocked-by-own-rule"] * is_own_doing


def test_a_fix_for_one_namespace_minds_the_room_that_others_take(run):
    world = World(nodes=2)
    world.deploy("web", [2, 0], containers=[container(cpu="30")])
    world.pod("filler", "n2", {"namespace": "other"}, containers=[container(cpu="60")])
    _, out, _ = run(json.dumps(world.dump()), "audit", "-n", "shop", "-f-", "-ojson")
    assert "fits nowhere else" in json.loads(out)["findings"][0]["fix"]["summary"]


def test_a_workload_that_a_rollout_would_take_down_is_spread_by_eviction():
    world = World(nodes=2)
    world.change(world.deploy("web", [2, 0]), recreates=True)
    assert "/eviction" in audit(world.snapshot, (), NOW)[0].fix.command
