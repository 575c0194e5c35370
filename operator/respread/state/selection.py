"""Finds the policies that select a pod, and keeps the latest assessment of each workload, indexed
by policy."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import structs

from respread.api import Policy
from respread.api.v1alpha1.policy import PolicySpec
from respread.meta import Labels, Record
from respread.state.pods import LAUNCHER, SURGE, TEMPLATE_HASH, Pod
from respread.state.snapshot import Snapshot
from respread.state.tables import Table


class Assigned(Record, frozen=True, kw_only=True):
    """A workload, with the policy that applies to it and the policies that this one overrides.

    Each section of a policy, such as `spread` or `coverage`, is assigned separately.
    """

    policy: str
    overridden: tuple[str, ...]


A = TypeVar("A", bound=Assigned)


class Assignments(Table[A]):
    def __init__(self) -> None:
        super().__init__()
        self.won_by = self.index(lambda each: [each.policy])
        self._lost_by = self.index(lambda each: each.overridden)

    def update(self, uid: str, found: A | None) -> set[str]:
        """Stores the workload's assignment, or removes it if `found` is None.

        Returns the names of the winning and the overridden policies, before and after the change,
        or an empty set if nothing has changed.
        """
        if found == (last := self.get(uid)):
            return set()
        self.remove(uid)
        if found:
            self.put(found)
        return {name for each in (last, found) if each for name in (each.policy, *each.overridden)}

    def winners_over(self, policy: str) -> Counter[str]:
        return Counter(each.policy for each in self._lost_by[policy])


def selecting(
    snapshot: Snapshot, namespace: str, pod_labels: Sequence[Labels]
) -> Iterator[tuple[Policy, PolicySpec]]:
    """The policies that select any of these pods of one namespace, highest priority first."""
    for policy in snapshot.policies_over(namespace):
        if policy.spec and any(map(policy.spec.pod_selector.matches, pod_labels)):
            yield policy, policy.spec


def is_repairing(snapshot: Snapshot) -> bool:
    """Whether any policy has `spread.repair`."""
    return any(each.spread and each.spread.repair for each in snapshot.policies)


def watchers_of(snapshot: Snapshot, pod: Pod) -> Iterable[Pod]:
    """One pod of each owner whose pod affinity or spread constraints may select this pod."""
    found = (*snapshot.pods.may_need(pod), *snapshot.pods.may_count(pod))
    return {each.owner: each for each in found}.values()


def keeps_its_standing(snapshot: Snapshot, before: Record | None, after: Record | None) -> bool:
    """Whether a pod's update cannot change where replicas run, or which policy selects them.

    That is so if only the pod's readiness changed, or labels that no policy or anti-affinity reads.
    False if the pod was added or removed.
    """
    if not isinstance(before, Pod) or not isinstance(after, Pod):
        return False
    rest = structs.replace(
        before,
        labels=after.labels,
        ready_since=after.ready_since,
        unready_since=after.unready_since,
        failure=after.failure,
    )
    if not rest.same_as(after):
        return False
    changed = {key for key, _ in before.labels.items() ^ after.labels.items()}
    return not changed or changed.isdisjoint(_labels_looked_at(snapshot, before, after))


def _labels_looked_at(snapshot: Snapshot, *pods: Pod) -> Iterator[str]:
    yield from (*LAUNCHER, TEMPLATE_HASH, SURGE)
    selectors = []
    for policy in snapshot.policies_over(pods[0].namespace):
        selectors += [policy.spec.pod_selector.parsed] if policy.spec else []
        yield from (policy.spread and policy.spread.group_by) or ()
    repelling = (other for pod in pods for other in snapshot.pods.may_repel(pod))
    selectors += [term.selector for other in repelling for term in other.needs.anti_affinity]
    if is_repairing(snapshot):
        needs = (other.needs for pod in pods for other in watchers_of(snapshot, pod))
        selectors += [rule.selector for each in needs for rule in each.affinity + each.constraints]
    yield from (each.key for selector in selectors for each in selector.requirements)
