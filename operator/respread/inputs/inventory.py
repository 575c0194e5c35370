"""What a command has read from a cluster or from files, and what could not be read."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from respread.meta import Kind, Record, Unreadable
from respread.state import Namespace, Pod, Snapshot, kinds
from respread.workloads import WATCHED

_EXTENSIONS = (*kinds.OURS, kinds.HYPER_CONVERGED)
READ: tuple[Kind[Any], ...] = (*WATCHED, kinds.HYPER_CONVERGED)
BUILT_IN = tuple(kind for kind in READ if kind not in _EXTENSIONS and not kind.optional)

OnRead = Callable[[str], None]
"""Called for each object that is read, with the plural of its kind."""


@dataclass
class FileCounts:
    files_read: int = 0
    files_passed_over: int = 0
    objects_passed_over: int = 0
    """How many objects were skipped: kinds that Respread does not read, and Node, Pod or DaemonSet
    manifests that never came from a cluster."""


@dataclass
class Inventory:
    snapshot: Snapshot = field(default_factory=Snapshot)
    counts: Counter[str] = field(default_factory=Counter)
    """How many objects were read, by kind."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why a kind could not be read, by kind."""
    unreadable: list[str] = field(default_factory=list)
    caveats: set[str] = field(default_factory=set)
    """Reasons why the input may lack some pods."""
    files: FileCounts | None = None

    def add(self, kind: str, record: Record) -> None:
        self.snapshot.put(record)
        if isinstance(record, Unreadable):
            self.unreadable.append(f"{kind} {record.path}: {record.cause}")
        else:
            self.counts[kind] += 1

    def add_neighbour(self, record: Record) -> None:
        """Adds a pod from outside the namespace given with -n. Any other kind of record is ignored.

        The pod takes up room on its node, but loses its owner, so it is not audited or moved.
        """
        if isinstance(record, Pod):
            self.snapshot.put(structs.replace(record, owner=None, detached_from=None))

    def fatal_gaps(self) -> Iterator[str]:
        """Yields a message if nodes or pods are missing, as nothing can be judged without them."""
        snapshot, missing = self.snapshot, self.missing
        yield from (missing[kind] for kind in ("Node", "Pod") if kind in missing)
        if not snapshot.nodes and "Node" not in missing:
            yield "there is no node"
        if not snapshot.pods and snapshot.unreadable_of["Pod"]:
            yield "none of the pods can be parsed"

    def unseen_owners(self) -> list[str]:
        """A message for each kind that owns pods here but was not read, such as Deployments."""
        references = filter(None, (pod.owner for pod in self.snapshot.pods))
        owners = {each.kind for each in references if each.api_version == "apps/v1"}
        owners |= {"Deployment" for each in self.snapshot.workloads if each.parent}
        causes = [self.missing[k] for k in sorted((owners - {"DaemonSet"}) & self.missing.keys())]
        of_vmis = {vmi.controller.kind for vmi in self.snapshot.vmis if vmi.controller}
        for kind, is_needed, records in (
            (
                kinds.VMI,
                any(pod.owner for pod in self.snapshot.launchers[True]),
                self.snapshot.vmis,
            ),
            (kinds.VM, kinds.VM.name in of_vmis, self.snapshot.vms),
        ):
            if is_needed and not records:
                causes.append(self.missing.get(kind.name, f"no {kind.plural} in the input"))
        return causes

    def hiding_pods(self) -> list[str]:
        """A message for each kind that is missing, so that a workload may seem to have no pod."""
        return [self.missing["Pod"]] if "Pod" in self.missing else self.unseen_owners()

    def assume_namespaces(self) -> None:
        """Adds a stand-in for each namespace that has pods or workloads but no Namespace object.

        Its only label is `kubernetes.io/metadata.name`, which every namespace has.
        """
        snapshot = self.snapshot
        agents = (daemon_set.namespace for daemon_set in snapshot.daemon_sets)
        for name in {*snapshot.pods_in, *snapshot.workloads_in, *agents}:
            if not snapshot.namespaces.named(name):
                labels = {"kubernetes.io/metadata.name": name}
                snapshot.put(Namespace(uid=name, name=name, labels=labels))
