"""A failure is survived if every workload keeps serving, or comes back without a person."""

import json

import pytest

from respread.api.v1alpha1.policy_status import FailoverSummary, PolicyStatus
from respread.meta import HOSTNAME, Record
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from respread.survival import damage_of
from respread.survival.capacity import Capacity
from respread.survival.verdicts import judge_policies
from tests.support.snapshot_builder import NOW, World, owned_by
from tests.support.vm_snapshot_builder import VmWorld

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
FENCING = {"fencing": {"redfish": {}}}
PAUSED = {"annotations": {"respread.io/paused-until": "2999-01-01T00:00:00Z"}}


def harms(world):
    damage = damage_of(Capacity(world.snapshot), [world.snapshot.nodes.named("n1")], NOW)
    return [(each.message, each.is_certain) for each in damage.harms]


def verdict(world):
    """True, False or None, as `survived` in the JSON of plan."""
    found = [is_certain for _, is_certain in harms(world)]
    return False if any(found) else None if found else True


def with_a_vm(strategy="Always", **spec):
    world = VmWorld(hosts=3)
    world.change(world.vm("vm", "n1", **spec), run_strategy=strategy)
    return world


def budget(world, allowed, **labels):
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed}
    world.put(kinds.PDB, "shared", spec={"selector": {"matchLabels": labels}}, status=status)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"spread": {}}, "no policy fails it over"),
        ({"failover": {}}, "once a person confirms"),
        ({"failover": {"release": "Never"}}, "never released"),
        ({"failover": FENCING, "mode": "Observe"}, "under Enforce: released once its machine is"),
        ({"failover": FENCING, "metadata": PAUSED}, "is Paused"),
        ({"failover": FENCING | {"maxUnhealthyNodes": 0}}, "more than maxUnhealthyNodes"),
        (
            {"failover": {"fencing": {"redfish": {}, "nodeSelector": {"matchLabels": {"a": "b"}}}}},
            "no fencing for n1",
        ),
        ({"failover": FENCING}, None),
        ({"failover": {"fencing": {"watchdog": {}}}}, None),
        ({"failover": {"release": "AfterTimeout"}}, None),
        ({"failover": {"trustCloudShutdown": True}}, None),
    ],
)
def test_a_vm_survives_only_if_nobody_has_to_release_it(policy, words):
    world, verdicts = with_a_vm(), {}
    world.policy(**policy)
    assert [words in message for message, _ in harms(world)] == [True] * bool(words), harms(world)
    list(judge_policies(world.snapshot, verdicts, NOW))
    assert bool(verdicts["main"].fatal) == bool(words)


def no_fence_works(world):
    summary = FailoverSummary(workloads=1, stranded=0, overridden_by=[], unfenceable_nodes=["n1"])
    world.change(world.snapshot.policies.named("main"), status=PolicyStatus(failover=summary))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (no_fence_works, "no fence level works for n1"),
        (lambda w: w.update_node("n1", unschedulable=True), "a cordoned node is not fenced"),
        (
            lambda w: [w.update_node(name, labels={CONTROL_PLANE: ""}) for name in ("n1", "n2")],
            "allowControlPlane",
        ),
        (lambda w: w.change(w.snapshot.vms.named("vm", "shop"), run_strategy="Manual"), "virtctl"),
        (lambda w: [w.node(name, room={"memory": "1"}) for name in ("n2", "n3")], "enough memory"),
    ],
)
def test_fencing_alone_does_not_bring_a_vm_back(change, words):
    world = with_a_vm()
    world.policy(failover=FENCING)
    change(world)
    assert [words in message for message, _ in harms(world)] == [True]


@pytest.mark.parametrize(("allowed", "survived"), [(False, False), (True, True)])
def test_a_shared_volume_waits_for_a_person_unless_that_is_waived(allowed, survived):
    world = with_a_vm(launcher={"volumes": [{"name": "disk", "nfs": {}}]})
    world.policy(failover={"release": "AfterTimeout", "allowSharedVolumes": allowed})
    assert verdict(world) is survived


@pytest.mark.parametrize(("failover", "passes"), [({}, False), (FENCING, True)])
def test_plan_tells_a_wait_for_a_person_from_one_that_passes(run, monkeypatch, failover, passes):
    monkeypatch.setenv("COLUMNS", "200")
    world = World(nodes=3)
    world.deploy("db", [1, 0, 0], "StatefulSet")
    world.policy(failover=failover | {"workloads": ["StatefulSet"]})
    _, out, _ = run(json.dumps(world.dump()), "plan", "--fail-node=n1", "-f-")
    (row,) = (line for line in out.splitlines() if line.startswith("is stranded"))
    assert row.startswith("is stranded for a while") == passes


