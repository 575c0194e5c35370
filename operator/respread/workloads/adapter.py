"""The interface that a kind of workload implements."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from respread.api import CaughtWorkload
from respread.api.v1alpha1.nodefailover import Restart
from respread.decisions import Evidence
from respread.meta import Kind, Record
from respread.state import Pod, Snapshot, Workload
from respread.state.workloads import Template
from respread.workloads.owners import pods_under


class Disks(NamedTuple):
    """The storage that a VM or stateful pod writes to, where its pod spec does not tell."""

    claims: tuple[str, ...] = ()
    shared: str | None = None
    """Why two running copies might both write to this storage, whatever the PVCs' access modes."""
    evidence: tuple[Evidence, ...] = ()


def holds_a_volume(snapshot: Snapshot, pod: Pod) -> bool:
    """Whether the pod has a PVC that its replacement needs, and that only one node can attach."""
    # The PVC of an ephemeral volume belongs to one pod, and the replacement gets its own.
    shared = (name for name in pod.claims if name not in pod.ephemeral_claims)
    return any(pvc.single_node for pvc in snapshot.pvcs_named(shared, pod.namespace))


class Adapter(Protocol):
    """Describes one kind of workload.

    The defaults suit a controller that does no rollouts, and gives each new pod a new name.
    """

    kind: Kind[Any] | None = None
    """The kind to watch, if any. Audit fixes edit objects of this kind."""
    rolls_out: bool = False
    """Whether an edit of the template replaces the running pods."""
    match_label_keys: tuple[str, ...] = ()
    """The matchLabelKeys that limit a topology spread constraint to the pods of one revision."""
    waits_for_old_pod: bool = False
    """Whether the controller might wait for the old pod to be gone before it creates a new one."""
    keeps_names: bool = False
    """Whether a replacement is sure to have the name of what it replaces."""

    # For spread.

    def replicas(self, snapshot: Snapshot, uid: str) -> Iterable[Pod]:
        return pods_under(snapshot, uid)

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        """Whether the pod is of the current revision, so that its replacement would run the same
        software."""
        return workload.template.needs.images <= pod.needs.images

    def template(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> Template:
        """The template from which the pod's replacement would be created."""
        return workload.template

    # For failover.

    def holds_up_its_replacement(self, snapshot: Snapshot, pod: Pod) -> bool:
        """Whether the pod would be stranded on a dead node, because its replacement waits until it
        is gone."""
        return holds_a_volume(snapshot, pod)

    def successors(
        self, snapshot: Snapshot, caught: CaughtWorkload, since: datetime
    ) -> Iterable[Pod]:
        """The pods that may have replaced the stranded VM or pod since the outage began."""
        pods = self.replicas(snapshot, caught.owner.uid)
        if self.keeps_names:
            return (pod for pod in pods if pod.name == caught.name)
        return (pod for pod in pods if pod.created >= since)

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool | None:
        """Whether the owner still wants a replacement for the stranded VM or pod, which has none.

        None if that is unknown.
        """
        if not (owner := snapshot.workloads.get(caught.owner.uid)) or owner.deleting:
            return False
        down = {node.name for node in snapshot.nodes_by_readiness[False]}
        pods = self.replicas(snapshot, owner.uid)
        return sum(pod.live and pod.node not in down for pod in pods) < owner.wanted

    def helper_pods(self, snapshot: Snapshot, pod: Pod) -> Iterable[Pod]:
        """The pods that have to be deleted before this one, such as a VM's hotplug pods."""
        return ()

    def needs_proof(self, snapshot: Snapshot, pod: Pod) -> str | None:
        """Why this pod may be force-deleted only with proof that its node is off, even if the
        policy has `release: AfterTimeout`. None if there is no such reason."""
        return None

    def disks(self, snapshot: Snapshot, namespace: str, name: str) -> Disks:
        return Disks()

    def restart(self, snapshot: Snapshot, namespace: str, name: str) -> tuple[Restart, str]:
        """How the workload restarts once its pods are gone, with advice if it needs a person."""
        return Restart.AUTOMATIC, ""

    def running_since(
        self, snapshot: Snapshot, caught: CaughtWorkload, pod: Pod
    ) -> datetime | None:
        """Since when the workload has run in this pod. None if it does not."""
        return pod.ready_since

    def subject(
        self, snapshot: Snapshot, caught: CaughtWorkload
    ) -> tuple[Kind[Any], Record] | None:
        """The object on which to record Events about this workload. If None, the pod is used."""
        owner = Record(uid=caught.owner.uid, name=caught.owner.name, namespace=caught.namespace)
        return (self.kind, owner) if self.kind else None
