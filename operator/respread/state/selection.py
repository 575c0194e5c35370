"""Which policies select a pod, and what was last found under each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from respread.api import Policy
from respread.api.v1alpha1.policy import PolicySpec
from respread.meta import Labels, Record
from respread.state.snapshot import Snapshot
from respread.state.tables import Table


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
        self.on_change: Callable[[str], None] = lambda policy: None
        """Takes the name of each policy that a change concerns."""

    def update(self, uid: str, found: A | None) -> bool:
        """Returns whether that is news."""
        if found == (last := self.get(uid)):
            return False
        self.remove(uid)
        if found:
            self.put(found)
        for each in filter(None, (last, found)):
            for policy in (each.policy, *each.overridden):
                self.on_change(policy)
        return True

    def winners_over(self, policy: str) -> Counter[str]:
        return Counter(each.policy for each in self._lost_by[policy])


def selecting(
    snapshot: Snapshot, namespace: str, pod_labels: Sequence[Labels]
) -> Iterator[tuple[Policy, PolicySpec]]:
    """The policies that select any of these pods of one namespace, the winner first."""
    for policy in snapshot.policies_over(namespace):
        if policy.spec and any(map(policy.spec.pod_selector.matches, pod_labels)):
            yield policy, policy.spec
