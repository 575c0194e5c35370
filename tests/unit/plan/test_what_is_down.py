"""One workload is broken in each known way, among healthy ones, and no report calls it fine."""

import json
import random
from datetime import timedelta

import pytest

from respread.api import timestamp
from respread.audit import audit
from respread.availability import PATIENCE, down_in
from respread.availability.reports import report_of
from respread.meta import HOSTNAME
from respread.meta.objects import Condition
from respread.plan.explanation import explain
from respread.plan.overview import availability_in, overview
from respread.plan.subjects import find_subject
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from respread.workloads import replicas_of
from tests.support.policy_statuses import write_status
from tests.support.snapshot_builder import NAMESPACE, NOW, YESTERDAY, ready
from tests.support.vm_snapshot_builder import VmWorld, custom

BROKE_AT = NOW - timedelta(hours=1)
EVERY_KIND = ["Deployment", "StatefulSet", "VirtualMachine", "Ledger.example.com"]
REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
PENDING = {"conditions": [REFUSED | {"lastTransitionTime": timestamp(BROKE_AT)}]}
HUGE = {"containers": [container(memory="70Gi")]}


def healthy(seed):
    """Returns the world, and a node for the workload that is to be broken."""
    dice, world = random.Random(seed), VmWorld(hosts=4 + seed % 3)
    home, *others = dice.sample(world.node_names(), len(world.node_names()))
    for number in range(dice.randint(1, 4)):
        kind = dice.choice(EVERY_KIND[:2])
        world.deploy_on(f"other-{number}", dice.sample(others, dice.randint(1, 3)), kind)
    running_vm(world, "other-vm", others[0])
    spread = {"workloads": EVERY_KIND, "repair": ["NodeAffinity", "NodeTaints", "PodAffinity"]}
    sections = {"spread": spread, "failover": {"workloads": EVERY_KIND}}
    world.policy(
        **dice.choice([sections, {"spread": spread}]), mode=dice.choice(["Enforce", "Observe"])
    )
    return world, home


def running_vm(world, name, node, strategy="Always", **options):
    world.change(world.vm(name, node, **options), run_strategy=strategy)


def set_status(world, prefix, status, **spec):
    for kind, name in list(world.bodies):
        if kind == "Pod" and name.startswith(prefix):
            body = world.bodies[kind, name]
            world.put(kinds.POD, name, body["metadata"], spec=body["spec"] | spec, status=status)


def unready(**state):
    return ready("False", BROKE_AT) | {"containerStatuses": [{"name": "app", "state": state}]}


def die(world, node):
    world.update_node(node, status=ready("Unknown", BROKE_AT))


def vm_on_a_dead_node(world, home):
    running_vm(world, "it", home)
    die(world, home)


def vm_that_fits_nowhere(world, home):
    running_vm(world, "it", home, launcher=HUGE)
    set_status(world, "it-", PENDING, nodeName="")
    world.change(world.vmi("it"), phase="Scheduling", node="")


def vm_whose_launcher_has_failed(world, home, strategy="Manual"):
    running_vm(world, "it", home, strategy)
    set_status(world, "it-", unready(terminated={"reason": "OOMKilled"}) | {"phase": "Failed"})


def vm_that_has_failed(world, home):
    running_vm(world, "it", home, "Once")
    world.snapshot.remove(*world.snapshot.pods_on[home])
    world.change(world.vmi("it"), phase="Failed", since=BROKE_AT)


def replica_on_a_dead_node(world, home):
    world.deploy_on("it", [home], "StatefulSet")
    die(world, home)


def operators_pod_on_a_dead_node(world, home):
    world.change(world.pod("it-0", home, custom("Ledger", "it")), deleting=True)
    die(world, home)


def tolerates_a_dead_node(world, home):
    world.deploy_on("it", [home], tolerations=[{"operator": "Exists"}])
    die(world, home)


