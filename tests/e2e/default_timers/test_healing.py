"""The fencing policy of the docs, from a cut cable to a refilled node, with no human step."""

import re

import pytest
import yaml

from respread.sandbox import samples
from tests.support.power_outlets import needs_real_agents
from tests.support.redfish_bmcs import Emulator
from tests.support.released_version import ROOT
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


@pytest.fixture
def heal(cluster, outage, kubevirt, measured):
    def play():
        page = (ROOT / "docs/how-to/set-up-failover.md").read_text()
        printed = re.search(r"Turn fencing on.*?```yaml\n(.*?)```", page, re.S)
        cluster.client.create(yaml.safe_load(printed[1]))
        cluster.policy(spread={})
        cluster.sandbox.place(samples.virtual_machine("vm", cluster.namespace), [1, 0, 0])
        cluster.deploy("web", [1, 1, 1])
        Stopwatch().until("the VM", lambda: outage.vm_runs_on() == "n1")

        cluster.kubelets.disconnect("n1")

        watch = Stopwatch()
        for what, has_come in {
            "the VM runs elsewhere": lambda: outage.vm_runs_on() in ("n2", "n3"),
            "the node is Ready": lambda: outage.readiness("n1") == "True",
            "the node is refilled": lambda: cluster.placement("web") == [1, 1, 1],
        }.items():
            measured(what, watch.until(what, has_come))
        outage.until_power_on("Returned")
        status = outage.until(phase="Recovered", falseProof=False, holdsTaint=False)
        assert (status["proof"]["kind"], cluster.kubelets.overlaps) == ("Fenced", [])
        assert cluster.evictions() == 1

    return play


def test_by_redfish(cluster, heal, tmp_path):
    emulator = Emulator(cluster, tmp_path)
    cluster.bmc_secret("n1", **emulator.secret)
    with emulator.wired(cluster.kubelets):
        heal()
    assert emulator.commands() == 2


@needs_real_agents
def test_by_fence_ipmilan(cluster, heal, board):
    with board.ipmi("bmc") as device:
        cluster.fence_secret("n1", [device])
        heal()
    assert board.commands == ["bmc off", "bmc on"]
