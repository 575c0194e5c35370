"""VMs are spread by live migration."""

import json

import pytest

from respread.sandbox import samples
from respread.sandbox.kubevirt.objects import MIGRATION
from respread.sandbox.waiting import wait_for
from tests.support.crash_injection import killed_after_every_write
from tests.support.vm_helpers import VirtualMachines, on

BLUE = "cluster=blue"


def test_six_vms_are_spread_in_four_migrations_and_another_vendor_gets_none(cluster, vms):
    vms.hosts((), (), (), ("AMD", "EPYC"))
    vms.start(on("n1", "abcdef"))
    uids = vms.uids()

    vms.spread()

    cluster.until_balanced()
    assert (vms.placement(), cluster.outcomes()) == ([2, 2, 2, 0], ["Improved"] * 4)
    assert (vms.uids(), vms.writes_to_migrations()) == (uids, ["create"] * 4)
    assert (cluster.eviction_attempts(), cluster.kubelets.overlaps) == ([], [])
    assert not {each["objectRef"]["resource"] for each in cluster.writes()} & {"pods", "nodes"}
    assert cluster.metric("respread_moves_total", method="Migrate", outcome="Improved") >= 4


def test_a_vm_that_has_migrated_is_not_tied_to_that_node(cluster, vms):
    vms.hosts((), ("Intel", "Icelake", "Skylake"))
    vms.start({"a": "n1", "b": "n2"})
    vms.migrate_by_hand("theirs", "a", "n2")
    vms.until_placed([0, 2])

    vms.spread()

    cluster.until_balanced()
    assert vms.migrated() == [("a", "Improved")]  # The other started on a newer CPU.
    assert vms.migrations()["theirs"] == "Succeeded"


def test_vms_without_an_owner_in_common_are_taken_apart_by_their_rule(cluster, vms):
    vms.hosts(4)
    affinity = samples.kept_apart("control-plane", required=True)
    term = affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]
    term["labelSelector"] = {"matchLabels": {"cluster": "blue"}}
    vms.kubevirt.configure(migrations={"parallelOutboundMigrationsPerNode": 5})
    vms.start(on("n1", "abc"), affinity=affinity)
    assert {each["id"] for each in cluster.audit("-n", cluster.namespace)} == {
        "broken-anti-affinity"
    }

    vms.spread(groupBy=None)

    wait_for("two migrations", lambda: cluster.outcomes().count("Improved") == 2)
    cluster.until_balanced(workloads=3)
    assert sorted(vms.placement()) == [0, 1, 1, 1]
    assert [move["spec"]["cause"] for move in cluster.moves()] == ["BrokenAntiAffinity"] * 2


def test_a_replica_set_is_a_workload_and_its_budget_is_no_obstacle(cluster, vms):
    vms.hosts(2)
    vms.start_replica_set("workers", [2, 0])
    cluster.budget("workers", minAvailable=2)
    vms.spread(groupBy=None)
    cluster.until_balanced()
    (move,) = cluster.moves()
    assert move["spec"]["workload"]["kind"] == "VirtualMachineInstanceReplicaSet.kubevirt.io"
    assert vms.placement() == [1, 1]


def test_one_that_always_fails_backs_off_and_its_siblings_move(cluster, vms):
    vms.hosts(2)
    vms.handlers.unmigratable.add("b")
    vms.handlers.failing.add("c")
    vms.start(on("n1", "a"))
    vms.start(on("n1", "bc"))

    vms.spread()

    cluster.until_balanced()
    assert vms.migrated() == [("c", "MigrationFailed"), ("a", "Improved")]
    vms.start(on("n1", "d"), nodeSelector={"kubernetes.io/hostname": "n1"})
    assert "the migration failed" in cluster.until_held(BLUE, "BackingOff")
    assert (len(cluster.moves()), vms.placement()) == (2, [3, 1])


