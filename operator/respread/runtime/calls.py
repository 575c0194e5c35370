"""Sends API writes in the background, such as those to pods and nodes, and tracks their back-off.

Each write runs in its own task, so one that hangs does not block its controller.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from respread import clock
from respread.decisions import Write
from respread.kube.errors import ApiError, backoff
from respread.meta import LONG_AGO

log = structlog.get_logger()

PATIENCE = timedelta(seconds=1)
_FIRST_REST = timedelta(seconds=0.05)
_MOST_UNREPORTED_CONFLICTS = 5
_LONGEST_CAUSE = 300


class Call(NamedTuple):
    verb: str
    """What is done, as in "marking pod"."""
    uid: str
    namespace: str
    path: str

    @classmethod
    def of(cls, write: Write) -> "Call":
        return cls(write.verb, write.subject.uid, write.subject.namespace, write.subject.path)

    def __str__(self) -> str:
        return f"{self.verb} {self.path}"


@dataclass
class _State:
    started: datetime | None = None
    """When the call was sent. None unless it is in flight."""
    rests_until: datetime = LONG_AGO
    failures: int = 0
    cause: str | None = None
    failing_since: datetime | None = None


class Calls:
    def __init__(
        self, spawn: Callable[[Coroutine[None, None, None]], object], on_end: Callable[[], None]
    ) -> None:
        self._spawn, self._on_end = spawn, on_end
        self._states: dict[Call, _State] = {}

    def __bool__(self) -> bool:
        return bool(self._states)

    @property
    def failing(self) -> bool:
        """Whether a call has failed with more than a passing conflict."""
        return any(state.cause for state in self._states.values())

    def keep_only(self, wanted: Collection[Call]) -> None:
        self._states = {c: s for c, s in self._states.items() if c in wanted or s.started}

    def in_flight(self, *, overdue_too: bool = True) -> list[Call]:
        since = LONG_AGO if overdue_too else clock.now() - PATIENCE
        return [call for call, s in self._states.items() if s.started and s.started > since]

    def due(self, wanted: Collection[Call], beside: Collection[Call], most: int) -> Iterator[Call]:
        """The `wanted` calls that may start now, so that at most `most` are in flight.

        `beside` are the calls already in flight. The namespace with the fewest goes first, and no
        single namespace may fill all the slots.
        """
        now, busy = clock.now(), Counter(call.namespace for call in beside)
        states = ((call, self._states.get(call, _State())) for call in wanted)
        waiting = {c: s.failures for c, s in states if not s.started and s.rests_until <= now}
        while waiting and busy.total() < most:
            call = min(waiting, key=lambda each: (busy[each.namespace], waiting[each]))
            if busy[call.namespace] == most - 1:
                return
            del waiting[call]
            busy[call.namespace] += 1
            yield call

    def start(self, call: Call, make: Callable[[], Awaitable[object]]) -> None:
        state = self._states.setdefault(call, _State())
        state.started = clock.now()
        self._spawn(self._run(call, state, make))

    def has_failed_for(self, call: Call, duration: timedelta) -> bool:
        """Whether the call has been failing, or waiting for its answer, for at least that long."""
        state = self._states[call]
        return (state.failing_since or state.started or clock.now()) + duration <= clock.now()

    def obstacles(self) -> Iterator[tuple[Call, str]]:
        for call, state in self._states.items():
            if state.cause:
                yield call, f"{call}: {state.cause}"
            elif state.started and state.started + PATIENCE <= clock.now():
                yield call, f"{call}: no answer yet; the API server or a webhook may be slow"

    def next_look(self) -> datetime | None:
        """The next time at which a call in flight counts as hanging, or a finished one may be sent
        again. None if there is no such time."""
        states = self._states.values()
        times = (s.started + PATIENCE if s.started else s.rests_until for s in states)
        return min((time for time in times if time > clock.now()), default=None)

    async def _run(self, call: Call, state: _State, make: Callable[[], Awaitable[object]]) -> None:
        try:
            await make()
        except Exception as error:
            rest = _note_failure(call, state, error)
        else:
            state.failures, state.cause, state.failing_since, rest = 0, None, None, clock.A_MOMENT
        state.started, state.rests_until = None, clock.now() + rest
        self._on_end()


def _note_failure(call: Call, state: _State, error: Exception) -> timedelta:
    """Notes a failed call for its back-off.

    A repeated conflict is reported too, since a webhook can refuse with any status code.
    """
    state.failures, state.failing_since = state.failures + 1, state.failing_since or state.started
    if not isinstance(error, ApiError):
        log.exception("unexpected error; will try again", call=str(call))
    elif error.is_conflict and state.failures <= _MOST_UNREPORTED_CONFLICTS:
        return _FIRST_REST * (1 << state.failures - 1)
    else:
        log.warning("will try again", call=str(call), cause=str(error))
    state.cause = str(error)[:_LONGEST_CAUSE]
    return timedelta(seconds=backoff(state.failures - 1, getattr(error, "retry_after", 0)))
