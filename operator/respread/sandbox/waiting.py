"""Waits for conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

from respread.messages import RespreadError

Result = TypeVar("Result")


def wait_for(what: str, check: Callable[[], Result | None], seconds: float = 60) -> Result:
    """Return the check's first true result."""
    start = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - start
        if waited > seconds:
            raise RespreadError(f"gave up after {seconds:g} s of waiting for {what}")
        time.sleep(min(0.005 + waited / 4, 0.1))
    return result
