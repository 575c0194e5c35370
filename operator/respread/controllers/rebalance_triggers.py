"""Which workloads a change can affect."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from respread.api import PodMove, Policy, Unmet, intent_of
from respread.meta import Record, Unreadable
from respread.rebalance.assessments import Assessments
from respread.rebalance.membership import key_of, keys_around, keys_in
from respread.runtime.queue import WorkQueue
from respread.state import Namespace, Node, Pod, Snapshot, Workload, places_differently
from respread.state.kubevirt import Installation, Migration, VirtualMachine, VirtualMachineInstance
from respread.state.selection import is_repairing, keeps_its_standing, watchers_of
from respread.workloads.owners import pods_under

_ROOM_SECONDS = 1.0
_ABOUT_ROOM = (
    Unmet.DOES_NOT_FIT,
    Unmet.NODE_NOT_STABLE,
    Unmet.WAITING_FOR_ROOM,
    Unmet.COULD_LAND_WORSE,
    Unmet.WAITING_TO_MIGRATE,
)


_Owner = Workload | VirtualMachine | VirtualMachineInstance


class Batch(Enum):
    """A queue key that stands for many workloads, so that an event handler need not list them."""

    ALL = auto()
    SELECTED = auto()
    WAITING_FOR_ROOM = auto()
    WAITING_FOR_A_SLOT = auto()
    WAITING_FOR_THE_HOUR = auto()
    MINDING_OTHER_VMS = auto()


class InNamespace(NamedTuple):
    """A queue key that stands for all workloads of a namespace, including any not seen yet."""

    name: str


Key = str | Batch | InNamespace


@dataclass(frozen=True)
class Triggers:
    snapshot: Snapshot
    assessments: Assessments
    queue: WorkQueue[Key]

    def on_change(self, before: Record | None, after: Record | None) -> None:
        states = [each for each in (before, after) if each]
        match after or before:
            case Pod() as pod if keeps_its_standing(self.snapshot, before, after):
                is_relabelled = not isinstance(before, Pod) or before.labels != pod.labels
                self._on_small_change(pod, is_relabelled=is_relabelled)
            case Pod():
                self._on_pod([each for each in states if isinstance(each, Pod)])
            case Workload() | VirtualMachine() | VirtualMachineInstance():
                self._on_owner([each for each in states if isinstance(each, _Owner)], not after)
            case PodMove() as move:
                self._on_move(move)
            case Policy() if intent_of(before) == intent_of(after):
                pass
            case Policy() | Unreadable(kind="PodMove"):
                self.queue.enqueue(Batch.ALL, first=True)
            case Node() if not places_differently(before, after):
                self._room_changed()
            case Node() | Installation():
                self.queue.enqueue(Batch.SELECTED, first=True)
            case Namespace(name=name):
                self._enqueue(keys_in(self.snapshot, name))
                self._enqueue(each.uid for each in self.assessments if each.namespace == name)
                self._room_changed()
            case Record() as other:
                self._on_other(other)

    def enqueue_members(self, batch: Batch | InNamespace) -> None:
        held_by = self.assessments.held_by
        match batch:
            case Batch.ALL:
                for namespace in self.snapshot.namespaces:
                    self.queue.enqueue(InNamespace(namespace.name))
                self._enqueue(each.uid for each in self.assessments)
            case InNamespace(name):
                self._enqueue(keys_in(self.snapshot, name))
            case Batch.SELECTED:
                self._enqueue(each.uid for reason in held_by for each in held_by[reason])
                self._enqueue(each.uid for each in self.assessments)
            case Batch.WAITING_FOR_ROOM:
                self._enqueue(each.uid for reason in _ABOUT_ROOM for each in held_by[reason])
                # Whatever their reason, room may let another rule be repaired, or a pod make way.
                self._enqueue(each.uid for each in self.assessments.under_repair[True])
            case Batch.WAITING_FOR_A_SLOT:
                self._enqueue(self._first_in_line())
            case Batch.WAITING_FOR_THE_HOUR:
                self._enqueue(each.uid for each in held_by[Unmet.HOURLY_LIMIT])
            case Batch.MINDING_OTHER_VMS:
                self._enqueue(each.uid for each in self.assessments.minding_other_vms[True])

    def _on_move(self, move: PodMove) -> None:
        self._enqueue([move.spec.workload.uid])
        self.queue.enqueue(key_of(move), first=True)
        if way := move.spec.makes_way_for:
            self.queue.enqueue(way.workload, first=True)
        self.queue.enqueue(Batch.WAITING_FOR_A_SLOT)
        self.queue.enqueue_within(Batch.WAITING_FOR_THE_HOUR, _ROOM_SECONDS)
        self._room_changed()
        if move.spec.vmi:
            self._vms_changed()

    def _on_owner(self, states: list[_Owner], is_gone: bool) -> None:
        snapshot, owner = self.snapshot, states[0]
        self._enqueue(r.uid for each in states for r in (each, each.controller) if r)
        if not isinstance(owner, Workload):  # It says whose replica a launcher is, and its labels.
            pods = pods_under(snapshot, owner.uid)
            self._enqueue(key for pod in pods for key in keys_around(snapshot, pod))
            self._vms_changed()
        elif is_gone:  # It may have stood in the way of another's surge.
            self._enqueue(each.uid for each in self.assessments.unmet_in[owner.namespace])
        else:  # It may be the last word on a pod that came first.
            pods = iter(snapshot.pods_owned_by[owner.uid])
            self._enqueue(key for pod in islice(pods, 1) for key in keys_around(snapshot, pod))

    def _on_other(self, changed: Record) -> None:
        """Handles a change of a PodDisruptionBudget, a quota, a volume, a migration or the like."""
        self._enqueue(each.uid for each in self.assessments.unmet_in[changed.namespace])
        if isinstance(changed, Migration):
            self._vms_changed()
        elif not changed.namespace:
            self._room_changed()

    def _on_small_change(self, pod: Pod, *, is_relabelled: bool) -> None:
        """Handles a change of a pod's readiness, or of labels that no policy or anti-affinity
        reads.

        Such a change can unblock a workload, but cannot unbalance one.
        """
        keys = list(keys_around(self.snapshot, pod))
        groups = (group for key in keys for group in self.assessments.groups_with[key])
        found = filter(None, (*map(self.assessments.get, keys), *groups))
        self._enqueue(each.uid for each in found if each.reason)
        if is_relabelled:
            self._room_changed()
        if pod.is_launcher:
            self._vms_changed()

    def _on_pod(self, states: list[Pod]) -> None:
        snapshot, namespace = self.snapshot, states[0].namespace
        single = (p for p in snapshot.pvcs_named(states[0].claims, namespace) if p.single_node)
        sharing = (pod for pvc in single for pod in snapshot.pods_claiming[namespace, pvc.name])
        related = [*states, *sharing]
        if is_repairing(snapshot):
            related += [other for pod in states for other in watchers_of(snapshot, pod)]
        self._enqueue({key for pod in related for key in keys_around(snapshot, pod)})
        if states[0].is_launcher:
            self._vms_changed()
        self._room_changed()

    def _first_in_line(self) -> Iterable[str]:
        """For each policy that is below its maxConcurrentMoves, the workload that has waited
        longest.

        When that workload stops waiting, the next one is enqueued.
        """
        waiting = reversed(list(self.assessments.held_by[Unmet.TOO_MANY_MOVES]))
        for name, uid in {each.policy: each.uid for each in waiting}.items():
            policy = self.snapshot.policies.named(name)
            spread = policy.spec.spread if policy and policy.spec else None
            if spread and self.snapshot.slots_used(name) < spread.max_concurrent_moves:
                yield uid

    def _vms_changed(self) -> None:
        self.queue.enqueue_within(Batch.MINDING_OTHER_VMS, _ROOM_SECONDS)
        self._room_changed()

    def _room_changed(self) -> None:
        self.queue.enqueue_within(Batch.WAITING_FOR_ROOM, _ROOM_SECONDS)

    def _enqueue(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.queue.enqueue(key)
            for group in self.assessments.groups_with[key]:
                self.queue.enqueue(group.uid)
