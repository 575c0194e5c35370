"""The decision to do nothing for now."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Wait:
    until: datetime | None = None
    """When time alone may change the answer."""
