"""Audit checks for replicas that crowd a node or zone, break a required rule of their own, or are
too few."""

import re
from collections import Counter
from collections.abc import Iterator

from respread.api import Cause, WorkloadKind
from respread.audit import fixes
from respread.audit.crowds import crowds_of
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Scope
from respread.audit.subjects import Audited
from respread.messages import some_of
from respread.meta import HOSTNAME, ZONE
from respread.rebalance.planners.repair.rules import breaches_among
from respread.state import Pod, Workload
from respread.state.kinds import PDB
from respread.state.pods import newest_of
from respread.workloads.apps import DEPLOYMENT

_LEVELS = {
    HOSTNAME: ("on node", Risk.ALL_ON_ONE_NODE, Risk.CROWDED_NODE),
    ZONE: ("in zone", Risk.ALL_IN_ONE_ZONE, Risk.CROWDED_ZONE),
}
_OWN_RULES = {
    Risk.BROKEN_NODE_RULE: (Cause.NODE_AFFINITY, Cause.NODE_TAINTS),
    Risk.BROKEN_POD_AFFINITY: (Cause.POD_AFFINITY,),
}
_SYSTEM_PRIORITY = 2_000_000_000
_CAN_WAIT = re.compile("autoscaler|controller|operator|provisioner|metrics-server|cloud-provider")
"""In the name of a program that serves no requests of workloads, and catches up after a pause."""


def crowding(scope: Scope) -> Iterator[Finding]:
    quorums = (
        Audited(PDB.name, each.pdb, each.members, None)
        for each in scope.quorums
        if not each.pdb.counts_failure_domains
    )
    for workload in (*scope.workloads, *quorums):
        pods = workload.pods
        for key, domain, count in crowds_of(scope.snapshot, pods):
            where, if_all, if_most = _LEVELS[key]
            evidence = f"{count} of {len(pods)} replicas are {where} {domain}"
            fix = scope.remedies.relief(pods, key, domain)
            yield workload.finding(if_all if count == len(pods) else if_most, evidence, fix)
            if count == len(pods):
                break  # One node is in one zone.


def broken_anti_affinity(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for workload in scope.workloads:
        pods = workload.pods
        for term in sorted({t for pod in pods for t in pod.needs.anti_affinity}, key=str):
            key = term.topology_key
            covered = snapshot.namespaces_of(term)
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
                fix = scope.remedies.relief(pods, key, min(shared))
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
            eligible = snapshot.eligible_domains(key, needs.node_rules)
            counted = scope.matching(workload.subject.namespace, constraint.selector)
            counts = Counter(snapshot.node_labels(pod.node).get(key) for pod in counted)
            own = {snapshot.node_labels(pod.node).get(key, "") for pod in pods}
            own_eligible = sorted(domain for domain in own if domain in eligible)
            fullest = max(own_eligible, key=counts.__getitem__, default=None)
            skew = counts[fullest] - min(counts[each] for each in eligible) if fullest else 0
            if fullest and skew > constraint.max_skew:
                evidence = (
                    f"its hard spread constraint on {key} allows a skew of {constraint.max_skew}, "
                    f"but the skew at {fullest} is {skew}"
                )
                fix = scope.remedies.relief(pods, key, fullest)
                yield workload.finding(Risk.BROKEN_SPREAD_CONSTRAINT, evidence, fix)


def broken_own_rules(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for workload in scope.workloads:
        if workload.source and workload.source.template.needs.unjudgeable:
            continue  # Such as nodeName, which overrides the rules.
        for risk, rules in _OWN_RULES.items():
            judged = (
                p for p in workload.pods if risk == Risk.BROKEN_NODE_RULE or _is_seen(scope, p)
            )
            if breaches := list(breaches_among(snapshot, judged, rules)):
                first, pods = breaches[0], [each.pod for each in breaches]
                more = f"; {len(pods)} replicas break such a rule" if pods[1:] else ""
                fix = scope.remedies.for_breaches(workload, pods, first.cause)
                yield workload.finding(risk, first.message + more, fix)


def _is_seen(scope: Scope, pod: Pod) -> bool:
    """Whether the input has pods of each namespace that this pod's affinity names."""
    named = (name for term in pod.needs.affinity for name in term.namespaces)
    return all(scope.snapshot.pods_in[name] for name in named)


def critical_singles(scope: Scope) -> Iterator[Finding]:
    """Finds a Deployment with one replica that the whole cluster calls on, such as its DNS."""
    for audited in scope.workloads:
        workload = audited.editable
        if not workload or workload.kind != WorkloadKind.DEPLOYMENT or workload.wanted != 1:
            continue
        template = workload.template
        nodes = scope.snapshot.node_index.eligible_for(template.needs.node_rules).bit_count()
        if nodes < 2 or not audited.pods or not (role := _role_of(workload, audited.pods[0])):
            continue
        evidence = f"it is {role}, and its only replica is on {audited.pods[0].node}"
        if template.claims or workload.recreates:
            fix = Fix("give it a second replica, if the program and its volumes allow two")
        else:
            path = ("spec", "replicas")
            fix = fixes.patch("add a replica", DEPLOYMENT, workload, path, 2, workload.manager)
        yield audited.finding(Risk.CRITICAL_SINGLE_REPLICA, evidence, fix)


def _role_of(workload: Workload, pod: Pod) -> str | None:
    if pod.labels.get("k8s-app") in ("kube-dns", "coredns") or workload.name == "coredns":
        return "the cluster's DNS"
    needs = pod.needs
    is_critical = needs.priority_class.startswith("system-") or needs.priority >= _SYSTEM_PRIORITY
    if is_critical and not _CAN_WAIT.search(workload.name):
        return f"marked as critical ({needs.priority_class or needs.priority})"
    return None
