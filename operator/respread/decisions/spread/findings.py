"""What was last found for each workload. Status and metrics are read from here."""

from datetime import datetime

from respread.decisions.selection import Assigned, Assignments
from respread.decisions.spread.case import Case, Obstacle
from respread.model.podmove import MoveSpec
from respread.model.reasons import Unmet
from respread.model.workloads import WorkloadKind


class Finding(Assigned, frozen=True, kw_only=True):
    kind: WorkloadKind
    reason: Unmet | None = None
    """None if its goals are met."""
    message: str = ""
    skews: tuple[tuple[str, int], ...] = ()
    broken_pairs: int = 0
    unmet_since: datetime | None = None

    @property
    def severity(self) -> tuple[bool, int, int, str, str]:
        """Sorts the worst first."""
        skew = max((skew for _, skew in self.skews), default=0)
        place = list(Unmet).index(self.reason) if self.reason else len(Unmet)
        return not self.broken_pairs, place, -skew, self.namespace, self.name


class Findings(Assignments[Finding]):
    def __init__(self) -> None:
        super().__init__()
        self.held_by = self.index(lambda finding: [finding.reason] if finding.reason else [])
        self.unmet_in = self.index(lambda finding: [finding.namespace] if finding.reason else [])


def finding_of(case: Case, decision: MoveSpec | Obstacle | None, last: Finding | None) -> Finding:
    workload, balance = case.workload, case.balance
    if isinstance(decision, MoveSpec):
        decision = Obstacle(Unmet.MOVING, f"about to move {decision.pod.name}")
    return Finding(
        uid=workload.uid,
        name=workload.name,
        namespace=workload.namespace,
        kind=workload.kind,
        policy=case.policy.name,
        overridden=case.overridden,
        reason=decision.reason if decision else None,
        message=": ".join(filter(None, (str(balance), decision.message))) if decision else "",
        skews=tuple((s.goal.topology_key, s.skew) for s in balance.standings) if decision else (),
        broken_pairs=balance.broken_pairs,
        unmet_since=((last and last.unmet_since) or case.now) if decision else None,
    )
