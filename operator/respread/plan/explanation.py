"""All that can be said of one workload: what moves next or why not, and what a failure would do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from respread.api import MoveSpec, PodMove, Unmet
from respread.api.v1alpha1.policy import MOVES_PAUSED_UNTIL, PAUSED_UNTIL
from respread.decisions import Blocker
from respread.messages import some_of
from respread.plan.failure import fail_and_restore
from respread.plan.moves import play_out, reported_steering
from respread.plan.subjects import Subject
from respread.rebalance.arbiter import decide
from respread.rebalance.assessments import assessment_of
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.methods import MIGRATE, methods_of
from respread.rebalance.reservations import Reservations
from respread.state import Pod, Snapshot
from respread.state.selection import selecting
from respread.workloads.owners import kinds_of

_MOST_MOVES = 5
_MOST_FAILURES = 10
_EDIT = "kubectl edit placementpolicy {policy}"
_ANNOTATE = "kubectl annotate placementpolicy {policy}"
_ITS_MOVES = "kubectl get podmoves -n {namespace}"
REMEDIES = {
    Unmet.UNREADABLE_RECORD: f"upgrade Respread, or delete that PodMove: {_ITS_MOVES}",
    Unmet.BACKING_OFF: f"remove the cause, then wait or delete the failed PodMoves: {_ITS_MOVES}",
    Unmet.REPACKED: "stop whatever packs its replicas together, such as an autoscaler",
    Unmet.OVERLAPPING_BUDGETS: "let only one select its pods: kubectl get pdb -n {namespace}",
    Unmet.BLOCKED_BY_BUDGET: f"let that budget allow a disruption, or set method: Surge: {_EDIT}",
    Unmet.CANNOT_SURGE: f"remove that obstacle, or set method: SurgeOrEvict: {_EDIT}",
    Unmet.CANNOT_MIGRATE: "remove that obstacle to live migration, or restart the VM elsewhere",
    Unmet.NO_EXACT_STEERING: f"install the steering policy, or set steering: Auto: {_EDIT}",
    Unmet.COULD_LAND_WORSE: f"install the steering policy, or set method: Surge: {_EDIT}",
    Unmet.DOES_NOT_FIT: "lift what keeps it off one of those nodes, or add a node",
    Unmet.CANNOT_JUDGE: "move a replica by hand",
    Unmet.UNMOVABLE: "lift what ties one of its replicas down",
    Unmet.NO_HELPFUL_MOVE: f"add a node, or relax a goal: {_EDIT}",
    Unmet.DEGRADED: "get every replica Ready: kubectl get pods -n {namespace}",
    Unmet.OBSERVING: f"set mode: Enforce: {_EDIT}",
    Unmet.PAUSED: f"wait, or: {_ANNOTATE} {PAUSED_UNTIL}-",
    Unmet.MOVES_PAUSED: f"wait, or: {_ANNOTATE} {MOVES_PAUSED_UNTIL}-",
    Unmet.OUTSIDE_WINDOW: f"wait, or change spread.windows: {_EDIT}",
    Unmet.HOURLY_LIMIT: f"wait, or raise maxMovesPerHour: {_EDIT}",
    Unmet.TOO_MANY_MOVES: f"wait, or raise maxConcurrentMoves: {_EDIT}",
    Unmet.STALE_VIEW: "wait for the operator to see the cluster again: respread status",
    Unmet.DRAINING: "finish the drain, or uncordon that node",
}
_WAIT = "nothing; it passes by itself"


@dataclass
class Explanation:
    subject: Subject
    placement: dict[str, int]
    candidate: Candidate | None = None
    message: str = ""
    blocker: Unmet | None = None
    remedy: str | None = None
    move: MoveSpec | None = None
    better_nodes: dict[str, list[str]] = field(default_factory=dict)
    """The nodes with fewer replicas, by what is said of them."""
    moves: list[PodMove] = field(default_factory=list)
    fates: dict[str, str] = field(default_factory=dict)
    """By node, if it died."""


def explain(snapshot: Snapshot, subject: Subject, now: datetime) -> Explanation:
    """Changes the snapshot."""
    snapshot.exact_steering = reported_steering(snapshot)
    candidate = next(filter(None, (candidate_of(snapshot, key, now) for key in subject.keys)), None)
    pods = candidate.replicas if candidate else [pod for pod in subject.pods if pod.live]
    placement = dict(sorted(Counter(pod.node for pod in pods if pod.node).items()))
    found = Explanation(subject, placement, candidate)
    if candidate:
        _judge(found, candidate)
    else:
        found.message, found.remedy = _why_unhandled(snapshot, subject)
    own = {pod.uid for pod in subject.pods if pod.live}
    hosts = sorted({pod.node for pod in subject.pods if pod.live and pod.node})
    found.fates = {name: _fate(snapshot, name, own, now) for name in hosts[:_MOST_FAILURES]}
    if candidate and candidate.spread.load and not (found.move or found.blocker):
        _add_load(found, candidate)
    return found


def _judge(found: Explanation, candidate: Candidate) -> None:
    decision = decide(candidate)
    found.moves = candidate.history[-_MOST_MOVES:]
    reason, message = _word_of_the_operator(candidate) or (None, "")
    if isinstance(decision, Blocker):
        reason, message = decision.reason, assessment_of(candidate, decision, None).message
    if decision and reason:
        remedy = REMEDIES.get(reason, _WAIT)
        found.blocker, found.message = reason, message
        found.remedy = remedy.format(
            policy=candidate.policy.name, namespace=found.subject.namespace
        )
    else:
        found.move = decision if isinstance(decision, MoveSpec) else None
        found.message = str(candidate.balance) if decision else "its goals are met"
    if victim := _victim(candidate, found):
        found.better_nodes = _better_nodes(candidate, victim, found.placement)


def _word_of_the_operator(candidate: Candidate) -> tuple[Unmet, str] | None:
    """What only it can know: that its view is stale, or that a count changed lately."""
    status, workload = candidate.policy.status, candidate.workload
    for each in status.spread.worst if status and status.spread else ():
        is_own = (each.kind, each.namespace, each.name) == (
            workload.kind,
            workload.namespace,
            workload.name,
        )
        if is_own and each.reason in (Unmet.STALE_VIEW, Unmet.SETTLING):
            return Unmet(each.reason), f"{each.message} (as the operator last reported)"
    return None


def _victim(candidate: Candidate, found: Explanation) -> Pod | None:
    if found.move:
        return next(pod for pod in candidate.replicas if pod.uid == found.move.pod.uid)
    placed = (pod for pod in candidate.replicas if pod.node)
    return max(placed, key=lambda pod: found.placement[pod.node], default=None)


def _better_nodes(
    candidate: Candidate, victim: Pod, placement: dict[str, int]
) -> dict[str, list[str]]:
    """Also those that are not eligible, as a taint or a selector may be all that is in the way."""
    if candidate.is_balanced and placement[victim.node] < 2:
        return {}
    snapshot, found = candidate.snapshot, defaultdict(list)
    method = MIGRATE if victim.is_launcher else methods_of(candidate.spread)[0]
    check, source = (
        Reservations(candidate, method).misfit(victim),
        snapshot.node_labels(victim.node),
    )
    for node in sorted(snapshot.nodes, key=lambda each: each.name):
        gap = placement[victim.node] - placement.get(node.name, 0)
        if gap > 1 or candidate.balance.if_helped(victim, source, node.labels):
            taint = victim.needs.node_rules.shunned(node)
            why = check(node) if node.ready else "it is not Ready"
            why = why or (f"taint {taint} is not tolerated" if taint else None)
            if not why and node.since + candidate.spread.stable_for > candidate.now:
                why = "it has not been Ready for stableFor"
            found[why or "a replacement fits"].append(node.name)
    return dict(found)


def _add_load(found: Explanation, candidate: Candidate) -> None:
    """Which workload gives way is decided for the pool as a whole."""
    plan = play_out(candidate.snapshot, candidate.now)
    if own := [move for move in plan.moves if move.workload.uid == candidate.workload.uid]:
        found.move = own[0].spec
        found.message += ", and it is to move for load" + (
            "" if own[0].enforced else " once that is enforced"
        )
    elif uneven := [after for _, after in plan.pools if after.blocker or after.trouble]:
        found.message += f"; in the pool of {uneven[0].pool.policy}, {uneven[0].summary}"


def _why_unhandled(snapshot: Snapshot, subject: Subject) -> tuple[str, str | None]:
    if not (pod := next(iter(subject.pods), None)):
        return "it has no pod", None
    if not (kinds := kinds_of(snapshot, pod)):
        return "the pods of DaemonSets and Jobs, and those with no controller, never move", None
    specs = selecting(snapshot, pod.namespace, [pod.labels])
    if names := [policy.name for policy, spec in specs if spec.spread]:
        remedy = f"add {kinds[0]} to spread.workloads: {_EDIT.format(policy=names[0])}"
        return f"policy {some_of(names)} selects it, and does not list its kind", remedy
    return "no policy with spread selects it", "create one, or preview one with --policy FILE"


def _fate(snapshot: Snapshot, name: str, own: set[str], now: datetime) -> str:
    if not (node := snapshot.nodes.named(name)):
        return "there is no telling, as its node is unknown"
    pods = list(filter(None, map(snapshot.pods.get, own)))
    is_all = all(pod.node == name or not pod.ready_since for pod in pods)
    if not any(kinds_of(snapshot, pod) or not pod.owner for pod in pods):
        return "its pod there is lost with the node"
    damage = fail_and_restore(snapshot, node, now)
    news = ["no replica is left"] if is_all else []
    news += [f"stranded: {why}" for pod, why in damage.stranded if pod.uid in own][:1]
    unplaced = [
        f"cannot be placed again: {why}" for pod, why in damage.unplaceable if pod.uid in own
    ]
    return "; ".join([*news, next(iter(unplaced), "there is room elsewhere")])
