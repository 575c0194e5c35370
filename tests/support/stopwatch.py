"""Waits for minutes, and says how long it took."""

import time

from respread.sandbox.waiting import wait_for


class Stopwatch:
    def __init__(self):
        self._start = time.monotonic()

    def until(self, what, check, minutes=5):
        """Waits so long for it, and returns the seconds since the start."""
        wait_for(what, lambda: check() or time.sleep(0.5), minutes * 60)
        return time.monotonic() - self._start
