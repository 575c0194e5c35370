"""The latest verdict on each workload's spread: whether its goals are met, and if not, why.

The policies' status and the metrics are built from these.
"""

from dataclasses import replace
from datetime import datetime

from respread.api import Cause, MoveSpec, Unmet
from respread.decisions import Blocker
from respread.meta import LONG_AGO
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals.topology import Topology
from respread.rebalance.planners import requests_for
from respread.rebalance.planners.repair.required import breaches_of
from respread.state.selection import Assigned, Assignments


class Assessment(Assigned, frozen=True, kw_only=True):
    kind: str
    reason: Unmet | None = None
    """Why the workload is not settled yet. None if its goals are met and no move is under way."""
    message: str = ""
    skews: tuple[tuple[str, int], ...] = ()
    broken_pairs: int = 0
    misplaced: tuple[tuple[str, datetime], ...] = ()
    """The UID of each replica that breaks a required rule in `spread.repair`, and since when."""
    repairs: bool = False
    """Whether its policy has `spread.repair`."""
    unmet_since: datetime | None = None
    owners: tuple[str, ...] = ()
    """For a `groupBy` group, the UIDs of the controllers that have pods in it."""
    minds_other_vms: bool = False
    count: int | None = None
    """The number of replicas, for a controller whose wanted count cannot be read."""
    recounted_at: datetime = LONG_AGO

    @property
    def severity(self) -> tuple[bool, bool, int, int, str, str]:
        """A sort key that puts the worst workload first.

        Those that need a person lead, then broken rules. Reason and skew break ties.
        """
        skew = max((skew for _, skew in self.skews), default=0)
        place = list(Unmet).index(self.reason) if self.reason else len(Unmet)
        can_wait = not (self.reason and self.reason.needs_a_person)
        return (
            can_wait,
            not (self.broken_pairs or self.misplaced),
            place,
            -skew,
            self.namespace,
            self.name,
        )


class Assessments(Assignments[Assessment]):
    def __init__(self) -> None:
        super().__init__()
        self.held_by = self.by(lambda each: each.reason)
        self.unmet_in = self.by(lambda each: each.namespace if each.reason else None)
        self.under_repair = self.by(lambda each: bool(each.reason and each.repairs))
        self.groups_with = self.index(lambda each: each.owners)
        self.minding_other_vms = self.by(lambda each: each.minds_other_vms)


def following(candidate: Candidate, last: Assessment | None) -> Candidate:
    """Returns the candidate with what only earlier assessments can tell.

    That is since when replicas have been misplaced and, for a controller whose desired replica
    count cannot be read, when the count last changed. What is seen for the first time is new.
    """
    if candidate.spread.repair:
        candidate = replace(candidate, misplaced_since=dict(last.misplaced if last else ()))
    if not candidate.workload.is_counted:
        return candidate
    is_steady = last and last.count == _count(candidate, last)
    recounted_at = last.recounted_at if last and is_steady else candidate.now
    return replace(candidate, recounted_at=recounted_at)


def _count(candidate: Candidate, last: Assessment | None) -> int | None:
    """The replica count that is compared between assessments to detect scaling.

    While a PodMove is open the last count is kept, so that the move does not look like scaling.
    """
    if last and any(move.is_open for move in candidate.history):
        return last.count
    counts = (len(part.replicas) for part in candidate.parts)
    return sum(counts) if candidate.workload.is_counted else None


def problem_of(candidate: Candidate) -> str:
    return "; ".join(request.problem for request in requests_for(candidate))


def assessment_of(
    candidate: Candidate, decision: MoveSpec | Blocker[Unmet] | None, last: Assessment | None
) -> Assessment:
    workload, balance = candidate.workload, candidate.balance
    if isinstance(decision, MoveSpec):
        decision = Blocker(Unmet.MOVING, f"about to move {decision.pod.name}")
    # A skew that the goals allow is no news, even while one of the pods' own rules is broken.
    shows_skew = decision and (balance.unmet or decision.reason == Unmet.MOVING)
    misplaced = [each.pod.uid for each in breaches_of(candidate)] if decision else []
    known = candidate.misplaced_since or {}
    return Assessment(
        uid=workload.uid,
        name=workload.name,
        namespace=workload.namespace,
        kind=workload.kind,
        policy=candidate.policy.name,
        overridden=candidate.overridden,
        reason=decision.reason if decision else None,
        message=": ".join(filter(None, (problem_of(candidate), decision.message)))
        if decision
        else "",
        skews=tuple((t.per_domain.key, t.skew) for t in balance.of(Topology)) if shows_skew else (),
        broken_pairs=sum(
            goal.crowding for goal in balance.goals if goal.cause == Cause.BROKEN_ANTI_AFFINITY
        ),
        misplaced=tuple((uid, known.get(uid, candidate.now)) for uid in misplaced),
        repairs=bool(candidate.spread.repair),
        unmet_since=((last and last.unmet_since) or candidate.now) if decision else None,
        owners=tuple(part.workload.uid for part in candidate.parts) if candidate.group else (),
        minds_other_vms=any(p.is_launcher and p.needs.anti_affinity for p in candidate.replicas),
        count=_count(candidate, last),
        recounted_at=candidate.recounted_at,
    )
