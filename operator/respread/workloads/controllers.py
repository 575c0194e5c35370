"""Workloads of controllers whose objects Respread does not read, such as custom resources.

All that is known of them comes from their pods and ReplicaSets.
"""

from collections.abc import Sequence
from datetime import timedelta

from msgspec import structs

from respread.api import CaughtWorkload, PodMove, WorkloadKind, kind_name
from respread.meta import LONG_AGO
from respread.meta.selectors import NOTHING
from respread.state import Pod, Snapshot, Workload
from respread.state.needs import needs_of
from respread.state.pods import REVISION_HASH
from respread.state.podspec import PodSpec
from respread.state.workloads import Template
from respread.workloads.adapter import Adapter
from respread.workloads.launchers import as_replica, launchers_beside, runs_its_vm
from respread.workloads.owners import pods_under, top_owner

_NO_TEMPLATE = Template({}, needs_of(PodSpec(), "", {}), (), False, False, False)
_REPLACE_AT_ONCE = (WorkloadKind.REPLICA_SET, WorkloadKind.REPLICATION_CONTROLLER)


class ControllerAdapter(Adapter):
    """The adapter for every kind of controller that has no adapter of its own.

    To be safe, it assumes that the controller waits for an old pod to go, as a StatefulSet does.
    """

    waits_for_old_pod = True

    def replicas(self, snapshot: Snapshot, uid: str) -> list[Pod]:
        """The controller's pods that are neither terminating nor finished. A VM counts once.

        Pods that run to completion count only if there are no others and no move is in progress.
        """
        live = [pod for pod in pods_under(snapshot, uid) if pod.live]
        vms = [as_replica(snapshot, p) for p in live if p.is_launcher and runs_its_vm(snapshot, p)]
        pods = [pod for pod in live if not pod.is_launcher]
        lasting = [*vms, *(pod for pod in pods if not pod.needs.runs_to_an_end)]
        return lasting if lasting or _move_with_a_slot(snapshot, uid) else pods

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        return self.template(snapshot, workload, pod).needs.images <= pod.needs.images

    def template(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> Template:
        replica_set = snapshot.owner_of(pod)
        return replica_set.template if replica_set else Template.like(pod)

    def holds_up_its_replacement(self, snapshot: Snapshot, pod: Pod) -> bool:
        return _may_be_waited_for(pod) or super().holds_up_its_replacement(snapshot, pod)

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool | None:
        return None


def infer_workload(snapshot: Snapshot, uid: str) -> Workload | None:
    """Builds a workload from a controller's pods or ReplicaSets. None if nothing identifies it.

    The desired replica count comes from the ReplicaSets, or else from a PodMove in progress, or
    else is the number of replicas seen.
    """
    replicas = ControllerAdapter().replicas(snapshot, uid)
    move, replica_sets = _move_with_a_slot(snapshot, uid), list(snapshot.replica_sets_of[uid])
    signs = (
        *((each.controller, each.namespace) for each in replica_sets),
        *((top_owner(snapshot, p), p.namespace) for p in replicas[:1] or missing(snapshot, uid)),
    )
    owner, namespace = signs[0] if signs else (None, "")
    if owner and owner.uid == uid and owner.api_version != "apps/v1":
        found = counted(uid, kind_name(owner), owner.name, namespace, replicas)
        found = structs.replace(found, api_version=owner.api_version)
    elif move and move.spec.workload.replicas is not None:
        recorded = move.spec.workload
        found = counted(uid, recorded.kind, recorded.name, move.namespace, replicas)
    else:
        return None
    if replica_sets:
        return _across(found, replica_sets)
    had = move.spec.workload.replicas if move else None
    revisions = {pod.labels.get(REVISION_HASH) for pod in replicas} - {None}
    return structs.replace(found, wanted=had or found.wanted, settled=len(revisions) < 2)


def missing(snapshot: Snapshot, uid: str) -> list[Pod]:
    """The terminating or finished replicas that their controller may not have replaced yet.

    The pods of a ReplicaSet or ReplicationController are left out, as they are replaced at once.
    """

    def is_missed(pod: Pod) -> bool:
        if pod.is_launcher:
            return not (pod.finished or any(p.live for p in launchers_beside(snapshot, pod)))
        return not pod.needs.runs_to_an_end and _may_be_waited_for(pod)

    return [pod for pod in pods_under(snapshot, uid) if not pod.live and is_missed(pod)]


def counted(uid: str, kind: str, name: str, namespace: str, replicas: Sequence[Pod]) -> Workload:
    """A workload whose wanted count is taken to be the number of replicas that it has."""
    return Workload(
        uid=uid,
        name=name,
        namespace=namespace,
        kind=kind,
        api_version="",
        is_counted=True,
        parent=None,
        controller=None,
        wanted=len(replicas),
        generation=0,
        revision="",
        settled=True,
        surges=False,
        recreates=False,
        min_ready=timedelta(),
        changed_at=LONG_AGO,
        selector=NOTHING,
        template=_NO_TEMPLATE,
        manager=None,
    )


def _may_be_waited_for(pod: Pod) -> bool:
    return pod.owner is not None and kind_name(pod.owner) not in _REPLACE_AT_ONCE


def _move_with_a_slot(snapshot: Snapshot, uid: str) -> PodMove | None:
    return next((each for each in snapshot.moves_of(uid) if each.status.holds_slot), None)


def _across(workload: Workload, replica_sets: Sequence[Workload]) -> Workload:
    """Returns the workload with its replica count, template and state taken from its ReplicaSets.

    If two or more of them want pods, a rollout is under way.
    """
    wanting = [each for each in replica_sets if each.wanted]
    return structs.replace(
        workload,
        is_counted=False,
        wanted=sum(each.wanted for each in wanting),
        generation=sum(each.generation for each in wanting),
        settled=len(wanting) < 2 and all(each.settled for each in replica_sets),
        min_ready=max((each.min_ready for each in wanting), default=timedelta()),
        changed_at=max(each.changed_at for each in replica_sets),
        template=wanting[0].template if wanting else workload.template,
    )
