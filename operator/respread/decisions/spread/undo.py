"""Undoes a surge from its marks alone, so that it works whatever became of the record."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from respread.decisions.marks import marked_by_surges
from respread.decisions.spread.case import case_of
from respread.model.pods import SURGE, TEMPLATE_HASH, Pod
from respread.model.reasons import PolicyReason
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload, WorkloadKind


@dataclass(frozen=True)
class MarkExtra:
    """Make it the pod that its ReplicaSet removes first."""

    pod: Pod


@dataclass(frozen=True)
class Rejoin:
    """Give it back the label by which its ReplicaSet adopts it."""

    pod: Pod


@dataclass(frozen=True)
class Unmark:
    pod: Pod


@dataclass(frozen=True)
class Dismiss:
    """Evict it, as nothing would adopt it."""

    pod: Pod


Undo = MarkExtra | Rejoin | Unmark | Dismiss


def undo_steps(snapshot: Snapshot, namespace: str) -> Iterator[Undo]:
    marked = marked_by_surges(snapshot, namespace)
    for pod in marked:
        if snapshot.unreadable_move_of(snapshot.workload_uid(pod)):
            continue
        if pod.is_extra:
            yield from filter(None, [_for_extra(snapshot, pod, marked)])
        elif not _is_explained(snapshot, pod):
            yield from filter(None, [_for_original(snapshot, pod)])


def may_dismiss(snapshot: Snapshot, pod: Pod, now: datetime) -> bool:
    """Unlike the other steps it ends a pod, so it stops when its policy does."""
    deployment = snapshot.workloads.get(pod.released_from or "")
    case = case_of(snapshot, deployment, now) if deployment else None
    return pod.finished or bool(case and case.policy.stance(now) == PolicyReason.ENFORCING)


def _is_explained(snapshot: Snapshot, pod: Pod) -> bool:
    """A record can say that the pod is evicted before the watch does."""
    moves = (m for m in snapshot.moves_of(pod.released_from or "") if m.spec.pod.uid == pod.uid)
    return any(move.is_open or (move.status.evicted_at and not pod.finished) for move in moves)


def _for_original(snapshot: Snapshot, pod: Pod) -> Undo | None:
    if pod.owner:
        return Unmark(pod)
    replica_set = _replica_set(snapshot, pod)
    if not replica_set or pod.finished:
        return Dismiss(pod) if pod.released_from else Unmark(pod)
    if not pod.is_released:
        return None  # Its adoption is a moment away.
    others = [each for each in snapshot.pods_owned_by[replica_set.uid] if each.live]
    is_full = len(others) >= replica_set.wanted > 0
    if is_full and not any(each.is_extra for each in others):
        return MarkExtra(max(others, key=lambda each: (each.created, each.version)))
    return Rejoin(pod)


def _for_extra(snapshot: Snapshot, pod: Pod, marked: list[Pod]) -> Undo | None:
    """It outlives the undo only if the ReplicaSet had a worse pod to remove, or was scaled up."""
    if any(each.labels[SURGE] == pod.labels.get(TEMPLATE_HASH) for each in marked):
        return None
    owner = snapshot.workloads.get(pod.owner.uid) if pod.owner else None
    return None if owner and len(snapshot.replicas_of(owner)) > owner.wanted else Unmark(pod)


def _replica_set(snapshot: Snapshot, pod: Pod) -> Workload | None:
    labels = {**pod.labels, TEMPLATE_HASH: pod.labels[SURGE]}
    candidates = (
        *snapshot.replica_sets_of[pod.released_from or ""],
        *snapshot.workloads_in[pod.namespace],
    )
    adopting = (
        each for each in candidates if each.kind == WorkloadKind.REPLICA_SET and not each.deleting
    )
    return next((each for each in adopting if each.selector.matches(labels)), None)
