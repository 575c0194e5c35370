"""Whether the snapshot is complete and current, kind by kind."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from respread.clock import Clock
from respread.meta import LONG_AGO, Kinds

CATCH_UP_SECONDS = 0.5
"""After an interruption, how long a watch gets to replay what it missed before it is trusted
again."""
UNSYNCED_AFTER_SECONDS = 3.0
"""A watch that is down for longer than this counts as unsynced. Routine renewals are shorter."""
LOST_SIGHT_SECONDS = 10.0
"""A watch that is down for longer than this has had a long gap.

Healthy nodes may then look dead, so failover waits for `failover.after` again, counted from when
the watch recovers.
"""
WATCH_SECONDS = 20
"""The timeout that each watch request asks of the API server. The watch is then renewed.

A watch that stays open longer is taken to have stalled.
"""


class Stream(Protocol):
    @property
    def closed(self) -> bool: ...

    @property
    def ended_well(self) -> bool:
        """Whether the API server closed the watch normally, so that no event was lost."""


@dataclass
class Watch:
    """The sync state of one kind. It is told of each list and watch request for that kind."""

    clock: Clock
    on_progress: Callable[[], None]
    failures: int = 0
    _stream: Stream | None = None
    _trusted_from: float = math.inf
    _lost_at: float = -math.inf
    """When the last watch stream was found to have ended, normally or not, in monotonic seconds."""
    _answered_at: float = -math.inf
    """The last moment at which the server is known to have served this kind."""
    _regained: datetime = LONG_AGO
    """When the watch last recovered from a gap of more than LOST_SIGHT_SECONDS."""

    @property
    def current(self) -> bool:
        is_open = self._stream is not None and not self._stream.closed
        return is_open and self._trusted_from <= self.clock.monotonic()

    @property
    def unsynced(self) -> bool:
        """Whether the watch has not yet synced, or has been down for over UNSYNCED_AFTER_SECONDS.

        A stream that the server ended normally counts as up while its last events are being read.
        """
        is_draining = self._stream and self._trusted_from < math.inf and self._stream.ended_well
        is_long_lost = self._lost_at < self.clock.monotonic() - UNSYNCED_AFTER_SECONDS
        return is_long_lost and not (self.current or is_draining)

    @property
    def seeing_since(self) -> datetime:
        """When this watch last recovered from a gap of more than LOST_SIGHT_SECONDS.

        During such a gap, this is the current time. A routine renewal, a relist or a brief
        disconnect is not such a gap.
        """
        return self.clock.now() if not self._stream and self.has_lost_sight else self._regained

    @property
    def has_lost_sight(self) -> bool:
        """Whether the server last served this kind more than LOST_SIGHT_SECONDS ago, or never has.

        Meaningful only while no watch stream is open.
        """
        return self.clock.monotonic() > self._answered_at + LOST_SIGHT_SECONDS

    def on_request(self) -> None:
        if self._stream:
            self._lost_at = self.clock.monotonic()
            self._answered_at = min(self._lost_at, self._answered_at + WATCH_SECONDS)
        if self._stream and not self._stream.ended_well:
            self._trusted_from = math.inf
        self._stream = None

    def on_failure(self) -> None:
        self._trusted_from = math.inf
        self.failures += 1

    def on_listing(self) -> None:
        self._on_answer()
        self._trusted_from = math.inf

    def on_stream(self, stream: Stream) -> None:
        self._on_answer()
        self._stream, self.failures = stream, 0
        if self._trusted_from == math.inf:
            self._trusted_from = self.clock.monotonic() + CATCH_UP_SECONDS
            self.clock.call_later(CATCH_UP_SECONDS + 0.01, self.on_progress)
        self.on_progress()

    def _on_answer(self) -> None:
        if self.has_lost_sight:
            self._regained = self.clock.now()
        self._answered_at = self.clock.monotonic()


class SyncState:
    """The sync state of all watches.

    Where `of` may be left out, it defaults to the kinds that are not optional.
    """

    def __init__(self, kinds: Kinds, clock: Clock) -> None:
        self._progress = asyncio.Event()
        self._required = tuple(kind for kind in kinds if not kind.optional)
        self.watches = defaultdict[str, Watch](lambda: Watch(clock, self._progress.set))
        """The watches, by the plural of their kind."""

    def current(self, of: Kinds) -> bool:
        return all(self.watches[kind.plural].current for kind in of)

    def seeing_since(self, of: Kinds) -> datetime:
        """Since when none of these watches has had a gap of more than LOST_SIGHT_SECONDS.

        During such a gap, this is the current time.
        """
        return max(self.watches[kind.plural].seeing_since for kind in of)

    def unsynced(self, of: Kinds | None = None) -> list[str]:
        """The plurals of the kinds whose watch has not yet synced, or has been down for over
        UNSYNCED_AFTER_SECONDS."""
        return [kind.plural for kind in of or self._required if self.watches[kind.plural].unsynced]

    async def until_current(self, of: Kinds | None = None) -> None:
        while not self.current(of or self._required):
            self._progress.clear()
            await self._progress.wait()
