"""The watchdog as a source of proof, and whom the operator arms. Its protocol has its own model."""

import itertools
from collections import Counter
from datetime import timedelta

import pytest
from msgspec.structs import replace

from respread.failover.arming import new_orders
from respread.failover.devices import Power
from respread.failover.fence_checks import fence_report
from respread.failover.members import failover_policy
from respread.failover.witnesses import Witnesses
from respread.meta import ZONE
from respread.survival.stranding import stranded
from respread.watchdog.lease import AgentLease, Device, Orders, Report, Terms
from respread.watchdog.proof import Sighting, wait_for_reset
from tests.support.outage_snapshot_builder import OutageWorld, cordon, status
from tests.support.snapshot_builder import World, ready

DEVICE = Device("iTCO_wdt", timeout=30)
TERMS = Terms("id", "key", 46, {name: f"{name}:1" for name in ("n2", "n3", "n4")})
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


def armed(release="WhenFenced", **fencing):
    world = OutageWorld()
    world.failover(release=release, fencing={"watchdog": {}} | fencing)
    for node in world.snapshot.nodes:
        lease = AgentLease(node.name, "", "", report=Report(node.boot_id, f"{node.name}:1"))
        world.watchdogs[node.name] = Sighting(replace(lease, reported_at=world.now), 0, 0)
        reports(world, node.name, device=DEVICE)
    reports(world, "n1", terms=TERMS, armed=True)
    edit(world, "n1", orders=Orders(TERMS, arm=True))
    return world


def edit(world, name, **changes):
    sighting = world.watchdogs[name]
    world.watchdogs[name] = sighting._replace(lease=replace(sighting.lease, **changes))


def reports(world, name, **changes):
    edit(world, name, report=replace(world.watchdogs[name].lease.report, **changes))


def is_closed(world):
    return world.watchdogs["n1"].lease.is_closed


def witnesses_confirm(world, *names):
    world.watchdogs["n1"] = world.watchdogs["n1"]._replace(read_at=150)
    for name in names or ("n2", "n3"):
        reports(world, name, silences={"id": 150})


def test_the_lease_is_closed_once_after_has_passed_and_the_witnesses_give_the_proof():
    world = armed()
    world.go_down(seconds=169)
    assert not is_closed(world)
    world.wait(1)
    assert (status(world).phase, status(world).waiting_for) == ("Fencing", "Fencing")
    assert (is_closed(world), status(world).watchdog_closed_at) == (True, world.now)
    assert (status(world).fence, world.deleted) == (None, [])

    witnesses_confirm(world)

    assert (status(world).phase, status(world).proof.kind) == ("Released", "Watchdog")
    assert (world.deleted, world.is_tainted) == (["launcher-vm"], True)


def vetoed(world):
    world.vm("precious")
    precious = {"priority": 1, "podSelector": {"matchLabels": {"app": "precious"}}}
    world.failover("careful", mode="Observe", policy=precious)


def fencing(**spec):
    return lambda world: world.failover(fencing={"watchdog": {}} | spec)


NOT_NOW = {
    "in maintenance": cordon,
    "allowControlPlane": lambda world: world.set_labels(CONTROL_PLANE),
    "another remediator": lambda world: world.set_taints(
        [{"key": "remediation.medik8s.io/snr", "effect": "NoSchedule"}]
    ),
    "blocks the fence": vetoed,
    "only observes": lambda world: world.failover(mode="Observe", fencing={"watchdog": {}}),
    "nodeSelector leaves it out": fencing(nodeSelector={"matchLabels": {"a": "b"}}),
    "allowSoftware": lambda world: reports(world, "n1", device=replace(DEVICE, software=True)),
    "allowVirtual": lambda world: reports(world, "n1", device=replace(DEVICE, virtual=True)),
}
NOT_IN_THIS_OUTAGE = {
    "points to the network": lambda world: world.node("n2", status=ready("Unknown")),
    "was not armed: busy": lambda world: reports(world, "n1", armed=False, trouble="busy"),
    "was not armed": lambda world: world.watchdogs.pop("n1"),
    "has booted since": lambda world: reports(world, "n1", boot_id="boot-0"),
    "may have booted unarmed": lambda world: world.wait(46),
}


