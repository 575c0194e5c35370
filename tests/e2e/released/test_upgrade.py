"""The released operator under today's manifests, as in a rolling upgrade."""

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import Outages

GRACE = "deletionGracePeriodSeconds"


@pytest.fixture
def hand_over(stage, release):
    """Starts the release. Calling the result passes the Lease to today's operator."""
    leader = stage.installation.start(PYTHONPATH=str(release / "operator"))
    stage.installation.ensure_running()
    stage.installation.start()

    def stop_the_leader():
        leader.stop()
        stage.installation.ensure_running()

    return stop_the_leader


def test_in_the_middle_of_a_surge(stage, hand_over):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.budget("web", minAvailable=2)
    with stage.counting_ready("web") as ready:
        with stage.kubelets.stalled(stage.namespace):
            stage.spread(method="Surge", steering="SoftTaint")
            wait_for("the extra pod", lambda: len(stage.pods("web")) == 3)
            hand_over()
        wait_for("its end", lambda: stage.outcomes() == ["Improved"])
        stage.until_no_marks()
    assert (stage.placement("web"), stage.evictions(), min(ready)) == ([1, 1], 1, 2)


def test_in_the_middle_of_an_outage(stage, hand_over):
    stage.nodes(3)
    outage = Outages(stage)
    outage.stateful_set()
    stage.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    outage.policy()
    outage.fail()
    outage.until(waitingFor="NoProof")
    outage.confirm()
    wait_for("its deletion", lambda: stage.get("Pod", "db-0")["metadata"].get(GRACE) == 0)
    wait_for("the taint", outage.taint)
    stage.forget_writes()

    hand_over()

    stage.edit("Pod", "db-0", {"metadata": {"finalizers": None}})
    outage.until_fates(**{"db-0": "Running"})
    assert [each for each in stage.writes() if each["objectRef"]["resource"] == "nodes"] == []
    stage.kubelets.power_on("n1")
    outage.until(phase="Recovered", falseProof=False)
    outage.until_clean()
    assert (len(outage.records()), stage.kubelets.overlaps) == (1, [])


@pytest.mark.parametrize("step", ["asking", "commanded", "off", "powering on"])
def test_in_the_middle_of_a_fence(stage, hand_over, board, step):
    stage.nodes(3)
    outage, follow = Outages(stage), board.on_command
    stage.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    outage.fail(by="disconnect")
    if step == "asking":
        board.answers["bmc", "status"] = board.closing.wait
    elif step == "commanded":
        board.stuck.add("bmc")
    elif step == "off":
        board.on_command = lambda *command: (outage.pause(), follow(*command))
    else:
        board.answers["bmc", "on"] = lambda: (0, "Success: Powered ON")
    outage.policy(fencing={"agents": {}, "powerOn": "AfterRelease", "timeout": "20s"})
    has_come = {
        "asking": lambda: board.statuses,
        "commanded": lambda: board.commands,
        "off": lambda: "offAt" in outage.fence(),
        "powering on": lambda: "bmc on" in board.commands,
    }
    wait_for(step, has_come[step])
    assert "phase" not in outage.fence()
    board.on_command, board.stuck, board.answers = follow, set(), {}

    hand_over()

    outage.resume()
    outage.until_fates(**{"db-0": "Running"})
    outage.until_power_on("Returned")
    status = outage.until(phase="Recovered", falseProof=False, holdsTaint=False)
    assert (status["proof"]["kind"], status["fence"]["phase"]) == ("Fenced", "Undone")
    assert (len(outage.records()), stage.kubelets.overlaps) == (1, [])
