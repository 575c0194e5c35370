"""Checks on where a workload's replicas lie, and on the rules that should keep them apart."""

from collections import Counter
from collections.abc import Iterable, Iterator

from respread.api import TopologyGoal
from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Audited, Scope, crowded_domain, relief
from respread.messages import some_of
from respread.meta import HOSTNAME, ZONE
from respread.meta.objects import AUDIT_IGNORE
from respread.rebalance.goals.topology import Topology
from respread.state import Snapshot, Workload
from respread.state.pods import newest_of
from respread.workloads import KINDS

_LEVELS = (
    (TopologyGoal(topology_key=HOSTNAME), "on node", Risk.ALL_ON_ONE_NODE, Risk.CROWDED_NODE),
    (TopologyGoal(topology_key=ZONE), "in zone", Risk.ALL_IN_ONE_ZONE, Risk.CROWDED_ZONE),
)


def crowding(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for workload in scope.workloads:
        pods = workload.pods
        topologies = Topology.measure(snapshot, pods, [g for g, *_ in _LEVELS]) if pods else []
        for topology, (goal, where, if_all, if_most) in zip(topologies, _LEVELS, strict=False):
            if not (crowd := crowded_domain(topology)):
                continue
            (domain, count), key = crowd, goal.topology_key
            evidence = f"{count} of {len(pods)} replicas are {where} {domain}"
            unmet = (each.spec.topology_key for each in reversed(topologies) if not each.met)
            has_rule = workload.source and workload.source.template.keeps_apart
            rule = None if has_rule else _spread_rule(workload, unmet, hard=True)
            fix = relief(snapshot, pods, key, domain, rule)
            yield workload.finding(if_all if count == len(pods) else if_most, evidence, fix)
            if count == len(pods):
                break  # One node is in one zone.


def broken_anti_affinity(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for workload in scope.workloads:
        pods = workload.pods
        for term in sorted({t for pod in pods for t in pod.needs.anti_affinity}, key=str):
            key = term.topology_key
            namespaces = snapshot.pods_in if term.namespace_selector else set(term.namespaces)
            covered = (each for each in namespaces if snapshot.covers(term, each))
            targets = [pod for each in covered for pod in scope.matching(each, term.selector)]
            counts = Counter(snapshot.node_labels(pod.node).get(key) for pod in targets)
            uids = {pod.uid for pod in targets}
            shared = {
                domain
                for pod in pods
                if term in pod.needs.anti_affinity
                and (domain := snapshot.node_labels(pod.node).get(key)) is not None
                and counts[domain] > (pod.uid in uids)
            }
            if shared:
                evidence = f"its required anti-affinity on {key} is broken in {some_of(shared)}"
                fix = relief(snapshot, pods, key, min(shared))
                yield workload.finding(Risk.BROKEN_ANTI_AFFINITY, evidence, fix)


def broken_spread_constraints(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for workload in scope.workloads:
        pods = workload.pods
        if not pods:
            continue
        needs = newest_of(pods).needs
        for constraint in needs.spread:
            key = constraint.topology_key
            eligible = snapshot.eligible_domains(needs.node_rules, key)
            counted = scope.matching(workload.subject.namespace, constraint.selector)
            counts = Counter(snapshot.node_labels(pod.node).get(key) for pod in counted)
            own = {snapshot.node_labels(pod.node).get(key, "") for pod in pods}
            fullest = max(sorted(own.intersection(eligible)), key=counts.__getitem__, default=None)
            if (
                fullest
                and (skew := counts[fullest] - min(counts[d] for d in eligible))
                > constraint.max_skew
            ):
                evidence = (
                    f"its hard spread constraint on {key} allows a skew of {constraint.max_skew}, "
                    f"and {fullest} is {skew} ahead"
                )
                fix = relief(snapshot, pods, key, fullest)
                yield workload.finding(Risk.BROKEN_SPREAD_CONSTRAINT, evidence, fix)


def missing_rules(scope: Scope) -> Iterator[Finding]:
    for workload in scope.workloads:
        if (source := workload.source) and source.wanted > 1 and not source.template.keeps_apart:
            evidence = f"no rule keeps its {source.wanted} replicas apart"
            fix = _spread_rule(workload, [HOSTNAME], hard=False)
            yield workload.finding(Risk.NO_SPREAD_RULE, evidence, fix)


def strict_rules(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for audited in scope.workloads:
        if not (workload := audited.source):
            continue
        rules = workload.template.needs.node_rules
        for key, most in _caps(snapshot, workload):
            room = (len(snapshot.eligible_domains(rules, key)) - 1) * most
            if workload.wanted < 2 or not 0 <= room < workload.wanted:
                continue
            sizes = Counter(
                n.labels[key] for n in snapshot.eligible_nodes(rules) if key in n.labels
            )
            if 1 in sizes.values():
                evidence = (
                    f"if one node fails, its required rule on {key} has room for "
                    f"{room} of {workload.wanted} replicas"
                )
                fix = (
                    _accept(workload)
                    if audited.editable
                    else Fix(
                        f"add a node, or soften the rule in {audited.kind} {audited.subject.name}"
                    )
                )
                yield audited.finding(Risk.STRICT_SPREAD_RULE, evidence, fix)
                break


def _caps(snapshot: Snapshot, workload: Workload) -> Iterator[tuple[str, int]]:
    """By topology key, how many replicas a domain can take while another is dead."""
    labels, needs = workload.template.labels, workload.template.needs
    for term in needs.anti_affinity:
        if snapshot.covers(term, workload.namespace) and term.selector.matches(labels):
            yield term.topology_key, 1
    for constraint in needs.spread:
        if not constraint.honors_taints and constraint.selector.matches(labels):
            yield constraint.topology_key, constraint.max_skew


def _spread_rule(workload: Audited, keys: Iterable[str], *, hard: bool) -> Fix:
    if workload.editable:
        return fixes.add_spread_rule(workload.editable, keys, hard=hard)
    where = f"{workload.kind} {workload.subject.name}"
    return Fix(
        f"in {where}, give the pods a spread constraint or anti-affinity on {' and '.join(keys)}"
    )


def _accept(workload: Workload) -> Fix:
    ignored = ",".join(filter(None, (workload.audit_ignore, Risk.STRICT_SPREAD_RULE)))
    summary = "add a node or soften the rule; if it is meant this way, as for a quorum, say so"
    path = ("metadata", "annotations", AUDIT_IGNORE)
    return fixes.patch(summary, KINDS[workload.kind], workload, path, ignored, workload.manager)
