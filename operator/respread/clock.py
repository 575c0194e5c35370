"""The wall clock and the monotonic clock.

The code that makes decisions never reads them, and takes the time as an argument.
"""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from datetime import UTC, datetime, timedelta
from typing import Protocol

A_MOMENT = timedelta(seconds=0.25)
"""A short wait before looking again, in which a Kubernetes watch usually delivers a change."""


class Clock(Protocol):
    def now(self) -> datetime: ...

    def monotonic(self) -> float: ...

    def call_later(self, seconds: float, callback: Callable[[], None]) -> Callable[[], None]:
        """Schedules the callback, and returns a function that cancels it."""


def monotonic() -> float:
    return time.monotonic()


def call_later(seconds: float, callback: Callable[[], None]) -> Callable[[], None]:
    # The caller's context may be a Kopf handler's, and would keep its event's raw body alive.
    return asyncio.get_running_loop().call_later(seconds, callback, context=Context()).cancel


def now() -> datetime:
    return datetime.now(UTC)


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)
