"""The base of the controllers that plan moves for many workloads at once, in rounds."""

from abc import abstractmethod
from collections.abc import Awaitable
from datetime import datetime, timedelta

import structlog

from respread import clock
from respread.api import MoveSpec, PodMove
from respread.controllers.move_records import record_move
from respread.findings import Topic
from respread.kube.errors import ApiError
from respread.rebalance.candidate import Candidate
from respread.runtime.controller import ClusterController, Context

log = structlog.get_logger()

GATHER_SECONDS = 1.0
_REST_PER_WORK = 10
_LONGEST_EXTRA_REST = 60.0
_REFUSED_FOR = timedelta(minutes=1)


class PacedController(ClusterController):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ended = self._last_round = 0.0
        self.refused: dict[str, datetime] = {}
        """Workloads whose PodMove could not be created, and until when they are skipped."""

    @abstractmethod
    async def round(self) -> datetime | None:
        """Plans and starts moves. Returns when to do so again even if nothing changes, or None."""

    async def reconcile(self, key: None) -> datetime | None:
        started, now = clock.monotonic(), clock.now()
        self.refused = {key: until for key, until in self.refused.items() if until > now}
        again = await self.round()
        self._ended, self._last_round = clock.monotonic(), clock.monotonic() - started
        return clock.earliest(again, *self.refused.values())

    def on_news(self, topic: Topic, policy: str) -> None:
        if topic == Topic.STEERING:
            self.enqueue_all()

    def enqueue_soon(self) -> None:
        self.queue.enqueue_within(None, clock.A_MOMENT.total_seconds())

    def enqueue_after_a_rest(self, *, is_minor: bool = False) -> None:
        """Starts the next round only after a rest of many times the last one's duration, so that a
        busy cluster cannot keep the controller at work. After a minor change the rest is longer."""
        rest = self._last_round * _REST_PER_WORK
        if is_minor:
            rest = max(rest, min(rest * _REST_PER_WORK, _LONGEST_EXTRA_REST))
        rest_left = self._ended + rest - clock.monotonic()
        self.queue.enqueue_within(None, max(rest_left, GATHER_SECONDS))

    def record(self, candidate: Candidate, spec: MoveSpec) -> None:
        """Creates the PodMove apart from the round, so that a request that hangs holds up
        nothing."""
        if (key := candidate.workload.uid) not in self.refused:
            self.queue.spawn(self._await_record(key, record_move(self.client, candidate, spec)))

    async def _await_record(self, key: str, recording: Awaitable[PodMove]) -> None:
        try:
            await recording
        except ApiError as error:
            if not error.is_conflict:
                log.warning("will try again", key=key, cause=str(error))
                self.refused[key] = clock.now() + _REFUSED_FOR
