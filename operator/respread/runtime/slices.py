"""Runs a long computation without blocking the event loop.

The computation is a generator that yields often. Other tasks get to run at those yields.
"""

import asyncio
from collections.abc import Iterable

from respread import clock

_SLICE_SECONDS = 0.005


async def in_slices(steps: Iterable[object], share_of_a_core: float = 1) -> None:
    resumed = clock.monotonic()
    for _ in steps:
        if (worked := clock.monotonic() - resumed) > _SLICE_SECONDS:
            # A process that was stopped or starved has not worked for all that time.
            await asyncio.sleep(min(worked, 4 * _SLICE_SECONDS) * (1 / share_of_a_core - 1))
            resumed = clock.monotonic()
