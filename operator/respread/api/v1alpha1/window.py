"""A recurring span of time in which a policy may begin moves. It does not limit failover."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field

from respread.api.schema import Duration, Schema

_CRON_FIELDS = 5
_ANY_TIME = datetime(2040, 1, 1, tzinfo=UTC)
"""Validation checks that a schedule fires at least once after this fixed date, which is later than
all known changes to time zones' rules."""
_zones = lru_cache(available_timezones)


class Window(Schema):
    schedule: str = Field(max_length=200)
    """When the window opens, in the five fields of cron, such as "0 22 * * 1-5"."""
    duration: Duration
    """How long the window stays open. A daylight saving change does not alter its length."""
    time_zone: str = Field(default="UTC", max_length=64)
    """The IANA time zone of the schedule, such as Europe/Berlin."""

    def problem(self) -> str | None:
        """What is wrong with the schedule or the time zone, which the API server cannot check."""
        if self.time_zone not in _zones():
            return f"timeZone: {self.time_zone!r} is no IANA time zone, such as Europe/Berlin"
        if len(self.schedule.split()) != _CRON_FIELDS:
            return 'schedule: needs the five fields of cron, such as "0 22 * * 1-5"'
        try:
            zone = ZoneInfo(self.time_zone)
            has_a_day = next(CronSim(self.schedule, _ANY_TIME.astimezone(zone)), None)
        except CronSimError as error:
            return f"schedule: {str(error).lower()}"
        return None if has_a_day else "schedule: never comes"

    def span_from(self, moment: datetime) -> tuple[datetime, datetime]:
        """The start and end of the window that is open at that moment, or else of the next."""
        start = _first_after(self.schedule, self.time_zone, moment - self.duration)
        return start, start + self.duration


def _first_after(schedule: str, zone: str, moment: datetime) -> datetime:
    starts = CronSim(schedule, moment.astimezone(ZoneInfo(zone)))
    # In the hour that comes twice, the library may go back to the first time round.
    return next(start for each in starts if (start := each.astimezone(UTC)) > moment)
