"""The seam for move methods, the open PodMove that a method is given, and the plainest method."""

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
from respread.state.pod_selectors import PodDisruptionBudget
from respread.state.pods import TEMPLATE_HASH
from respread.workloads import replicas_of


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
        """None once it is on its way out."""
        pod = self.snapshot.pods.get(self.record.spec.pod.uid)
        return pod if pod and pod.live else None

    @property
    def deadline(self) -> datetime:
        start = self.status.evicted_at or self.status.detached_at or self.record.created
        return start + timedelta(seconds=self.record.spec.timeout_seconds)

    def end(self, outcome: Outcome, message: str) -> MoveStatus:
        return self.status.ended(outcome, message, self.now)

    def announced(self, write: Write) -> MoveStep:
        """Noted first, so that after a crash our eviction can be told from another's delete."""
        return write if self.status.requested_at else self.status.replace(requested_at=self.now)

    def follow_replacement(self) -> MoveStatus | Wait:
        """Until it is available on a better node, or the move has failed."""
        status, spec, now = self.status, self.record.spec, self.now
        if self.workload.generation != spec.workload.generation:
            return self.end(Outcome.INTERRUPTED, "the workload was changed in mid-move")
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
        return self.wait(f"no replacement was {stage} in time", available)

    def wait(self, for_what: str, until: datetime | None = None) -> MoveStatus | Wait:
        """At the deadline, the move fails with that message."""
        if self.now >= self.deadline:
            return self.end(Outcome.TIMED_OUT, for_what)
        return Wait(min(self.deadline, until or self.deadline))

    def _replacement(self) -> Pod | None:
        """The workload was complete before the move, so once it is again, it is the newest pod."""
        replicas, victim = replicas_of(self.snapshot, self.workload), self.record.spec.pod
        if len(replicas) < self.workload.wanted or any(pod.uid == victim.uid for pod in replicas):
            return None
        earlier = {  # Creation times are whole seconds, so these can look just as new.
            other.status.replacement.uid
            for other in self.snapshot.moves_of(self.workload.uid)
            if other.uid != self.record.uid and other.status.replacement
        }
        return max(replicas, key=lambda pod: (pod.created, pod.uid not in earlier), default=None)


class Method(Protocol):
    """The defaults suit a method that ends in an eviction, and leaves nothing on any pod."""

    name: MoveMethod
    reads: Kinds = ()
    """The kinds that have to be current for it, beyond those that every move reads."""
    evicts: bool = True
    """Whether PodDisruptionBudgets have a say."""
    keeps_serving: bool = False
    """Whether it costs no downtime, so that even an only replica may move."""
    takes_back_a_miss: bool = False
    """Whether the old pod stays if the replacement lands badly."""
    label: str | None = None
    """The label by which the pods that it has marked are found without a record."""

    def blocker(self, candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
        """Why this pod cannot be moved in this way."""
        return None

    def refusal_by(self, pdb: PodDisruptionBudget, victim: Pod) -> str | None:
        other_way = ", or use method Surge" if TEMPLATE_HASH in victim.labels else ""
        return f"allows no disruption; relax it{other_way}" if pdb.allowed < 1 else None

    def simulate(self, simulation: Simulation, victim: Pod) -> Simulation:
        """Takes the cluster that the replacement would find after a plain eviction."""
        return simulation

    def observe(self, move: Move) -> MoveStep | None:
        """Record or follow what is done already. Asked first, whatever the policy says by now."""
        if move.status.phase == MovePhase.REPLACING:
            return move.follow_replacement()
        if move.status.requested_at and not move.victim:
            return move.status.evicted(move.now)  # The answer was lost, as in a crash.
        return None

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        """The next step, while the policy enforces and the pod is still there."""

    def marked(self, snapshot: Snapshot, namespace: str) -> Sequence[Pod]:
        """The pods that carry its marks. Their workloads start no new move."""
        return ()

    def undo(self, snapshot: Snapshot) -> Iterable[Write]:
        """The next writes that take back the marks which no open PodMove explains."""
        return ()


class Evict(Method):
    """Planned -(evict)-> Replacing -> an outcome."""

    name = MethodName.EVICT

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        return move.announced(EvictPod(victim))
