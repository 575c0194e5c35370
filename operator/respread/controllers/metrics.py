"""Prometheus metrics. Gauges are read from current state, so a series goes with its subject."""

from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, Summary
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from respread.decisions.coverage import Agent
from respread.decisions.spread.findings import Findings
from respread.model.kinds import WATCHED
from respread.model.nodefailover import FailoverPhase
from respread.model.policy_spec import Method
from respread.model.reasons import Fate, Outcome, Refusal
from respread.model.snapshot import Snapshot

_WORKLOAD = ["policy", "workload_namespace", "workload_kind", "workload"]
_OUTAGE = ["node", "failover"]
_SECONDS = (5, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600)


class Totals:
    """What has happened since the process started."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.moves = Counter(
            "respread_moves", "Moves that have ended.", ["method", "outcome"], registry=registry
        )
        self.refusals = Counter(
            "respread_eviction_refusals",
            "Evictions that the API server did not grant.",
            ["cause"],
            registry=registry,
        )
        self.rebalance = Histogram(
            "respread_rebalance_duration_seconds",
            "Time from finding a workload's goals unmet until moves had met them.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.failover = Histogram(
            "respread_failover_duration_seconds",
            "Time from a node's not being Ready until a workload of it ran elsewhere.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.decisions = Summary(
            "respread_decision_duration_seconds",
            "Time spent on one spread decision for one workload.",
            registry=registry,
        )
        for method, outcome in product((Method.EVICT, Method.SURGE), Outcome):
            self.moves.labels(method, outcome)
        for cause in Refusal:
            self.refusals.labels(cause)


def replica_gauges(*, leads: bool, sees: bool) -> Iterator[Metric]:
    yield GaugeMetricFamily("respread_leader", "1 on the replica that acts.", leads)
    yield GaugeMetricFamily("respread_view_current", "0 while a watch is down.", sees)


def event_counters(counts: Mapping[str, int]) -> Iterator[Metric]:
    events = CounterMetricFamily(
        "respread_watch_events", "Objects and changes received.", labels=["kind"]
    )
    for kind in WATCHED:
        events.add_metric([kind.name], counts[kind.name])
    yield events


def policy_gauges(snapshot: Snapshot) -> Iterator[Metric]:
    ready = GaugeMetricFamily(
        "respread_policy_ready", "0 for a policy that has a fault.", labels=["policy"]
    )
    vetoed = GaugeMetricFamily(
        "respread_vetoed_nodes",
        "Nodes on which another policy would bar a policy's fence or taint.",
        labels=["policy", "vetoed_by"],
    )
    for policy in snapshot.policies:
        ready.add_metric([policy.name], not policy.fault)
        failover = policy.status.failover if policy.status else None
        for veto in (failover and failover.vetoed_by) or ():
            vetoed.add_metric([policy.name, veto.policy], veto.nodes)
    yield from (ready, vetoed)


def unreadable_gauges(snapshot: Snapshot) -> Iterator[Metric]:
    unreadable = GaugeMetricFamily(
        "respread_unreadable_objects", "Objects that this version cannot parse.", labels=["kind"]
    )
    for kind in snapshot.unreadable_of:
        unreadable.add_metric([kind], len(snapshot.unreadable_of[kind]))
    yield unreadable


def spread_gauges(snapshot: Snapshot, findings: Findings) -> Iterator[Metric]:
    selected = GaugeMetricFamily(
        "respread_workloads", "Workloads that a policy spreads.", labels=["policy"]
    )
    slots = GaugeMetricFamily(
        "respread_move_slots_used",
        "Moves that count against maxConcurrentMoves.",
        labels=["policy"],
    )
    for policy in snapshot.policies:
        selected.add_metric([policy.name], len(findings.won_by[policy.name]))
        slots.add_metric([policy.name], snapshot.slots_used(policy.name))

    unmet = GaugeMetricFamily(
        "respread_unmet_workloads", "Workloads whose goals are unmet.", labels=["policy", "reason"]
    )
    skew = GaugeMetricFamily(
        "respread_workload_skew",
        "Skew of a workload whose goals are unmet.",
        labels=[*_WORKLOAD, "topology_key"],
    )
    pairs = GaugeMetricFamily(
        "respread_workload_broken_anti_affinity_pairs",
        "Pairs of replicas that break their required anti-affinity.",
        labels=_WORKLOAD,
    )
    for reason in findings.held_by:
        for name, count in Tally(finding.policy for finding in findings.held_by[reason]).items():
            unmet.add_metric([name, reason], count)
        for finding in findings.held_by[reason]:
            workload = [finding.policy, finding.namespace, finding.kind, finding.name]
            for topology_key, value in finding.skews:
                skew.add_metric([*workload, topology_key], value)
            if finding.broken_pairs:
                pairs.add_metric(workload, finding.broken_pairs)
    yield from (selected, slots, unmet, skew, pairs)


def mark_gauges(snapshot: Snapshot) -> Iterator[Metric]:
    steered = len(snapshot.nodes_steered[True])
    yield GaugeMetricFamily("respread_steered_nodes", "Nodes with the steering taint.", steered)
    marked = snapshot.surge_marked_in
    released = sum(pod.is_released and pod.live for each in marked for pod in marked[each])
    yield GaugeMetricFamily("respread_surging_pods", "Pods that a surge has released.", released)


def failover_gauges(snapshot: Snapshot) -> Iterator[Metric]:
    outages = GaugeMetricFamily("respread_outages", "Recorded outages.", labels=["phase"])
    phases = Tally(record.status.phase for record in snapshot.failovers)
    for phase in FailoverPhase:
        outages.add_metric([phase], phases[phase])

    stranded = GaugeMetricFamily(
        "respread_stranded_workloads",
        "Workloads on a node that is down, by what their release waits for.",
        labels=[*_OUTAGE, "waiting_for"],
    )
    stalled = GaugeMetricFamily(
        "respread_stalled_workloads",
        "Released workloads that do not run again.",
        labels=[*_OUTAGE, "fate"],
    )
    false_proofs = GaugeMetricFamily(
        "respread_false_proof",
        "1 for a node that came back without having been off.",
        labels=_OUTAGE,
    )
    failed_fences = GaugeMetricFamily(
        "respread_fencing_failed", "1 for an outage whose last fence failed.", labels=_OUTAGE
    )
    for record in snapshot.failovers:
        outage, caught = [record.spec.node.name, record.name], record.status.workloads
        for hold, count in Tally(w.waiting_for for w in caught if w.waiting_for).items():
            stranded.add_metric([*outage, hold], count)
        for fate, count in Tally(w.fate for w in caught).items():
            if fate in (Fate.STALLED, Fate.WILL_NOT_RESTART):
                stalled.add_metric([*outage, fate], count)
        if record.status.false_proof:
            false_proofs.add_metric(outage, 1)
        if record.status.waiting_for and record.status.fence and record.status.fence.failure:
            failed_fences.add_metric(outage, 1)
    yield from (outages, stranded, stalled, false_proofs, failed_fences)


def release_gauges(snapshot: Snapshot, unrecorded: Iterable[str]) -> Iterator[Metric]:
    releasing = GaugeMetricFamily(
        "respread_releasing_workloads",
        "Workloads that wait for nothing, and whose pods are still there.",
        labels=_OUTAGE,
    )
    for record in snapshot.failovers:
        caught = record.status.workloads
        if count := sum(w.fate == Fate.STRANDED and not w.waiting_for for w in caught):
            releasing.add_metric([record.spec.node.name, record.name], count)
    behind = GaugeMetricFamily(
        "respread_unrecorded_outage",
        "1 for a node whose record waits to be written.",
        labels=["node"],
    )
    for node in unrecorded:
        behind.add_metric([node], 1)
    yield from (releasing, behind)


def coverage_gauges(agents: Iterable[Agent]) -> Iterator[Metric]:
    gaps = GaugeMetricFamily(
        "respread_coverage_gaps",
        "Nodes that a DaemonSet does not cover.",
        labels=[*_WORKLOAD, "reason"],
    )
    for agent in agents:
        for gap, count in Tally(hole.gap for hole in agent.holes).items():
            gaps.add_metric([agent.policy, agent.namespace, "DaemonSet", agent.name, gap], count)
    yield gaps
