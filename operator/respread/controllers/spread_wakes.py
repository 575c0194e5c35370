"""Which workloads a change can affect."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from msgspec import structs

from respread.controllers.queue import WorkQueue
from respread.decisions.spread.findings import Findings
from respread.model.adopters import Adopter
from respread.model.budgets import Budget
from respread.model.daemonsets import DaemonSet
from respread.model.namespaces import Namespace
from respread.model.nodes import Node, places_differently
from respread.model.objects import Record
from respread.model.podmove import MovePhase, PodMove
from respread.model.pods import Pod
from respread.model.policy import Policy, intent_of
from respread.model.quotas import Quota
from respread.model.reasons import Unmet
from respread.model.services import Service
from respread.model.snapshot import Snapshot
from respread.model.unreadable import Unreadable
from respread.model.volumes import AttachLimits, Attachment, Claim, Volume
from respread.model.workloads import Workload

_ROOM_SECONDS = 1.0


class Group(Enum):
    """Stands in the queue for many workloads, so that no event has to walk them."""

    ALL = auto()
    SELECTED = auto()
    WAITING_FOR_ROOM = auto()
    WAITING_FOR_A_SLOT = auto()
    WAITING_TO_STEER = auto()


@dataclass(frozen=True)
class Wakes:
    snapshot: Snapshot
    findings: Findings
    queue: WorkQueue[str | Group]

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Pod():
                self._on_pod([each for each in (before, after) if isinstance(each, Pod)])
            case Workload(namespace=namespace):
                changed = (each for each in (before, after) if isinstance(each, Workload))
                self._wake(uid for each in changed for uid in (each.deployment, each.uid))
                if not after:  # It may have stood in the way of another's surge.
                    self._wake(finding.uid for finding in self.findings.unmet_in[namespace])
            case Node() if places_differently(before, after):
                self.queue.wake(Group.SELECTED, first=True)
            case Node():
                self.queue.wake(Group.WAITING_TO_STEER, first=True)
            case Policy() if intent_of(before) != intent_of(after):
                self.queue.wake(Group.ALL, first=True)
            case Namespace(name=name):
                self._wake(workload.uid for workload in self.snapshot.workloads_in[name])
                self._room_changed()
            case Budget() | Claim() | Service() | Quota() | DaemonSet() | Adopter() as record:
                self._wake(finding.uid for finding in self.findings.unmet_in[record.namespace])
            case Volume() | AttachLimits() | Attachment():
                self._room_changed()
            case Unreadable(kind="PodMove"):
                self.queue.wake(Group.ALL)
            case PodMove(spec=spec):
                self.queue.wake(Group.WAITING_TO_STEER, first=True)
                self.queue.wake(spec.workload.uid, first=True)
                self.queue.wake(Group.WAITING_FOR_A_SLOT)
                self._room_changed()

    def wake_members(self, group: Group) -> None:
        match group:
            case Group.ALL:
                self._wake(move.spec.workload.uid for move in self.snapshot.moves)
                self._wake(each.uid for each in self.snapshot.workloads if not each.deployment)
            case Group.SELECTED:
                self._wake(
                    each.uid for ns in self.findings.unmet_in for each in self.findings.unmet_in[ns]
                )
                self._wake(finding.uid for finding in self.findings)
            case Group.WAITING_FOR_ROOM:
                reasons = (Unmet.DOES_NOT_FIT, Unmet.NODE_NOT_STABLE, Unmet.WAITING_FOR_ROOM)
                self._wake(each.uid for reason in reasons for each in self.findings.held_by[reason])
            case Group.WAITING_FOR_A_SLOT:
                self._wake(self._first_in_line())
            case Group.WAITING_TO_STEER:
                for move in self.snapshot.moves_with_slots():
                    if move.status.phase == MovePhase.PLANNED:
                        self.queue.wake(move.spec.workload.uid, first=True)

    def _on_pod(self, states: list[Pod]) -> None:
        neighbours = (
            other
            for claim in states[0].claims
            if (known := self.snapshot.claims.named(claim, states[0].namespace))
            and known.single_node
            for other in self.snapshot.pods_claiming[states[0].namespace, claim]
        )
        self._wake(self.snapshot.workload_uid(pod) for pod in (*states, *neighbours))
        footprints = [structs.replace(pod, version=0, ready_since=None) for pod in states]
        if len(states) == 1 or footprints[0] != footprints[1]:
            self._room_changed()

    def _first_in_line(self) -> Iterable[str]:
        """One workload for each policy with a free slot. Its leaving the line wakes the next."""
        waiting = reversed(list(self.findings.held_by[Unmet.TOO_MANY_MOVES]))
        for name, uid in {finding.policy: finding.uid for finding in waiting}.items():
            policy = self.snapshot.policies.named(name)
            spread = policy.spec.spread if policy and policy.spec else None
            if spread and self.snapshot.slots_used(name) < spread.max_concurrent_moves:
                yield uid

    def _room_changed(self) -> None:
        self.queue.wake_within(Group.WAITING_FOR_ROOM, _ROOM_SECONDS)

    def _wake(self, uids: Iterable[str | None]) -> None:
        for uid in filter(None, uids):
            self.queue.wake(uid)
