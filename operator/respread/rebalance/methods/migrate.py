"""Live migration: KubeVirt moves the running VM, and we only say where to."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from respread.api import MovePhase, MoveStatus, Outcome, Unmet
from respread.api.v1alpha1.podmove import Replacement
from respread.api.v1alpha1.policy import MethodName
from respread.decisions import Blocker, CreateMigration, DeleteMigration, MoveStep, Wait, Write
from respread.meta import HOSTNAME
from respread.rebalance.candidate import Candidate
from respread.rebalance.checks.protection import over_quota
from respread.rebalance.methods.method import Method, Move
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.kinds import KUBEVIRT, QUOTA, READ_FOR_VMS
from respread.state.kubevirt import (
    Migration,
    MigrationLimits,
    VirtualMachineInstance,
    migration_name,
)
from respread.workloads.launchers import (
    lacks_host_model,
    launchers_beside,
    vmi_of,
    with_newer_rules,
)


class Migrate(Method):
    """Moves a VM by creating a KubeVirt live migration to the chosen node.

    The PodMove is Planned until the migration exists, and then Migrating until it ends.
    """

    name = MethodName.MIGRATE
    reads = (*READ_FOR_VMS, QUOTA)
    evicts = False
    keeps_serving = True

    def blocker(self, candidate: Candidate, victim: Pod) -> Blocker[Unmet] | None:
        if not (vmi := vmi_of(candidate.snapshot, victim)):
            message = f"the VirtualMachineInstance of pod {victim.name} cannot be seen"
            return Blocker(Unmet.CANNOT_JUDGE, message)
        if why := _hindrance(candidate, vmi, victim):
            return Blocker(Unmet.CANNOT_MIGRATE, f"VM {vmi.name} cannot migrate: {why}")
        return _no_turn(candidate, vmi)

    def simulate(self, simulation: Simulation, victim: Pod) -> Simulation:
        """A migration starts a second launcher while the first still runs, so both need room."""
        target = structs.replace(simulation.pod, uid="")
        repelling = with_newer_rules(simulation.snapshot, lambda t: simulation.matches(t, target))
        return replace(simulation, pod=target, expected=list(repelling))

    def observe(self, move: Move) -> MoveStep | None:
        record = move.record
        migration = move.snapshot.migrations.named(migration_name(record.uid), record.namespace)
        if move.status.phase == MovePhase.PLANNED:
            return move.status.migrating() if migration else None
        return _follow(move, migration)

    def act(self, move: Move, candidate: Candidate, victim: Pod) -> MoveStep:
        hostname = move.snapshot.node_labels(move.record.spec.destinations[0])[HOSTNAME]
        return move.announced(CreateMigration(move.record, hostname))

    def undo(self, snapshot: Snapshot, now: datetime) -> Iterator[Write]:
        for each in snapshot.migrations_under_way():
            if each.move and not each.deleting and not snapshot.unreadable.get(each.move):
                move = snapshot.moves.get(each.move)
                if not move or not move.is_open:
                    yield DeleteMigration(each)


def _hindrance(candidate: Candidate, vmi: VirtualMachineInstance, victim: Pod) -> str | None:
    snapshot = candidate.snapshot
    if vmi.unmigratable:
        return vmi.unmigratable
    if lacks_host_model(vmi, victim):
        return f"it uses its host's CPU model, and {victim.node} has no label for that model"
    if others := launchers_beside(snapshot, victim):
        return f"an earlier migration has left the pod {others[0].name} behind"
    if earlier := list(snapshot.migrations_of[vmi.namespace, vmi.name]):
        return f"its migration {earlier[0].name} has not ended"
    return over_quota(candidate, victim)


def _no_turn(candidate: Candidate, vmi: VirtualMachineInstance) -> Blocker[Unmet] | None:
    """Blocks a migration at KubeVirt's limits.

    The last slot of each limit is left free for a drain, unless the limit is 1.
    """
    snapshot = candidate.snapshot
    configured = (each.limits for each in snapshot.installations if each.kind == KUBEVIRT.name)
    limits = next(configured, MigrationLimits())
    sources = [node for name, node in _sources(snapshot).items() if name != vmi.path]
    for where, running, limit in (
        ("in the cluster", len(sources), limits.parallel_migrations_per_cluster),
        (f"off {vmi.node}", sources.count(vmi.node), limits.parallel_outbound_migrations_per_node),
    ):
        if running >= (limit - 1 if limit > 1 else limit):
            message = (
                f"KubeVirt allows {limit} migrations at once {where}, and has {running}; "
                "waiting, so as to leave room for a drain"
            )
            return Blocker(Unmet.WAITING_TO_MIGRATE, message)
    return None


def _sources(snapshot: Snapshot) -> dict[str, str]:
    """The source node of each VMI that is migrating or about to, by the VMI's path."""
    vmis = (snapshot.vmis.named(name, namespace) for namespace, name in snapshot.migrations_of)
    moves = (move for uid in snapshot.moves_migrating for move in snapshot.moves_migrating[uid])
    ours = {f"{m.namespace}/{m.spec.vmi.name}": m.spec.source for m in moves if m.spec.vmi}
    return {vmi.path: vmi.node for vmi in vmis if vmi} | ours


def _follow(move: Move, migration: Migration | None) -> MoveStatus | Wait:
    """The next step while a migration runs.

    To abort the migration, this only ends the PodMove. `Migrate.undo` then deletes the migration.
    """
    snapshot, spec = move.snapshot, move.record.spec
    vmi = snapshot.vmis.get(spec.vmi.uid) if spec.vmi else None
    if not vmi or not vmi.running or vmi.deleting:
        return move.end(Outcome.INTERRUPTED, "the VM stopped")
    if vmi.node != spec.source:
        is_done = not migration or migration.finished or move.now >= move.deadline
        return _arrived(move, vmi) if is_done else Wait(move.deadline)
    if not migration or migration.deleting:
        return move.end(Outcome.INTERRUPTED, "cancelled, as someone else deleted the migration")
    if why := _failure(move, migration):
        return move.end(Outcome.MIGRATION_FAILED, why)
    return move.wait(f"the migration was still {migration.phase or 'not begun'} at the timeout")


def _arrived(move: Move, vmi: VirtualMachineInstance) -> MoveStatus | Wait:
    launchers = move.snapshot.pods_owned_by[vmi.uid]
    if not (pod := next((p for p in launchers if p.live and p.node == vmi.node), None)):
        return move.wait(f"the VM has no launcher on {vmi.node}")
    status = move.status.landed(Replacement(name=pod.name, uid=pod.uid, node=pod.node))
    if not move.landed_well(pod):
        message = f"the VM landed on {pod.node}, which is no better"
        return status.ended(Outcome.LANDED_NO_BETTER, message, move.now)
    message = f"migrated {vmi.name} from {move.record.spec.source} to {pod.node}"
    return status.ended(Outcome.IMPROVED, message, move.now)


def _failure(move: Move, migration: Migration) -> str | None:
    spec = move.record.spec
    if migration.phase == "Failed":
        return f"the migration failed: {migration.failure or 'see the Events of ' + migration.name}"
    if not migration.hostname:
        return "the migration has lost its addedNodeSelector, so the VM could land on any node"
    for name in (spec.source, spec.destinations[0]):
        node = move.snapshot.nodes.named(name)
        if not node or not node.ready:
            return f"node {name} went down during the migration"
    return None
