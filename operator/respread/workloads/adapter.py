"""The seam for kinds of workload."""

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
    """What a member writes to, beyond the volumes of its pods."""

    claims: tuple[str, ...] = ()
    shared: str | None = None
    """Why a second copy could write to them, whatever the claims are."""
    evidence: tuple[Evidence, ...] = ()


class Adapter(Protocol):
    """The defaults suit a controller that never rolls its pods, and names each anew."""

    kind: Kind[Any] | None = None
    """If there is one it is watched, and fixes are about it."""
    rolls_out: bool = False
    """Whether an edit of the template replaces the running pods."""
    match_label_keys: tuple[str, ...] = ()
    """The labels that keep a spread constraint to one revision."""
    waits_for_old_pod: bool = False
    """Whether a replacement may be made only once the old pod is gone."""
    keeps_names: bool = False
    """Whether a replacement is sure to have the name of what it replaces."""

    # For spread.

    def replicas(self, snapshot: Snapshot, uid: str) -> Iterable[Pod]:
        return pods_under(snapshot, uid)

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        """Whether its replacement would run the same software."""
        return workload.template.needs.images <= pod.needs.images

    def template(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> Template:
        """What its replacement would be made from."""
        return workload.template

    # For failover.

    def holds_up_its_replacement(self, snapshot: Snapshot, pod: Pod) -> bool:
        """Whether, on a dead node, it is stranded."""
        # An ephemeral volume's claim is the pod's own, and its replacement gets another.
        shared = (name for name in pod.claims if name not in pod.ephemeral_claims)
        return any(pvc.single_node for pvc in snapshot.pvcs_named(shared, pod.namespace))

    def successors(
        self, snapshot: Snapshot, caught: CaughtWorkload, since: datetime
    ) -> Iterable[Pod]:
        """The pods that may have taken its place, in an outage that began then."""
        pods = self.replicas(snapshot, caught.owner.uid)
        if self.keeps_names:
            return (pod for pod in pods if pod.name == caught.name)
        return (pod for pod in pods if pod.created >= since)

    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool | None:
        """For a member that has no pod. None if there is no telling."""
        if not (owner := snapshot.workloads.get(caught.owner.uid)) or owner.deleting:
            return False
        down = {node.name for node in snapshot.nodes_by_readiness[False]}
        pods = self.replicas(snapshot, owner.uid)
        return sum(pod.live and pod.node not in down for pod in pods) < owner.wanted

    def helper_pods(self, snapshot: Snapshot, pod: Pod) -> Iterable[Pod]:
        """Those that have to go before it."""
        return ()

    def needs_proof(self, snapshot: Snapshot, pod: Pod) -> str | None:
        """Why no timeout may release it, whatever its policy allows."""
        return None

    def disks(self, snapshot: Snapshot, namespace: str, name: str) -> Disks:
        return Disks()

    def restart(self, snapshot: Snapshot, namespace: str, name: str) -> tuple[Restart, str]:
        """What happens once its pods are gone, with advice if that is nothing."""
        return Restart.AUTOMATIC, ""

    def runs_in(self, snapshot: Snapshot, caught: CaughtWorkload, pod: Pod) -> bool:
        return pod.ready_since is not None

    def subject(
        self, snapshot: Snapshot, caught: CaughtWorkload
    ) -> tuple[Kind[Any], Record] | None:
        """What Events about it are attached to."""
        owner = Record(uid=caught.owner.uid, name=caught.owner.name, namespace=caught.namespace)
        return (self.kind, owner) if self.kind else None
