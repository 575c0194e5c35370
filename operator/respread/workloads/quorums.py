"""Finds quorums whose members are owned separately, such as Ceph's monitors.

Each member is a workload of one replica. They are known by the PodDisruptionBudget that they share.
"""

from collections.abc import Iterable
from typing import NamedTuple

from respread.state import Pod, Snapshot
from respread.state.pod_selectors import PodDisruptionBudget
from respread.workloads.census import is_replica, is_sole_replica


class Quorum(NamedTuple):
    pdb: PodDisruptionBudget
    members: list[Pod]

    def can_lose(self, lost: Iterable[Pod]) -> bool:
        """Whether the PodDisruptionBudget allows losing these members of one node or zone.

        One that is not Ready has been taken from what it allows already.
        """
        ready = sum(bool(pod.ready_since) for pod in lost)
        if ready >= sum(bool(pod.ready_since) for pod in self.members):
            return False
        return (min(ready, 1) if self.pdb.counts_failure_domains else ready) <= self.pdb.allowed


def quorums_in(snapshot: Snapshot, namespace: str) -> list[Quorum]:
    found = (_quorum_under(snapshot, pdb) for pdb in snapshot.pdbs_in[namespace])
    return sorted(filter(None, found), key=lambda each: each.pdb.name)


def _quorum_under(snapshot: Snapshot, pdb: PodDisruptionBudget) -> Quorum | None:
    matching = snapshot.pods.matching(pdb.namespace, pdb.selector)
    pods = [pod for pod in matching if is_replica(snapshot, pod)]
    if len(pods) < 2 or any(pod.is_launcher or not is_sole_replica(snapshot, pod) for pod in pods):
        return None
    # A PodDisruptionBudget over different programs makes none of them a stand-in for another.
    return Quorum(pdb, pods) if len(set(map(_programs, pods))) == 1 else None


def _programs(pod: Pod) -> frozenset[str]:
    """The names of the pod's images, without registry, tag or digest."""
    names = (image.partition("@")[0].rpartition("/")[2] for image in pod.needs.images)
    return frozenset(name.partition(":")[0] for name in names)