def replacement_fits_nowhere(world, home):
    web = world.deploy_on("it", [home], nodeSelector={HOSTNAME: home})
    (old,) = replicas_of(world.snapshot, web)
    world.change(old, deleting=True)
    evicted_at = BROKE_AT + timedelta(minutes=5)
    later = dict.fromkeys(("created", "unschedulable_since", "unready_since"), evicted_at)
    world.change(old, uid="new", name="it-new", node="", ready_since=None, **later)
    die(world, home)


def crash_loop(world, home):
    world.deploy_on("it", [home])
    set_status(world, "it-", unready(waiting={"reason": "CrashLoopBackOff"}))


def never_ready(world, home):
    world.deploy_on("it", [home])
    set_status(world, "it-", unready())


def over_quota(world, home):
    web = world.deploy_on("it", [home])
    world.snapshot.remove(*replicas_of(world.snapshot, web))
    failure = Condition("ReplicaFailure", message="exceeded quota", last_transition_time=BROKE_AT)
    world.change(web, creation_failure=failure)


DOWN = [
    (vm_on_a_dead_node, "vm/it", "Stranded", "which is not Ready", "stranded"),
    (vm_that_fits_nowhere, "vm/it", "Unschedulable", "not enough memory", "unschedulable"),
    (vm_whose_launcher_has_failed, "vmi/it", "Failing", "(OOMKilled); it will not restart", None),
    (lambda w, n: vm_whose_launcher_has_failed(w, n, "Always"), "vm/it", "NoPod", "yet to", None),
    (vm_that_has_failed, "vm/it", "Failing", "runStrategy is Once", None),
    (replica_on_a_dead_node, "sts/it", "Stranded", "which is not Ready", "stranded"),
    (operators_pod_on_a_dead_node, "ledger/it", "Stranded", "which is not Ready", "stranded"),
    (tolerates_a_dead_node, "deploy/it", "Stranded", "tolerates an unreachable", "stranded"),
    (replacement_fits_nowhere, "deploy/it", "Unschedulable", "node selector", "unschedulable"),
    (crash_loop, "deploy/it", "Failing", "CrashLoopBackOff", None),
    (never_ready, "deploy/it", "NotReady", "is not Ready on", None),
    (over_quota, "deploy/it", "NoPod", "exceeded quota", None),
]


def explained(world, reference):
    return explain(
        world.snapshot, find_subject(world.snapshot, reference, NAMESPACE, {}), world.now
    )


def risks(world):
    return {each.risk for each in audit(world.snapshot, (), NOW) if each.risk.severity != "info"}


def conditions(world, *workloads):
    return {each.type: each for each in write_status(world, workloads).conditions}


def urgent(world):
    return [item for item in overview(world.snapshot, world.now) if item.needs_a_person]


@pytest.mark.parametrize("seed", range(6))
def test_the_healthy_ones_are_called_fine(seed):
    world, _ = healthy(seed)
    assert (conditions(world)["Available"].status, urgent(world)) == ("True", [])
    assert (risks(world), list(down_in(world.snapshot, NOW))) == (set(), [])
    assert explained(world, "vm/other-vm").standing.availability.state == "Up"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("breaks", "reference", "reason", "words", "risk"), DOWN)
def test_a_workload_that_is_down(seed, breaks, reference, reason, words, risk):
    world, home = healthy(seed)
    breaks(world, home)

    found = explained(world, reference)
    state, trouble = found.standing.availability.state, found.standing.availability.trouble
    assert (state, trouble.reason, trouble.since) == ("Down", reason, BROKE_AT)
    assert words in trouble.message
    assert "goals are met" not in found.message
    assert "spread.workloads" not in (found.remedy or "")

    assert [unit.name for unit, _ in down_in(world.snapshot, NOW)] == ["it"]
    assert risks(world) == {risk} - {None}

    available = conditions(world)["Available"]
    assert (available.reason, available.message.endswith("shop/it")) == ("WorkloadsDown", True)
    (listed,) = availability_in(world.snapshot).worst
    assert (listed.name, listed.reason, listed.since) == ("it", reason, BROKE_AT)
    assert any("shop/it" in item.subject + item.message for item in urgent(world))


