"""What checks share: pods by workload and by selector, crowded domains, and who could leave one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from respread.audit import fixes
from respread.audit.finding import Fix
from respread.meta import Selector
from respread.rebalance.goals.topology import Topology
from respread.rebalance.protection import tied_down
from respread.scheduling import misfit
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot, Workload
from respread.workloads import replicas_of


class Scope:
    """A snapshot with the indexes that only an audit can afford."""

    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.snapshot, self.now = snapshot, now
        self._labelled: dict[tuple[str, str, str], list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            for key, value in pod.labels.items():
                self._labelled[pod.namespace, key, value].append(pod)

    @cached_property
    def workloads(self) -> list[tuple[Workload, list[Pod]]]:
        """Each with its replicas that have a node."""
        whole = (w for w in self.snapshot.workloads if not w.parent and not w.deleting)
        return [(w, [pod for pod in replicas_of(self.snapshot, w) if pod.node]) for w in whole]

    def matching(self, namespace: str, selector: Selector) -> list[Pod]:
        """The live pods."""
        options: list[Iterable[Pod]] = [self.snapshot.pods_in[namespace]]
        if equalities := [r for r in selector.requirements if r.operator == "In"]:
            groups = (
                [self._labelled[namespace, r.key, v] for v in set(r.values)] for r in equalities
            )
            options = list(min(groups, key=lambda group: sum(map(len, group))))
        pods = (pod for option in options for pod in option)
        return [pod for pod in pods if pod.live and selector.matches(pod.labels)]


def crowded_domain(topology: Topology) -> tuple[str, int] | None:
    """One with all the pods, or with over a third of them and half again its fair share."""
    counts = topology.tally.counts
    if topology.met:
        return None
    domain = max(sorted(counts), key=counts.__getitem__)
    count, total = counts[domain], counts.total()
    fair_share = math.ceil(total / len(topology.tally.eligible))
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
    check = misfit(Simulation(snapshot, pod))
    elsewhere = (
        n for n in snapshot.nodes_by_readiness[True] if n.labels.get(key, domain) != domain
    )
    return "fits nowhere else" if all(map(check, elsewhere)) else None
