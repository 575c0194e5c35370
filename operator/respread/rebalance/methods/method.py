"""The interface of a move method, the open PodMove that a method is given, and the simplest method,
Evict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from respread.api import MovePhase, MoveStatus, Outcome, PodMove, Unmet
from respread.api.v1alpha1.podmove import MoveMethod, Replacement
from respread.api.v1alpha1.policy import MethodName
from respread.decisions import Blocker, EvictPod, MoveStep, Wait, Write
from respread.meta import Kinds
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks import health
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot, Workload
from respread.state.kinds import QUOTA
from respread.state.pod_selectors import PodDisruptionBudget
from respread.state.pods import TEMPLATE_HASH
from respread.workloads import replicas_of
from respread.workloads.admission import why_not_replaced


@dataclass(frozen=True)
class Move:
    snapshot: Snapshot
    record: PodMove
    workload: Workload
    now: datetime
    landed_well: Callable[[Pod], bool]

    @property
    def status(self) -> MoveStatus:
        return self.record.status

    @property
    def victim(self) -> Pod | None:
        """The pod to move. None once it is terminating, finished or gone."""
        pod = self.snapshot.pods.get(self.record.spec.pod.uid)
        return pod if pod and pod.live else None

    @property
    def deadline(self) -> datetime:
        start = self.status.evicted_at or self.status.detached_at or self.record.created
        return start + timedelta(seconds=self.record.spec.timeout_seconds)

    def end(self, outcome: Outcome, message: str) -> MoveStatus:
        return self.status.ended(outcome, message, self.now)

    def announced(self, write: Write) -> MoveStep:
        """Makes sure that `requestedAt` is stored in the PodMove before `write` is sent.

        Returns the status to store if it lacks `requestedAt`, and otherwise `write`. After a crash,
        `requestedAt` tells Respread's own eviction from someone else's delete.
        """
        return write if self.status.requested_at else self.status.replace(requested_at=self.now)

    def follow_replacement(self) -> MoveStatus | Wait:
        """The next step once the old pod is evicted, or detached by a surge.

        The move succeeds when the new pod is available on a better node. It fails on any other node
        or at the deadline, and is interrupted if the workload's spec changes.
        """
        status, spec, now = self.status, self.record.spec, self.now
        if self.workload.generation != spec.workload.generation:
            return self.end(Outcome.INTERRUPTED, "the workload was changed during the move")
        pod = self._replacement()
        available = health.available_at(self.snapshot, self.workload, pod) if pod else None
        if pod and pod.node:
            status = status.landed(Replacement(name=pod.name, uid=pod.uid, node=pod.node))
            if not self.landed_well(pod):
                message = f"the replacement landed on {pod.node}, which is no better"
                return status.ended(Outcome.LANDED_NO_BETTER, message, now)
            if available and available <= now:
                message = f"moved from {spec.source} to {pod.node}"
                return status.ended(Outcome.IMPROVED, message, now)
        if status != self.status:
            return status
        stage = "created" if not pod else "scheduled" if not pod.node else "available"
        why = f": {pod.why_pending}" if pod and pod.why_pending else ""
        return self.wait(f"no replacement was {stage} in time{why}", available)

    def wait(self, for_what: str, until: datetime | None = None) -> MoveStatus | Wait:
        """Returns a Wait that lasts until `until` or the move's deadline, whichever is first.

        Once the deadline has passed, returns a TimedOut status with `for_what` as its message.
        """
        if self.now >= self.deadline:
            return self.end(Outcome.TIMED_OUT, for_what)
        return Wait(min(self.deadline, until or self.deadline))

    def _replacement(self) -> Pod | None:
        """The new pod.

        The workload had all its replicas before the move, so once it has them again, the newest pod
        is the new one.
        """
        replicas, victim = replicas_of(self.snapshot, self.workload), self.record.spec.pod
        if len(replicas) < self.workload.wanted or any(pod.uid == victim.uid for pod in replicas):
            return None
        earlier = {  # Earlier moves' pods can look as new: creation times are whole seconds.
            other.status.replacement.uid
            for other in self.snapshot.moves_of(self.workload.uid)
            if other.uid != self.record.uid and other.status.replacement
        }
        return max(replicas, key=lambda pod: (pod.created, pod.uid not in earlier), default=None)


class Method(Protocol):
    """A way to move a pod.

    The defaults suit a method that ends in an eviction, and puts no label on any pod.
    """

    name: MoveMethod
    reads: Kinds = ()
    """The kinds whose watches must be synced for this method, beyond those that all moves read."""
    evicts: bool = True
    """Whether the method evicts, and so has to respect PodDisruptionBudgets."""
    keeps_serving: bool = False
    """Whether the old pod serves until the new one does, so that a lone replica may move too."""
    takes_back_a_miss: bool = False
    """Whether the move is undone, and the old pod kept, if the new pod lands on a wrong node."""
    label: str | None = None
    """The label that the method puts on pods, by which leftovers are found without a PodMove."""

    def blocker(self, candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
        """Why this pod cannot be moved in this way."""
        return None

    def refusal_by(self, pdb: PodDisruptionBudget, victim: Pod) -> str | None:
        other_way = ", or use method Surge" if TEMPLATE_HASH in victim.labels else ""
        return f"allows no disruption; relax it{other_way}" if pdb.allowed < 1 else None

    def simulate(self, simulation: Simulation, victim: Pod) -> Simulation:
        """Adapts the scheduling simulation to this method.

        The one passed in is for a plain eviction.
        """
        return simulation

    def observe(self, move: Move) -> MoveStep | None:
        """The step that follows from what the move has already done, or None to go on to `act`.

        This is called even if the policy no longer allows the move.
        """
        if move.status.phase == MovePhase.REPLACING:
            return move.follow_replacement()
        if move.status.requested_at and not move.victim:
            return move.status.evicted(move.now)  # The answer was lost, as in a crash.
        return None

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        """The next step, while the policy enforces and the pod is still there."""

    def marked(self, snapshot: Snapshot, namespace: str) -> Sequence[Pod]:
        """The pods that carry this method's label. Their workloads start no new move."""
        return ()

    def undo(self, snapshot: Snapshot, now: datetime) -> Iterable[Write]:
        """The next writes that clean up what this method left behind and no open PodMove needs.

        Surge hands a detached pod back or evicts it, and Migrate deletes its unfinished migration.
        """
        return ()


class Evict(Method):
    """Evicts the pod, and waits for its controller to replace it.

    The PodMove is Planned until the eviction, and then Replacing until it ends.
    """

    name = MethodName.EVICT
    reads = (QUOTA,)

    def blocker(self, candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
        if why := why_not_replaced(candidate.snapshot, victim):
            return Blocker(Unmet.UNMOVABLE, f"pod {victim.name} might not be replaced, as {why}")
        return None

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        return move.announced(EvictPod(victim))
