"""The coverage loop: for each DaemonSet that was woken, note its gaps. It changes nothing."""

from collections.abc import Callable
from datetime import datetime

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.decisions.coverage import Agent, agent_of
from respread.decisions.selection import Assignments
from respread.kube.events import Recorder
from respread.model.daemonsets import DaemonSet
from respread.model.kinds import DAEMON_SET
from respread.model.namespaces import Namespace
from respread.model.nodes import Node, places_differently
from respread.model.objects import Owner, Record
from respread.model.pods import Pod
from respread.model.policy import Policy, intent_of
from respread.model.snapshot import Snapshot

_ALL = ""
_GATHER_SECONDS = 2.0
"""Also spans the moment in which the DaemonSet controller replaces a pod."""


class CoverageController:
    def __init__(
        self, gate: Gate, snapshot: Snapshot, events: Recorder, on_news: Callable[[str], None]
    ) -> None:
        self._snapshot, self._events, self._on_news = snapshot, events, on_news
        self.agents = Assignments[Agent]()
        self.queue = WorkQueue[str](gate, self._handle)

    def wake_all(self) -> None:
        self.queue.wake(_ALL)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Pod(owner=Owner(kind="DaemonSet", uid=uid)):
                self.queue.wake_within(uid, _GATHER_SECONDS)
            case DaemonSet(uid=uid):
                self.queue.wake(uid)
            case Node() if places_differently(before, after):
                self.queue.wake_within(_ALL, _GATHER_SECONDS)
            case Policy() | Namespace() if intent_of(before) != intent_of(after):
                self.wake_all()

    async def _handle(self, uid: str) -> datetime | None:
        if uid == _ALL:
            for each in self._snapshot.daemon_sets:
                self.queue.wake(each.uid)
            return None
        daemon_set, last = self._snapshot.daemon_sets.get(uid), self.agents.get(uid)
        agent = agent_of(self._snapshot, daemon_set, clock.now()) if daemon_set else None
        if agent != last:
            self.agents.remove(uid)
            if agent:
                self.agents.put(agent)
            if agent and agent.reason:
                self._events.tell(DAEMON_SET, agent, agent.reason, agent.message, warning=True)
            for found in filter(None, (last, agent)):
                for policy in (found.policy, *found.overridden):
                    self._on_news(policy)
        return agent.next_look if agent else None
