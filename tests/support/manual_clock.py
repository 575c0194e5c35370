"""A clock that moves only when a test says so."""

import asyncio
from datetime import timedelta

from tests.support.snapshot_builder import NOW


class ManualClock:
    def __init__(self):
        self._seconds, self._timers = 0.0, []

    def now(self):
        return NOW + timedelta(seconds=self._seconds)

    def monotonic(self):
        return self._seconds

    def call_later(self, seconds, callback):
        self._timers.append(timer := [self._seconds + seconds, callback])
        return timer.clear

    def advance(self, seconds):
        self._seconds += seconds
        for timer in sorted(filter(None, self._timers), key=lambda each: each[0]):
            if timer and timer[0] <= self._seconds:
                callback = timer.pop()
                timer.clear()
                callback()


async def settle():
    """Lets every task run until it waits for something."""
    for _ in range(20):
        await asyncio.sleep(0)
