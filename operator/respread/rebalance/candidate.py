"""A Candidate is one workload with its replicas and the policy that spreads it.

Every such workload is a Candidate, whether or not it needs a move.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from respread.api import MoveSpec, PodMove, Policy
from respread.api.schema import LabelSelector
from respread.api.v1alpha1.policy import Spread
from respread.meta import LONG_AGO
from respread.rebalance.goals import balance_of
from respread.rebalance.goals.constraints import Skews
from respread.rebalance.goals.domains import place_of
from respread.rebalance.goals.goal import Balance
from respread.rebalance.membership import (
    GroupKey,
    Part,
    keys_around,
    moves_of_group,
    part_of,
    parts_of,
)
from respread.state import Node, Pod, Snapshot, Workload
from respread.state.workloads import Template
from respread.workloads import adapter_for, template_of
from respread.workloads.controllers import counted

GROUP_KIND = "Group"


@dataclass(frozen=True)
class Candidate:
    snapshot: Snapshot
    now: datetime
    workload: Workload
    replicas: list[Pod]
    parts: list[Part]
    policy: Policy
    pod_selector: LabelSelector
    spread: Spread
    overridden: tuple[str, ...]
    """The names of the other policies that select the workload, but are outranked by `policy`."""
    group: GroupKey | None = None
    recounted_at: datetime = LONG_AGO
    """When the replica count last changed, for a controller whose wanted count cannot be read."""
    misplaced_since: Mapping[str, datetime] | None = None
    """By UID, since when the operator has seen a replica break a required rule of its own.

    None outside the operator, where what is seen once is taken to last.
    """

    @cached_property
    def balance(self) -> Balance:
        return balance_of(self.snapshot, self.replicas, self.spread.goals)

    @cached_property
    def skews(self) -> Skews:
        return Skews(self.snapshot)

    @cached_property
    def history(self) -> list[PodMove]:
        """The workload's stored PodMoves, open and ended, oldest first.

        For a `groupBy` group, that includes every move of a controller with pods in the group.
        """
        moves = [m for part in self.parts for m in self.snapshot.moves_of(part.workload.uid)]
        if not self.group:
            return moves
        distinct = {m.uid: m for m in (*moves, *moves_of_group(self.snapshot, self.group))}
        return sorted(distinct.values(), key=lambda move: (move.created, move.spec.sequence))

    @property
    def has_a_slot(self) -> bool:
        return self.snapshot.slots_used(self.policy.name) < self.spread.max_concurrent_moves

    def replica(self, uid: str) -> Pod:
        return next(pod for pod in self.replicas if pod.uid == uid)

    def part_with(self, pod: Pod) -> Part:
        return self._parts_by_pod.get(pod.uid) or self.parts[0]

    def template_for(self, victim: Pod) -> Template:
        return template_of(self.snapshot, self.part_with(victim).workload, victim)

    def replacement_delay(self, victim: Pod) -> timedelta:
        """How long after the eviction the controller may take to create the new pod.

        That is the old pod's grace period if the controller may wait for it to go, or else 0.
        """
        waits = adapter_for(self.part_with(victim).workload.kind).waits_for_old_pod
        return timedelta(seconds=min(max(victim.needs.grace_seconds, 0), 2**31) if waits else 0)

    def crowds_its_owner(self, victim: Pod, node: Node) -> bool:
        """Whether moving `victim` to `node` would worsen the spread of its own controller's pods.

        Always False unless the workload is a `groupBy` group.
        """
        if not (own := self.balances_of_owners.get(self.part_with(victim).workload.uid)):
            return False
        source = self.snapshot.node_labels(victim.node)
        return own.moved(victim, source, node.labels).rank > own.rank

    def place_among_siblings(self, pod: Pod) -> Hashable:
        own = self.balances_of_owners.get(self.part_with(pod).workload.uid)
        return own and place_of(self.snapshot, own, pod.node)

    @cached_property
    def _parts_by_pod(self) -> dict[str, Part]:
        return {pod.uid: part for part in self.parts for pod in part.replicas}

    @cached_property
    def balances_of_owners(self) -> dict[str, Balance]:
        return {
            part.workload.uid: balance_of(self.snapshot, part.replicas, self.spread.goals)
            for part in self.parts
            if self.group and len(part.replicas) > 1
        }


def candidate_of(snapshot: Snapshot, key: str, now: datetime) -> Candidate | None:
    """The workload with this key, which is a controller's UID or a `GroupKey.uid`.

    None if the workload is gone, no policy spreads it, or its namespace is being deleted. Also None
    for a controller whose pods are all in `groupBy` groups.
    """
    group = GroupKey.parse(key)
    found = _of_group(snapshot, group, now) if group else _of_controller(snapshot, key, now)
    namespace = snapshot.namespaces.named(found.workload.namespace) if found else None
    return None if namespace and namespace.deleting else found


def _of_controller(snapshot: Snapshot, uid: str, now: datetime) -> Candidate | None:
    part = part_of(snapshot, uid)
    if not part or not part.policies or all(map(part.group_of, part.pod_labels)):
        return None
    winner, *losers = part.policies
    names = tuple(each.record.name for each in losers)
    return Candidate(snapshot, now, part.workload, part.replicas, [part], *winner, names)


def _of_group(snapshot: Snapshot, group: GroupKey, now: datetime) -> Candidate | None:
    parts = parts_of(snapshot, group)
    members = [
        p for part in parts for p in part.replicas if part.group_of(p.labels) == group.labels
    ]
    winners = (p.policies[0] for p in parts if group.labels in map(p.group_of, p.pod_labels))
    if not (winner := min(winners, key=lambda each: each.record.rank, default=None)):
        return None
    losers = {each.record.name for part in parts for each in part.policies} - {winner.record.name}
    workload = counted(group.uid, GROUP_KIND, group.name, group.namespace, members)
    return Candidate(snapshot, now, workload, members, parts, *winner, tuple(sorted(losers)), group)


def candidate_with(snapshot: Snapshot, pod: Pod, now: datetime) -> tuple[Candidate, Pod] | None:
    """The workload that this pod is moved as a replica of, and the pod as that replica."""
    # Try groupBy groups first: a pod in a group is moved as a replica of that group.
    found = (candidate_of(snapshot, key, now) for key in reversed(list(keys_around(snapshot, pod))))
    pairs = ((each, replica) for each in filter(None, found) for replica in each.replicas)
    return next((pair for pair in pairs if pair[1].uid == pod.uid), None)


def mover_of(candidate: Candidate, move: MoveSpec) -> Candidate:
    """The workload whose pod this move takes: this one, or another that makes way for it."""
    pod = candidate.snapshot.pods.get(move.pod.uid) if move.for_another_pod else None
    found = pod and candidate_with(candidate.snapshot, pod, candidate.now)
    return found[0] if found else candidate
