"""The wall clock. Decisions take its reading as an argument."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)
