"""Audit checks on nodes: no node is Ready, DaemonSet pods are missing or kept off by taints, VMs
and stateful pods are stuck on a node that is down, or requests are uneven."""

from collections.abc import Iterator
from itertools import filterfalse

from respread.api import POLICY, Gap, LoadGoal, WorkloadKind
from respread.api.schema import LabelSelector
from respread.api.v1alpha1.policy import Spread
from respread.audit import fixes
from respread.audit.finding import Finding, Fix, Risk
from respread.audit.scope import Scope
from respread.coverage import coverage_of, describe, gaps_of
from respread.messages import count_of
from respread.rebalance.planners.load.pools import Pool, pools_of, shares_of
from respread.rebalance.planners.load.reports import fraction
from respread.state import Node, Pod
from respread.state.kinds import DAEMON_SET, NODE, POD
from respread.state.nodes import OUT_OF_SERVICE, UNREACHABLE
from respread.state.pods import is_never_evicted
from respread.workloads import adapter_for
from respread.workloads.census import stranded_member
from respread.workloads.owners import is_node_agent

_EVERYWHERE = LabelSelector()


def coverage(scope: Scope) -> Iterator[Finding]:
    """Finds DaemonSets that lack a Ready pod on a node, or whose next pod a taint would keep off.

    If no policy's `coverage` selects a DaemonSet, only the second case is reported, and only for
    nodes where it has a pod now.
    """
    snapshot = scope.snapshot
    for daemon_set in snapshot.daemon_sets:
        covered = coverage_of(snapshot, daemon_set, scope.now)
        gaps = covered.gaps if covered else list(gaps_of(snapshot, daemon_set, _EVERYWHERE))
        for reason in Gap if covered else [Gap.WOULD_NOT_RETURN]:
            if not (own := [gap for gap in gaps if gap.reason == reason]):
                continue
            if reason == Gap.NO_READY_POD:
                command = fixes.kubectl("get", "pods", "-n", daemon_set.namespace, "-o", "wide")
                fix = Fix("find out why its pod does not start there", command)
            else:
                fix = fixes.tolerate(snapshot, daemon_set, (t for gap in gaps for t in gap.taints))
            still_runs = reason == Gap.WOULD_NOT_RETURN
            risk = Risk.AGENT_WOULD_NOT_RETURN if still_runs else Risk.AGENT_MISSING
            yield Finding(risk, DAEMON_SET.name, daemon_set, describe(own), fix)


def no_ready_node(scope: Scope) -> Iterator[Finding]:
    nodes = scope.snapshot.nodes
    if nodes and not scope.snapshot.node_index.ready:
        evidence = f"none of {count_of(len(nodes), 'node')} is Ready, so no pod can be placed"
        summary = "look for a common cause first, such as the network or expired certificates"
        fix = Fix(summary, fixes.kubectl("describe", "nodes"))
        first = min(nodes, key=lambda node: node.name)
        yield Finding(Risk.NO_READY_NODE, NODE.name, first, evidence, fix)


def stranded(scope: Scope) -> Iterator[Finding]:
    snapshot = scope.snapshot
    for node in snapshot.nodes_by_readiness[False]:
        for pod in filterfalse(is_node_agent, snapshot.pods_on[node.name]):
            if pod.node and (member := stranded_member(snapshot, pod)):
                has_a_name = adapter_for(member.kind).keeps_names
                owner = f"a replica of {member.owner.kind} {member.owner.name}"
                what = f"{member.kind} {member.name}" if has_a_name else owner
                evidence = f"{what} is stuck on {node.name}, which is not Ready"
                yield Finding(Risk.STRANDED, POD.name, pod, evidence, _release(node, member.kind))
            elif pod.uid in scope.workload_of and pod.node and is_never_evicted(pod):
                yield _tolerating(scope, pod)


def _tolerating(scope: Scope, pod: Pod) -> Finding:
    evidence = f"it is on {pod.node}, which is not Ready, and tolerates that for ever"
    audited = scope.workload_of[pod.uid]
    if (workload := audited.editable) and workload.kind == WorkloadKind.DEPLOYMENT:
        fix = fixes.tolerate_less(scope.snapshot, workload)
    else:
        key = UNREACHABLE[0].key
        fix = Fix(f"in {audited}, stop tolerating {key}, and then delete the pod")
    return Finding(Risk.STRANDED, POD.name, pod, evidence, fix)


def uneven_load(scope: Scope) -> Iterator[Finding]:
    """Finds uneven resource requests within each pool, the nodes that one policy balances.

    With no pool, all nodes are compared. A pool gets at most one finding, on its worst node. Pools
    that go by measured usage are skipped, and with -n so is the whole check.
    """
    snapshot = scope.snapshot
    all_nodes = sorted(snapshot.nodes, key=lambda node: node.name)
    everywhere = Pool(None, Spread(), LoadGoal(), all_nodes)
    for pool in (pools_of(snapshot) or [everywhere]) if not scope.namespace else ():
        shares = "" if pool.is_measured else shares_of(snapshot, pool, scope.now)
        if isinstance(shares, str) and shares and pool.record:
            evidence = f"the load of its pool cannot be judged: {shares}"
            fix = fixes.balance_load(pool.policy)
            yield Finding(Risk.UNEVEN_LOAD, POLICY.name, pool.record, evidence, fix)
        if isinstance(shares, str) or not shares.cost:
            continue
        name = max(shares.costs, key=shares.costs.__getitem__)
        worst = max(range(len(shares.bands)), key=lambda each: abs(shares.distance(each, name)))
        share, mean = (fraction(n) for n in (shares.of[worst][name], shares.bands[worst].mean))
        evidence = (
            f"{share:.0%} of its {shares.resources[worst]} is requested, against a mean of "
            f"{mean:.0%}; the tolerance of {pool.goal.tolerance} is exceeded on "
            f"{len(shares.costs)} of {len(shares.nodes)} nodes"
        )
        fix = fixes.balance_load(pool.policy)
        yield Finding(Risk.UNEVEN_LOAD, NODE.name, shares.nodes[name], evidence, fix)


def _release(node: Node, kind: str) -> Fix:
    summary = (
        f"first make sure that {node.name} is powered off, or the workload can run twice. Then run "
        f"`respread confirm-off {node.name}` if a policy has {kind} in failover.workloads. "
        "Otherwise set this taint, and remove it when the node is back"
    )
    taint = f"{OUT_OF_SERVICE.key}=nodeshutdown:NoExecute"
    return Fix(summary, fixes.kubectl("taint", "node", node.name, taint, "--overwrite"))
