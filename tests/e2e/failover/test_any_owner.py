"""Failover of an operator's pods, and of a Deployment's whose replacement has to wait."""

from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import PATIENT
from tests.support.sample_operator import LEDGER


def test_they_are_released_on_proof_and_followed_to_their_new_node(cluster, outage, ledgers):
    ledgers.start("books", [1, 1, 0])
    cluster.deploy("wiki", [1, 0, 0], tolerations=PATIENT, volumes=[cluster.volume("pages")])
    cluster.deploy("cron", [2, 0, 0], tolerations=PATIENT, spec={"strategy": {"type": "Recreate"}})
    cluster.deploy("web", [1, 0, 0], tolerations=PATIENT)
    outage.policy(workloads=[LEDGER, "Deployment"])
    assert cluster.status()["failover"]["workloads"] == 5
    old = cluster.uids("books")

    outage.fail()

    outage.until_marked("books", "wiki", "cron", "cron")
    assert (outage.status()["waitingFor"], outage.deletions()) == ("NoProof", [])
    outage.confirm()
    wait_for("all to run", lambda: list(outage.fates().values()) == ["Running"] * 4)
    caught = outage.status()["workloads"]
    assert [(each["kind"], each["owner"]["name"]) for each in caught] == [
        *[("Deployment", name) for name in ("cron", "cron", "wiki")],
        (LEDGER, "books"),
    ]
    assert "n1" not in {each["node"] for each in caught}
    assert (len(old & cluster.uids("books")), cluster.kubelets.overlaps) == (1, [])


def test_without_proof_only_the_pod_with_one_writer_goes(cluster, outage):
    share = cluster.volume("share", source={"nfs": {"server": "nfs.example.com", "path": "/"}})
    cluster.deploy("files", [1, 0, 0], tolerations=PATIENT, volumes=[share])
    cluster.deploy("wiki", [1, 0, 0], tolerations=PATIENT, volumes=[cluster.volume("pages")])
    outage.policy(workloads=["Deployment"], release="AfterTimeout")
    outage.fail()
    wait_for("wiki to run", lambda: list(outage.fates().values()) == ["Stranded", "Running"])
    assert (outage.status()["waitingFor"], len(outage.deletions())) == ("SharedVolume", 1)
