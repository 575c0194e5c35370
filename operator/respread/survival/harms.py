"""Decides whether a failure is survived.

It is if every workload keeps serving, or comes back without a person.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from respread.failover.members import is_control_plane
from respread.meta import Owner
from respread.state import Node, Pod, Snapshot
from respread.survival.losses import (
    ETCD,
    SMALLEST_QUORUM,
    is_etcd,
    may_vote,
    replica_set_of,
    serving,
    size_of,
)
from respread.workloads.census import title_of
from respread.workloads.quorums import Quorum, quorums_in

_ETCD_ROLE = "node-role.kubernetes.io/etcd"


class Harm(NamedTuple):
    """A pod that does not come back without a person, and the workload that suffers for it."""

    pod: Pod
    message: str
    is_certain: bool = True


class Judge:
    """Judges failures of one snapshot, and remembers its quorums from one to the next."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._quorums: dict[str, dict[str, Quorum]] = {}

    def quorum_of(self, pod: Pod) -> Quorum | None:
        if pod.namespace not in self._quorums:
            found = quorums_in(self._snapshot, pod.namespace)
            self._quorums[pod.namespace] = {p.uid: each for each in found for p in each.members}
        return self._quorums[pod.namespace].get(pod.uid)

    def without_control_plane(self, dead: Collection[str]) -> str | None:
        """Why nothing could be started again if these nodes failed. None if it could."""
        servers, members = self._control_plane
        if servers and all(not node.ready or node.name in dead for node in servers):
            return "no control-plane node would be left to start it again"
        if members and 2 * sum(n.ready and n.name not in dead for n in members) <= len(members):
            return "etcd would lose its majority, so nothing could start it again"
        return None

    @cached_property
    def _control_plane(self) -> tuple[list[Node], list[Node]]:
        """The control plane's nodes, and those with a member of etcd. A managed one has none."""
        nodes, pods_on = self._snapshot.nodes, self._snapshot.pods_on
        servers = list(filter(is_control_plane, nodes))
        labelled = [node for node in nodes if _ETCD_ROLE in node.labels]
        return servers, labelled or [n for n in servers if any(map(is_etcd, pods_on[n.name]))]

    def harms(self, lost: Iterable[Harm]) -> Iterator[Harm]:
        """Of the pods that do not come back, those that their workloads cannot do without."""
        sets = defaultdict[str, list[Harm]](list)
        for each in lost:
            quorum, owner = self.quorum_of(each.pod), replica_set_of(self._snapshot, each.pod)
            sets[quorum.pdb.uid if quorum else owner.uid if owner else each.pod.uid].append(each)
        for own in sets.values():
            certain = [each for each in own if each.is_certain]
            if harm := (certain and self._harm(certain)) or self._harm(own):
                yield harm

    def _harm(self, lost: list[Harm]) -> Harm | None:
        pod, why, is_certain = min(lost, key=lambda each: each.is_certain)
        if quorum := self.quorum_of(pod):
            if quorum.can_lose(each.pod for each in lost):
                return None
            is_certain = is_certain and quorum.pdb.current
            what = (
                f"PodDisruptionBudget {quorum.pdb.path} would lose {len(lost)} of its "
                f"{len(quorum.members)} members, and allows {quorum.pdb.allowed}"
            )
        elif not (owner := replica_set_of(self._snapshot, pod)):
            return Harm(pod, f"{title_of(pod)} would stay down: {why}", is_certain)
        elif verdict := self._verdict(owner, pod, {each.pod.uid for each in lost}):
            what, is_certain = verdict[0], is_certain and verdict[1]
        else:
            return None
        return Harm(pod, f"{what}; {pod.name}: {why}", is_certain)

    def _verdict(self, owner: Owner, pod: Pod, lost: Collection[str]) -> tuple[str, bool] | None:
        """What becomes of a set of replicas, and whether that is certain. None if it serves."""
        snapshot, name = self._snapshot, f"{owner.kind} {pod.namespace}/{owner.name}"
        up = list(serving(snapshot, owner, pod))
        left, size = sum(each.uid not in lost for each in up), size_of(snapshot, owner, pod)
        if not left:
            return f"{name} would stay down", True
        # Of two replicas, one is taken to be a standby. etcd has none.
        votes = owner is ETCD or (may_vote(pod) and size >= SMALLEST_QUORUM)
        if not votes or left * 2 > size:
            return None
        message = f"{name} would be left with {left} of {size} replicas, which is no majority"
        pdbs = [pdb for pdb in snapshot.pdbs_over(pod) if pdb.current]
        if pdbs and all(len(up) - left <= pdb.allowed for pdb in pdbs):
            return None
        # Without a PodDisruptionBudget, nothing says how many replicas the workload needs.
        return message, bool(pdbs) or owner is ETCD
