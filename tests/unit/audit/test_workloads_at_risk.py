"""The findings on Pending pods, VMs, budgets, quorums and single replicas."""

from datetime import timedelta

import pytest

from respread.audit import audit
from respread.meta import HOSTNAME, Record
from respread.sandbox.samples import kept_apart
from respread.state import kinds
from tests.support.drain_snapshot_builder import SizedWorld
from tests.support.snapshot_builder import NOW, World, owned_by
from tests.support.usual_stacks import CLUSTER_CRITICAL
from tests.support.vm_snapshot_builder import VmWorld, custom

JOB = owned_by("Job", Record(uid="job", name="report"), "batch/v1")


def findings(world, namespace=None):
    found = audit(world.snapshot, (), NOW, namespace)
    return [each for each in found if each.risk.severity != "info"]


def risks(world):
    return [each.risk for each in findings(world)]


@pytest.mark.parametrize(
    ("cpu", "options", "words"),
    [
        (3, {}, "it lacks 1000m of cpu on n1"),
        (9, {}, "no node could take it: not enough cpu (n1)"),
        (1, {"nodeSelector": {"gpu": "yes"}}, "node selector or affinity does not match"),
        (1, {}, "it seems to fit on n1"),
        (1, {"since": NOW - timedelta(minutes=1)}, None),
        (3, {"metadata": JOB, "restartPolicy": "Never"}, None),
        (9, {"metadata": JOB, "restartPolicy": "Never"}, "no node could take it"),
    ],
)
def test_a_pending_pod(cpu, options, words):
    world = SizedWorld(4)
    world.app("web", "n1", cpu=2)
    world.pending("late", cpu, **options)
    assert [(f.risk, words in f.evidence) for f in findings(world)] == [
        ("unschedulable", True)
    ] * bool(words)
    assert findings(world, "another") == []


@pytest.mark.parametrize(
    ("strategy", "trouble", "hosts", "blocks"),
    [
        ("LiveMigrate", None, 2, False),
        ("LiveMigrate", "device", 2, True),
        ("LiveMigrate", "pinned", 2, True),
        ("LiveMigrate", None, 1, False),
        ("LiveMigrateIfPossible", "device", 2, False),
        ("LiveMigrateIfPossible", "pinned", 2, True),
        ("None", "pinned", 2, False),
    ],
)
@pytest.mark.parametrize("is_the_default", [False, True])
def test_a_vm_that_blocks_a_drain(strategy, trouble, hosts, blocks, is_the_default):
    world, spec = VmWorld(hosts), {"evictionStrategy": strategy}
    if is_the_default:
        world.put(kinds.KUBEVIRT, "kubevirt", spec={"configuration": spec})
    pinned = {"nodeSelector": {HOSTNAME: "n1"}} if trouble == "pinned" else {}
    world.vm("vm", "n1", **pinned, **{} if is_the_default else spec)
    if trouble == "device":
        world.change(world.vmi("vm"), unmigratable="it has a host device")
    assert risks(world) == ["blocks-drain"] * blocks


@pytest.mark.parametrize(
    ("taint", "spec", "is_broken"),
    [
        ("gpu", {}, True),
        ("gpu", {"tolerations": [{"key": "gpu", "operator": "Exists"}]}, False),
        ("gpu", {"nodeName": "n1"}, False),
        ("node.kubernetes.io/unschedulable", {}, False),
    ],
)
def test_a_taint_that_came_after_the_pod(taint, spec, is_broken):
    world = World(nodes=2)
    world.deploy("web", [1, 0], **spec)
    world.node("n1", taints=[{"key": taint, "effect": "NoSchedule"}])
    assert risks(world) == ["broken-node-rule"] * is_broken


def test_a_companion_in_a_namespace_that_was_not_read_is_not_missed():
    world, near = World(nodes=2), kept_apart("db", required=True)["podAntiAffinity"]
    near["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaces"] = ["data"]
    world.deploy("cache", [1, 0], affinity={"podAffinity": near})
    assert risks(world) == []
    world.pod("db", "n2", {"namespace": "data", "labels": {"app": "db"}})
    assert risks(world) == ["broken-pod-affinity"]


@pytest.mark.parametrize(
    ("limit", "phase", "risk"),
    [
        ({"maxUnavailable": 1}, "Running", "budget-cannot-count"),
        ({"minAvailable": "50%"}, "Succeeded", "budget-cannot-count"),
        ({"minAvailable": 3}, "Running", "budget-allows-nothing"),
    ],
)
def test_no_fix_for_a_budget_over_a_job_needs_a_replica_count(limit, phase, risk):
    world = World(nodes=3)
    world.deploy("web", [1, 1, 0])
    status = None if phase == "Running" else {"phase": phase}
    world.pod("report", "n3", JOB | {"labels": {"app": "web"}}, status, restartPolicy="Never")
    spec = {"selector": {"matchLabels": {"app": "web"}}} | limit
    world.put(kinds.PDB, "web", spec=spec, status={"observedGeneration": 1})
    (found,) = findings(world)
    limits = found.fix.manifest["spec"]
    assert (found.risk, limits["maxUnavailable"], limits["minAvailable"] < 3) == (risk, None, True)


@pytest.mark.parametrize("policy", ["Always", "Never", "OnFailure"])
def test_an_operators_guard_whatever_the_restart_policy(policy):
    world, labels = World(nodes=2), {"agent": "n1"}
    world.pod("agent", "n1", custom("Agent", "n1") | {"labels": labels}, restartPolicy=policy)
    spec = {"selector": {"matchLabels": labels}, "minAvailable": 1}
    world.put(kinds.PDB, "agent", spec=spec, status={"observedGeneration": 1})
    assert risks(world) == []


@pytest.mark.parametrize(
    ("nodes", "is_pinned", "expected"),
    [
        ("n1 n2 n3", True, []),
        ("n1 n1 n3", True, ["budget-on-one-node"]),
        ("n1 n1 n1", False, ["all-on-one-node", "budget-on-one-node"]),
    ],
)
def test_members_that_are_owned_separately_are_seen_as_one(nodes, is_pinned, expected):
    world = World(nodes=3)
    for name, node in zip("abc", nodes.split(), strict=True):
        pinned = {"nodeSelector": {HOSTNAME: node}} if is_pinned else {}
        world.deploy_on(name, [node], labels={"role": "member"}, **pinned)
    status = {"observedGeneration": 1, "disruptionsAllowed": 1}
    world.put(
        kinds.PDB, "quorum", spec={"selector": {"matchLabels": {"role": "member"}}}, status=status
    )
    assert [(f.risk, f.subject.name) for f in findings(world)] == [(r, "quorum") for r in expected]


@pytest.mark.parametrize(
    ("name", "placement", "options", "is_found"),
    [
        ("dns", [1, 0], {"labels": {"k8s-app": "kube-dns"}}, True),
        ("gateway", [1, 0], CLUSTER_CRITICAL, True),
        ("gateway", [1, 1], CLUSTER_CRITICAL, False),
        ("gateway", [1], CLUSTER_CRITICAL, False),
        ("dns-autoscaler", [1, 0], CLUSTER_CRITICAL, False),
        ("web", [1, 0], {}, False),
    ],
)
def test_a_critical_single_replica(name, placement, options, is_found):
    world = World(nodes=len(placement))
    world.deploy(name, placement, **options)
    assert risks(world) == ["critical-single-replica"] * is_found
