"""Which policies select a pod."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from respread.model.objects import Labels, Record
from respread.model.policy import Policy
from respread.model.policy_spec import PolicySpec
from respread.model.snapshot import Snapshot
from respread.model.tables import Table


class Assigned(Record, frozen=True, kw_only=True):
    """A workload under one section of the policies that select it."""

    policy: str
    overridden: tuple[str, ...]


A = TypeVar("A", bound=Assigned)


class Assignments(Table[A]):
    def __init__(self) -> None:
        super().__init__()
        self.won_by = self.index(lambda each: [each.policy])
        self._lost_by = self.index(lambda each: each.overridden)

    def winners_over(self, policy: str) -> Counter[str]:
        return Counter(each.policy for each in self._lost_by[policy])


def selecting(
    snapshot: Snapshot, namespace: str, pod_labels: Sequence[Labels]
) -> Iterator[tuple[Policy, PolicySpec]]:
    """The policies that select any of these pods of one namespace, the winner first."""
    for policy in snapshot.policies_over(namespace):
        if policy.spec and any(map(policy.spec.pod_selector.matches, pod_labels)):
            yield policy, policy.spec
