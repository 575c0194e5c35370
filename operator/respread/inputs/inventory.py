"""A snapshot that was read once, and what could not be read into it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.meta import Json, Kind, Unreadable
from respread.state import Namespace, Snapshot, kinds
from respread.workloads import WATCHED

_EXTENSIONS = (*kinds.OURS, kinds.HYPER_CONVERGED)
READ: tuple[Kind[Any], ...] = (*WATCHED, kinds.HYPER_CONVERGED)
BUILT_IN = tuple(kind for kind in READ if kind not in _EXTENSIONS and not kind.optional)

OnRead = Callable[[str], None]
"""Told of each object, by the plural of its kind."""


@dataclass
class Inventory:
    snapshot: Snapshot = field(default_factory=Snapshot)
    missing: dict[str, str] = field(default_factory=dict)
    """By kind, why there is no data."""
    unreadable: list[str] = field(default_factory=list)
    on_read: OnRead | None = None

    def add(self, kind: Kind[Any], body: Json) -> None:
        if self.on_read:
            self.on_read(kind.plural)
        self.snapshot.put(record := kind.read(body))
        if isinstance(record, Unreadable):
            self.unreadable.append(f"{kind.name} {record.path}: {record.cause}")

    def blindness(self) -> Iterator[str]:
        """What is lacking so badly that a quiet report would mislead."""
        snapshot, missing = self.snapshot, self.missing
        references = filter(None, (pod.owner for pod in snapshot.pods))
        owners = {each.kind for each in references if each.api_version == "apps/v1"}
        owners |= {"Deployment"} if any(each.parent for each in snapshot.workloads) else set()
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
                snapshot.put(Namespace(uid=name, name=name, labels=labels))


async def read_cluster(
    api: Api,
    namespace: str | None,
    on_read: OnRead | None = None,
    wanted: Sequence[Kind[Any]] = READ,
) -> Inventory:
    """Page by page. It writes nothing."""
    inventory = Inventory(on_read=on_read)
    for kind in wanted:
        try:
            async for body in api.list(
                kind.path(namespace if namespace and kind.namespaced else ""), {}
            ):
                inventory.add(kind, body)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                inventory.missing[kind.name] = f"no permission to list {kind.plural}"
            elif error.status != HTTPStatus.NOT_FOUND or kind in BUILT_IN:
                raise
    inventory.assume_namespaces()
    return inventory
