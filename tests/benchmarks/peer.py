"""One pass of a descheduler binary over the cluster. It evicts, so it needs a fill of its own."""

import json
import re
import time
from contextlib import suppress
from datetime import datetime

from respread.sandbox.processes import free_port
from tests.benchmarks.probes import megabytes
from tests.support.own_rules import PREFERRED, REQUIRED

_BALANCE = ["RemoveDuplicates", "RemovePodsViolatingTopologySpreadConstraint"]
_DESCHEDULE = ["RemovePodsViolatingInterPodAntiAffinity"]
SPREAD = {
    "pluginConfig": [{"name": name} for name in _BALANCE + _DESCHEDULE],
    "plugins": {"balance": {"enabled": _BALANCE}, "deschedule": {"enabled": _DESCHEDULE}},
}
_TEN_POINTS = {"cpu": 10, "memory": 10}
_BAND = {"useDeviationThresholds": True, "thresholds": _TEN_POINTS, "targetThresholds": _TEN_POINTS}
LOAD = {
    "pluginConfig": [{"name": "LowNodeUtilization", "args": _BAND}],
    "plugins": {"balance": {"enabled": ["LowNodeUtilization"]}},
}
_NODE_RULES = [
    {"name": "RemovePodsViolatingNodeTaints"},
    {
        "name": "RemovePodsViolatingNodeAffinity",
        "args": {"nodeAffinityType": [REQUIRED, PREFERRED]},
    },
]
_CONSTRAINTS = {
    "name": "RemovePodsViolatingTopologySpreadConstraint",
    "args": {"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
}
OWN_RULES = {
    "pluginConfig": [
        {"name": "DefaultEvictor", "args": {"nodeFit": True}},
        *_NODE_RULES,
        _CONSTRAINTS,
    ],
    "plugins": {
        "balance": {"enabled": [_CONSTRAINTS["name"]]},
        "deschedule": {"enabled": [each["name"] for each in _NODE_RULES]},
    },
}


def run_descheduler(plane, binary, profile=SPREAD):
    """Returns seconds to the end of its pass, seconds of those in the pass, and peak megabytes."""
    policy, log = plane.home / "descheduler.json", plane.home / "descheduler.log"
    head = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
    policy.write_text(json.dumps(head | {"profiles": [{"name": "bench"} | profile]}))
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--policy-config-file={policy}", "-v=3"]
    flags += ["--bind-address=127.0.0.1", f"--secure-port={free_port()}", "--disable-metrics"]
    flags += ["--client-connection-qps=1000", "--client-connection-burst=1000"]
    started = time.monotonic()
    process = plane.group.start([binary, *flags], log, env={})
    peak = 0
    while process.poll() is None:  # Not ru_maxrss, which starts from the parent's peak.
        with suppress(OSError, TypeError):
            peak = megabytes(process.pid, "VmHWM")
        time.sleep(0.05)
    whole, text = time.monotonic() - started, log.read_text()
    assert process.returncode == 0, text[-2000:]
    begun, ended = (
        _logged_at(text, words) for words in ("Resetting pod evictor", "number of evictions")
    )
    return whole, (ended - begun).total_seconds(), peak


def _logged_at(text, words):
    clock = re.findall(rf"^I\d+ (\S+) .*(?:{words})", text, re.MULTILINE)[-1]
    return datetime.fromisoformat(f"2000-01-01T{clock}")
