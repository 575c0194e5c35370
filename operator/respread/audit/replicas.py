"""Audit checks for replicas that crowd a node or zone, or that break their own required
anti-affinity or hard spread constraints."""

from collections import Counter
from collections.abc import Iterator

from respread.audit.crowds import crowds_of
from respread.audit.finding import Finding, Risk
from respread.audit.scope import Scope
from respread.messages import some_of
from respread.meta import HOSTNAME, ZONE
from respread.state.pods import newest_of

_LEVELS = {
    HOSTNAME: ("on node", Risk.ALL_ON_ONE_NODE, Risk.CROWDED_NODE),
    ZONE: ("in zone", Risk.ALL_IN_ONE_ZONE, Risk.CROWDED_ZONE),
}


def crowding(scope: Scope) -> Iterator[Finding]:
    for workload in scope.workloads:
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
