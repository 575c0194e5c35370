"""Which pod replaced the victim, and whether its place is better."""

from respread.decisions.spread.balance import balance_of
from respread.decisions.spread.options import helps
from respread.model.podmove import PodMove
from respread.model.pods import Pod
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload


def replacement(snapshot: Snapshot, workload: Workload, move: PodMove) -> Pod | None:
    """The workload was complete before the move, so once it is again, its newest pod is the one."""
    replicas = snapshot.replicas_of(workload)
    if len(replicas) < workload.wanted or any(pod.uid == move.spec.pod.uid for pod in replicas):
        return None
    earlier = {  # Creation times are whole seconds, so these can look just as new.
        other.status.replacement.uid
        for other in snapshot.moves_of(workload.uid)
        if other.uid != move.uid and other.status.replacement
    }
    return max(replicas, key=lambda pod: (pod.created, pod.uid not in earlier), default=None)


def is_better(snapshot: Snapshot, workload: Workload, move: PodMove, pod: Pod) -> bool:
    if pod.node in move.spec.destinations:
        return True
    source, landing = snapshot.node_labels(move.spec.source), snapshot.node_labels(pod.node)
    after = balance_of(snapshot, snapshot.replicas_of(workload), move.spec.goals)
    return helps(after.moved(landing, source), source, landing)
