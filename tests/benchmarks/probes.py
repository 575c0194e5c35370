"""Watches the operator from outside. It reads /proc, and so needs Linux."""

import os
import re
import threading
import time
from datetime import datetime
from pathlib import Path


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Lateness:
    """The slowest answer of each route, and the most by which a Lease renewal was late."""

    def __init__(self, client, operator):
        self._client, self._operator = client, operator
        self.worst = {"/healthz": 0, "/metrics": 0, "Lease": 0}
        self._renewed, self._stop = None, threading.Event()
        self.active = threading.Event()
        self.active.set()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.wait(0.3):
            for route in ("/healthz", "/metrics") if self.active.is_set() else ():
                asked = time.monotonic()
                if self._operator.page(route):
                    self._note(route, time.monotonic() - asked)
            if lease := self._client.find("Lease", "respread", "default"):
                renewed = datetime.fromisoformat(lease["spec"]["renewTime"]).timestamp()
                self._note("Lease", renewed - (self._renewed or renewed) - 1)
                self._renewed = renewed

    def _note(self, what, seconds):
        self.worst[what] = max(self.worst[what], seconds)
