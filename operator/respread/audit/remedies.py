"""Chooses the fix to suggest for a workload's placement findings.

Findings on the same workload reuse a fix, so that the suggestions do not conflict.
"""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice

from msgspec import structs

from respread.api import Cause
from respread.audit import edits, fixes
from respread.audit.crowds import crowds_of
from respread.audit.finding import Fix
from respread.audit.own_rules import Blockage, blockage, idle_constraints
from respread.audit.simulation import FixSimulation
from respread.audit.subjects import Audited
from respread.meta import HOSTNAME
from respread.rebalance.checks.protection import tied_down
from respread.state import Pod, Snapshot
from respread.workloads import adapter_for
from respread.workloads.census import is_read
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import keeps_replicas

_MOST_EVICTIONS = 10


class Remedies:
    def __init__(
        self, snapshot: Snapshot, workload_of: Mapping[str, Audited], now: datetime
    ) -> None:
        """`workload_of` has each replica's workload, by the pod's UID."""
        self._snapshot, self._workload_of, self._now = snapshot, workload_of, now
        self._simulation = FixSimulation(snapshot)
        self._edits: dict[tuple[str, str], Fix] = {}
        self._reliefs: dict[object, Fix] = {}

    def for_blockage(self, workload: Audited, blocked: Blockage) -> Fix:
        if workload.key not in self._edits:
            self._edits[workload.key] = edits.freeing_edit(self._simulation, workload, blocked)
        return self._edits[workload.key]

    def for_rules(self, workload: Audited) -> Fix:
        """The fix for spread rules that are missing or select nothing.

        First call `relief`, which suggests the fix for replicas that crowd one node or zone. That
        fix may already add stricter rules.
        """
        if not (editable := workload.editable):
            return Fix(f"in {workload}, give the pods a spread constraint that selects them")
        if workload.key in self._reliefs and workload.key not in self._edits:
            return Fix(
                "once its replicas are spread, give it a spread constraint that selects them"
            )
        if workload.key not in self._edits:
            edit = edits.advising_edit(self._snapshot, self._simulation, workload, editable)
            self._edits[workload.key] = edit
        return self._edits[workload.key]

    def relief(self, pods: Sequence[Pod], key: str, domain: str) -> Fix:
        """The suggested fix for too many of these pods in one domain, such as a node or a zone.

        It is a live migration, an edit of the workload, evictions, or advice in words. A workload
        keeps the first such fix that it gets, whatever the domain of a later call.
        """
        there = (pod for pod in pods if self._snapshot.node_labels(pod.node).get(key) == domain)
        crowd = sorted(there, key=lambda pod: pod.recency, reverse=True)
        workload = self._workload_of.get(crowd[0].uid)
        subject = workload.key if workload else crowd[0].uid
        if subject not in self._reliefs:
            self._reliefs[subject] = self._relief(workload, pods, crowd, key, domain)
        return self._reliefs[subject]

    def for_breaches(self, workload: Audited, pods: Sequence[Pod], cause: Cause) -> Fix:
        """The suggested fix for replicas that break a required rule where they are."""
        if workload.key not in self._reliefs:
            self._reliefs[workload.key] = self._rehoming(workload, pods, cause)
        return self._reliefs[workload.key]

    def _rehoming(self, workload: Audited, pods: Sequence[Pod], cause: Cause) -> Fix:
        snapshot, first = self._snapshot, pods[0]
        if (owner := first.owner) and not first.is_launcher and not is_read(owner):
            return Fix(f"have {owner.kind} {owner.name} move {first.name} off {first.node}")
        most = _MOST_EVICTIONS if fixes.awaitable_workload(snapshot, first) else 1
        movable = (p for p in pods if p.is_launcher or not _immovable(snapshot, p, self._now))
        placed = (pod for pod in movable if self._simulation.moved(pod, workload.pods, HOSTNAME))
        if not (victims := list(islice(placed, most))):
            why = _immovable(snapshot, first, self._now) or "fits nowhere else"
            return Fix(f"restore what the rule asks for, or change the rule: {first.name} {why}")
        if first.is_launcher:
            return _migration(snapshot, victims)
        fix = fixes.evict(snapshot, victims, {"repair": [cause]})
        downtime = "; it is the only replica, so it is down until the new pod is Ready"
        return structs.replace(fix, summary=fix.summary + downtime * (len(workload.pods) < 2))

    def _relief(
        self, workload: Audited | None, pods: Sequence[Pod], crowd: list[Pod], key: str, domain: str
    ) -> Fix:
        snapshot, first = self._snapshot, crowd[0]
        if launchers := [pod for pod in crowd if pod.is_launcher and pod.owner]:
            return _migration(snapshot, launchers)
        if workload and (blocked := blockage(snapshot, workload)):
            return self.for_blockage(workload, blocked)
        if workload and _lacks_a_rule(workload) and (edit := self._spreading(workload, key)):
            return edit
        if (owner := first.owner) and not is_read(owner) and keeps_replicas(owner):
            return Fix(f"have {owner.kind} {owner.name} move one of them off {domain}")
        if victims := self._victims(list(pods), crowd, key):
            goals = [{"topologyKey": each} for each in dict.fromkeys((key, HOSTNAME))]
            return fixes.evict(snapshot, victims, {"goals": goals})
        why = _immovable(snapshot, first, self._now) or "fits nowhere else"
        command = fixes.kubectl("describe", f"pod/{first.name}", "-n", first.namespace)
        return Fix(f"none of them can simply be evicted: {first.name} {why}", command)

    def _spreading(self, audited: Audited, key: str) -> Fix | None:
        snapshot, workload = self._snapshot, audited.editable
        if not any(crowds_of(snapshot, audited.pods)):
            return None
        if not workload:
            return Fix(f"in {audited}, give the pods a spread constraint or anti-affinity on {key}")
        is_movable = not any(_immovable(snapshot, pod, self._now) for pod in audited.pods)
        if not is_movable or workload.recreates or not adapter_for(workload.kind).rolls_out:
            return None
        if edit := edits.spreading_edit(snapshot, self._simulation, audited, workload):
            self._edits[audited.key] = edit
        return edit

    def _victims(self, pods: list[Pod], crowd: list[Pod], key: str) -> list[Pod]:
        """The pods to suggest evicting: one from the crowded domain, then more while pods are still
        crowded or break a rule.

        Each must fit elsewhere in the simulation, so there may be none. There are at most
        _MOST_EVICTIONS, and only one if the command cannot wait for its replacement.
        """
        victims, staying = list[Pod](), {pod.uid for pod in pods}
        leaving = [(pod, key) for pod in crowd]
        while len(victims) < _MOST_EVICTIONS:
            movable = (
                e
                for e in leaving
                if e[0].uid in staying and not _immovable(self._snapshot, e[0], self._now)
            )
            tried = ((pod, self._simulation.moved(pod, pods, key)) for pod, key in movable)
            victim, replacement = next((each for each in tried if each[1]), (None, None))
            if not victim or not replacement:
                break
            victims.append(victim)
            pods = [replacement if pod is victim else pod for pod in pods]
            staying.remove(victim.uid)
            if not fixes.awaitable_workload(self._snapshot, victim):
                break
            leaving = self._misplaced(pods)
        return victims

    def _misplaced(self, pods: list[Pod]) -> list[tuple[Pod, str]]:
        """The pods that could be evicted next, from the fullest node first, each with the topology
        key of the domain that it should leave.

        They are the pods in a crowded node or zone or, if none is crowded, those that break a
        required anti-affinity or a hard spread constraint.
        """
        on_node = Counter(pod.node for pod in pods)
        ordered = sorted(pods, key=lambda pod: (on_node[pod.node], pod.recency), reverse=True)
        for key, domain, _ in crowds_of(self._snapshot, pods):
            labels_of = self._snapshot.node_labels
            return [(pod, key) for pod in ordered if labels_of(pod.node).get(key) == domain]
        breaking = ((pod, self._simulation.broken_by(pod)) for pod in ordered)
        return list(islice(((pod, key) for pod, key in breaking if key), _MOST_EVICTIONS))


