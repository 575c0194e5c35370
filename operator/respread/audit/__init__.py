"""Finds placement risks, each with its evidence and its fix.

A check is skipped if a kind of object that it needs, such as Pod, could not be read.
"""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from respread.audit import nodes, pdbs, pending, replicas, rules, vms
from respread.audit.finding import Finding, Risk
from respread.audit.scope import Scope
from respread.state import Snapshot
from respread.state.kinds import PVC
from respread.workloads import REQUIRED_WORKLOAD_KINDS, member_of

_WORKLOADS = tuple(kind.name for kind in REQUIRED_WORKLOAD_KINDS)
_PLACEMENT = ("Node", "Pod")


class Check(NamedTuple):
    run: Callable[[Scope], Iterable[Finding]]
    risks: tuple[Risk, ...]
    needs: tuple[str, ...]
    """The check is skipped if any of these kinds could not be read."""
    looks_at: tuple[str, ...] = ()
    """If one of these kinds could not be read, the check still runs, but may miss findings."""


# Checks that call `Remedies.relief` come before the checks on spread rules, so that one edit of a
# workload can fix the findings of both.
CHECKS = (
    Check(nodes.no_ready_node, (Risk.NO_READY_NODE,), ("Node",)),
    Check(nodes.stranded, (Risk.STRANDED,), _PLACEMENT),
    Check(
        replicas.crowding,
        (Risk.ALL_ON_ONE_NODE, Risk.ALL_IN_ONE_ZONE, Risk.CROWDED_NODE, Risk.CROWDED_ZONE),
        _PLACEMENT,
        _WORKLOADS,
    ),
    Check(replicas.broken_anti_affinity, (Risk.BROKEN_ANTI_AFFINITY,), _PLACEMENT, _WORKLOADS),
    Check(
        replicas.broken_spread_constraints, (Risk.BROKEN_SPREAD_CONSTRAINT,), _PLACEMENT, _WORKLOADS
    ),
    Check(
        replicas.broken_own_rules,
        (Risk.BROKEN_NODE_RULE, Risk.BROKEN_POD_AFFINITY),
        _PLACEMENT,
        _WORKLOADS,
    ),
    Check(replicas.critical_singles, (Risk.CRITICAL_SINGLE_REPLICA,), _PLACEMENT, _WORKLOADS),
    Check(pending.unschedulable, (Risk.UNSCHEDULABLE,), _PLACEMENT),
    Check(vms.blocking_drains, (Risk.BLOCKS_DRAIN,), _PLACEMENT),
    Check(
        nodes.coverage,
        (Risk.AGENT_WOULD_NOT_RETURN, Risk.AGENT_MISSING),
        (*_PLACEMENT, "DaemonSet"),
    ),
    Check(
        pdbs.pdbs,
        (
            Risk.BUDGETS_OVERLAP,
            Risk.BUDGET_CANNOT_COUNT,
            Risk.BUDGET_ALLOWS_NOTHING,
            Risk.BUDGET_ON_ONE_NODE,
        ),
        (*_PLACEMENT, "PodDisruptionBudget"),
    ),
    Check(rules.blocking_rules, (Risk.BLOCKED_BY_OWN_RULE,), _PLACEMENT, _WORKLOADS),
    Check(rules.idle_rules, (Risk.RULE_SELECTS_NOTHING,), (), _WORKLOADS),
    Check(nodes.uneven_load, (Risk.UNEVEN_LOAD,), _PLACEMENT),
    Check(rules.missing_rules, (Risk.NO_SPREAD_RULE,), (), _WORKLOADS),
    Check(rules.strict_rules, (Risk.STRICT_SPREAD_RULE,), ("Node",), _WORKLOADS),
)


def audit(
    snapshot: Snapshot, missing: Collection[str], now: datetime, namespace: str | None = None
) -> list[Finding]:
    """Returns the findings, the worst first.

    `missing` names the kinds that could not be read. With `namespace`, the snapshot has the
    workloads of that namespace only.
    """
    scope = Scope(snapshot, now, namespace)
    runnable = (check for check in CHECKS if not any(kind in missing for kind in check.needs))
    found = (each for check in runnable for each in check.run(scope))
    findings = (each for each in found if not _is_ignored(snapshot, each))
    places = {risk: place for place, risk in enumerate(Risk)}
    return sorted(
        findings,
        key=lambda f: (places[f.risk], f.subject.namespace, f.subject.name, f.kind, f.evidence),
    )


def affected_by(snapshot: Snapshot, kind: str) -> list[Risk]:
    """The risks that may be missed if this kind cannot be read."""
    if kind == PVC.name:
        down_nodes = snapshot.nodes_by_readiness[False]
        down = (pod for node in down_nodes for pod in snapshot.pods_on[node.name])
        may_be_stranded = any(pod.claims and not member_of(snapshot, pod) for pod in down)
        return [Risk.STRANDED] if may_be_stranded else []
    if kind == "PlacementPolicy":
        return [Risk.AGENT_MISSING]
    if kind == "Namespace" and any(p.spec and p.spec.coverage for p in snapshot.policies):
        return [Risk.AGENT_MISSING]
    affected = (check for check in CHECKS if kind in (*check.needs, *check.looks_at))
    return [risk for check in affected for risk in check.risks]


def _is_ignored(snapshot: Snapshot, finding: Finding) -> bool:
    holders = filter(None, (finding.subject, snapshot.namespaces.named(finding.subject.namespace)))
    return any(finding.risk in each.audit_ignore.replace(",", " ").split() for each in holders)