@pytest.mark.parametrize("words", NOT_NOW | NOT_IN_THIS_OUTAGE)
def test_under_a_guard_the_lease_stays_open(words):
    world = armed()
    (NOT_NOW | NOT_IN_THIS_OUTAGE)[words](world)
    world.go_down()
    assert words in status(world).message
    assert (status(world).phase, status(world).watchdog_closed_at) == ("Stranded", None)


def test_nor_is_it_closed_while_the_kubelet_lives_or_the_operator_is_new():
    world = armed()
    world.set_machine(healthy=False)
    world.wait(200)
    assert (status(world).waiting_for, is_closed(world)) == ("KubeletAlive", False)
    world = armed()
    world.go_down(seconds=160)
    world.restart_operator()
    world.wait(20)
    assert (status(world).waiting_for, is_closed(world)) == ("Settling", False)


@pytest.mark.parametrize("lease_only", [False, True])
def test_a_new_boot_voids_the_proof(lease_only):
    world = armed()
    world.go_down()
    world.boots, world.healthy = 2, False
    world.show_life(lease_only)
    witnesses_confirm(world)
    world.wait(120)
    assert (status(world).waiting_for, world.deleted) == ("NoProof", [])


def test_a_witness_at_another_address_is_another_machine():
    world = armed()
    world.go_down()
    witnesses_confirm(world)
    reports(world, "n3", address="elsewhere:1")
    assert (status(world).proof, world.deleted) == (None, [])


@pytest.mark.parametrize(("release", "deleted"), [("WhenFenced", 0), ("AfterTimeout", 1)])
def test_the_wait_for_witnesses_has_an_end(release, deleted):
    world = armed(release)
    world.go_down()
    witnesses_confirm(world, "n2")
    end = world.settle().until
    assert (end - world.now, world.deleted) == (timedelta(seconds=174.8), [])
    world.wait(175)
    world.settle()
    assert len(world.deleted) == deleted
    assert deleted or "there is no word from n3, n4" in status(world).message


def test_a_machine_that_arms_again_in_the_same_outage_gets_a_whole_new_wait():
    world = armed("AfterTimeout")
    world.cut_off()
    world.boots = 2
    world.set_machine(connected=True, healthy=False)
    world.wait(300)
    reports(world, "n1", boot_id="boot-2", terms=replace(TERMS, id="next"))
    edit(world, "n1", reported_at=world.now)
    world.settle()
    world.cut_off(seconds=60)
    assert (status(world).waiting_for, is_closed(world), world.deleted) == ("Fencing", True, [])


def test_a_device_is_tried_too_and_does_not_delay_the_proof():
    world = armed(redfish={})
    world.go_down()
    assert (status(world).fence.phase, is_closed(world)) == ("Asking", True)
    witnesses_confirm(world)
    assert (status(world).proof.kind, status(world).fence.phase) == ("Watchdog", "CalledOff")
    assert world.deleted == ["launcher-vm"]


def test_after_a_power_on_the_watchdog_proves_nothing():
    world = armed(redfish={}, powerOn="AfterRelease")
    world.cut_off()
    world.work(5)
    assert world.devices[0].commands == [Power.OFF, Power.ON]
    witnesses_confirm(world)
    assert status(world).proof.kind == "Fenced"


# Arming.


def orders(world):
    token = map(str, itertools.count()).__next__
    found = new_orders(world.snapshot, world.watchdogs, token, world.now)
    return {lease.node: each for lease, each in found}


def test_a_node_is_armed_only_if_it_has_a_pod_to_fail_over_and_its_terms_are_kept():
    found = orders(armed())
    assert [name for name, each in found.items() if each.arm] == ["n1"]
    assert (found["n1"].terms, list(found["n2"].wards)) == (TERMS, ["id"])
    assert found["n2"].terms.witnesses.keys() == {"n1", "n3", "n4"}


@pytest.mark.parametrize("words", NOT_NOW)
def test_a_node_that_would_not_be_fenced_is_disarmed(words):
    world = armed()
    NOT_NOW[words](world)
    assert not orders(world)["n1"].arm


def test_a_pause_disarms_until_it_ends():
    world = armed()
    world.change(world.snapshot.policies.named("main"), paused_until=world.now + timedelta(hours=1))
    assert not orders(world)["n1"].arm
    world.now += timedelta(hours=1)
    assert orders(world)["n1"].arm


