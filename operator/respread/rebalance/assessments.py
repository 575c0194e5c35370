"""What was last found for each workload. Status and metrics are read from here."""

from datetime import datetime

from respread.api import MoveSpec, Unmet
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals.anti_affinity import AntiAffinity
from respread.rebalance.goals.topology import Topology
from respread.state.selection import Assigned, Assignments


class Assessment(Assigned, frozen=True, kw_only=True):
    kind: str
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


class Assessments(Assignments[Assessment]):
    def __init__(self) -> None:
        super().__init__()
        self.held_by = self.by(lambda each: each.reason)
        self.unmet_in = self.by(lambda each: each.namespace if each.reason else None)


def assessment_of(
    candidate: Candidate, decision: MoveSpec | Blocker[Unmet] | None, last: Assessment | None
) -> Assessment:
    workload, balance = candidate.workload, candidate.balance
    if isinstance(decision, MoveSpec):
        decision = Blocker(Unmet.MOVING, f"about to move {decision.pod.name}")
    return Assessment(
        uid=workload.uid,
        name=workload.name,
        namespace=workload.namespace,
        kind=workload.kind,
        policy=candidate.policy.name,
        overridden=candidate.overridden,
        reason=decision.reason if decision else None,
        message=": ".join(filter(None, (str(balance), decision.message))) if decision else "",
        skews=tuple((t.tally.key, t.skew) for t in balance.of(Topology)) if decision else (),
        broken_pairs=sum(goal.crowding for goal in balance.of(AntiAffinity)),
        unmet_since=((last and last.unmet_since) or candidate.now) if decision else None,
    )
