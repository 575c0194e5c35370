"""VMs are spread by live migration."""

import json

import pytest

from respread.sandbox import samples
from respread.sandbox.kubevirt.objects import MIGRATION
from respread.sandbox.waiting import wait_for
from tests.e2e.crashes import killed_after_every_write
from tests.e2e.guests import Guests, on

BLUE = "cluster=blue"


def test_six_vms_are_spread_in_four_migrations_and_another_vendor_gets_none(cluster, guests):
    guests.hosts((), (), (), ("AMD", "EPYC"))
    guests.start(on("n1", "abcdef"))
    uids = guests.uids()

    guests.spread()

    cluster.until_balanced()
    assert (guests.placement(), cluster.outcomes()) == ([2, 2, 2, 0], ["Improved"] * 4)
    assert (guests.uids(), guests.writes_to_migrations()) == (uids, ["create"] * 4)
    assert (cluster.eviction_attempts(), cluster.kubelets.overlaps) == ([], [])
    assert not {each["objectRef"]["resource"] for each in cluster.writes()} & {"pods", "nodes"}
    assert cluster.metric("respread_moves_total", method="Migrate", outcome="Improved") >= 4


def test_a_vm_that_has_migrated_is_not_tied_to_that_node(cluster, guests):
    guests.hosts((), ("Intel", "Icelake", "Skylake"))
    guests.start({"a": "n1", "b": "n2"})
    guests.migrate_by_hand("theirs", "a", "n2")
    guests.until_placed([0, 2])

    guests.spread()

    cluster.until_balanced()
    assert guests.migrated() == [("a", "Improved")]  # The other started on a newer CPU.
    assert guests.migrations()["theirs"] == "Succeeded"


def test_vms_without_an_owner_in_common_are_taken_apart_by_their_rule(cluster, guests):
    guests.hosts(4)
    affinity = samples.kept_apart("control-plane", required=True)
    term = affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]
    term["labelSelector"] = {"matchLabels": {"cluster": "blue"}}
    guests.kubevirt.configure(migrations={"parallelOutboundMigrationsPerNode": 5})
    guests.start(on("n1", "abc"), affinity=affinity)
    assert {each["id"] for each in cluster.audit("-n", cluster.namespace)} == {
        "broken-anti-affinity"
    }

    guests.spread(groupBy=None)

    wait_for("two migrations", lambda: cluster.outcomes().count("Improved") == 2)
    cluster.until_balanced(workloads=3)
    assert sorted(guests.placement()) == [0, 1, 1, 1]
    assert [move["spec"]["cause"] for move in cluster.moves()] == ["BrokenAntiAffinity"] * 2


def test_a_replica_set_is_a_workload_and_its_budget_is_no_obstacle(cluster, guests):
    guests.hosts(2)
    guests.start_replica_set("workers", [2, 0])
    cluster.budget("workers", minAvailable=2)
    guests.spread(groupBy=None)
    cluster.until_balanced()
    (move,) = cluster.moves()
    assert move["spec"]["workload"]["kind"] == "VirtualMachineInstanceReplicaSet.kubevirt.io"
    assert guests.placement() == [1, 1]


def test_one_that_always_fails_backs_off_and_its_siblings_move(cluster, guests):
    guests.hosts(2)
    guests.handlers.unmigratable.add("b")
    guests.handlers.failing.add("c")
    guests.start(on("n1", "a"))
    guests.start(on("n1", "bc"))

    guests.spread()

    cluster.until_balanced()
    assert guests.migrated() == [("c", "MigrationFailed"), ("a", "Improved")]
    guests.start(on("n1", "d"), nodeSelector={"kubernetes.io/hostname": "n1"})
    assert "the migration failed" in cluster.until_held(BLUE, "BackingOff")
    assert (len(cluster.moves()), guests.placement()) == (2, [3, 1])


def test_those_that_cannot_go_say_why(cluster, guests):
    guests.hosts(2)
    guests.handlers.unmigratable.update("ab")
    guests.start(on("n1", "ab"))
    guests.spread()
    assert "its disk is not shared" in cluster.until_held(BLUE, "CannotMigrate")

    with cluster.kubelets.changing("n2") as machine:
        machine.allocatable["devices.kubevirt.io/kvm"] = "0"
    guests.start(on("n1", "c"))
    assert "not enough devices.kubevirt.io/kvm" in cluster.until_held(BLUE, "DoesNotFit")
    assert (cluster.moves(), cluster.eviction_attempts()) == ([], [])


def test_a_stuck_migration_is_withdrawn(cluster, guests):
    guests.hosts(2)
    guests.handlers.stalling.add("b")
    guests.start(on("n1", "ab"), terminationGracePeriodSeconds=0)
    guests.spread(moveTimeout="6s")
    guests.until_placed([1, 1])
    cluster.until_balanced()
    assert guests.migrated() == [("b", "TimedOut"), ("a", "Improved")]
    assert guests.writes_to_migrations() == ["create", "delete", "create"]


def test_it_leaves_room_for_a_drain_and_others_migrations_alone(cluster, guests):
    guests.hosts(2)
    guests.handlers.stalling.add("other")
    guests.start(on("n1", "ab"))
    guests.start({"other": "n1"}, labels={"cluster": "red"})
    guests.migrate_by_hand("theirs", "other", "n2")
    guests.until_running()

    guests.spread()

    assert "allows 2 migrations at once off n1" in cluster.until_held(BLUE, "WaitingToMigrate")
    guests.kubevirt.configure(migrations={"parallelOutboundMigrationsPerNode": 3})
    cluster.until_balanced(workloads=2)
    assert (guests.migrations()["theirs"], guests.writes_to_migrations()) == ("Running", ["create"])


def test_nothing_is_migrated_where_the_selector_would_be_dropped(cluster, guests):
    guests.hosts(2)
    guests.start(on("n1", "ab"))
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

    guests.spread()

    assert "drops addedNodeSelector" in cluster.until_held(BLUE, "BackingOff")
    assert (guests.migrations(), guests.placement()) == ({}, [2, 0])


@pytest.mark.chaos
def test_one_migration_is_made_though_the_operator_dies_after_every_write(stage, kubevirt, proxy):
    guests = Guests(stage, kubevirt)
    guests.hosts(2)
    guests.start(on("n1", "ab"))
    guests.spread()
    with killed_after_every_write(stage.installation, proxy):
        wait_for("its end", lambda: stage.outcomes() == ["Improved"], seconds=120)
    assert (guests.placement(), guests.writes_to_migrations()) == ([1, 1], ["create"])


def test_cleanup_withdraws_only_our_migration(stage, kubevirt):
    guests = Guests(stage, kubevirt)
    guests.hosts(3)
    guests.handlers.stalling.update(("b", "other"))
    guests.start(on("n1", "ab"))
    guests.start({"other": "n2"}, labels={"cluster": "red"})
    spec, label = {"vmiName": "other"}, {"labels": {"respread.io/move": "1"}}
    stage.create(MIGRATION, "respread-1", label, spec=spec)
    operator = stage.installation.start()
    guests.spread()
    guests.until_running(2)
    operator.kill()

    assert stage.respread("cleanup").returncode == 0

    wait_for("ours to go", lambda: guests.migrations() == {"respread-1": "Running"})
    assert guests.placement() == [2, 1, 0]
