"""The labels and owners that a surge puts on pods.

A surge can be undone from these alone, even without its PodMove.
"""

from collections.abc import Iterator
from datetime import datetime

from respread.api import WorkloadKind
from respread.decisions import EditPod, EvictPod, Write
from respread.meta import Json
from respread.rebalance.checks.protection import tied_down
from respread.state import Pod, Snapshot, Workload
from respread.state.pods import DELETION_COST, EXTRA, LOWEST_COST, OWN_COST, SURGE, TEMPLATE_HASH
from respread.workloads import may_inherit, replicas_of
from respread.workloads.apps import DEPLOYMENT


def detach(pod: Pod, deployment: Workload) -> EditPod:
    """The edit that takes a running pod from its ReplicaSet, which then starts a replacement.

    The same write makes the Deployment its controller. Deleting the Deployment then deletes the
    pod, and `kubectl drain`, which refuses a pod with no controller, evicts it.
    """
    assert pod.owner
    labels = {TEMPLATE_HASH: None, SURGE: pod.labels[TEMPLATE_HASH]}
    owners = [
        _without_owner(pod.owner.uid),
        {**DEPLOYMENT.reference(deployment), "controller": True},
    ]
    return EditPod(pod, {"labels": labels, "ownerReferences": owners}, "detached")


def marked_by_surges(snapshot: Snapshot, namespace: str) -> list[Pod]:
    pods = (pod for pod in snapshot.surge_marked_in[namespace] if not pod.deleting)
    return [p for p in pods if p.detached_from or _is_extra(snapshot, p) or _is_orphan(snapshot, p)]


def undo_surges(snapshot: Snapshot, now: datetime) -> Iterator[Write]:
    for namespace in snapshot.surge_marked_in:
        marked = marked_by_surges(snapshot, namespace)
        for pod in marked:
            if snapshot.unreadable_move_of(snapshot.workload_uid(pod)):
                continue
            if pod.is_extra:
                yield from filter(None, [_for_extra(snapshot, pod, marked)])
            elif not _is_explained(snapshot, pod):
                yield from filter(None, [_for_original(snapshot, pod, now)])


def _is_extra(snapshot: Snapshot, pod: Pod) -> bool:
    has_the_form = pod.is_extra and TEMPLATE_HASH in pod.labels
    return has_the_form and not may_inherit(snapshot, pod, SURGE)


def _is_orphan(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod was detached by a surge, and its Deployment then deleted with
    --cascade=orphan."""
    return (
        not pod.owner
        and TEMPLATE_HASH not in pod.labels
        and any(
            each.kind == WorkloadKind.REPLICA_SET
            and each.template.labels.get(TEMPLATE_HASH) == pod.labels[SURGE]
            for each in snapshot.workloads_in[pod.namespace]
        )
    )


def _is_explained(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether a PodMove still needs this pod detached, so that the surge must not be undone.

    That includes an ended PodMove that evicted the pod, since the pod watch may be behind.
    """
    moves = (m for m in snapshot.moves_of(pod.detached_from or "") if m.spec.pod.uid == pod.uid)
    return any(move.is_open or (move.status.evicted_at and not pod.finished) for move in moves)


def _for_original(snapshot: Snapshot, pod: Pod, now: datetime) -> Write | None:
    if pod.owner:
        return _unmark(pod)
    replica_set = _replica_set(snapshot, pod)
    if not replica_set or pod.finished:
        eviction = EvictPod(pod, "evicted, as a surge left it without a ReplicaSet")
        return eviction if pod.detached_from else _unmark(pod)
    if TEMPLATE_HASH in pod.labels:
        return None  # The ReplicaSet is about to adopt the pod.
    others = [each for each in snapshot.pods_owned_by[replica_set.uid] if each.live]
    is_full = len(others) >= replica_set.wanted > 0
    if is_full and may_be_evicted_soon(snapshot, pod):
        is_replaced = all(each.ready_since for each in others)
        done = "evicted, as its node is being drained and its replacement is Ready"
        return EvictPod(pod, done) if is_replaced and not tied_down(snapshot, pod, now) else None
    if is_full and not any(each.is_extra for each in others):
        return _mark_extra(max(others, key=lambda each: (each.created, each.version)))
    # An orphan that got only its hash back would no longer be recognised, and keep the surge label.
    if not pod.detached_from:
        return _unmark(pod)
    labels = {TEMPLATE_HASH: pod.labels[SURGE]}
    owners = [{"uid": pod.detached_from, "controller": None}]  # Or it could not be adopted.
    done = "handed back to its ReplicaSet"
    return EditPod(pod, {"labels": labels, "ownerReferences": owners}, done)


def may_be_evicted_soon(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether a drain may use the surge's extra pod to get past a PodDisruptionBudget.

    The surge must not be undone then. The ReplicaSet deletes the extra pod without asking the
    PodDisruptionBudget, so both pods could go at once.
    """
    node = snapshot.nodes.named(pod.node)
    return bool(node and node.is_draining and snapshot.pdbs_over(pod))


def _without_owner(uid: str) -> Json:
    return {"uid": uid, "$patch": "delete"}


def _for_extra(snapshot: Snapshot, pod: Pod, marked: list[Pod]) -> Write | None:
    """Removes the surge label and the low deletion cost from the new pod of an undone surge.

    The ReplicaSet normally deletes that pod. If it deleted another one instead, or was scaled up,
    the pod stays and needs its own metadata back. None while the undo is still under way.
    """
    if any(each.labels[SURGE] == pod.labels.get(TEMPLATE_HASH) for each in marked):
        return None
    owner = snapshot.owner_of(pod)
    return None if owner and len(replicas_of(snapshot, owner)) > owner.wanted else _unmark(pod)


def _replica_set(snapshot: Snapshot, pod: Pod) -> Workload | None:
    labels = {**pod.labels, TEMPLATE_HASH: pod.labels[SURGE]}
    own = snapshot.replica_sets_of[pod.detached_from or ""]
    candidates = (*own, *snapshot.workloads_in[pod.namespace])
    adopting = (w for w in candidates if w.kind == WorkloadKind.REPLICA_SET and not w.deleting)
    return next((each for each in adopting if each.selector.matches(labels)), None)


def _mark_extra(pod: Pod) -> EditPod:
    costs = {DELETION_COST: LOWEST_COST, OWN_COST: pod.own_cost}
    done = "marked for its ReplicaSet to delete, to undo a surge"
    return EditPod(pod, {"labels": {SURGE: EXTRA}, "annotations": costs}, done)


def _unmark(pod: Pod) -> EditPod:
    done = "restored the metadata that a surge had changed"
    if pod.is_extra:
        costs = {DELETION_COST: pod.own_cost, OWN_COST: None}
        return EditPod(pod, {"labels": {SURGE: None}, "annotations": costs}, done)
    owners = [_without_owner(pod.detached_from)] if pod.detached_from else []
    labels = {SURGE: None, TEMPLATE_HASH: pod.labels[SURGE]}
    return EditPod(pod, {"labels": labels, "ownerReferences": owners}, done)
