"""Prometheus metrics.

Gauges are computed at each scrape, so a series disappears with the object that it describes.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import product
from typing import Any

import prometheus_client as prometheus
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from respread.api import Fate, Outcome, PolicyReason
from respread.api.reasons import Refusal
from respread.api.v1alpha1.nodefailover import FailoverPhase
from respread.api.v1alpha1.policy_status import MOVES_ALLOWED
from respread.availability.reports import Reports
from respread.coverage import DaemonSetCoverage
from respread.failover.fence_checks import FenceChecks, fence_report
from respread.failover.history import outage_history
from respread.failover.members import failover_policies
from respread.rebalance.assessments import Assessments
from respread.rebalance.checks.probation import avoided_nodes, outages_in_last_day
from respread.rebalance.methods import METHODS
from respread.rebalance.planners.drain.reports import DrainReport
from respread.rebalance.planners.load.reports import PoolReport, fraction
from respread.rebalance.planners.room.outlook import Outlook
from respread.rebalance.steering.nominate import is_held
from respread.state import Snapshot
from respread.survival.verdicts import Verdict
from respread.watchdog.proof import Sightings
from respread.workloads import WATCHED

_WORKLOAD = ["policy", "workload_namespace", "workload_kind", "workload"]
_OUTAGE = ["node", "failover"]
_SECONDS = (5, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600)


class Totals:
    """What has happened since the process started."""

    def __init__(self, registry: CollectorRegistry) -> None:
        counter = partial(prometheus.Counter, registry=registry)
        histogram = partial(prometheus.Histogram, buckets=_SECONDS, registry=registry)
        self.moves = counter("respread_moves", "Moves that have ended.", ["method", "outcome"])
        meaning = "Evictions that the API server did not grant."
        self.refusals = counter("respread_eviction_refusals", meaning, ["cause"])
        meaning = "Time from finding a workload's goals unmet until moves had met them."
        self.rebalance = histogram("respread_rebalance_duration_seconds", meaning)
        meaning = "Time from when a node stopped being Ready until its workload ran elsewhere."
        self.failover = histogram("respread_failover_duration_seconds", meaning)
        name, meaning = "respread_decision_duration_seconds", "Time to decide on one workload."
        self.decisions = prometheus.Summary(name, meaning, registry=registry)
        for method, outcome in product(METHODS, Outcome):
            self.moves.labels(method, outcome)
        for cause in Refusal:
            self.refusals.labels(cause)


def replica_metrics(leads: bool, sees: bool, received: Mapping[str, int]) -> Iterator[Metric]:
    yield GaugeMetricFamily("respread_leader", "1 on the replica that acts.", leads)
    yield GaugeMetricFamily(
        "respread_view_current", "0 while a watch is down, or has yet to sync.", sees
    )
    meaning = "Objects and changes received."
    events = CounterMetricFamily("respread_watch_events", meaning, labels=["kind"])
    for kind in WATCHED:
        events.add_metric([kind.name], received[kind.name])
    yield events


def admission_gauges(is_unguarded: bool) -> Iterator[Metric]:
    meaning = "1 while the admission policies do not restrict the operator, or cannot be tested."
    yield GaugeMetricFamily("respread_unguarded", meaning, is_unguarded)


def policy_gauges(snapshot: Snapshot, now: datetime) -> Iterator[Metric]:
    ready = {(each.name,): not (each.fault or each.moves_fault) for each in snapshot.policies}
    yield _gauge("respread_policy_ready", "0 for a policy that is invalid.", ["policy"], ready)
    summaries = ((p.name, p.status.failover) for p in snapshot.policies if p.status)
    vetoed = {(name, v.policy): v.nodes for name, s in summaries if s for v in s.vetoed_by or ()}
    meaning = "Nodes on which another policy would veto a policy's fence or taint."
    yield _gauge("respread_vetoed_nodes", meaning, ["policy", "vetoed_by"], vetoed)
    statuses = {policy.name: policy.status for policy in snapshot.policies if policy.status}
    unhandled = {
        (name, section, each.kind): each.pods
        for name, status in statuses.items()
        for section, summary in (("spread", status.spread), ("failover", status.failover))
        for each in (summary and summary.unhandled) or ()
    }
    meaning = "Pods that a policy selects, but that no policy spreads or fails over (see section)."
    yield _gauge("respread_unhandled_pods", meaning, ["policy", "section", "kind"], unhandled)
    failovers = ((name, s.failover) for name, s in statuses.items() if s.failover)
    down = {(name, node): 1 for name, s in failovers for node in s.unhandled_nodes_down or ()}
    meaning = "1 for a node that is not Ready, with selected pods that no policy fails over."
    yield _gauge("respread_unhandled_node_down", meaning, ["policy", "node"], down)
    listed = ((name, each) for name, s in statuses.items() if s.spread for each in s.spread.worst)
    overdue = Counter((name,) for name, each in listed if each.deadline and each.deadline <= now)
    overdue.update((m.spec.policy,) for m in snapshot.moves_with_slots() if m.is_overdue(now))
    meaning = "PodMoves past their deadline, plus workloads that have waited too long for a move."
    yield _gauge("respread_overdue_moves", meaning, ["policy"], overdue)
    idle = {
        (name,): any(each.reason == PolicyReason.NOTHING_SELECTED for each in status.conditions)
        for name, status in statuses.items()
    }
    meaning = "1 for a policy with a selector that matches nothing."
    yield _gauge("respread_policy_selects_nothing", meaning, ["policy"], idle)
    conditions = ((name, c) for name, status in statuses.items() for c in status.conditions)
    holding = ((n, c) for n, c in conditions if (c.type, c.status) == (MOVES_ALLOWED, "False"))
    held = {(name, condition.reason): 1 for name, condition in holding}
    meaning = "1 while a pause of moves, a time window or the hourly limit blocks a policy's moves."
    yield _gauge("respread_moves_held", meaning, ["policy", "reason"], held)
    unreadable = Counter((each.kind,) for each in snapshot.unreadable)
    meaning = "Objects that this version cannot parse."
    yield _gauge("respread_unreadable_objects", meaning, ["kind"], unreadable)


def spread_gauges(snapshot: Snapshot, assessments: Assessments) -> Iterator[Metric]:
    selected = {(p.name,): len(assessments.won_by[p.name]) for p in snapshot.policies}
    yield _gauge("respread_workloads", "Workloads that a policy spreads.", ["policy"], selected)
    slots = {(p.name,): snapshot.slots_used(p.name) for p in snapshot.policies}
    meaning = "Moves that count against maxConcurrentMoves."
    yield _gauge("respread_move_slots_used", meaning, ["policy"], slots)
    held = (each for reason in assessments.held_by for each in assessments.held_by[reason])
    unmet = {(each.policy, each.namespace, each.kind, each.name): each for each in held}
    reasons = Counter((each.policy, str(each.reason)) for each in unmet.values())
    meaning = "Workloads whose goals are unmet."
    yield _gauge("respread_unmet_workloads", meaning, ["policy", "reason"], reasons)
    skews = {(*labels, key): skew for labels, each in unmet.items() for key, skew in each.skews}
    meaning = "Skew of a workload whose goals are unmet."
    yield _gauge("respread_workload_skew", meaning, [*_WORKLOAD, "topology_key"], skews)
    pairs = {labels: each.broken_pairs for labels, each in unmet.items() if each.broken_pairs}
    meaning = "Pairs of replicas that break their required anti-affinity."
    yield _gauge("respread_workload_broken_anti_affinity_pairs", meaning, _WORKLOAD, pairs)
    broken = {labels: len(each.misplaced) for labels, each in unmet.items() if each.misplaced}
    meaning = "Replicas that break a required rule of their own that spread.repair lists."
    yield _gauge("respread_workload_misplaced_replicas", meaning, _WORKLOAD, broken)


def availability_gauges(reports: Reports, now: datetime) -> Iterator[Metric]:
    listed = [(each, each.found) for each in reports.in_trouble[True] if each.found]
    down = {
        (each.policy, each.namespace, each.kind, each.name, found.trouble.reason): now - each.began
        for each, found in listed
        if found.trouble and each.began and not found.ready
    }
    seconds = {labels: lasted.total_seconds() for labels, lasted in down.items()}
    meaning = "How long a workload or VM has had no Ready replica."
    yield _gauge("respread_workload_down_seconds", meaning, [*_WORKLOAD, "reason"], seconds)
    degraded = Counter((each.policy,) for each, found in listed if found.ready)
    meaning = "Workloads that serve, but are short of a replica that is not merely starting."
    yield _gauge("respread_degraded_workloads", meaning, ["policy"], degraded)


def drain_gauges(reports: Iterable[DrainReport]) -> Iterator[Metric]:
    pods = {(each.policy, each.node, each.state): each.pods for each in reports}
    meaning = "Pods that a policy still has on a node that it drains."
    yield _gauge("respread_drain_pods", meaning, ["policy", "node", "reason"], pods)


def pending_gauges(outlooks: Iterable[Outlook]) -> Iterator[Metric]:
    pods = Counter((each.policy.record.name, each.pod.namespace, each.reason) for each in outlooks)
    meaning = "Pods and VMs that the scheduler cannot place."
    yield _gauge("respread_pending_pods", meaning, ["policy", "workload_namespace", "reason"], pods)


def load_gauges(reports: Collection[PoolReport]) -> Iterator[Metric]:
    shares = {
        (report.pool.policy, resource, bound): fraction(share)
        for report in reports
        for resource, of_nodes in report.shares.items()
        if of_nodes
        for bound, share in (
            ("lowest", min(of_nodes.values())),
            ("mean", report.bands[resource].mean),
            ("highest", max(of_nodes.values())),
        )
    }
    meaning = "The lowest, mean and highest node load in a pool, as a fraction of allocatable."
    yield _gauge("respread_load_share", meaning, ["policy", "resource", "of"], shares)
    outside = {(each.pool.policy,): len(each.outside) for each in reports if not each.trouble}
    meaning = "Nodes whose load is further from their pool's mean than the policy tolerates."
    yield _gauge("respread_load_nodes_outside_band", meaning, ["policy"], outside)
    unknown = {(each.pool.policy,): bool(each.trouble) for each in reports}
    meaning = "1 for a pool whose metrics are missing or stale, or whose nodes all lack a resource."
    yield _gauge("respread_load_unknown", meaning, ["policy"], unknown)


def outage_gauges(snapshot: Snapshot, now: datetime) -> Iterator[Metric]:
    nodes = snapshot.nodes_by_outages.under_any(snapshot.nodes_by_outages)
    counts = {(node.name,): count for node in nodes if (count := outages_in_last_day(node, now))}
    meaning = "Unplanned outages of a node in the last day, including one that still lasts."
    yield _gauge("respread_node_outages", meaning, ["node"], counts)
    spreads = ((each.name, each.spread) for each in snapshot.policies if each.spread)
    avoided = {
        (policy, node, "Probation" if why.until else "Condition"): 1
        for policy, spread in spreads
        for node, why in avoided_nodes(snapshot, spread, now)
    }
    meaning = "1 for a Ready node that a policy moves no pod to, by cause: Probation or Condition."
    yield _gauge("respread_node_avoided", meaning, ["policy", "node", "cause"], avoided)


def mark_gauges(snapshot: Snapshot) -> Iterator[Metric]:
    steered = len(snapshot.nodes_steered[True])
    yield GaugeMetricFamily("respread_steered_nodes", "Nodes with the steering taint.", steered)
    gated = sum(is_held(snapshot, pod) for pod in snapshot.pods_gated[True])
    yield GaugeMetricFamily("respread_gated_pods", "Pods that wait at our scheduling gate.", gated)
    works = bool(snapshot.exact_steering and snapshot.exact_steering.works)
    yield GaugeMetricFamily("respread_exact_steering", "1 while exact steering works.", works)
    marked = snapshot.surge_marked_in
    detached = sum(pod.is_detached and pod.live for each in marked for pod in marked[each])
    yield GaugeMetricFamily("respread_surging_pods", "Pods that a surge has detached.", detached)


def failover_gauges(
    snapshot: Snapshot, unrecorded: Iterable[str], now: datetime
) -> Iterator[Metric]:
    outages = {(each.spec.node.name, each.name): each.status for each in snapshot.failovers}
    phases = {(p,): sum(each.phase == p for each in outages.values()) for p in FailoverPhase}
    yield _gauge("respread_outages", "Recorded outages.", ["phase"], phases)
    caught = [(outage, each) for outage, status in outages.items() for each in status.workloads]
    stranded = Counter((*outage, w.waiting_for) for outage, w in caught if w.waiting_for)
    meaning = "Workloads stuck on a failed node, by the reason that their pods are not deleted yet."
    yield _gauge("respread_stranded_workloads", meaning, [*_OUTAGE, "waiting_for"], stranded)
    stalled = Counter((*outage, w.fate) for outage, w in caught if w.fate.needs_a_person)
    meaning = "Workloads released from a failed node that are slow to restart, or will not restart."
    yield _gauge("respread_stalled_workloads", meaning, [*_OUTAGE, "fate"], stalled)
    releasing = Counter(o for o, w in caught if w.fate == Fate.STRANDED and not w.waiting_for)
    meaning = "Workloads whose pods are being force-deleted."
    yield _gauge("respread_releasing_workloads", meaning, _OUTAGE, releasing)
    false = {outage: 1 for outage, status in outages.items() if status.false_proof}
    meaning = "1 for a node that was failed over as powered off, but came back with no reboot."
    yield _gauge("respread_false_proof", meaning, _OUTAGE, false)
    still_open = {o: s for o, s in outages.items() if s.phase != FailoverPhase.RECOVERED}
    overdue = {o: 1 for o, s in still_open.items() if s.stranded and s.is_overdue(now)}
    meaning = "1 for an outage whose workloads are still stranded after its deadline."
    yield _gauge("respread_overdue_outage", meaning, _OUTAGE, overdue)
    awaited = {o: 1 for o, s in still_open.items() if not s.stranded}
    meaning = "1 for a failed node that has no stranded workloads left, but is still not Ready."
    yield _gauge("respread_awaited_node", meaning, _OUTAGE, awaited)
    unproven = ((o, s.fence) for o, s in still_open.items() if s.waiting_for or not s.proof)
    failed = {outage: 1 for outage, fence in unproven if fence and fence.failure}
    meaning = "1 for an open outage that still waits after its last fence failed."
    yield _gauge("respread_fencing_failed", meaning, _OUTAGE, failed)
    away = {(*outage, s.power_on.phase): 1 for outage, s in still_open.items() if s.power_on}
    meaning = "1 for the current phase of powering a fenced machine on, until its node is Ready."
    yield _gauge("respread_power_on", meaning, [*_OUTAGE, "phase"], away)
    obstructed = {outage: 1 for outage, status in outages.items() if status.obstacle}
    meaning = "1 for an outage in which a force-delete, taint or label request fails or hangs."
    yield _gauge("respread_obstructed_outage", meaning, _OUTAGE, obstructed)
    histories = {(r.spec.node.name, r.name): outage_history(r, now) for r in snapshot.failovers}
    downtime = {o: each.downtime.total_seconds() for o, each in histories.items()}
    meaning = "The downtime of an outage's workloads so far, added up."
    yield _gauge("respread_outage_downtime_seconds", meaning, _OUTAGE, downtime)
    longest = {o: each.longest.total_seconds() for o, each in histories.items()}
    meaning = "The longest downtime of an outage's workloads so far: its time to recover."
    yield _gauge("respread_outage_recovery_seconds", meaning, _OUTAGE, longest)
    meaning = "1 for a node whose NodeFailover cannot be written."
    yield _gauge("respread_unrecorded_outage", meaning, ["node"], {(n,): 1 for n in unrecorded})


def fence_gauges(
    snapshot: Snapshot, checks: FenceChecks, watchdogs: Sightings | None
) -> Iterator[Metric]:
    states: dict[tuple[str, str, str], int] = {}
    for policy in failover_policies(snapshot):
        report = fence_report(snapshot, policy, checks, watchdogs)
        for state, nodes in (
            ("Unfenceable", report.unfenceable),
            ("Degraded", report.degraded),
            ("Unchecked", report.unchecked),
        ):
            states |= {(policy.name, node, state): 1 for node in nodes}
    meaning = "1 for a node whose fencing is missing, wholly or partly broken, or unchecked."
    yield _gauge("respread_fence_trouble", meaning, ["policy", "node", "state"], states)
    armed = {(node,): 1 for node, each in (watchdogs or {}).items() if each.lease.is_armed}
    meaning = "1 for a node that resets itself if it is cut off."
    yield _gauge("respread_watchdog_armed", meaning, ["node"], armed)


def survival_gauges(verdicts: Mapping[str, Verdict]) -> Iterator[Metric]:
    fatal = {(name, of): each.fatal[of] for name, each in verdicts.items() for of in each.tried}
    meaning = "Nodes or zones whose loss would leave a workload down until a person acts."
    yield _gauge("respread_fatal_failures", meaning, ["policy", "of"], fatal)
    in_doubt = {(name,): bool(each.doubt) for name, each in verdicts.items()}
    meaning = "1 for a policy for which the effect of losing a node or zone is not fully known."
    yield _gauge("respread_survival_unknown", meaning, ["policy"], in_doubt)


def coverage_gauges(found: Iterable[DaemonSetCoverage]) -> Iterator[Metric]:
    subjects = (((c.policy, c.namespace, "DaemonSet", c.name), c.gaps) for c in found)
    gaps = Counter((*labels, gap.reason) for labels, own in subjects for gap in own)
    meaning = (
        "Ready nodes that lack a DaemonSet's Ready pod, or whose taint would bar its next pod."
    )
    yield _gauge("respread_coverage_gaps", meaning, [*_WORKLOAD, "reason"], gaps)


def _gauge(name: str, meaning: str, labels: list[str], series: Mapping[Any, float]) -> Metric:
    """Builds a gauge. `series` maps each tuple of label values to its number."""
    gauge = GaugeMetricFamily(name, meaning, labels=labels)
    for values, amount in series.items():
        gauge.add_metric(values, amount)
    return gauge