def test_a_cluster_with_vms_and_no_failover_exits_1(run):
    code, out, _ = run(json.dumps(with_a_vm().dump()), "plan", "--fail-each=node", "-f-", "-ojson")
    (down,) = json.loads(out)["failures"][0]["staysDown"]
    assert (code, down["kind"], down["name"]) == (1, "VirtualMachine", "vm")


@pytest.mark.parametrize(
    ("placement", "allowed", "survived"),
    [
        ([1, 1, 1], None, True),
        ([1, 1, 0], None, True),
        ([1, 0, 0], None, False),
        ([2, 1, 0], None, None),
        ([2, 1, 0], 1, False),
        ([2, 1, 0], 2, True),
    ],
)
def test_replicas_that_may_vote_need_a_majority_or_their_budgets_word(placement, allowed, survived):
    world = World(nodes=3)
    world.deploy("db", placement, "StatefulSet")
    if allowed is not None:
        budget(world, allowed, app="db")
    assert verdict(world) is survived


def test_a_replica_with_no_place_does_no_harm_while_the_others_serve():
    world = World(nodes=3)
    world.deploy("web", [1, 1, 1], affinity=kept_apart("web", required=True))
    assert verdict(world) is True


def test_a_workload_that_a_more_important_one_pushes_out_stays_down():
    world, large = World(nodes=2), {"containers": [container(cpu="40")]}
    world.deploy("web", [1, 0], priority=9, **large)
    world.deploy("batch", [0, 1], **large)
    assert [message.split(";")[0] for message, _ in harms(world)] == [
        "Deployment shop/batch would stay down"
    ]


@pytest.mark.parametrize(
    ("nodes", "images", "allowed", "survived"),
    [
        ("n1 n2 n3", "mon:1 mon:1 example.com/mon:2", 1, True),
        ("n1 n2 n3", "mon mon mon", 0, False),
        ("n1 n1 n3", "mon mon mon", 1, False),
        ("n1 n2 n3", "mon mon mon", None, False),
        ("n1 n2 n3", "wiki mail chat", 1, False),
        ("n1 n2 n3", "wiki,proxy mail,proxy chat,proxy", 1, False),
        ("n1 n1 n1", "mon mon mon", 3, False),
    ],
    ids=[
        "allowed",
        "not allowed",
        "two on one node",
        "no budget",
        "different programs",
        "only a sidecar in common",
        "all on one node",
    ],
)
def test_pinned_members_of_a_quorum(nodes, images, allowed, survived):
    world = World(nodes=3)
    for name, node, image in zip("abc", nodes.split(), images.split(), strict=True):
        containers = [{"name": "c", "image": each} for each in image.split(",")]
        spec = {"nodeSelector": {HOSTNAME: node}, "containers": containers}
        world.deploy_on(name, [node], labels={"role": "member"}, **spec)
    if allowed is not None:
        budget(world, allowed, role="member")
    assert verdict(world) is survived


@pytest.mark.parametrize(("members", "survived"), [(1, False), (2, False), (3, True)])
def test_etcd(members, survived):
    world = World(nodes=3)
    for node in world.node_names()[:members]:
        world.pod(f"etcd-{node}", node, owned_by("Node", Record(uid=node, name=node), "v1"))
    assert verdict(world) is survived


def test_a_member_that_is_not_ready_is_no_further_loss():
    world = World(nodes=3)
    for name, node in zip("abc", world.node_names(), strict=True):
        world.deploy_on(name, [node], labels={"role": "member"}, nodeSelector={HOSTNAME: node})
    world.change(*world.snapshot.pods_on["n1"], ready_since=None)
    budget(world, 0, role="member")
    assert verdict(world) is True


@pytest.mark.parametrize(
    ("servers", "with_etcd", "survived"),
    [(0, False, True), (1, False, False), (2, False, True), (2, True, False), (3, True, True)],
)
def test_nothing_comes_back_without_a_control_plane(servers, with_etcd, survived):
    world, verdicts = World(nodes=3), {}
    roles = {CONTROL_PLANE: "true"} | (
        {"node-role.kubernetes.io/etcd": "true"} if with_etcd else {}
    )
    for name in world.node_names()[:servers]:
        world.update_node(name, labels=roles)
    world.deploy("web", [1, 0, 0])
    world.spread()
    list(judge_policies(world.snapshot, verdicts, NOW))
    assert (verdict(world), not verdicts["main"].fatal) == (survived, survived)


def test_a_job_that_happens_to_run_does_not_make_a_failure_fatal():
    world, job = World(nodes=3), owned_by("Job", Record(uid="job", name="job"), "batch/v1")
    world.pod("backup", "n1", job, restartPolicy="Never", nodeSelector={HOSTNAME: "n1"})
    assert verdict(world) is True