@pytest.mark.parametrize("phase", ["Running", "Failed"])
def test_a_vm_is_not_down_since_it_began_to_run(phase):
    world = VmWorld(hosts=1)
    running_vm(world, "it", "n1")
    began = {"phase": "Running", "phaseTransitionTimestamp": timestamp(YESTERDAY)}
    status = {"phase": phase, "nodeName": "n1", "phaseTransitionTimestamps": [began]}
    parsed = world.put(kinds.VMI, "another", status=status)
    world.change(world.vmi("it"), phase=phase, since=parsed.since)
    world.change(*world.snapshot.pods, finished=True)
    found = explained(world, "vm/it").standing.availability
    assert (found.state, found.trouble.since) == ("Down", None)


def near(app):
    return {"podAffinity": kept_apart(app, required=True)["podAntiAffinity"]}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("copies", "spec", "risk"),
    [
        (2, {}, "all-on-one-node"),
        (2, {"affinity": kept_apart("it", required=True)}, "broken-anti-affinity"),
        (1, {"nodeSelector": {"dongle": "yes"}}, "broken-node-rule"),
        (1, {"affinity": near("other-0")}, "broken-pod-affinity"),
    ],
)
def test_a_workload_that_serves_in_the_wrong_place(seed, copies, spec, risk):
    world, home = healthy(seed)
    web = world.deploy_on("it", [home] * copies, **spec)
    assert risk in risks(world)
    assert conditions(world, web)["Balanced"].status == "False"
    status = world.snapshot.policies.named("main").status
    assert [each.name for each in status.spread.worst] == ["it"]
    assert "goals are met" not in explained(world, "deploy/it").message


@pytest.mark.parametrize(
    ("replicas", "status", "listed_after", "urgent_after"),
    [
        (1, unready(), timedelta(), PATIENCE),
        (1, unready(waiting={"reason": "ImagePullBackOff"}), timedelta(), timedelta()),
        (2, unready(), PATIENCE, None),
        (2, unready(waiting={"reason": "ImagePullBackOff"}), timedelta(), None),
        (2, PENDING, timedelta(), PATIENCE),
    ],
)
def test_when_a_trouble_is_listed_and_needs_a_person(replicas, status, listed_after, urgent_after):
    world = VmWorld(hosts=2)
    world.policy(failover={})
    web = world.deploy_on("it", ["n1", "n2"][:replicas])
    first = min(pod.name for pod in replicas_of(world.snapshot, web))
    set_status(world, first, status, **{"nodeName": ""} if status is PENDING else {})
    for lasted in (timedelta(), PATIENCE - timedelta(seconds=1), PATIENCE, timedelta(days=1)):
        world.now = BROKE_AT + lasted
        assert bool(write_status(world).availability.worst) == (lasted >= listed_after)
        assert bool(urgent(world)) == (urgent_after is not None and lasted >= urgent_after)


@pytest.mark.parametrize(
    ("strategy", "phase"), [("Halted", None), ("Manual", None), ("RerunOnFailure", "Succeeded")]
)
def test_a_vm_that_was_shut_down_is_not_down(strategy, phase):
    world = VmWorld(hosts=1)
    running_vm(world, "it", "n1", strategy)
    world.snapshot.remove(*world.snapshot.pods)
    world.change(world.vmi("it"), phase=phase) if phase else world.snapshot.remove(world.vmi("it"))
    assert explained(world, "vm/it").standing.availability.state == "Stopped"
    assert write_status(world).availability.workloads == 0


@pytest.mark.parametrize("said", ["CrashLoopBackOff", "DataVolumeError"])
def test_a_vm_that_cannot_start_is_down_although_it_has_no_vmi(said):
    world = VmWorld(hosts=1)
    running_vm(world, "it", "n1", "RerunOnFailure")
    world.snapshot.remove(*world.snapshot.pods)
    world.snapshot.remove(world.vmi("it"))
    world.change(world.snapshot.vms.named("it", NAMESPACE), printable_status=said)
    assert said in explained(world, "vm/it").standing.availability.trouble.message
    assert write_status(world).availability.down == 1


