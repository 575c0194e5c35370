"""Checks on PodDisruptionBudgets."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from respread.audit import fixes
from respread.audit.crowds import crowds_of
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Scope
from respread.messages import count_of, some_of
from respread.meta import HOSTNAME
from respread.state import Pod
from respread.state.kinds import PDB
from respread.state.pod_selectors import PodDisruptionBudget
from respread.workloads.census import is_read
from respread.workloads.owners import top_owner


def pdbs(scope: Scope) -> Iterator[Finding]:
    earlier: dict[str, list[str]] = defaultdict(list)
    # Of two PodDisruptionBudgets that overlap, the later gets the finding. So those that protect
    # a single pod, such as a primary, come first.
    covered = [(pdb, scope.matching(pdb.namespace, pdb.selector)) for pdb in scope.snapshot.pdbs]
    judged = [(_is_a_guard(scope, pdb, pods), pdb, pods) for pdb, pods in covered]
    for is_guard, pdb, pods in sorted(judged, key=lambda each: (not each[0], each[1].name)):
        if pdb.guards_a_vm:
            continue
        rivals = {name for pod in pods for name in earlier[pod.uid]}
        for pod in pods:
            earlier[pod.uid].append(pdb.name)
        overlap = _overlap(pdb, rivals, is_guard)
        closed = None if is_guard else _allows_nothing(pdb, pods)
        if closed and overlap:  # A budget that is deleted cannot be patched.
            closed = structs.replace(closed, fix=overlap.fix)
        yield from filter(None, (overlap, closed, _on_one_node(scope, pdb, pods)))


def _is_a_guard(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> bool:
    """Whether this PodDisruptionBudget seems meant to block the eviction of one pod, such as a
    database's primary.

    It must select exactly one replica. In addition it has an owner, or the pod's controller is of a
    kind that Respread does not read, or the workload has other replicas.
    """
    owner = top_owner(scope.snapshot, pods[0]) if len(pods) == 1 else None
    if not owner or owner not in scope.replicas:
        return False
    return bool(pdb.owner) or not is_read(pods[0].owner or owner) or len(scope.replicas[owner]) > 1


def _overlap(pdb: PodDisruptionBudget, rivals: set[str], is_guard: bool) -> Finding | None:
    if not rivals:
        return None
    evidence = f"it shares pods with {some_of(rivals)}, so every eviction of them is refused"
    target = f"poddisruptionbudget/{pdb.name}"
    command = fixes.kubectl("delete", target, "-n", pdb.namespace, "--ignore-not-found")
    managed = f"; it is managed by {pdb.manager}, which may bring it back" if pdb.manager else ""
    summary = f"narrow a selector, or delete the PodDisruptionBudget that is not needed{managed}"
    fix = Fix(summary, "" if is_guard else command)
    return Finding(Risk.BUDGETS_OVERLAP, PDB.name, pdb, evidence, fix)


def _allows_nothing(pdb: PodDisruptionBudget, pods: list[Pod]) -> Finding | None:
    if not pods or not pdb.current or pdb.allowed > 0:
        return None
    evidence = f"it allows no disruption of its {count_of(len(pods), 'pod')}, so a drain will hang"
    if unready := [pod.name for pod in pods if not pod.ready_since]:
        command = fixes.kubectl("describe", f"pod/{min(unready)}", "-n", pdb.namespace)
        fix = Fix(f"repair what is not Ready: {some_of(unready)}", command)
    elif owner := pdb.owner:
        fix = Fix(f"in {owner.kind} {owner.name}, allow one disruption or add a replica")
    else:
        limits = {"minAvailable": None, "maxUnavailable": 1}
        summary = "allow one disruption, or add a replica"
        fix = fixes.patch(summary, PDB, pdb, ["spec"], limits, pdb.manager)
    return Finding(Risk.BUDGET_ALLOWS_NOTHING, PDB.name, pdb, evidence, fix)


def _on_one_node(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> Finding | None:
    placed = [pod for pod in pods if pod.node]
    crowd = next(crowds_of(scope.snapshot, placed), None)
    if not crowd or crowd.key != HOSTNAME or crowd.pods <= max(pdb.allowed, 1):
        return None
    _, node, count = crowd
    evidence = f"{count} of its {len(pods)} pods are on {node}, more than it allows to be disrupted"
    fix = scope.remedies.relief(placed, HOSTNAME, node)
    return Finding(Risk.BUDGET_ON_ONE_NODE, PDB.name, pdb, evidence, fix)
