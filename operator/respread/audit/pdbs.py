"""Checks on PodDisruptionBudgets."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import structs

from respread.audit import fixes
from respread.audit.crowds import crowds_of
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Scope
from respread.messages import count_of, some_of
from respread.meta import HOSTNAME, Selector
from respread.meta.selectors import Requirement
from respread.state import Pod
from respread.state.kinds import PDB
from respread.state.pod_selectors import PodDisruptionBudget
from respread.workloads.census import is_read
from respread.workloads.owners import top_owner

_NO_REPLICA_COUNT = ("Job", "DaemonSet")
_STRAY_LABELS = ("batch.kubernetes.io/job-name", "job-name", "pod-template-generation")
"""The labels that Kubernetes gives only to the pods of Jobs, or of DaemonSets."""
_UNOWNED = "none of them has a controller"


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
        closed = _cannot_count(scope, pdb, pods)
        closed = closed or (None if is_guard else _allows_nothing(scope, pdb, pods))
        if closed and overlap:  # A budget that is deleted cannot be patched.
            closed = structs.replace(closed, fix=overlap.fix)
        yield from filter(None, (overlap, closed, _on_one_node(scope, pdb, pods)))


def _is_a_guard(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> bool:
    """Whether this PodDisruptionBudget seems meant to block the eviction of one pod, such as a
    database's primary.

    It must select exactly one pod. That pod's controller is of a kind that Respread does not read,
    whatever the pod's restartPolicy. Or the PodDisruptionBudget has an owner, or the workload has
    other replicas.
    """
    if len(pods) != 1 or not (owner := top_owner(scope.snapshot, pods[0])):
        return False
    has_siblings = len(scope.replicas.get(owner, ())) > 1
    return bool(pdb.owner) or not is_read(pods[0].owner or owner) or has_siblings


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


def _cannot_count(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> Finding | None:
    """With maxUnavailable or a percentage, Kubernetes asks each pod's controller for its replica
    count. If one has none, or no pod has a controller, no pod of the budget can be evicted."""
    every = scope.snapshot.pods.matching(pdb.namespace, pdb.selector)  # Finished pods count too.
    strays = [pod for pod in every if pod.owner and pod.owner.kind in _NO_REPLICA_COUNT]
    is_unowned = bool(every) and not any(pod.owner or pod.detached_from for pod in every)
    if not pdb.needs_scale or not (strays or is_unowned or pdb.sync_failure):
        return None
    owners = some_of({f"{pod.owner.kind} {pod.owner.name}" for pod in strays if pod.owner})
    why = f"it selects pods of {owners}, which has no replica count" if strays else pdb.sync_failure
    evidence = f"Kubernetes cannot count its pods, so a drain will hang: {why or _UNOWNED}"
    own = [pod for pod in pods if pod not in strays]
    marks = (key for key in _STRAY_LABELS if all(key in pod.labels for pod in strays))
    mark = next((key for key in marks if not any(key in pod.labels for pod in own)), None)
    if pdb.owner:
        fix = Fix(f"in {pdb.owner.kind} {pdb.owner.name}, use a whole number for minAvailable")
    elif strays and own and mark:
        narrower = (pdb.selector & Selector((Requirement(mark, "DoesNotExist"),))).to_json()
        selector = {"selector": {"matchLabels": None} | narrower}
        fix = fixes.patch("leave those pods out", PDB, pdb, ["spec"], selector, pdb.manager)
    else:
        summary = "use a whole number, which needs no replica count"
        fix = fixes.patch(summary, PDB, pdb, ["spec"], _all_but_one(own or pods), pdb.manager)
    return Finding(Risk.BUDGET_CANNOT_COUNT, PDB.name, pdb, evidence, fix)


def _all_but_one(pods: list[Pod]) -> dict[str, int | None]:
    return {"minAvailable": max(len(pods) - 1, 0), "maxUnavailable": None}


def _allows_nothing(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> Finding | None:
    if not pods or not pdb.current or pdb.allowed > 0:
        return None
    evidence = f"it allows no disruption of its {count_of(len(pods), 'pod')}, so a drain will hang"
    if unready := [pod.name for pod in pods if not pod.ready_since]:
        command = fixes.kubectl("describe", f"pod/{min(unready)}", "-n", pdb.namespace)
        fix = Fix(f"repair what is not Ready: {some_of(unready)}", command)
    elif owner := pdb.owner:
        fix = Fix(f"in {owner.kind} {owner.name}, allow one disruption or add a replica")
    else:
        every = scope.snapshot.pods.matching(pdb.namespace, pdb.selector)
        can_count = all(pod.owner and is_read(pod.owner) for pod in every)
        limits = {"minAvailable": None, "maxUnavailable": 1} if can_count else _all_but_one(pods)
        summary = "allow one disruption, or add a replica"
        fix = fixes.patch(summary, PDB, pdb, ["spec"], limits, pdb.manager)
    return Finding(Risk.BUDGET_ALLOWS_NOTHING, PDB.name, pdb, evidence, fix)


def _on_one_node(scope: Scope, pdb: PodDisruptionBudget, pods: list[Pod]) -> Finding | None:
    placed = [pod for pod in pods if pod.node]
    quorum = next((each for each in scope.quorums if each.pdb is pdb), None)
    if quorum and placed and len(scope.snapshot.nodes) > 1:  # Its members may be pinned.
        node, count = max(sorted(Counter(p.node for p in placed).items()), key=lambda each: each[1])
        if count < 2 or quorum.can_lose(pod for pod in quorum.members if pod.node == node):
            return None
    else:
        crowd = next(crowds_of(scope.snapshot, placed), None)
        if not crowd or crowd.key != HOSTNAME or crowd.pods <= max(pdb.allowed, 1):
            return None
        _, node, count = crowd
    evidence = f"{count} of its {len(pods)} pods are on {node}, more than it allows to be disrupted"
    fix = scope.remedies.relief(placed, HOSTNAME, node)
    return Finding(Risk.BUDGET_ON_ONE_NODE, PDB.name, pdb, evidence, fix)