@pytest.mark.parametrize(
    ("after", "hold", "wait"), [("2m", 46, 145), ("5m", 217, 325), ("10s", 15, 113)]
)
def test_the_hold_is_as_long_as_after_allows(after, hold, wait):
    world = armed()
    world.failover(after=after, fencing={"watchdog": {}})
    terms = orders(world)["n1"].terms
    report = Report("", "", device=DEVICE, terms=terms)
    assert (terms.hold, wait - 1 < wait_for_reset(report) <= wait) == (hold, True)


def test_with_fewer_than_three_nodes_there_is_no_watchdog():
    world = armed()
    world.node("n2", status=ready("Unknown"))
    assert orders(world)["n1"].terms.witnesses.keys() == {"n3", "n4"}
    world.watchdogs["n3"] = world.watchdogs["n3"]._replace(read_at=61)
    assert orders(world)["n1"] == Orders()


@pytest.mark.parametrize(
    ("changes", "part", "words"),
    [
        ({"device": None, "trouble": "it is busy"}, "unfenceable", "it is busy"),
        ({"boot_id": "boot-0"}, "unfenceable", "stopped renewing"),
        ({"armed": False}, "unfenceable", "not armed yet"),
        ({"unheard": ("n2", "n3")}, "unfenceable", "n2 (UDP n2:1), n3"),
        ({"unheard": ("n2",)}, "degraded", "n2 (UDP n2:1)"),
    ],
)
def test_trouble_is_known_before_any_outage(changes, part, words):
    world = armed()
    policy = failover_policy(world.snapshot, "main")
    assert fence_report(world.snapshot, policy, {}, world.watchdogs).working == ["n1"]
    assert fence_report(world.snapshot, policy, {}, None).working == []
    reports(world, "n1", **changes)
    assert words in getattr(fence_report(world.snapshot, policy, {}, world.watchdogs), part)["n1"]


def test_a_higher_policy_that_does_not_use_the_watchdog_is_named():
    world = armed()
    world.vm("precious")
    precious = {"priority": 1, "podSelector": {"matchLabels": {"app": "precious"}}}
    world.failover("bmcs", policy=precious, fencing={"redfish": {}})
    edit(world, "n1", orders=(found := orders(world)["n1"]))
    report = fence_report(
        world.snapshot, failover_policy(world.snapshot, "main"), {}, world.watchdogs
    )
    assert (found.arm, "policy bmcs has a pod there" in report.unfenceable["n1"]) == (False, True)


def nodes_with(labels):
    world = World(nodes=0)
    for number, each in enumerate(labels):
        world.node(f"n{number}", labels=each)
    return list(world.snapshot.nodes)


def test_witnesses_are_in_other_zones_and_share_the_work():
    nodes = nodes_with({ZONE: "abc"[number // 100]} for number in range(300))
    witnesses = Witnesses(nodes)
    for node in nodes:
        zones = Counter(each.labels[ZONE] for each in witnesses.of(node))
        assert (zones[node.labels[ZONE]], zones.total()) == (0, 4)
    assert max(Counter(each.name for node in nodes for each in witnesses.of(node)).values()) < 24


def test_the_other_of_two_zones_has_only_half_of_the_witnesses():
    nodes = nodes_with({ZONE: "ab"[number % 2]} for number in range(12))
    assert Counter(each.labels[ZONE] for each in Witnesses(nodes).of(nodes[0])) == {"a": 2, "b": 2}


@pytest.mark.parametrize(("workers", "count"), [(1, 3), (2, 2), (3, 4), (4, 4), (6, 4)])
def test_at_least_half_of_a_workers_witnesses_are_workers(workers, count):
    nodes = nodes_with([{}] * workers + [CONTROL_PLANE] * 3)
    chosen = Witnesses(nodes).of(nodes[0])
    assert (len(chosen), sum(each in nodes[:workers] for each in chosen)) == (
        count,
        min(workers - 1, 4),
    )


@pytest.mark.parametrize(
    ("failing", "words"),
    [(["n1"], "once its watchdog has reset"), (["n1", "n2", "n3"], "witnesses n2, n3 fail too")],
)
def test_a_prediction_knows_the_witnesses(failing, words):
    world = armed()
    world.failover(maxUnhealthyNodes=3, fencing={"watchdog": {}})
    world.change(world.dead_node, provider="")
    snapshot, nodes = world.snapshot, list(map(world.snapshot.nodes.named, failing))
    ((_, outlook, needs_a_person),) = stranded(snapshot, snapshot.pods_on["n1"], nodes, world.now)
    assert (words in outlook, needs_a_person) == (True, len(failing) > 1)
