"""A snapshot that was read once, and what could not be read into it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from respread.model import kinds
from respread.model.kinds import Kind
from respread.model.namespaces import Namespace
from respread.model.objects import Json
from respread.model.snapshot import Snapshot
from respread.model.unreadable import Unreadable

_EXTENSIONS = (*kinds.OURS, kinds.KUBEVIRT, kinds.HYPER_CONVERGED)
READ: tuple[Kind[Any], ...] = (
    *(kind for kind in kinds.WATCHED if kind not in kinds.OPTIONAL),
    kinds.KUBEVIRT,
    kinds.HYPER_CONVERGED,
)
BUILT_IN = tuple(kind for kind in READ if kind not in _EXTENSIONS)


@dataclass
class Inventory:
    snapshot: Snapshot = field(default_factory=Snapshot)
    missing: dict[str, str] = field(default_factory=dict)
    """By kind, why there is no data."""
    unreadable: list[str] = field(default_factory=list)

    def add(self, kind: Kind[Any], body: Json) -> None:
        self.snapshot.put(record := kind.read(body))
        if isinstance(record, Unreadable):
            name = "/".join(filter(None, (record.namespace, record.name)))
            self.unreadable.append(f"{kind.name} {name}: {record.cause}")

    def blindness(self) -> Iterator[str]:
        """What is lacking so badly that a quiet report would mislead."""
        snapshot, missing = self.snapshot, self.missing
        owners = {
            pod.owner.kind
            for pod in snapshot.pods
            if pod.owner and pod.owner.api_version == "apps/v1"
        }
        owners |= {"Deployment"} if any(each.deployment for each in snapshot.workloads) else set()
        needed = ("Node", "Pod", *sorted(owners - {"DaemonSet"}))
        yield from (missing[kind] for kind in needed if kind in missing)
        if not snapshot.nodes and "Node" not in missing:
            yield "there is no node"
        if not snapshot.pods and any(each.startswith("Pod ") for each in self.unreadable):
            yield "no pod can be read"

    def assume_namespaces(self) -> None:
        """Of a namespace that was not read, one label is certain."""
        snapshot = self.snapshot
        agents = (daemon_set.namespace for daemon_set in snapshot.daemon_sets)
        for name in {*snapshot.pods_in, *snapshot.workloads_in, *agents}:
            if not snapshot.namespaces.named(name):
                labels = {"kubernetes.io/metadata.name": name}
                snapshot.put(Namespace(uid=name, name=name, labels=labels, deleting=False))
