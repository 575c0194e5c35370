"""Sums up what was found into a policy's status."""

import heapq
from collections import Counter
from datetime import datetime
from typing import Literal, NamedTuple

from respread.decisions.coverage import Agent
from respread.decisions.failover.census import Census
from respread.decisions.selection import Assignments
from respread.decisions.spread.findings import Findings
from respread.decisions.wording import count_of, some_of
from respread.model.kinds import READ_BY_COVERAGE, READ_BY_FAILOVER, READ_BY_SPREAD
from respread.model.policy import Policy
from respread.model.policy_spec import Spread
from respread.model.policy_status import (
    Condition,
    CoverageSummary,
    FailoverSummary,
    Override,
    PolicyStatus,
    SpreadStatus,
    UnmetWorkload,
)
from respread.model.reasons import Fate, PolicyReason, Unmet
from respread.model.schema import timestamp
from respread.model.snapshot import Snapshot

LISTED = 20
_READS = {"Balanced": READ_BY_SPREAD, "Vetoed": READ_BY_FAILOVER, "Covered": READ_BY_COVERAGE}


class _State(NamedTuple):
    status: Literal["True", "False", "Unknown"]
    reason: PolicyReason
    message: str


class Found(NamedTuple):
    """What was last found under each section."""

    spread: Findings
    failover: Census
    coverage: Assignments[Agent]


def status_of(snapshot: Snapshot, policy: Policy, found: Found, now: datetime) -> PolicyStatus:
    spec, states = policy.spec, {"Ready": _ready(policy, now)}
    status = PolicyStatus(observed_generation=policy.generation)
    if spec and spec.spread:
        spread = _spread_status(policy, found.spread)
        status, states["Balanced"] = (
            status.but(spread=spread),
            _balanced(snapshot, spec.spread, spread),
        )
    if spec and spec.failover:
        failover = _failover(snapshot, policy, found.failover)
        status, states["Vetoed"] = status.but(failover=failover), _vetoed(failover)
    if spec and spec.coverage:
        coverage = _coverage(policy, found.coverage)
        status, states["Covered"] = status.but(coverage=coverage), _covered(coverage)
    for name in states.keys() & _READS.keys():
        if unseen := snapshot.blind_to & {kind.plural for kind in _READS[name]}:
            message = f"there is no current view of {some_of(unseen)}"
            states[name] = _State("Unknown", PolicyReason.STALE_VIEW, message)
    return status.but(conditions=[_condition(policy, *state, now) for state in states.items()])


def _condition(policy: Policy, name: str, state: _State, now: datetime) -> Condition:
    earlier = policy.status.conditions if policy.status else []
    unchanged = (each for each in earlier if (each.type, each.status) == (name, state.status))
    return Condition(
        type=name,
        status=state.status,
        reason=state.reason.value,
        message=state.message,
        observed_generation=policy.generation,
        last_transition_time=next((each.last_transition_time for each in unchanged), now),
    )


def _ready(policy: Policy, now: datetime) -> _State:
    if policy.fault:
        reason, message = policy.fault
        return _State("False", reason, f"{message}; the policy acts on nothing until then")
    stance = policy.stance(now)
    if stance == PolicyReason.PAUSED and policy.paused_until:
        return _State("True", stance, f"only reporting until {timestamp(policy.paused_until)}")
    acts = stance == PolicyReason.ENFORCING
    return _State("True", stance, "acting on what it finds" if acts else "only reporting")


def _spread_status(policy: Policy, findings: Findings) -> SpreadStatus:
    own = findings.won_by[policy.name]
    unmet = [finding for finding in own if finding.reason]
    return SpreadStatus(
        workloads=len(own),
        unmet=len(unmet),
        moving=sum(finding.reason == Unmet.MOVING for finding in unmet),
        worst=[
            UnmetWorkload(
                kind=finding.kind.value,
                namespace=finding.namespace,
                name=finding.name,
                reason=str(finding.reason),
                message=finding.message,
            )
            for finding in heapq.nsmallest(LISTED, unmet, key=lambda finding: finding.severity)
        ],
        overridden_by=_overrides(policy, findings.winners_over(policy.name)),
    )


def _failover(snapshot: Snapshot, policy: Policy, census: Census) -> FailoverSummary:
    winners, vetoes = census.winners[policy.name], census.vetoes[policy.name]
    caught = (each for record in snapshot.failovers for each in record.status.workloads)
    return FailoverSummary(
        workloads=winners[policy.name],
        stranded=sum((each.policy, each.fate) == (policy.name, Fate.STRANDED) for each in caught),
        vetoed_by=[vetoes[name] for name in sorted(vetoes)[:LISTED]] or None,
        overridden_by=_overrides(policy, winners),
    )


def _vetoed(status: FailoverSummary) -> _State:
    if not status.vetoed_by:
        return _State("False", PolicyReason.NO_VETO, "no other policy's pod would stop it")
    nodes = count_of(sum(veto.nodes for veto in status.vetoed_by), "node")
    message = f"it would be stopped on {nodes}: {status.vetoed_by[0].message}"
    return _State("True", PolicyReason.VETO_FOUND, message)


def _coverage(policy: Policy, agents: Assignments[Agent]) -> CoverageSummary:
    own = agents.won_by[policy.name]
    ordered = sorted(own, key=lambda agent: (-len(agent.holes), agent.namespace, agent.name))
    return CoverageSummary(
        daemon_sets=len(own),
        gaps=sum(len(agent.holes) for agent in own),
        worst=[
            UnmetWorkload(
                kind="DaemonSet",
                namespace=agent.namespace,
                name=agent.name,
                reason=agent.reason.value,
                message=agent.message,
            )
            for agent in ordered[:LISTED]
            if agent.reason
        ],
        overridden_by=_overrides(policy, agents.winners_over(policy.name)),
    )


def _covered(status: CoverageSummary) -> _State:
    checked = count_of(status.daemon_sets, "DaemonSet")
    if status.gaps:
        return _State(
            "False", PolicyReason.GAPS_FOUND, f"{count_of(status.gaps, 'gap')} in {checked}"
        )
    return _State("True", PolicyReason.NO_GAPS, f"no gaps in {checked}")


def _overrides(policy: Policy, winners: Counter[str]) -> list[Override]:
    others = sorted(winners.keys() - {policy.name})[:LISTED]
    return [Override(policy=name, workloads=winners[name]) for name in others]


def _balanced(snapshot: Snapshot, spread: Spread, status: SpreadStatus) -> _State:
    workloads = count_of(status.workloads, "workload")
    winners = some_of(override.policy for override in status.overridden_by)
    lost = f"; others that it selects follow {winners}" if winners else ""
    if status.unmet:
        message = f"goals are unmet for {status.unmet} of {workloads}{lost}"
        return _State("False", PolicyReason.GOALS_UNMET, message)
    keys = (goal.topology_key for goal in spread.goals)
    if unknown := [key for key in keys if not any(key in node.labels for node in snapshot.nodes)]:
        message = f"no node has the label {some_of(unknown)}"
        return _State("Unknown", PolicyReason.UNKNOWN_TOPOLOGY_KEY, message)
    return _State("True", PolicyReason.GOALS_MET, f"goals are met for {workloads}{lost}")
