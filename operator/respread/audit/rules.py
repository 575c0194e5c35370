"""Checks on the rules that should keep a workload's replicas apart."""

from collections import Counter
from collections.abc import Iterator

from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.own_rules import blockage, idle_constraints, idle_terms
from respread.audit.scope import Scope
from respread.messages import count_of, some_of
from respread.meta.objects import AUDIT_IGNORE
from respread.state import Snapshot, Workload
from respread.workloads import KINDS


def blocking_rules(scope: Scope) -> Iterator[Finding]:
    for workload in scope.workloads:
        if blocked := blockage(scope.snapshot, workload):
            evidence = f"it keeps {count_of(blocked.pending, 'replica')} Pending; {blocked.why}"
            fix = scope.remedies.for_blockage(workload, blocked)
            yield workload.finding(Risk.BLOCKED_BY_OWN_RULE, evidence, fix)


def idle_rules(scope: Scope) -> Iterator[Finding]:
    for workload in scope.workloads:
        if keys := {each.topology_key for each in idle_constraints(workload)}:
            evidence = f"its spread constraint on {some_of(keys)} selects none of its own pods"
            fix = scope.remedies.for_rules(workload)
            yield workload.finding(Risk.RULE_SELECTS_NOTHING, evidence, fix)
        if keys := {each.topology_key for each in idle_terms(scope.snapshot, workload)}:
            evidence = f"its anti-affinity on {some_of(keys)} selects no pod of any workload"
            fix = Fix(f"in {workload}, correct the labelSelector of that term, or remove it")
            yield workload.finding(Risk.RULE_SELECTS_NOTHING, evidence, fix)


def missing_rules(scope: Scope) -> Iterator[Finding]:
    for workload in scope.workloads:
        if (source := workload.source) and source.wanted > 1 and not source.template.keeps_apart:
            evidence = f"no rule keeps its {source.wanted} replicas apart"
            fix = scope.remedies.for_rules(workload)
            yield workload.finding(Risk.NO_SPREAD_RULE, evidence, fix)


def strict_rules(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for audited in scope.workloads:
        if not (workload := audited.source) or blockage(snapshot, audited):
            continue
        rules = workload.template.needs.node_rules
        for key, most in _caps(snapshot, workload):
            room = (len(snapshot.eligible_domains(key, rules)) - 1) * most
            if workload.wanted < 2 or not 0 <= room < workload.wanted:
                continue
            eligible = snapshot.eligible_nodes(rules)
            sizes = Counter(node.labels[key] for node in eligible if key in node.labels)
            if 1 in sizes.values():
                evidence = (
                    f"if one node fails, its required rule on {key} has room for "
                    f"{room} of {workload.wanted} replicas"
                )
                soften = Fix(f"add a node, or soften the rule in {audited}")
                fix = _accept(workload) if audited.editable else soften
                yield audited.finding(Risk.STRICT_SPREAD_RULE, evidence, fix)
                break


def _caps(snapshot: Snapshot, workload: Workload) -> Iterator[tuple[str, int]]:
    """Yields the topology key of each hard rule that caps the replicas per domain while another
    domain is down, with that cap.

    The cap is 1 for an anti-affinity, and maxSkew for a spread constraint that still counts tainted
    nodes.
    """
    labels, needs = workload.template.labels, workload.template.needs
    for term in needs.anti_affinity:
        if snapshot.covers(term, workload.namespace) and term.selector.matches(labels):
            yield term.topology_key, 1
    for constraint in needs.spread:
        if not constraint.honors_taints and constraint.selector.matches(labels):
            yield constraint.topology_key, constraint.max_skew


def _accept(workload: Workload) -> Fix:
    ignored = ",".join(filter(None, (workload.audit_ignore, Risk.STRICT_SPREAD_RULE)))
    summary = (
        "add a node or soften the rule; if this is intended, as for a quorum, silence the finding"
    )
    path = ("metadata", "annotations", AUDIT_IGNORE)
    return fixes.patch(summary, KINDS[workload.kind], workload, path, ignored, workload.manager)
