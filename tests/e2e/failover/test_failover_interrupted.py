"""Whatever is killed or deleted in whichever phase, failover ends clean."""

import pytest

from respread.sandbox.waiting import wait_for

PHASES = ("Stranded", "Releasing", "Released", "Recovered")


def walk(cluster, outage):
    """Yields in each phase. A finalizer of the test's own makes Releasing last."""
    outage.stateful_set()
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    outage.policy()
    outage.fail()
    outage.until_marked("db")
    yield "Stranded"
    outage.confirm()
    outage.until(phase="Releasing", waitingFor="Finalizer")
    yield "Releasing"
    let_go(cluster)
    outage.until_fates(**{"db-0": "Running"})
    yield "Released"
    cluster.kubelets.power_on("n1")
    outage.until(phase="Recovered")
    yield "Recovered"


def let_go(cluster):
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": None}})


def test_the_operator_is_killed_in_every_phase(cluster, outage):
    for phase in walk(cluster, outage):
        cluster.installation.kill_and_restart()
        assert outage.status()["phase"] == phase
    outage.until_clean()
    assert (len(outage.records()), cluster.kubelets.overlaps) == (1, [])


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("kind", ["PlacementPolicy", "NodeFailover", "Node"])
def test_something_is_deleted(cluster, outage, kind, phase):
    assert phase in walk(cluster, outage)

    cluster.client.delete(kind, "n1" if kind == "Node" else "")

    if kind == "NodeFailover":
        wait_for("the taint to go with its record", lambda: outage.taint() is None)
    else:
        outage.until_marked()
    if phase in ("Stranded", "Releasing"):
        let_go(cluster)
    if kind == "Node":
        wait_for("the record to be closed", lambda: outage.status().get("nodeDeletedAt"))
        assert (outage.status()["phase"], outage.status()["holdsTaint"]) == ("Recovered", False)
    else:
        cluster.kubelets.power_on("n1")
        outage.until_clean()
        wait_for("no open record", lambda: outage.status().get("phase") in (None, "Recovered"))
    assert phase != "Stranded" or outage.deletions() == []
    assert cluster.kubelets.overlaps == []
