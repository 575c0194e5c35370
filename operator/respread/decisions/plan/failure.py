"""What if these nodes failed: who loses every replica, what finds no room, what is stranded."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import structs

from respread.decisions.failover.guests import rules_over
from respread.decisions.failover.storms import is_storm
from respread.decisions.fit.filters import misfit
from respread.decisions.fit.trial import Trial
from respread.decisions.wording import count_of, some_of
from respread.model.nodes import Node, Taint
from respread.model.pods import Pod
from respread.model.policy import Release
from respread.model.reasons import PolicyReason
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload

_UNREACHABLE = tuple(
    Taint("node.kubernetes.io/unreachable", e) for e in ("NoSchedule", "NoExecute")
)
_ON_RELEASE = {
    Release.WHEN_FENCED: "released once there is proof that the machine is off",
    Release.AFTER_TIMEOUT: "released after a timeout, unless it writes to a shared volume",
    Release.NEVER: "marked, and never released",
}


@dataclass
class Damage:
    nodes: list[str]
    lose_every_replica: list[Workload] = field(default_factory=list)
    stranded: list[tuple[Pod, str]] = field(default_factory=list)
    unplaceable: list[tuple[Pod, str]] = field(default_factory=list)


def fail(snapshot: Snapshot, nodes: Collection[Node], now: datetime) -> Damage:
    """Changes the snapshot to how it would be once Kubernetes has replaced what it can."""
    damage = Damage(sorted(node.name for node in nodes))
    names = set(damage.nodes)
    for node in nodes:
        dead = {"ready": False, "since": now, "unknown_since": now}
        snapshot.put(structs.replace(node, **dead, taints=node.taints + _UNREACHABLE))
    hit = [(pod, node) for node in nodes for pod in snapshot.pods_on[node.name] if pod.live]
    hit.sort(key=lambda each: (each[0].namespace, each[0].name))
    for uid in dict.fromkeys(snapshot.workload_uid(pod) for pod, _ in hit):
        workload = snapshot.workloads.get(uid or "")
        if workload and all(
            p.node in names or not p.ready_since for p in snapshot.replicas_of(workload)
        ):
            damage.lose_every_replica.append(workload)
    for pod, _ in hit:
        snapshot.put(structs.replace(pod, terminating=True, ready_since=None))
    survivors = sorted(snapshot.nodes_by_readiness[True], key=lambda node: node.name)
    for pod, node in hit:
        if pod.stands_for:
            damage.stranded.append((pod, _outlook(snapshot, pod, node, now)))
        if pod.stands_for or snapshot.workload_uid(pod):
            if why := _place_again(snapshot, pod, survivors):
                damage.unplaceable.append((pod, why))
        elif not pod.owner:
            damage.unplaceable.append((pod, "it has no controller to replace it"))
    return damage


def _outlook(snapshot: Snapshot, pod: Pod, node: Node, now: datetime) -> str:
    rule = next(rules_over(snapshot, pod, node), None)
    if not rule or rule.policy.stance(now) != PolicyReason.ENFORCING:
        return "waits for the node, as no policy fails it over"
    if rule.failover.release != Release.NEVER and is_storm(snapshot, rule.failover):
        return "released only on a person's proof, as more than maxUnhealthyNodes would be down"
    if rule.failover.fencing:
        return "released once its machine is fenced"
    return _ON_RELEASE[rule.failover.release]


def _place_again(snapshot: Snapshot, pod: Pod, survivors: list[Node]) -> str | None:
    """On the emptiest node that fits, much as the scheduler would. Else, why not."""
    if pod.needs.unjudgeable:
        return f"there is no telling, as it uses {pod.needs.unjudgeable}"
    check = misfit(Trial(snapshot, pod))
    siblings = Counter(p.node for p in snapshot.pods_owned_by[pod.owner.uid if pod.owner else ""])
    refusals = Counter[str]()
    for node in sorted(survivors, key=lambda n: (siblings[n.name], len(snapshot.pods_on[n.name]))):
        if not (refusal := check(node)):
            snapshot.put(structs.replace(pod, node=node.name))
            return None
        refusals[refusal] += 1
    return (
        some_of(f"{why} ({count_of(n, 'node')})" for why, n in refusals.items())
        or "no node is left"
    )
