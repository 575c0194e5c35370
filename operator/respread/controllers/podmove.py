"""Takes each PodMove through its steps, and deletes a finished one once its retention time is
over."""

import asyncio
from collections.abc import Iterable, Iterator
from datetime import datetime

from respread import clock
from respread.api import MOVE, MovePhase, MoveSpec, MoveStatus, Outcome, PodMove, Policy, intent_of
from respread.api.v1alpha1.policy import SteeringName
from respread.decisions import AskToConfirm, EvictPod, Wait, Write
from respread.kube.errors import ApiError, HeldBackError
from respread.kube.migrations import MigrationRefusedError
from respread.kube.writes import EvictionRefusedError
from respread.meta import Record
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.arbiter import also_reads
from respread.rebalance.candidate import Candidate, candidate_of
from respread.rebalance.checks.history import expiries
from respread.rebalance.membership import key_of
from respread.rebalance.methods import METHODS
from respread.rebalance.progress import next_step
from respread.runtime.controller import Context, Controller
from respread.state import Node, Pod, Workload, places_differently
from respread.state.kinds import MIGRATION, NODE, POD, VMI
from respread.state.kubevirt import migration_name
from respread.workloads import KINDS, kind_of, workload_of
from respread.workloads.owners import moves_about


class PodMoveController(Controller[str]):
    """The keys of its queue are the UIDs of workloads."""

    reads = READ_BY_REBALANCE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._taking_turn = asyncio.Lock()

    def enqueue_all(self) -> None:
        self._enqueue(self.snapshot.moves)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if not self.snapshot.moves:
            return
        match changed := after or before:
            case Pod():
                for pod in (each for each in (before, after) if isinstance(each, Pod)):
                    self._enqueue(moves_about(self.snapshot, pod))
                self._enqueue_groups(changed.namespace)
            case Workload():
                states = (each for each in (before, after) if isinstance(each, Workload))
                for uid in {r.uid for each in states for r in (each, each.controller) if r}:
                    self._enqueue(self.snapshot.moves_of(uid))
                self._enqueue_groups(changed.namespace)
            case Policy() if intent_of(before) == intent_of(after):
                pass
            case PodMove():
                self._enqueue([changed, *self._taking_turns()])
            case Node() if not places_differently(before, after):
                self._enqueue(self._taking_turns())
            case Record(namespace=namespace):
                under_way = self.snapshot.moves_with_slots()
                self._enqueue(move for move in under_way if namespace in ("", move.namespace))

    async def reconcile(self, key: str) -> datetime | None:
        # Skip placeholders, which have no resourceVersion: their creation may still fail.
        moves = [m for m in self.snapshot.moves_of(key) if m.version]
        times = [await self._advance(m) for m in moves if m.is_open or m.status.holds_slot]
        for move, expiry in expiries(self.snapshot.moves_of(key)):
            if expiry > clock.now():
                return clock.earliest(*times, expiry)
            await self.client.delete(MOVE, move)
        return clock.earliest(*times)

    def _enqueue(self, moves: Iterable[PodMove]) -> None:
        for move in moves:
            self.queue.enqueue(move.spec.workload.uid)

    def _enqueue_groups(self, namespace: str) -> None:
        """Enqueues the namespace's group moves, which also depend on the pods of other owners."""
        under_way = self.snapshot.moves_with_slots()
        self._enqueue(m for m in under_way if m.spec.group and m.namespace == namespace)

    def _taking_turns(self) -> Iterator[PodMove]:
        """The Planned moves that steer their replacement pod by a soft taint on other nodes.

        They take turns, so they are enqueued again when another move or a node's taint changes.
        """
        under_way = self.snapshot.moves_with_slots()
        planned = (move for move in under_way if move.status.phase == MovePhase.PLANNED)
        return (move for move in planned if move.spec.steering != SteeringName.NOMINATE)

    async def _advance(self, move: PodMove) -> datetime | None:
        """Takes the move's next step, and returns when to look again.

        Returns None after most writes, since the change that they cause enqueues the move again.
        """
        step = next_step(self.snapshot, move, clock.now())
        if isinstance(step, AskToConfirm):
            await self.client.apply(step)
            answered = self.snapshot.moves.get(move.uid)
            if step.otherwise and answered and not answered.confirmed:
                await self._set_status(answered, step.otherwise)
            return clock.now() + clock.A_MOMENT
        if isinstance(step, Write):
            if not await self._is_current(move):
                return clock.now() + clock.A_MOMENT
            step = next_step(self.snapshot, move, clock.now())
        match step:
            case Wait(until):
                return until
            case MoveStatus(taints=True) if not move.status.taints:
                if self._taking_turn.locked():
                    return clock.now() + clock.A_MOMENT
                async with self._taking_turn:
                    await self._set_status(move, step)
            case MoveStatus():
                await self._set_status(move, step)
            case write:
                await self._write(move, write)
        return None

    async def _is_current(self, move: PodMove) -> bool:
        """Whether a fresh read from the API server agrees with the snapshot that the step was
        decided on."""
        snapshot, client, spec = self.snapshot, self.client, move.spec
        if not (candidate := candidate_of(snapshot, key_of(move), clock.now())):
            return False
        replicas = [pod for part in candidate.parts for pod in part.replicas]
        # As they are stored, since a VM's replica has its VMI's labels.
        uids = {spec.pod.uid, *(pod.uid for pod in replicas)}
        pods = list(filter(None, map(snapshot.pods.get, uids)))
        common = set.intersection(*(set(pod.labels.items()) for pod in pods)) if pods else ()
        selector = ",".join(f"{key}={value}" for key, value in common)
        owners = filter(None, map(snapshot.workloads.get, _owner_uids(candidate)))
        checks = (
            client.confirms_policies(),
            client.confirms(NODE, snapshot.nodes.named(spec.destinations[0])),
            *(client.confirms(KINDS[each.kind], each) for each in owners),
            client.confirms(POD, *pods, labelSelector=selector),
            self._is_yet_to_migrate(move),
        )
        is_confirmed = all(await asyncio.gather(*checks))
        kinds = also_reads(replicas, [METHODS[spec.method]])
        return is_confirmed and self.permit.sync.current(kinds)

    async def _is_yet_to_migrate(self, move: PodMove) -> bool:
        """Whether fresh reads show that the VMI is unchanged, and that the move's migration does
        not exist yet. Always True for a move of an ordinary pod."""
        if not (vmi := move.spec.vmi):
            return True
        client, name = self.client, migration_name(move.uid)
        is_known = await client.confirms(VMI, self.snapshot.vmis.get(vmi.uid))
        return is_known and await client.confirms_absence(MIGRATION, name, move.namespace)

    async def _write(self, move: PodMove, write: Write) -> None:
        """Sends the write.

        A refused migration, or an eviction that is refused for good, ends the move at once. Any
        other API error goes into the move's message, and is raised so that the step is tried again.
        """
        status = move.status
        try:
            await self.client.apply(write)
        except EvictionRefusedError as error:
            self.totals.refusals.labels(error.refusal).inc()
            if error.refusal.is_final:
                ended = status.ended(Outcome.EVICTION_REFUSED, str(error), clock.now())
                await self._set_status(move, ended)
                return
            await self._set_status(move, status.replace(message=str(error), requested_at=None))
            raise
        except MigrationRefusedError as error:
            ended = status.ended(Outcome.MIGRATION_FAILED, str(error), clock.now())
            await self._set_status(move, ended)
            return
        except HeldBackError:
            raise
        except ApiError as error:  # The request may still have worked.
            await self._set_status(move, status.replace(message=f"the request failed: {error}"))
            raise
        if isinstance(write, EvictPod):
            await self._set_status(move, status.evicted(clock.now()))

    async def _set_status(self, move: PodMove, status: MoveStatus) -> None:
        if status != move.status:
            await self.client.set_status(MOVE, move, status)
        if status.phase == move.status.phase:
            return
        if status.outcome:
            self.totals.moves.labels(move.spec.method, status.outcome).inc()
        workload = workload_of(self.snapshot, move.spec.workload.uid)
        if workload and (kind := kind_of(workload)):
            failed = status.phase == MovePhase.FAILED
            self.events.emit(kind, workload, *_event(move.spec, status), warning=failed)


def _owner_uids(candidate: Candidate) -> set[str]:
    """The UIDs of the objects from which the desired replica count is read.

    That is the workload itself, or each workload of a group. For one that is not in the snapshot,
    such as a custom resource, its ReplicaSets are added.
    """
    snapshot, uids = candidate.snapshot, {part.workload.uid for part in candidate.parts}
    unread = (uid for uid in uids if not snapshot.workloads.get(uid))
    return uids | {each.uid for uid in unread for each in snapshot.replica_sets_of[uid]}


def _event(spec: MoveSpec, status: MoveStatus) -> tuple[str, str]:
    if status.phase == MovePhase.SURGING:
        return "SurgeStarted", f"starting an extra pod, so that {spec.pod.name} can leave its node"
    if status.phase in (MovePhase.REPLACING, MovePhase.MIGRATING):
        return "MoveStarted", f"{spec.pod.name} is leaving {spec.source}; cause: {spec.cause}"
    return f"Move{status.phase}", f"{spec.pod.name}: {status.message}"
