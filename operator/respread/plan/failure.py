"""What if these nodes failed: who loses every replica, what finds no room, what is stranded."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import structs

from respread.api.v1alpha1.policy import Release
from respread.failover.members import members_on, policies_over_pod
from respread.failover.outage import is_storm
from respread.failover.vetoes import veto_over
from respread.messages import count_of, some_of
from respread.meta import Record
from respread.scheduling import misfit
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot, Taint
from respread.state.kinds import VM, VMI
from respread.workloads.census import replicas_by_owner, stranded_member
from respread.workloads.launchers import as_restarted

_UNREACHABLE = tuple(
    Taint("node.kubernetes.io/unreachable", e) for e in ("NoSchedule", "NoExecute")
)
_TIED = ("DaemonSet", "Node", "Pod")
"""Their pods are not placed again."""
_ON_RELEASE = {
    Release.WHEN_FENCED: "released once there is proof that the machine is off",
    Release.AFTER_TIMEOUT: "released after a timeout, unless it writes to a shared volume",
    Release.NEVER: "marked, and never released",
}


@dataclass
class Damage:
    nodes: list[str]
    lose_every_replica: list[tuple[str, Record]] = field(default_factory=list)
    stranded: list[tuple[Pod, str]] = field(default_factory=list)
    unplaceable: list[tuple[Pod, str]] = field(default_factory=list)

    def within(self, namespace: str | None) -> "Damage":
        return Damage(
            self.nodes,
            [each for each in self.lose_every_replica if namespace in (None, each[1].namespace)],
            [each for each in self.stranded if namespace in (None, each[0].namespace)],
            [each for each in self.unplaceable if namespace in (None, each[0].namespace)],
        )


def fail(snapshot: Snapshot, nodes: Collection[Node], now: datetime) -> Damage:
    """Changes the snapshot to how it would be once Kubernetes has replaced what it can."""
    damage = Damage(sorted(node.name for node in nodes))
    names = set(damage.nodes)
    for node in nodes:
        dead = {"ready": False, "since": now, "unknown_since": now}
        snapshot.put(structs.replace(node, **dead, taints=node.taints + _UNREACHABLE))
    hit = [(pod, node) for node in nodes for pod in snapshot.pods_on[node.name] if pod.live]
    hit.sort(key=lambda each: (each[0].namespace, each[0].name))
    damage.lose_every_replica = list(_wiped_out(snapshot, names))
    for pod, _ in hit:
        snapshot.put(structs.replace(pod, deleting=True, ready_since=None))
    stuck = ((pod, node) for pod, node in hit if stranded_member(snapshot, pod))
    damage.stranded = [(pod, _outlook(snapshot, pod, node, now)) for pod, node in stuck]
    survivors = sorted(snapshot.nodes_by_readiness[True], key=lambda node: node.name)
    for pod, _ in hit:
        if pod.owner and pod.owner.kind not in _TIED:
            if why := _place_again(snapshot, pod, survivors):
                damage.unplaceable.append((pod, why))
        elif not pod.owner:
            damage.unplaceable.append((pod, "it has no controller to replace it"))
    return damage


def fail_and_restore(snapshot: Snapshot, node: Node, now: datetime) -> Damage:
    before = [node, *snapshot.pods_on[node.name]]
    damage = fail(snapshot, [node], now)
    for record in before:
        snapshot.put(record)
    return damage


def _wiped_out(snapshot: Snapshot, dead: set[str]) -> Iterator[tuple[str, Record]]:
    """A lone VM is no set of replicas; it is reported as stranded."""
    by_owner = replicas_by_owner(snapshot).items()
    for owner, pods in sorted(by_owner, key=lambda each: (each[1][0].namespace, each[0].name)):
        is_hit = owner.kind not in (VM.name, VMI.name) and any(pod.node in dead for pod in pods)
        if is_hit and all(pod.node in dead or not pod.ready_since for pod in pods):
            yield owner.kind, Record(uid=owner.uid, name=owner.name, namespace=pods[0].namespace)


def _outlook(snapshot: Snapshot, pod: Pod, node: Node, now: datetime) -> str:
    policy = next(policies_over_pod(snapshot, pod, node), None)
    if not policy or not policy.record.enforces(now):
        return "waits for the node, as no policy fails it over"
    if policy.failover.release != Release.NEVER and is_storm(snapshot, policy.failover):
        return "released only on a person's proof, as more than maxUnhealthyNodes would be down"
    if policy.failover.fencing and (veto := veto_over(policy, members_on(snapshot, node), now)):
        return f"not fenced: {veto.message}"
    if spec := policy.failover.fencing:
        return "released once its machine is fenced" + ", which is then powered on" * spec.powers_on
    return _ON_RELEASE[policy.failover.release]


def _place_again(snapshot: Snapshot, pod: Pod, survivors: list[Node]) -> str | None:
    """On the emptiest node that fits, much as the scheduler would. Else, why not."""
    if pod.needs.unjudgeable:
        return f"there is no telling, as it uses {pod.needs.unjudgeable}"
    check = misfit(Simulation(snapshot, as_restarted(snapshot, pod)))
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
