"""Waits for conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

from respread.messages import RespreadError

Result = TypeVar("Result")


def wait_for(what: str, check: Callable[[], Result | None], seconds: float = 60) -> Result:
    """Polls `check` and returns its first truthy result. Raises RespreadError after `seconds`."""
    start = asked = time.monotonic()
    while not (result := check()):
        waited, cost = time.monotonic() - start, time.monotonic() - asked
        if waited > seconds:
            raise RespreadError(f"gave up after {seconds:g} s of waiting for {what}")
        # A dear check must not starve what it waits for.
        time.sleep(max(min(0.02 + waited / 4, 0.2), min(4 * cost, 1)))
        asked = time.monotonic()
    return result
