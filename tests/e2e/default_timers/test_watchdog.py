"""The watchdog's policy as the docs print it, with the device's timeout as shipped."""

import re
import time

import psutil
import pytest
import yaml

from respread.watchdog.lease import Device
from tests.support.outage_helpers import Outages
from tests.support.released_version import ROOT
from tests.support.stopwatch import Stopwatch
from tests.support.watchdog_helpers import (
    running_watchdogs,
    seconds_from_stranding_to_release,
    until_armed,
)

pytestmark = pytest.mark.default_timers


def cpu_by_thread():
    return {each.id: each.user_time + each.system_time for each in psutil.Process().threads()}


def cpu_of_new_threads(earlier, seconds=30):
    """In percent of a core. The sandbox runs each agent as threads of this process."""
    before = cpu_by_thread()
    time.sleep(seconds)
    after = cpu_by_thread()
    new = before.keys() & after.keys() - earlier.keys()
    return sum(after[each] - before[each] for each in new) * 100 / seconds


def test_a_cut_off_machine_is_released_by_the_standby(stage, measured, record_property):
    stage.nodes(3)
    outage, leader = Outages(stage), stage.installation.start()
    stage.installation.start()
    page = (ROOT / "docs/how-to/watchdog.md").read_text()
    earlier = cpu_by_thread()
    with running_watchdogs(stage, device=Device("Simulated watchdog", timeout=30)) as watchdogs:
        outage.stateful_set()
        stage.client.create(yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.S)[1]))
        until_armed(stage.client, "n1")

        record_property("measured", f"{cpu_of_new_threads(earlier) / 3:.2f}% of a core per agent")

        stage.kubelets.disconnect("n1")
        leader.kill()

        watch = Stopwatch()
        for what, has_come in {
            "the machine is reset": lambda: watchdogs.resets,
            "the pod runs elsewhere": lambda: outage.fates() == {"db-0": "Running"},
        }.items():
            measured(what, watch.until(what, has_come))
        assert (watchdogs.resets, stage.kubelets.overlaps) == (["n1"], [])
        late = seconds_from_stranding_to_release(outage.record())
        measured("the release, from the end of `after`", late)
