"""The spread loop: decide for each workload that was woken, note the finding, act."""

import time
from collections.abc import Callable
from datetime import datetime

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.mover import Mover
from respread.controllers.queue import WorkQueue
from respread.controllers.spread_wakes import Group, Wakes
from respread.decisions.spread.assessment import decide
from respread.decisions.spread.case import Case, Obstacle, case_of
from respread.decisions.spread.findings import Finding, Findings, finding_of
from respread.model.kinds import WORKLOADS
from respread.model.podmove import MoveSpec
from respread.model.reasons import Cause, Unmet


class SpreadController:
    def __init__(self, gate: Gate, mover: Mover, on_news: Callable[[str], None]) -> None:
        """on_news takes the name of a policy whose status may have changed."""
        self._snapshot = mover.snapshot
        self._mover = mover
        self._on_news = on_news
        self.findings = Findings()
        self.queue = WorkQueue[str | Group](gate, self._handle)
        self._wakes = Wakes(self._snapshot, self.findings, self.queue)
        self.on_change = self._wakes.on_change

    def wake_all(self) -> None:
        self._wakes.wake_members(Group.ALL)

    async def _handle(self, key: str | Group) -> datetime | None:
        if isinstance(key, Group):
            self._wakes.wake_members(key)
            return None
        started = time.perf_counter()
        workload = self._snapshot.workloads.get(key)
        case = case_of(self._snapshot, workload, clock.now()) if workload else None
        decision = decide(case) if case else None
        self._note(key, case, decision)
        self._mover.totals.decisions.observe(time.perf_counter() - started)
        if workload and isinstance(decision, MoveSpec):
            await self._mover.record(workload, decision)
            return None
        unfinished = (m for m in self._snapshot.moves_of(key) if m.is_open or m.status.holds_slot)
        return clock.earliest(
            decision.until if isinstance(decision, Obstacle) else None,
            *[await self._mover.advance(move) for move in unfinished],
            await self._mover.prune(key),
        )

    def _note(self, uid: str, case: Case | None, decision: MoveSpec | Obstacle | None) -> None:
        last = self.findings.get(uid)
        finding = finding_of(case, decision, last) if case else None
        if finding == last:
            return
        self.findings.remove(uid)
        if case and finding:
            self.findings.put(finding)
            self._announce(case, finding, last)
        if last and last.reason == Unmet.TOO_MANY_MOVES:
            self.queue.wake(Group.WAITING_FOR_A_SLOT)
        for each in filter(None, (last, finding)):
            for policy in (each.policy, *each.overridden):
                self._on_news(policy)

    def _announce(self, case: Case, finding: Finding, last: Finding | None) -> None:
        def tell(reason: str, message: str, warning: bool) -> None:
            kind = WORKLOADS[finding.kind]
            self._mover.events.tell(kind, case.workload, reason, message, warning=warning)

        if finding.broken_pairs and not (last and last.broken_pairs):
            tell(Cause.BROKEN_ANTI_AFFINITY, str(case.balance), warning=True)
        reason = finding.reason
        if reason and not reason.passes_by_itself and not (last and last.reason == reason):
            tell(reason, finding.message, warning=reason not in (Unmet.OBSERVING, Unmet.PAUSED))
        if not reason and last and last.reason == Unmet.MOVING and last.unmet_since:
            self._mover.totals.rebalance.observe((case.now - last.unmet_since).total_seconds())