def _lacks_a_rule(workload: Audited) -> bool:
    if not workload.source:
        return not any(p.needs.soft_rules.apart_on or p.needs.anti_affinity for p in workload.pods)
    template = workload.source.template
    repels = template.needs.anti_affinity or template.needs.soft_rules.avoided
    return not repels and len(idle_constraints(workload)) == len(template.constraints)


def _immovable(snapshot: Snapshot, pod: Pod, now: datetime) -> str | None:
    if not pod.owner:
        return "has no controller to replace it"
    if pod.claims and not pod.is_launcher:
        # Without looking at volumes, so that a dump that lacks them gets the same finding.
        return "has a volume, which may tie it to its node or zone; check with `respread plan`"
    return tied_down(snapshot, pod, now)


def _migration(snapshot: Snapshot, launchers: list[Pod]) -> Fix:
    """A fix that live-migrates the first of these VMs that is not known to be unmigratable.

    If all are unmigratable, it advises a restart.
    """
    why = ""
    for pod in launchers:
        name, vmi = pod.owner.name if pod.owner else "", vmi_of(snapshot, pod)
        if not vmi or not vmi.running or not vmi.unmigratable:
            command = shlex.join(["virtctl", "migrate", "-n", pod.namespace, name])
            return Fix(f"live-migrate {name}, as an eviction can shut a VM down", command)
        why = f"{name}: {vmi.unmigratable}"
    return Fix(f"restart one of them, as none can be live-migrated; {why}")
