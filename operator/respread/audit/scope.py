"""What checks share: pods by workload and by selector, crowded domains, and who could leave one."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from respread.api import WorkloadKind
from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.meta import Owner, Record, Selector
from respread.rebalance.goals.topology import Topology
from respread.rebalance.protection import tied_down
from respread.scheduling import misfit
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot, Workload
from respread.state.pods import newest_of
from respread.workloads import replicas_of
from respread.workloads.census import is_read, replicas_by_owner
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import keeps_replicas


class Audited(NamedTuple):
    """A workload, under the name of the object that a person edits."""

    kind: str
    subject: Record
    pods: list[Pod]
    """Its replicas that have a node."""
    source: Workload | None
    """What has their template, if that is a kind which we read."""
    editable: Workload | None
    """The same, unless a controller would revert an edit of it."""
    part: str = ""
    """Which of the subject's workloads it is, if it may have several."""

    def finding(self, risk: Risk, evidence: str, fix: Fix) -> Finding:
        return Finding(risk, self.kind, self.subject, f"{self.part}{evidence}", fix)


def _known(workload: Workload, pods: list[Pod]) -> Audited:
    if not (owner := workload.controller):
        return Audited(workload.kind, workload, pods, workload, workload)
    subject = Record(
        uid=owner.uid,
        name=owner.name,
        namespace=workload.namespace,
        audit_ignore=workload.audit_ignore,
    )
    return Audited(owner.kind, subject, pods, workload, None, f"{workload.kind} {workload.name}: ")


def _placed(pods: list[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.node]


class Scope:
    """A snapshot with the indexes that only an audit can afford."""

    def __init__(self, snapshot: Snapshot, now: datetime, is_whole: bool) -> None:
        self.snapshot, self.now, self.is_whole = snapshot, now, is_whole
        self._labelled: dict[tuple[str, str, str], list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            for key, value in pod.labels.items():
                self._labelled[pod.namespace, key, value].append(pod)

    @cached_property
    def workloads(self) -> list[Audited]:
        snapshot, found = self.snapshot, []
        for each in snapshot.workloads:
            is_part = each.kind == WorkloadKind.REPLICA_SET and each.controller
            if not is_part and not each.deleting:
                found.append(_known(each, _placed(replicas_of(snapshot, each))))
        for owner, pods in self.replicas.items():
            if owner.api_version != "apps/v1":
                subject = Record(uid=owner.uid, name=owner.name, namespace=pods[0].namespace)
                parent = newest_of(pods).owner
                template = snapshot.workloads.get(parent.uid) if parent else None
                found.append(Audited(owner.kind, subject, _placed(pods), template, editable=None))
        return found

    @cached_property
    def replicas(self) -> dict[Owner, list[Pod]]:
        return replicas_by_owner(self.snapshot)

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
    if launchers := [pod for pod in ordered if pod.is_launcher and pod.owner]:
        return _migration(snapshot, launchers)
    if (owner := ordered[0].owner) and not is_read(owner) and keeps_replicas(owner):
        return rule or Fix(f"have {owner.kind} {owner.name} move one of them off {domain}")
    for pod in ordered:
        if not _stuck(snapshot, pod, key, domain):
            workload = snapshot.workloads.get(snapshot.workload_uid(pod) or "")
            is_whole = workload and not (
                workload.controller and workload.kind == WorkloadKind.REPLICA_SET
            )
            return rule or fixes.evict(pod, key, workload.kind if workload and is_whole else None)
    pod = ordered[0]
    summary = f"none of them can simply be evicted: {pod.name} {_stuck(snapshot, pod, key, domain)}"
    return Fix(summary, fixes.kubectl("describe", f"pod/{pod.name}", "-n", pod.namespace))


def _migration(snapshot: Snapshot, launchers: list[Pod]) -> Fix:
    """Of the first VM that can migrate, as far as is known."""
    why = ""
    for pod in launchers:
        name, vmi = pod.owner.name if pod.owner else "", vmi_of(snapshot, pod)
        if not vmi or not vmi.running or not vmi.unmigratable:
            command = shlex.join(["virtctl", "migrate", "-n", pod.namespace, name])
            return Fix(f"live-migrate {name}, as an eviction can shut a VM down", command)
        why = f"{name}: {vmi.unmigratable}"
    return Fix(f"restart one of them, as none can be live-migrated; {why}")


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
