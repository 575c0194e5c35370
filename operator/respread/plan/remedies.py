"""Turns the general remedy of a reason into advice for one workload and its policy."""

from respread.api import Policy, Unmet
from respread.api.reasons import EDIT
from respread.api.v1alpha1.policy import MethodName
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import timetable
from respread.rebalance.checks.protection import protected
from respread.rebalance.methods import METHODS, methods_of

_WAIT = "wait; this passes by itself"
_SURGE_HELPS = (Unmet.BLOCKED_BY_BUDGET, Unmet.COULD_LAND_WORSE)


def remedy_for(reason: Unmet, candidate: Candidate, pool_policy: Policy | None = None) -> str:
    policy, remedy = _holder(reason, candidate, pool_policy), reason.remedy or _WAIT
    if reason in (Unmet.PAUSED, Unmet.MOVES_PAUSED) and (policy.fault or policy.moves_fault):
        remedy = f"correct the error in its Ready condition: {EDIT}"
    elif reason == Unmet.UNMOVABLE and _only_lacks_a_sibling(candidate):
        remedy = f"add a replica, or set method: Surge: {EDIT}"
    elif reason in _SURGE_HELPS and _could_surge(candidate):
        remedy += f"; or set method: Surge: {EDIT}"
    return remedy.format(policy=policy.name, namespace=candidate.workload.namespace)


def _holder(reason: Unmet, candidate: Candidate, pool_policy: Policy | None) -> Policy:
    """The policy to name in the remedy: the workload's own, unless only its pool's policy causes
    this reason."""
    own, now = candidate.policy, candidate.now

    def gives_it(policy: Policy) -> bool:
        if reason in (Unmet.OBSERVING, Unmet.PAUSED):
            return not policy.enforces(now)
        blocker = timetable.held(candidate.snapshot, policy, now)
        return bool(blocker and blocker.reason == reason)

    return next(filter(gives_it, (own, pool_policy or own)), own)


def _could_surge(candidate: Candidate) -> bool:
    surge = METHODS[MethodName.SURGE]
    is_tried = surge in methods_of(candidate.spread)
    return not is_tried and any(not surge.blocker(candidate, pod) for pod in candidate.replicas)


def _only_lacks_a_sibling(candidate: Candidate) -> bool:
    """Whether the workload is unmovable only because it has one replica, which Surge could move."""
    is_pinned = any(protected(candidate, pod, may_be_alone=True) for pod in candidate.replicas)
    return len(candidate.replicas) == 1 and not is_pinned and _could_surge(candidate)
