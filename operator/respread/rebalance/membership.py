"""Finds the policy that spreads a controller's pods, and the `groupBy` groups that join the pods of
several controllers into one workload."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from respread.api import PodMove, Policy, WorkloadKind, kind_name
from respread.api.schema import LabelSelector
from respread.api.v1alpha1.policy import Spread
from respread.meta import Labels
from respread.state import Pod, Snapshot, Workload
from respread.state.kubevirt import VirtualMachineInstance
from respread.state.selection import selecting
from respread.workloads import replicas_of, workload_of
from respread.workloads.controllers import missing
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import kinds_of, workload_uids

_GROUP = "group:"


class SpreadPolicy(NamedTuple):
    """A policy that has a spread section."""

    record: Policy
    pod_selector: LabelSelector
    spread: Spread

    def group_of(self, labels: Labels) -> Labels | None:
        keys = self.spread.group_by
        has_keys = keys and all(key in labels for key in keys)
        is_member = has_keys and self.pod_selector.matches(labels)
        return {key: labels[key] for key in keys} if keys and is_member else None


class Part(NamedTuple):
    """One controller with its pods.

    An ordinary workload has one Part. A `groupBy` group has one for each of its controllers.
    """

    workload: Workload
    replicas: list[Pod]
    missing: list[Pod]
    """For a controller whose wanted count cannot be read: the terminating or failed pods that it
    may not have replaced."""
    policies: list[SpreadPolicy]
    """The policies that select these pods, the winner first."""

    @property
    def pod_labels(self) -> list[Labels]:
        pods = (*self.replicas, *self.missing)
        return [pod.labels for pod in pods] or [self.workload.template.labels]

    def group_of(self, labels: Labels) -> Labels | None:
        return self.policies[0].group_of(labels) if self.policies else None


class GroupKey(NamedTuple):
    """Identifies a `groupBy` group. A group has no Kubernetes UID, so `uid` stands in for one."""

    namespace: str
    labels: Labels

    @classmethod
    def parse(cls, uid: str) -> "GroupKey | None":
        if not uid.startswith(_GROUP):
            return None
        namespace, _, pairs = uid.removeprefix(_GROUP).partition("/")
        return cls(namespace, dict(pair.partition("=")[::2] for pair in pairs.split(",")))

    @property
    def name(self) -> str:
        return ",".join(f"{key}={value}" for key, value in sorted(self.labels.items()))

    @property
    def uid(self) -> str:
        return f"{_GROUP}{self.namespace}/{self.name}"


def part_of(snapshot: Snapshot, uid: str) -> Part | None:
    """The controller with this UID, its pods, and the policies that spread it, which may be none.

    None if the controller is unknown, is being deleted, or is a ReplicaSet of a Deployment.
    """
    workload = workload_of(snapshot, uid)
    if not workload or workload.parent or workload.deleting:
        return None
    leaving = missing(snapshot, uid) if workload.is_counted else []
    part = Part(workload, replicas_of(snapshot, workload), leaving, [])
    return part._replace(policies=_policies_over(snapshot, part))


def parts_of(snapshot: Snapshot, group: GroupKey) -> list[Part]:
    """The controllers with pods in the group. One whose only pod is being moved still counts."""
    key, value = min(group.labels.items())
    where, having = (group.namespace, value), _having(key)
    vmis = snapshot.vmis.index(having)[where]
    launchers = (pod for vmi in vmis for pod in snapshot.pods_owned_by[vmi.uid])
    pods = (*snapshot.pods.index(having)[where], *launchers)
    short = {m.spec.workload.uid for m in moves_of_group(snapshot, group) if m.status.holds_slot}
    uids = {uid for pod in pods for uid in workload_uids(snapshot, pod)}
    owners = snapshot.workloads.index(having)[where]
    uids.update(short, (r.uid for each in owners for r in (each, each.controller) if r))
    return [
        part
        for part in filter(None, (part_of(snapshot, uid) for uid in sorted(uids)))
        if part.workload.uid in short or group.labels in map(part.group_of, part.pod_labels)
    ]


def moves_of_group(snapshot: Snapshot, group: GroupKey) -> Iterable[PodMove]:
    return snapshot.moves.index(_group_uid)[group.uid]


def key_of(move: PodMove) -> str:
    """The key of the workload that the move was made for: its group, or else its controller."""
    return next(iter(_group_uid(move)), move.spec.workload.uid)


def pool_policy_of(snapshot: Snapshot, node: str) -> Policy | None:
    """The highest-priority policy whose load.nodeSelector selects the node, if any."""
    labels, policies = snapshot.node_labels(node), snapshot.policies
    goals = ((each, each.spread and each.spread.load) for each in policies)
    matching = (each for each, goal in goals if goal and goal.node_selector.matches(labels))
    return min(matching, key=lambda each: each.rank, default=None)


def keys_around(snapshot: Snapshot, pod: Pod) -> Iterator[str]:
    """The keys of all workloads that this pod may be a replica of: the UIDs of its controllers, and
    then the keys of its `groupBy` groups."""
    yield from workload_uids(snapshot, pod)
    for policy in snapshot.policies_over(pod.namespace):
        if keys := policy.spread and policy.spread.group_by:
            labels = {**pod.labels, **vmi.labels} if (vmi := vmi_of(snapshot, pod)) else pod.labels
            if all(key in labels for key in keys):
                yield GroupKey(pod.namespace, {key: labels[key] for key in keys}).uid


def keys_in(snapshot: Snapshot, namespace: str) -> set[str]:
    """The keys of all workloads in the namespace that a policy may spread."""
    if not (spreads := [each.spread for each in snapshot.policies_over(namespace) if each.spread]):
        return set()
    pods: Iterable[Pod] = snapshot.pods_in[namespace]
    if not any(spread.group_by for spread in spreads):  # One pod then speaks for its siblings.
        pods = {pod.owner.uid: pod for pod in pods if pod.owner}.values()
    keys = {key for pod in pods for key in keys_around(snapshot, pod)}
    return keys.union(each.uid for each in snapshot.workloads_in[namespace])


def _policies_over(snapshot: Snapshot, part: Part) -> list[SpreadPolicy]:
    kinds = _kinds(snapshot, part)
    policies = [
        SpreadPolicy(policy, spec.pod_selector, spec.spread)
        for policy, spec in selecting(snapshot, part.workload.namespace, part.pod_labels)
        if spec.spread and any(kind in spec.spread.workloads for kind in kinds)
    ]
    # A ReplicaSet and its controller have the same pods. The winner says which is the workload.
    named = next((k for each in policies[:1] for k in kinds if k in each.spread.workloads), None)
    is_replica_set = part.workload.kind == WorkloadKind.REPLICA_SET
    is_meant = (named == WorkloadKind.REPLICA_SET) == is_replica_set
    return policies if is_meant else []


def _kinds(snapshot: Snapshot, part: Part) -> list[str]:
    workload = part.workload
    if workload.kind == WorkloadKind.REPLICA_SET and workload.controller:
        return [kind_name(workload.controller), workload.kind]
    if snapshot.workloads.get(workload.uid):
        return [workload.kind]
    if snapshot.replica_sets_of[workload.uid] and not part.replicas:
        return [workload.kind, WorkloadKind.REPLICA_SET]
    pods = (*part.replicas, *part.missing)
    return list(dict.fromkeys(kind for pod in pods for kind in kinds_of(snapshot, pod)))


def _group_uid(move: PodMove) -> list[str]:
    return [GroupKey(move.namespace, move.spec.group).uid] if move.spec.group else []


@cache
def _having(key: str) -> Callable[[Pod | VirtualMachineInstance | Workload], list[tuple[str, str]]]:
    """Returns a function that indexes pods, VMIs or workloads by namespace and this label's value.

    The function is cached, so the index is built only once.
    """

    def keys_of(each: Pod | VirtualMachineInstance | Workload) -> list[tuple[str, str]]:
        labels = each.template.labels if isinstance(each, Workload) else each.labels
        return [(each.namespace, labels[key])] if key in labels else []

    return keys_of
