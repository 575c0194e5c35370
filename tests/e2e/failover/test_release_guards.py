"""What holds a release back: second writers, false proof, and other policies."""

import pytest
import yaml

from respread.sandbox import samples
from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import PATIENT, Outages
from tests.support.redfish_bmcs import Misbehaving
from tests.support.released_version import ROOT

SHUTDOWN = "node.cloudprovider.kubernetes.io/shutdown:NoSchedule"


def test_after_timeout_releases_only_where_something_enforces_one_writer(cluster, outage):
    def csi(driver):
        return {"csi": {"driver": f"{driver}.example.com", "volumeHandle": driver}}

    for driver, attaches in (("disk", True), ("files", False)):
        cluster.create_global(
            "CSIDriver", f"{driver}.example.com", spec={"attachRequired": attaches}
        )

    def local(name, *nodes):
        on = {"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}
        affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [on]}]}}
        return cluster.volume(name, source={"local": {"path": "/mnt"}}, nodeAffinity=affinity)

    nfs = {"nfs": {"server": "nfs.example.com", "path": "/"}}
    shared = {
        "many": cluster.volume("many", "ReadWriteMany"),
        "nfs": cluster.volume("nfs", source=nfs),
        "both": cluster.volume("both", accessModes=["ReadWriteOnce", "ReadWriteMany"]),
        "unattached": cluster.volume("unattached", source=csi("files")),
        "san": local("san", "n1", "n2"),
        "inline-csi": {"name": "data", "csi": {"driver": "files.example.com"}},
        "inline-nfs": {"name": "data"} | nfs,
    }
    exclusive = {
        "attached": cluster.volume("attached", source=csi("disk")),
        "no-driver-object": cluster.volume("no-driver-object", source=csi("old")),
        "local": local("local", "n1"),
        "reader": {"name": "data", "nfs": nfs["nfs"] | {"readOnly": True}},
    }
    for name, volume in (shared | exclusive).items():
        outage.stateful_set(name, volumes=[volume])
    outage.policy(release="AfterTimeout")

    outage.fail()

    wait_for(
        "the others to go", lambda: not {f"{n}-0" for n in exclusive} & set(outage.pods_left())
    )
    assert outage.pods_left() == sorted(f"{name}-0" for name in shared)
    assert {outage.waits()[f"{name}-0"] for name in shared} == {"SharedVolume"}
    assert outage.taint() is None
    cluster.edit_policy(failover={"allowSharedVolumes": True})
    wait_for("the rest to go", lambda: not outage.pods_left())


def test_a_hotplug_pod_is_held_with_its_launcher_and_goes_first(cluster, outage, kubevirt):
    outage.vm()
    (launcher,) = (pod["metadata"] for pod in cluster.pods("vm"))
    owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
    metadata = {
        "labels": {"kubevirt.io": "hotplug-disk", "app": "hotplug"},
        "ownerReferences": [owner | {"name": launcher["name"], "uid": launcher["uid"]}],
    }
    spec = {"nodeName": "n1", "containers": [samples.container()], "tolerations": PATIENT}
    volumes = [cluster.volume("disk", "ReadWriteMany")]
    cluster.create("Pod", "hotplug", metadata, spec=spec | {"volumes": volumes})
    outage.policy({"podSelector": {"matchLabels": {"app": "vm"}}}, release="AfterTimeout")
    outage.fail()
    outage.until_marked("hotplug", "vm")
    outage.until(waitingFor="SharedVolume")
    assert outage.deletions() == []

    cluster.edit_policy(failover={"allowSharedVolumes": True})

    outage.until_fates(vm="Running")
    assert [each["objectRef"]["name"] for each in outage.deletions()] == [
        "hotplug",
        launcher["name"],
    ]


def test_release_never_marks_and_does_no_more_even_with_proof(cluster, outage):
    outage.stateful_set()
    outage.policy(release="Never")
    outage.fail()
    outage.until_marked("db")
    outage.confirm()
    wait_for("the proof to be noted", lambda: outage.status().get("proof"))
    assert (outage.waits(), outage.deletions(), outage.taint()) == (
        {"db-0": "ReleaseNever"},
        [],
        None,
    )


def test_an_excluded_node_is_left_alone(cluster, outage):
    outage.stateful_set()
    outage.stateful_set("witness", "n2")
    cluster.client.patch("Node", "n1", {"metadata": {"labels": {"respread.io/exclude": "true"}}})
    outage.policy(release="AfterTimeout", maxUnhealthyNodes=2)
    outage.fail("n1", "n2")
    outage.until("n2", phase="Released")
    assert (outage.records(), outage.marked(), outage.pods_left()) == ([], [], ["db-0"])


def test_the_shutdown_taint_is_no_proof_on_vsphere(cluster):
    cluster.nodes({"providerID": "vsphere://4201"}, {}, {})
    outage = Outages(cluster)
    outage.stateful_set()
    outage.policy()
    outage.fail(by="disconnect")
    outage.until(waitingFor="NoProof")

    outage.add_taint(SHUTDOWN)

    wait_for("a verdict", lambda: "suspended" in outage.status()["message"] or outage.taint())
    assert (outage.status().get("proof"), outage.deletions()) == (None, [])


@pytest.fixture
def bmc(cluster, outage, kubevirt):
    """The BMC of a VM under a policy that fences, beside an unrelated StatefulSet pod."""
    outage.vm()
    outage.stateful_set()
    machine = cluster.kubelets.machines["n1"]
    with Misbehaving(machine.system_uuid) as server:
        server.follow(machine)
        cluster.bmc_secret("n1", **server.secret)
        outage.policy(workloads=["VirtualMachine"], fencing={"redfish": {}})
        yield server


def starter(pytestconfig, release):
    root = release if pytestconfig.getoption("released") else ROOT
    return yaml.safe_load((root / "manifests/examples/observe-everything.yaml").read_text())


def test_the_starter_policy_stops_no_fence(cluster, outage, bmc, pytestconfig, release):
    cluster.client.create(starter(pytestconfig, release))
    outage.fail()
    wait_for("the VM to run elsewhere", lambda: outage.fates().get("vm") == "Running", seconds=40)
    assert outage.status()["proof"]["kind"] == "Fenced"
    outage.until_tainted()
    assert cluster.condition("Vetoed")["status"] == "False"


@pytest.mark.parametrize(
    ("other", "words", "remedy"),
    [
        ({"mode": "Observe"}, "only observes", {"failover": {"veto": False}}),
        ({"priority": 1}, "ranks higher and does not fence", {"priority": -1}),
    ],
    ids=["observing", "higher"],
)
def test_a_veto_is_announced_and_named(cluster, outage, bmc, other, words, remedy):
    cluster.policy("other", failover={"workloads": ["StatefulSet"]}, **other)
    wait_for("the warning", lambda: cluster.condition("Vetoed")["status"] == "True", seconds=20)
    (veto,) = cluster.status()["failover"]["vetoedBy"]
    assert (veto["policy"], veto["pod"], veto["nodes"]) == ("other", "db-0", 1)
    assert words in cluster.respread("plan", "--fail-node", "n1", "-o", "json").stdout
    wait_for("the BMC's check", lambda: bmc.requests)

    outage.fail()

    outage.until_obstacle("policy other", words, f"{cluster.namespace}/db-0")
    assert outage.status()["vetoedBy"] | {"nodes": 1} == veto
    assert (outage.fence(), outage.taint()) == ({}, None)
    cluster.edit_policy("other", **remedy)
    wait_for("the VM to run elsewhere", lambda: outage.fates().get("vm") == "Running")
    assert "vetoedBy" not in outage.status()