@pytest.mark.parametrize(
    ("replaced_after", "unready_after", "down_after"),
    [(300, 300, 0), (300, 86400, 86400), (86400, 86400, 86400)],
    ids=["the replacement never ran", "it ran for a day", "a pod of a later day"],
)
def test_a_dead_node_dates_only_the_trouble_that_it_caused(
    replaced_after, unready_after, down_after
):
    world, died = VmWorld(hosts=2), NOW - timedelta(days=2)
    web = world.change(world.deploy_on("it", ["n1", "n2"]), wanted=1)
    old, new = sorted(world.snapshot.pods, key=lambda pod: pod.node)
    world.node("n1", status=ready("Unknown", died))
    world.change(old, deleting=True, ready_since=None, unready_since=died)
    created, unready = (died + timedelta(seconds=s) for s in (replaced_after, unready_after))
    world.change(new, created=created, ready_since=None, unready_since=unready)
    world.policy(spread={})
    assert report_of(world.snapshot, web.uid, None, NOW).began == died + timedelta(0, down_after)


def test_a_refused_replica_is_listed_at_once_and_its_time_is_not_downtime():
    world = VmWorld(hosts=2)
    world.policy(spread={})
    web = world.deploy_on("it", ["n1", "n2"])
    refusal = Condition(type="ReplicaFailure", status="True", last_transition_time=NOW)
    world.change(web, creation_failure=refusal)
    first, second = replicas_of(world.snapshot, web)
    world.snapshot.remove(first)
    short = report_of(world.snapshot, web.uid, None, NOW)
    assert (short.found.state, short.found.deadline) == ("Degraded", NOW + PATIENCE)
    world.snapshot.remove(second)
    later = NOW + timedelta(hours=1)
    assert report_of(world.snapshot, web.uid, short, later).began == later


def test_a_pod_that_was_evicted_long_ago_dates_nothing():
    world = VmWorld(hosts=1)
    (pod,) = replicas_of(world.snapshot, web := world.deploy_on("it", ["n1"]))
    world.change(pod, finished=True, failure="Evicted", ready_since=None, unready_since=YESTERDAY)
    world.policy(spread={})
    assert report_of(world.snapshot, web.uid, None, NOW).began == NOW


def test_a_vm_on_a_dead_node_in_maintenance_is_promised_no_fence():
    world = VmWorld(hosts=3)
    running_vm(world, "it", "n1")
    world.policy(failover={"fencing": {"redfish": {}}})
    world.node("n1", status=ready("Unknown", BROKE_AT), unschedulable=True)
    assert explained(world, "vm/it").standing.availability.trouble.reason == "Stranded"


def test_a_dump_without_replica_sets_does_not_show_a_deployment_down(run):
    world = VmWorld(hosts=2)
    world.deploy_on("it", ["n1", "n2"])
    dump = json.dumps([each for each in world.dump() if each["kind"] != "ReplicaSet"])
    code, out, _ = run(dump, "explain", "deploy/it", "-n", NAMESPACE, "-f-", "-ojson")
    assert (code, json.loads(out)["availability"]["state"]) == (2, "Unknown")
    assert json.loads(run(dump, "audit", "-f-", "-ojson")[1])["down"] == []


def test_a_workload_whose_pods_keep_being_replaced_is_down_since_the_first():
    world = VmWorld(hosts=1)
    (pod,) = replicas_of(world.snapshot, web := world.deploy_on("it", ["n1"]))
    last = None
    for since in (YESTERDAY, NOW):
        world.change(pod, ready_since=None, unready_since=since)
        last = report_of(world.snapshot, web.uid, last, NOW)
    assert last.began == YESTERDAY


def test_what_enforce_would_do_is_told_under_an_observing_policy():
    world = VmWorld(hosts=3)
    running_vm(world, "it", "n1")
    world.policy(mode="Observe", failover={"fencing": {"redfish": {}}})
    found = explained(world, "vm/it")
    assert "under Enforce: released once its machine is fenced" in found.fates["n1"]
    assert found.failover.name == "main"
