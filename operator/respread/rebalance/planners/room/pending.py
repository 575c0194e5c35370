"""The Pending pods that room may be made for, and the earlier tries that hold one back."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from respread.api import Cause, MovePhase, PodMove
from respread.api.v1alpha1.policy import Spread
from respread.rebalance.checks.history import back_off_until
from respread.rebalance.membership import SpreadPolicy
from respread.state import Pod, Snapshot
from respread.state.selection import selecting
from respread.workloads.census import is_replica
from respread.workloads.launchers import as_restarted

MOST_MOVES = 5


def policy_for(snapshot: Snapshot, pod: Pod) -> SpreadPolicy | None:
    """The policy that reports this Pending pod, and decides whether room is made for it.

    A node needs its DaemonSets, so their pods are helped even if no policy selects them.
    """
    found = [p for p, _ in selecting(snapshot, pod.namespace, [as_restarted(snapshot, pod).labels])]
    if pod.owner and pod.owner.kind == "DaemonSet":
        helping = (each for each in snapshot.policies if each.spread and each.spread.make_room)
        found += sorted(helping, key=lambda each: each.rank)
    specs = ((each, each.spec) for each in found if each.spec)
    return next((SpreadPolicy(p, s.pod_selector, s.spread) for p, s in specs if s.spread), None)


def pending_pods(snapshot: Snapshot) -> list[tuple[Pod, SpreadPolicy]]:
    """The unschedulable pods that a policy looks after, the highest priority first.

    Pods that run to an end are left out, as is the target pod of a migration.
    """
    pods = [pod for pod in snapshot.pods_unschedulable[True] if is_replica(snapshot, pod)]
    pods.sort(key=lambda pod: (-pod.needs.priority, pod.unschedulable_since, pod.path))
    return [(pod, policy) for pod in pods if (policy := policy_for(snapshot, pod))]


class Tries(NamedTuple):
    """The PodMoves that were made for one Pending pod, oldest first."""

    moves: list[PodMove]
    spread: Spread

    @classmethod
    def of(cls, snapshot: Snapshot, pod: Pod, spread: Spread) -> "Tries":
        own = (
            move
            for move in snapshot.moves_making_way[True]
            if move.spec.cause == Cause.MAKE_ROOM
            and (way := move.spec.makes_way_for)
            and way.uid == pod.uid
            and (move.status.steering or move.status.phase != MovePhase.CANCELLED)
        )
        return cls(sorted(own, key=lambda move: (move.created, move.ended)), spread)

    def unfinished(self, now: datetime) -> list[PodMove]:
        """The moves of the latest try, if all went well and it had planned more."""
        run = self._runs()[-1] if self.moves else []
        way = run[-1].spec.makes_way_for if run else None
        # Besides its source, a move keeps the destinations of those that are to follow.
        has_more = way and len(way.nodes) > 1 and now < run[-1].ended + self.spread.retry_after
        return run if has_more and all(m.status.phase == MovePhase.SUCCEEDED for m in run) else []

    @property
    def next_try(self) -> datetime | None:
        ends = [run[-1] for run in self._runs()]
        return back_off_until(self.spread, ends) if ends else None

    def _runs(self) -> list[list[PodMove]]:
        runs = [self.moves[:1]] if self.moves else []
        for earlier, move in pairwise(self.moves):
            if move.created >= earlier.ended + self.spread.retry_after:
                runs.append([])
            runs[-1].append(move)
        return runs
