"""Reads Kubernetes objects from files, folders, archives and standard input."""

from collections.abc import Sequence
from typing import Any

from respread.api import FAILOVER, MOVE, POLICY, Policy
from respread.inputs import layouts
from respread.inputs.bodies import (
    has_never_run,
    may_hold_our_kinds,
    mentions_our_kinds,
    objects_in,
    record_of,
)
from respread.inputs.documents import documents
from respread.inputs.identities import Catalogue
from respread.inputs.inventory import BUILT_IN, FileCounts, Inventory, OnRead
from respread.inputs.sources import File, files_at
from respread.inputs.spellings import has_ranchers_nulls
from respread.messages import RespreadError, count_of, some_of
from respread.meta import Json, Kind
from respread.state.kinds import POD


def read_files(
    paths: Sequence[str], namespace: str | None, on_read: OnRead | None = None
) -> Inventory:
    reader = _Reader(namespace, on_read)
    inventory = reader.read(paths)
    if not reader.seen:
        passed_over = count_of(reader.counts.files_passed_over, "file")
        why = min(inventory.unreadable, default=f"passed over: {passed_over}")
        raise RespreadError(f"no nodes, pods or workloads in {', '.join(paths)}; {why}")
    absent = (kind for kind in BUILT_IN if kind not in reader.seen)
    inventory.missing = {kind.name: f"no {kind.plural} in the input" for kind in absent}
    snapshot = inventory.snapshot
    unseen = [name for name in snapshot.pods_on if not snapshot.nodes.named(name)]
    if unseen and snapshot.nodes:
        inventory.unreadable.append(f"Node {some_of(unseen)}: has pods, but is not in the input")
    bare = [
        each.path
        for each in snapshot.workloads
        if (each.kind, each.path) in reader.serving and POD in reader.seen and not each.parent
        if not snapshot.pods.matching(each.namespace, each.selector)
    ]
    if bare:
        inventory.unreadable.append(f"Workload {some_of(bare)}: its pods are not in the input")
    inventory.assume_namespaces()
    return inventory


def read_records(paths: Sequence[str]) -> Inventory:
    """Reads files for their NodeFailovers and PodMoves, whatever else they lack."""
    reader = _Reader(namespace=None, on_read=None)
    inventory = reader.read(paths)
    absent = [kind for kind in (FAILOVER, MOVE) if kind not in reader.seen]
    inventory.missing = {kind.name: f"no {kind.plural} in the input" for kind in absent}
    if len(absent) > 1:
        why = min(inventory.unreadable, default="dump them with: kubectl get respread -A -o yaml")
        raise RespreadError(f"no nodefailovers or podmoves in {', '.join(paths)}; {why}")
    inventory.caveats.clear()  # They are about pods.
    return inventory


def read_policies(path: str) -> list[Policy]:
    inventory = _Reader(namespace=None, on_read=None).read([path])
    policies = list(inventory.snapshot.policies)
    faults = (
        f"{path}: PlacementPolicy {p.name}: {p.moves_fault[1]}" for p in policies if p.moves_fault
    )
    if problem := min((*faults, *inventory.unreadable), default=None):
        raise RespreadError(problem)
    if not policies:
        raise RespreadError(f"no PlacementPolicy of {POLICY.api_version} in {path}")
    return policies


class _Reader:
    def __init__(self, namespace: str | None, on_read: OnRead | None) -> None:
        self._namespace, self._on_read = namespace, on_read
        self.counts, self._catalogue = FileCounts(), Catalogue()
        self._inventory = Inventory(files=self.counts)
        self.seen: set[Kind[Any]] = set()
        self.serving: set[tuple[str, str]] = set()
        """The kind and `namespace/name` of each object with `status.readyReplicas` above 0."""

    def read(self, paths: Sequence[str]) -> Inventory:
        for file in (each for path in paths for each in files_at(path)):
            if self._read_file(file):
                self.counts.files_read += 1
            else:
                self.counts.files_passed_over += 1
        for kind, record in self._catalogue.records():
            if self._namespace in (None, record.namespace) or not record.namespace:
                self._inventory.add(kind, record)
            else:
                self._inventory.add_neighbour(record)
        self._inventory.unreadable += self._catalogue.clashes
        return self._inventory

    def _read_file(self, file: File) -> bool:
        """Reads a file's objects. Returns whether it held a kind that Respread reads, and no error.

        An error is raised only for a file that the user named. A broken file in a folder or an
        archive does not stop the others from being read.
        """
        name, text, is_named = file
        if text is None:
            return False
        if kind := layouts.kind_not_collected(name):
            if text.strip() not in ("", "[]", "{}", "null"):
                self._inventory.unreadable.append(f"{name}: some {kind.plural} were not collected")
            return False
        if (failures := layouts.failures_in(name, text)) is not None:
            self._inventory.unreadable += failures
            return False
        is_expected = layouts.is_named_for_objects(name)
        if not (is_named or is_expected or mentions_our_kinds(text)):
            return False
        try:
            if is_expected and not text.strip():
                raise RespreadError(f"{name}: it is empty")
            return self._read_documents(name, text)
        except RespreadError as error:
            if is_named:
                raise
            if is_expected or may_hold_our_kinds(text):
                self._inventory.unreadable.append(str(error))
            return False

    def _read_documents(self, name: str, text: str) -> bool:
        implied, has_objects = layouts.kind_implied_by(name), False
        is_ranchers = layouts.is_ranchers(name) or has_ranchers_nulls(text)
        for line, document in documents(name, text):
            try:
                for kind, body in objects_in(document, implied):
                    has_objects |= self._take(kind, body, name, is_ranchers=is_ranchers)
            except ValueError as error:
                raise RespreadError(f"{name}:{line}: {error}") from None
            except RecursionError:
                raise RespreadError(f"{name}:{line}: nested too deeply") from None
        if has_objects and (caveat := layouts.caveat_about(name)):
            self._inventory.caveats.add(caveat)
        return has_objects

    def _take(
        self, kind: Kind[Any] | None, body: Json | None, file: str, *, is_ranchers: bool
    ) -> bool:
        record = (
            record_of(kind, body, is_ranchers=is_ranchers) if kind and body is not None else None
        )
        if not kind or (body is not None and record and has_never_run(record, body)):
            self.counts.objects_passed_over += body is not None
            return False
        self.seen.add(kind)
        if body is None or not record:
            return True
        self._catalogue.add(kind, record, file)
        if isinstance(status := body.get("status"), dict) and status.get("readyReplicas"):
            self.serving.add((kind.name, record.path))
        if self._on_read:
            self._on_read(kind.plural)
        return True
