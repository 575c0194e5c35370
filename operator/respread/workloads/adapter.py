"""The seam for kinds of workload."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from respread.api import CaughtWorkload
from respread.api.v1alpha1.nodefailover import Restart
from respread.decisions import Evidence
from respread.meta import Kind, Record
from respread.state import Pod, Snapshot, Workload


class Adapter(Protocol):
    """The defaults suit a controller that owns its pods directly, and never rolls them."""

    kind: Kind[Any]
    """It is watched, and Events and fixes are about it. To be spread, it parses to a Workload."""
    rolls_out: bool = False
    """Whether an edit of the template replaces the running pods."""
    match_label_keys: tuple[str, ...] = ()
    """The labels that keep a spread constraint to one revision."""
    waits_for_old_pod: bool = False
    """Whether a replacement is made only once the old pod is gone."""

    def replicas(self, snapshot: Snapshot, workload: Workload) -> Iterable[Pod]:
        return snapshot.pods_owned_by[workload.uid]

    def is_current(self, snapshot: Snapshot, workload: Workload, pod: Pod) -> bool:
        """Whether its replacement would run the same software."""
        return workload.template.needs.images <= pod.needs.images


class Disks(NamedTuple):
    """What a member writes to, beyond the volumes of its pods."""

    claims: tuple[str, ...] = ()
    shared: str | None = None
    """Why a second copy could write to them, whatever the claims are."""
    evidence: tuple[Evidence, ...] = ()


class StatefulAdapter(Adapter):
    """For a kind whose members cannot start elsewhere until their old pod is gone."""

    @abstractmethod
    def member_name(self, pod: Pod) -> str | None:
        """The name that outlasts the pod. None for a pod of another kind."""

    @abstractmethod
    def is_wanted(self, snapshot: Snapshot, caught: CaughtWorkload) -> bool:
        """For a member that has no pod."""

    def helper_pods(self, snapshot: Snapshot, pod: Pod) -> Iterable[Pod]:
        """Those that have to go before it."""
        return ()

    def disks(self, snapshot: Snapshot, namespace: str, name: str) -> Disks:
        return Disks()

    def restart(self, snapshot: Snapshot, namespace: str, name: str) -> tuple[Restart, str]:
        """What happens once its pods are gone, with advice if that is nothing."""
        return Restart.AUTOMATIC, ""

    def runs_in(self, snapshot: Snapshot, caught: CaughtWorkload, pod: Pod) -> bool:
        return pod.ready_since is not None

    def subject(self, snapshot: Snapshot, caught: CaughtWorkload) -> tuple[Kind[Any], Record]:
        """What Events about it are attached to."""
        owner = caught.owner
        return self.kind, Record(uid=owner.uid, name=owner.name, namespace=caught.namespace)
