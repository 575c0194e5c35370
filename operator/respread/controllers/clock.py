"""The wall clock. Decisions take its reading as an argument."""

from datetime import UTC, datetime, timedelta

A_MOMENT = timedelta(seconds=0.25)
"""Time for a watch to catch up."""


def now() -> datetime:
    return datetime.now(UTC)


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)
