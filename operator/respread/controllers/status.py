"""Keeps the status of policies up to date, writing only what has changed."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store
from respread.decisions.failover.census import Census, census_of
from respread.model.kinds import POLICY
from respread.model.namespaces import Namespace
from respread.model.nodefailover import NodeFailover
from respread.model.nodes import Node, places_differently
from respread.model.objects import Record
from respread.model.pods import Pod
from respread.model.policy import Policy, intent_of
from respread.model.policy_status import PolicyStatus

_ALL = ""
_GATHER_SECONDS = 0.25
_RECOUNT_SECONDS = 5.0


class StatusWriter:
    def __init__(
        self, gate: Gate, store: Store, summarize: Callable[[Policy], Awaitable[PolicyStatus]]
    ) -> None:
        self._store = store
        self._policies = store.feed.snapshot.policies
        self._summarize = summarize
        self._census: Census | None = None
        self.queue = WorkQueue[str](gate, self._write)

    def refresh(self, policy_name: str) -> None:
        self.queue.wake_within(policy_name, _GATHER_SECONDS)

    def wake_all(self) -> None:
        self._recount(0)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy(name=name) if intent_of(before) == intent_of(after):
                self.refresh(name)
            case Node() if not places_differently(before, after):
                pass
            case Policy() | Node() | Namespace() | NodeFailover():
                self._recount(_GATHER_SECONDS)
            case Pod() as pod if pod.stands_for:
                self._recount(_RECOUNT_SECONDS)

    def census(self) -> Census:
        if self._census is None:
            self._census = census_of(self._store.feed.snapshot, clock.now())
        return self._census

    def _recount(self, seconds: float) -> None:
        self.queue.wake_within(_ALL, seconds)

    async def _write(self, name: str) -> datetime | None:
        if name == _ALL:
            self._census = None
            for each in self._policies:
                self.queue.wake(each.name)
            pauses = filter(None, (each.paused_until for each in self._policies))
            return min((until for until in pauses if until > clock.now()), default=None)
        policy = self._policies.named(name)
        if not policy:
            return None
        status = await self._summarize(policy)
        if policy is not self._policies.named(name):
            self.refresh(name)
        elif status != policy.status:
            await self._store.set_status(POLICY, policy, status)
        return None
