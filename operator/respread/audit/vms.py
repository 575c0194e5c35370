"""The audit check for VMs that refuse an eviction and cannot migrate, so that a drain hangs."""

from collections.abc import Iterator

from msgspec import structs

from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Scope
from respread.messages import some_of
from respread.rebalance.methods import MIGRATE
from respread.rebalance.planners.drain.requests import eviction_strategy
from respread.scheduling import Placer, unjudgeable
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.kinds import VM, VMI
from respread.state.kubevirt import VirtualMachine
from respread.workloads.launchers import as_replica, launchers_beside, vmi_of

_IF_POSSIBLE = "LiveMigrateIfPossible"


def blocking_drains(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for pod in snapshot.launchers[True]:
        vmi = vmi_of(snapshot, pod)
        if not vmi or not vmi.running or launchers_beside(snapshot, pod):
            continue
        strategy, vm = eviction_strategy(snapshot, pod), snapshot.vms.named(vmi.name, vmi.namespace)
        if strategy == "LiveMigrate" and vmi.unmigratable:
            why, fix = f"it cannot migrate ({vmi.unmigratable})", _let_it_stop(vm)
        elif strategy in ("LiveMigrate", _IF_POSSIBLE) and not vmi.unmigratable:
            if not (why := _why_nowhere(snapshot, pod)):
                continue
            fix = Fix(
                "give it another node to go to; or, if a drain may shut it down, set its "
                "evictionStrategy to None and restart it"
            )
        else:
            continue
        evidence = f"a drain of {pod.node} will hang: its evictionStrategy is {strategy}, and {why}"
        yield Finding(Risk.BLOCKS_DRAIN, VM.name if vm else VMI.name, vm or vmi, evidence, fix)


def _why_nowhere(snapshot: Snapshot, launcher: Pod) -> str:
    """Why no other node could take the VM. Empty if one could, there is none, or it is unknown."""
    index, replica = snapshot.node_index, as_replica(snapshot, launcher)
    others = index.taking_pods & ~index.named(launcher.node)
    claims = list(snapshot.pvcs_named(replica.claims, replica.namespace))
    is_seen = len(claims) == len(replica.claims) and all(
        snapshot.pvs.named(c.volume) for c in claims
    )
    if not others or unjudgeable(snapshot, replica):
        return ""
    # A dump without the volumes still shows the VM's other rules.
    replica = replica if is_seen else structs.replace(replica, claims=())
    placer = Placer(MIGRATE.simulate(Simulation(snapshot, replica), replica), among=others)
    if any(placer.nodes([others])):
        return ""
    reasons = (f"{why} ({index.some_of(nodes)})" for why, nodes in placer.refused.items())
    return f"no other node could take it: {some_of(reasons)}"


def _let_it_stop(vm: VirtualMachine | None) -> Fix:
    summary = (
        f"make it migratable; or let a drain shut it down, with evictionStrategy {_IF_POSSIBLE}, "
        "which holds from its next start"
    )
    if not vm or vm.controller:
        return Fix(summary)
    return fixes.patch(
        summary, VM, vm, ("spec", "template", "spec", "evictionStrategy"), _IF_POSSIBLE
    )
