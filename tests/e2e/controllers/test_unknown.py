"""What cannot be read or seen is not gone, and matters only to what reads it."""

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.api_proxy import failure
from tests.support.installation import NAMESPACE
from tests.support.outage_helpers import Outages
from tests.support.unknown_phase import phase_of_a_later_version


def test_an_outage_that_cannot_be_read_keeps_its_taint(cluster, outage):
    outage.stateful_set()
    outage.policy()
    outage.fail()
    outage.until(waitingFor="NoProof")
    outage.confirm()
    outage.until_fates(**{"db-0": "Running"})
    outage.until_tainted()
    with phase_of_a_later_version(cluster, "NodeFailover", outage.record()):
        cluster.installation.kill_and_restart()
        wait_for(
            "it to tell, or the taint to go",
            lambda: cluster.metric("respread_unreadable_objects") or not outage.taint(),
        )
        cluster.edit_policy(priority=1)
        wait_for("a new look", cluster.status)
        assert outage.taint() == "respread"
        assert "cannot read NodeFailover" in cluster.respread("confirm-off", "n1", "--yes").stderr

    cluster.kubelets.power_on("n1")
    outage.until_clean()
    assert cluster.metric("respread_unreadable_objects") is None


def test_a_move_that_cannot_be_read_keeps_its_marks_and_its_slot(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with cluster.plane.scheduler_paused():
        cluster.spread(steering="SoftTaint", method="Surge", maxConcurrentMoves=1)
        wait_for(
            "the surge", lambda: [m["status"]["phase"] for m in cluster.moves()] == ["Surging"]
        )
        cluster.forget_writes()
        with phase_of_a_later_version(cluster, "PodMove", cluster.moves()[0]):
            wait_for(
                "it to tell, or a write",
                lambda: "UnreadableRecord" in str(cluster.unmet()) or len(cluster.pods("web")) == 2,
            )
            assert {"respread.io/steer", "respread.io/surge"} <= set(map(str, cluster.marks()))
            cluster.until_held("web", "UnreadableRecord")
            assert cluster.metric("respread_move_slots_used") == 1

    wait_for("the move to go on", lambda: cluster.outcomes() == ["Improved"])


def throttle(proxy, plural):
    proxy.before = lambda request: failure(429) if request.path.endswith(f"/{plural}") else None


@pytest.mark.parametrize("plural", ["resourcequotas", "poddisruptionbudgets"])
def test_failover_goes_on_while_an_unrelated_watch_is_down(stage, proxy, plural):
    stage.nodes(3)
    outage = Outages(stage)
    outage.stateful_set()
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    outage.policy({"spread": {}}, release="AfterTimeout")
    throttle(proxy, plural)
    proxy.cut_connections()
    outage.fail()

    outage.until_fates(**{"db-0": "Running"})

    assert stage.metric("respread_view_current") == 0
    reason = "StaleView" if plural == "poddisruptionbudgets" else "NoWorkloads"
    wait_for("the condition", lambda: stage.condition("Balanced")["reason"] == reason)


def test_the_timer_does_not_start_anew_when_an_unrelated_watch_falters(stage, proxy):
    stage.nodes(3)
    outage, turns = Outages(stage), []
    outage.stateful_set()
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    outage.policy(release="AfterTimeout", after="6s")

    def every_other(request):
        if request.path.endswith("/resourcequotas"):
            turns.append(request)
            return failure(429) if len(turns) % 2 else None
        return None

    def released():
        if len(turns) % 2 == 0:
            proxy.cut_connections("/api/v1/resourcequotas")
        return outage.fates() == {"db-0": "Running"}

    proxy.before = every_other
    outage.fail()
    wait_for("the release", released, seconds=40)
    assert len(turns) > 4


def test_only_a_surge_waits_for_the_watch_of_services(stage, proxy):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    throttle(proxy, "services")
    stage.installation.launch(kubeconfig=proxy.kubeconfig)
    stage.spread(method="Surge")
    wait_for("the reason", lambda: "no current view of services" in str(stage.unmet()))
    assert stage.moves() == []

    stage.edit_policy(spread={"method": "Evict"})

    wait_for("the move", lambda: stage.outcomes() == ["Improved"])


def test_a_reload_of_credentials_that_fails_is_tried_again(stage, tmp_path):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    secret = stage.create("Secret", "bond", {"namespace": NAMESPACE})["metadata"]["name"]
    bound = stage.installation.new_token(
        "--bound-object-kind=Secret", f"--bound-object-name={secret}"
    )
    (token := tmp_path / "token").write_text(bound)
    kubeconfig = stage.plane.write_kubeconfig("reloaded", {"tokenFile": str(token)}, NAMESPACE)
    operator = stage.installation.start(kubeconfig=kubeconfig)

    token.unlink()
    stage.client.delete("Secret", secret, NAMESPACE)
    wait_for(
        "a failed reload",
        lambda: operator.page("/healthz") and "not reloaded" in operator.log.read_text(),
    )
    token.write_text(f"{stage.installation.token}\n")

    stage.spread()
    stage.until_balanced()
    assert stage.installation.operator is operator
