"""The audit and the what-if see the pods of any controller."""

import pytest

from respread.audit import audit
from respread.meta import Owner
from respread.plan.failure import fail
from respread.sandbox import samples
from respread.state import kinds
from respread.workloads import replicas_of
from tests.support.snapshot_builder import NOW, World, owned_by, ready
from tests.support.vm_snapshot_builder import custom

DATA = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def findings(world):
    return [each for each in audit(world.snapshot, (), NOW) if each.risk.severity != "info"]


def named(found):
    return [(each.risk, each.kind, each.subject.name) for each in found]


def adopt(world, workload, kind, name):
    return world.change(workload, controller=Owner("example.com/v1", kind, name, name, True))


@pytest.mark.parametrize(
    ("kind", "spec", "is_found"),
    [
        ("Database", {}, True),
        ("Pipeline", {"restartPolicy": "Never"}, False),
        ("DaemonSet", {}, False),
    ],
)
def test_an_operators_pods_on_one_node(kind, spec, is_found):
    world = World(nodes=2)
    for name in ("a", "b"):
        world.pod(name, "n1", custom(kind, "ledger"), **spec)
    found = findings(world)
    assert named(found) == [("all-on-one-node", "Database", "ledger")] * is_found
    assert [(f.fix.command, "in Database ledger" in f.fix.summary) for f in found] == [
        ("", True)
    ] * is_found


@pytest.mark.parametrize(
    ("kind", "evidence"), [("ReplicaSet", "2 of 2"), ("StatefulSet", "StatefulSet web: 2 of 2")]
)
def test_what_a_controller_would_revert_is_neither_named_nor_patched(kind, evidence):
    world = World(nodes=2)
    adopt(world, world.deploy("web", [2, 0], kind), "Canary", "shop")
    found = audit(world.snapshot, (), NOW)
    assert named(found) == [
        ("all-on-one-node", "Canary", "shop"),
        ("no-spread-rule", "Canary", "shop"),
    ]
    assert found[0].evidence.startswith(evidence)
    assert {(each.fix.command, each.fix.manifest) for each in found} == {("", None)}


def launcher(world, name, node, pool=None, **spec):
    vm = world.put(kinds.VM, name, custom("VirtualMachinePool", pool) if pool else {})
    vmi = world.put(
        kinds.VMI,
        name,
        owned_by("VirtualMachine", vm, "kubevirt.io/v1") | {"labels": {"app": "guest"}},
        spec=spec,
    )
    labels = {"labels": {"kubevirt.io": "virt-launcher", "app": "guest"}}
    metadata = owned_by("VirtualMachineInstance", vmi, "kubevirt.io/v1") | labels
    world.pod(f"{name}-on-{node}", node, metadata, restartPolicy="Never", **spec)


def test_vms_that_must_be_apart_are_migrated_and_never_evicted():
    world = World(nodes=2)
    for name in ("a", "b"):
        launcher(world, name, "n1", affinity=samples.kept_apart("guest", required=True))
    found = findings(world)
    assert named(found) == [("broken-anti-affinity", "VirtualMachine", name) for name in "ab"]
    assert found[0].fix.command == "virtctl migrate -n shop a"


def test_a_pool_is_a_workload_and_a_migrating_vm_counts_once():
    world = World()
    for node, zone in (("n1", "a"), ("n2", "a"), ("n3", "b")):
        world.node(node, zone)
    for node in ("n1", "n2"):
        launcher(world, "migrating", node)
    for name in ("a", "b"):
        launcher(world, name, "n3", pool="workers")
    assert named(findings(world)) == [("all-on-one-node", "VirtualMachinePool", "workers")]


@pytest.mark.parametrize(
    ("set_up", "is_stranded"),
    [
        (lambda w: w.pod("broker-0", "n1", custom("PodSet", "broker")), True),
        (lambda w: w.pod("step", "n1", custom("Pipeline", "build"), restartPolicy="Never"), False),
        (lambda w: w.deploy("wiki", [1, 0]), False),
        (lambda w: w.deploy("wiki", [1, 0], **DATA), True),
        (lambda w: w.change(w.deploy("wiki", [1, 0]), recreates=True), True),
    ],
    ids=["custom", "runs to an end", "stateless", "one writer", "Recreate"],
)
def test_what_is_stranded_or_would_be(set_up, is_stranded):
    world = World(nodes=2)
    world.put(kinds.PVC, "data", spec={"accessModes": ["ReadWriteOnce"]})
    set_up(world)
    node = world.node("n1", status=ready("Unknown"))
    assert [each.risk for each in findings(world)] == ["stranded"] * is_stranded
    # Under Recreate only a rollout waits for the old pod, so a failure is survived.
    is_replaced = any(each.recreates for each in world.snapshot.workloads)
    assert len(fail(world.snapshot, [node], NOW)[0].stranded) == (is_stranded and not is_replaced)


def closed_budget(world, name, metadata=None, **labels):
    status = {"observedGeneration": 1, "disruptionsAllowed": 0}
    world.put(kinds.PDB, name, metadata, spec={"selector": {"matchLabels": labels}}, status=status)


@pytest.mark.parametrize(
    ("placement", "metadata", "warns"),
    [([1, 1], None, False), ([1, 0], custom("Database", "ledger"), False), ([1, 0], None, True)],
    ids=["one of several", "owned", "the only replica"],
)
def test_a_budget_that_guards_one_pod(placement, metadata, warns):
    world = World(nodes=2)
    primary, *_ = replicas_of(world.snapshot, world.deploy("db", placement, "StatefulSet"))
    world.change(primary, labels={**primary.labels, "role": "primary"})
    closed_budget(world, "primary", metadata, role="primary")
    assert [each.risk for each in findings(world)] == ["budget-allows-nothing"] * warns


def test_no_fix_deletes_a_guard():
    world = World(nodes=2)
    world.pod("a", "n1", custom("Database", "ledger") | {"labels": {"role": "primary"}})
    world.pod("b", "n2", custom("Database", "ledger"))
    closed_budget(world, "primary", role="primary")
    closed_budget(world, "everything")
    assert {each.subject.name for each in findings(world)} == {"everything"}
