"""Keeps the status of policies up to date, writing only what has changed."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store
from respread.model.kinds import POLICY
from respread.model.nodes import Node
from respread.model.objects import Record
from respread.model.policy import Policy
from respread.model.policy_status import PolicyStatus

_GATHER_SECONDS = 0.25


class StatusWriter:
    def __init__(
        self, gate: Gate, store: Store, summarize: Callable[[Policy], Awaitable[PolicyStatus]]
    ) -> None:
        self._store = store
        self._policies = store.feed.snapshot.policies
        self._summarize = summarize
        self.queue = WorkQueue[str](gate, self._write)

    def refresh(self, policy_name: str) -> None:
        self.queue.wake_within(policy_name, _GATHER_SECONDS)

    def refresh_all(self) -> None:
        for policy in self._policies:
            self.refresh(policy.name)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy(name=name):
                self.refresh(name)
            case Node():
                self.refresh_all()

    async def _write(self, name: str) -> datetime | None:
        policy = self._policies.named(name)
        if not policy:
            return None
        status = await self._summarize(policy)
        if status != policy.status and policy is self._policies.named(name):
            await self._store.set_status(POLICY, policy, status)
        paused_until = policy.paused_until
        return paused_until if paused_until and paused_until > clock.now() else None
