"""Which domain holds too many of some pods, and which of them could leave it."""

import math
from collections.abc import Sequence

from respread.decisions.audit import fixes
from respread.decisions.audit.finding import Fix
from respread.decisions.fit.filters import misfit
from respread.decisions.fit.trial import Trial
from respread.decisions.spread.balance import Standing
from respread.decisions.spread.protection import tied_down
from respread.model.pods import Pod
from respread.model.snapshot import Snapshot


def crowded_domain(standing: Standing) -> tuple[str, int] | None:
    """One with all the pods, or with over a third of them and half again its fair share."""
    counts = standing.tally.counts
    if standing.met:
        return None
    domain = max(sorted(counts), key=counts.__getitem__)
    count, total = counts[domain], counts.total()
    fair_share = math.ceil(total / len(standing.eligible))
    is_crowded = count == total or (count * 3 > total and count * 2 >= fair_share * 3)
    return (domain, count) if is_crowded else None


def relief(
    snapshot: Snapshot, pods: Sequence[Pod], key: str, domain: str, rule: Fix | None = None
) -> Fix:
    """If a pod can leave the domain, the given rule or else its eviction. If none can, why not."""
    there = (pod for pod in pods if snapshot.node_labels(pod.node).get(key) == domain)
    ordered = sorted(there, key=lambda pod: pod.recency, reverse=True)
    for pod in ordered:
        if not _stuck(snapshot, pod, key, domain):
            workload = snapshot.workloads.get(snapshot.workload_uid(pod) or "")
            return rule or fixes.evict(pod, key, workload.kind if workload else None)
    pod = ordered[0]
    summary = f"none of them can simply be evicted: {pod.name} {_stuck(snapshot, pod, key, domain)}"
    return Fix(summary, fixes.kubectl("describe", f"pod/{pod.name}", "-n", pod.namespace))


def _stuck(snapshot: Snapshot, pod: Pod, key: str, domain: str) -> str | None:
    if not pod.owner:
        return "has no controller to replace it"
    if pod.claims and not pod.is_launcher:
        # Without looking at volumes, so that a dump that lacks them gets the same finding.
        return "has a volume, which may tie it to its place; `respread plan` can tell"
    if why := tied_down(snapshot, pod):
        return why
    check = misfit(Trial(snapshot, pod))
    elsewhere = (
        n for n in snapshot.nodes_by_readiness[True] if n.labels.get(key, domain) != domain
    )
    return "fits nowhere else" if all(map(check, elsewhere)) else None
