"""What only an operator meets that has run for a while."""

import pytest

from respread.sandbox.client import Client, RequestError
from respread.sandbox.waiting import wait_for
from tests.support.installation import NAMESPACE, metric
from tests.support.outage_helpers import Outages
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_it_fences_after_its_token_was_rotated_and_its_device_was_mended(
    stage, board, tmp_path, measured
):
    """By then each watch has been renewed thirty times. The token expires in mid-outage."""
    stage.nodes(3)
    outage, plane, token = Outages(stage), stage.plane, tmp_path / "token"
    token.write_text(first := stage.installation.new_token("--duration=10m"))
    kubeconfig = plane.write_kubeconfig("rotated", {"tokenFile": str(token)}, NAMESPACE)
    operator = stage.installation.start(kubeconfig=kubeconfig)
    board.answers["bmc", "status"] = lambda: (1, "")
    stage.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    stage.policy(failover={"workloads": ["StatefulSet"], "fencing": {"agents": {}}})

    def is_unfenceable():
        return metric(operator, "respread_fence_trouble", node="n1", state="Unfenceable")

    wait_for("the first check", is_unfenceable)
    board.answers.clear()
    token.write_text(stage.installation.token)
    seconds = Stopwatch().until("the next check", lambda: not is_unfenceable(), minutes=12)
    measured("the device is checked again", seconds)
    assert (seconds > 590, board.statuses) == (True, ["bmc status"] * 2)

    stage.kubelets.disconnect("n1")

    Stopwatch().until("the failover", lambda: outage.fates() == {"db-0": "Running"})
    with pytest.raises(RequestError, match="Unauthorized"):
        Client(plane.server, plane.certificate, first).all("Node")
    assert (board.commands, stage.kubelets.overlaps) == (["bmc off"], [])
