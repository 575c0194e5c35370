"""Watches the operator from outside. It reads /proc, and so needs Linux."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from respread.sandbox.waiting import wait_for


def report(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


BUSY_PAUSE = 0.03
_SCRAPE_PAUSE = 2
_LEASE_PAUSE = 0.3
RESTING_PAUSE = 5
"""About what a kubelet's probes and a scrape add up to."""


class Lateness:
    """The slowest answer of each route, and the most by which a Lease renewal was late."""

    def __init__(self, client, operator):
        self._client, self._operator = client, operator
        self.worst = {"/healthz": 0, "/metrics": 0, "Lease": 0}
        self.pause = BUSY_PAUSE
        self._stop = threading.Event()
        pool = ThreadPoolExecutor()
        self._probes = [pool.submit(self._ask), pool.submit(self._follow_lease)]

    def stop(self):
        self._stop.set()
        for probe in self._probes:
            probe.result()

    def _ask(self):
        wait_for("the operator to listen", lambda: self._operator.page("/healthz"))
        asked = {"/healthz": 0, "/metrics": 0}
        while not self._stop.wait(BUSY_PAUSE):
            for route, least in (("/healthz", 0), ("/metrics", _SCRAPE_PAUSE)):
                if (now := time.monotonic()) > asked[route] + max(self.pause, least):
                    asked[route] = now
                    self._operator.page(route)  # One that times out counts with its wait.
                    self._note(route, time.monotonic() - now)

    def _follow_lease(self):
        last = None
        while not self._stop.wait(_LEASE_PAUSE):
            if lease := self._client.find("Lease", "respread", "default"):
                renewed = datetime.fromisoformat(lease["spec"]["renewTime"]).timestamp()
                self._note("Lease", renewed - (last or renewed) - 1)
                last = renewed

    def _note(self, what, seconds):
        self.worst[what] = max(self.worst[what], seconds)