def test_those_that_cannot_go_say_why(cluster, vms):
    vms.hosts(2)
    vms.handlers.unmigratable.update("ab")
    vms.start(on("n1", "ab"))
    vms.spread()
    assert "its disk is not shared" in cluster.until_held(BLUE, "CannotMigrate")

    with cluster.kubelets.changing("n2") as machine:
        machine.allocatable["devices.kubevirt.io/kvm"] = "0"
    vms.start(on("n1", "c"))
    assert "not enough devices.kubevirt.io/kvm" in cluster.until_held(BLUE, "DoesNotFit")
    assert (cluster.moves(), cluster.eviction_attempts()) == ([], [])


def test_a_stuck_migration_is_withdrawn(cluster, vms):
    vms.hosts(2)
    vms.handlers.stalling.add("b")
    vms.start(on("n1", "ab"), terminationGracePeriodSeconds=0)
    vms.spread(moveTimeout="6s")
    vms.until_placed([1, 1])
    cluster.until_balanced()
    assert vms.migrated() == [("b", "TimedOut"), ("a", "Improved")]
    assert vms.writes_to_migrations() == ["create", "delete", "create"]


def test_it_leaves_room_for_a_drain_and_others_migrations_alone(cluster, vms):
    vms.hosts(2)
    vms.handlers.stalling.add("other")
    vms.start(on("n1", "ab"))
    vms.start({"other": "n1"}, labels={"cluster": "red"})
    vms.migrate_by_hand("theirs", "other", "n2")
    vms.until_running()

    vms.spread()

    assert "allows 2 migrations at once off n1" in cluster.until_held(BLUE, "WaitingToMigrate")
    vms.kubevirt.configure(migrations={"parallelOutboundMigrationsPerNode": 3})
    cluster.until_balanced(workloads=2)
    assert (vms.migrations()["theirs"], vms.writes_to_migrations()) == ("Running", ["create"])


def test_nothing_is_migrated_where_the_selector_would_be_dropped(cluster, vms):
    vms.hosts(2)
    vms.start(on("n1", "ab"))
    schema = "/spec/versions/0/schema/openAPIV3Schema/properties"
    older = {"spec": {"type": "object", "properties": {"vmiName": {"type": "string"}}}}
    patch = json.dumps([{"op": "add", "path": schema, "value": older}])
    cluster.plane.kubectl(
        "patch", f"crd/{MIGRATION.lower()}s.kubevirt.io", "--type=json", "-p", patch
    )
    path = f"/apis/kubevirt.io/v1/namespaces/{cluster.namespace}/{MIGRATION.lower()}s?dryRun=All"
    probe = {"apiVersion": "kubevirt.io/v1", "kind": MIGRATION, "metadata": {"name": "probe"}}
    probe["spec"] = {"addedNodeSelector": {}}
    wait_for("the older schema", lambda: not cluster.client.request("POST", path, probe)["spec"])

    vms.spread()

    assert "drops addedNodeSelector" in cluster.until_held(BLUE, "BackingOff")
    assert (vms.migrations(), vms.placement()) == ({}, [2, 0])


@pytest.mark.chaos
def test_one_migration_is_made_though_the_operator_dies_after_every_write(stage, kubevirt, proxy):
    vms = VirtualMachines(stage, kubevirt)
    vms.hosts(2)
    vms.start(on("n1", "ab"))
    vms.spread()
    with killed_after_every_write(stage.installation, proxy):
        wait_for("its end", lambda: stage.outcomes() == ["Improved"], seconds=120)
    assert (vms.placement(), vms.writes_to_migrations()) == ([1, 1], ["create"])


def test_cleanup_withdraws_only_our_migration(stage, kubevirt):
    vms = VirtualMachines(stage, kubevirt)
    vms.hosts(3)
    vms.handlers.stalling.update(("b", "other"))
    vms.start(on("n1", "ab"))
    vms.start({"other": "n2"}, labels={"cluster": "red"})
    spec, label = {"vmiName": "other"}, {"labels": {"respread.io/move": "1"}}
    stage.create(MIGRATION, "respread-1", label, spec=spec)
    operator = stage.installation.start()
    vms.spread()
    vms.until_running(2)
    operator.kill()

    assert stage.respread("cleanup").returncode == 0

    wait_for("ours to go", lambda: vms.migrations() == {"respread-1": "Running"})
    assert vms.placement() == [2, 1, 0]
