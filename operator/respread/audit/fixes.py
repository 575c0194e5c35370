"""Builds the fixes that the audit suggests, as a command to paste, a manifest for Git, or both.

A patch that adds to a list, such as tolerations, repeats the existing entries, so none is lost.
"""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from msgspec import structs

from respread.api import POLICY, WorkloadKind
from respread.api.schema import API_VERSION
from respread.audit.finding import Fix, Step
from respread.messages import some_of
from respread.meta import Kind, Record
from respread.state import DaemonSet, Pod, Snapshot, Taint, Workload, kinds
from respread.state.nodes import UNREACHABLE, Toleration
from respread.workloads import KINDS, adapter_for

_TEMPLATE = ("spec", "template", "spec")
_STATUS_LAG_SECONDS = 2


def kubectl(*arguments: object) -> str:
    words = (each if isinstance(each, str) else json.dumps(each) for each in arguments)
    return shlex.join(["kubectl", *words])


def patch(
    summary: str,
    kind: Kind[Any],
    subject: Record,
    path: Sequence[str],
    value: object,
    manager: str | None = None,
) -> Fix:
    change: Any = value
    for key in reversed(path):
        change = {key: change}
    if manager:
        summary += f"; it is managed by {manager}, so a direct edit may be reverted"
    target = f"{kind.plural}.{kind.version}.{kind.group}/{subject.name}"
    if kind.group in ("apps", "policy"):
        target = f"{kind.name.lower()}/{subject.name}"
    command = kubectl("patch", target, "-n", subject.namespace, "--type=merge", "-p", change)
    manifest = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {}} | change
    identity = {"name": subject.name, "namespace": subject.namespace}
    return Fix(summary, command, manifest | {"metadata": identity | manifest["metadata"]})


def with_pending_pods_renewed(fix: Fix, workload: Workload) -> Fix:
    """Extends the fix's command so that it also deletes the workload's unscheduled pods.

    Their replacements are scheduled at once. A pod that only another pod's anti-affinity kept off a
    node might otherwise not be retried for minutes.
    """
    labels = ",".join(f"{key}={value}" for key, value in workload.template.labels.items())
    where = "-n", workload.namespace, "-l", labels, "--field-selector=spec.nodeName="
    steps = fix.command, f"sleep {_STATUS_LAG_SECONDS}", kubectl("delete", "pods", *where)
    return structs.replace(fix, command=" && ".join(steps))


def awaitable_workload(snapshot: Snapshot, pod: Pod) -> Workload | None:
    """The pod's workload, if `kubectl rollout status` can wait until its replicas are back."""
    workload = snapshot.workload_over(pod)
    return workload if workload and adapter_for(workload.kind).rolls_out else None


def evict(snapshot: Snapshot, pods: Sequence[Pod], spread: dict[str, object]) -> Fix:
    """A fix whose command evicts the pods one at a time.

    If a PlacementPolicy with this `spread` could move them instead, the fix's manifest is one.
    """
    pod, steps = pods[0], [_eviction(snapshot, pods[0])]
    for earlier, each in pairwise(pods):
        steps += [*_until_replaced(snapshot, earlier), _eviction(snapshot, each)]
    command, names = " && ".join(steps), some_of(each.name for each in pods)
    summary = f"evict {names}, so that {'they are' if pods[1:] else 'it is'} scheduled anew"
    workload = snapshot.workload_over(pod)
    if not workload or (workload.controller and workload.kind == WorkloadKind.REPLICA_SET):
        return Fix(summary, command, step=Step.EVICT)
    kind = workload.kind
    spec = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": pod.namespace}},
        "spread": {**spread, "workloads": [kind]},
    }
    policy = {"apiVersion": API_VERSION, "kind": POLICY.name}
    name = {"name": f"{pod.namespace}-{kind.lower()}s"}
    manifest: dict[str, object] = {**policy, "metadata": name, "spec": spec}
    return Fix(f"{summary}; a policy would do this automatically", command, manifest, Step.EVICT)


def _eviction(snapshot: Snapshot, pod: Pod) -> str:
    metadata = {"name": pod.name, "namespace": pod.namespace}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    post = kubectl("create", "--raw", f"{kinds.POD.path_of(pod)}/eviction", "-f", "-")
    once = f"echo {shlex.quote(json.dumps(eviction))} | {post}"
    # A PodDisruptionBudget's status lags a moment behind a change of its spec or of its pods.
    return f"sleep {_STATUS_LAG_SECONDS} && {once}" if snapshot.pdbs_over(pod) else once


def _until_replaced(snapshot: Snapshot, pod: Pod) -> Iterator[str]:
    where = "-n", pod.namespace, "--timeout=10m"
    if workload := awaitable_workload(snapshot, pod):
        # Without a pause, `rollout status` could read the status from before the eviction.
        yield f"sleep {_STATUS_LAG_SECONDS}"
        yield kubectl("rollout", "status", f"{workload.kind.lower()}/{workload.name}", *where)


def balance_load(policy: str) -> Fix:
    if policy:
        return Fix(f"see why policy {policy} does not balance the load", "respread plan")
    spec = {"namespaceSelector": {}, "mode": "Observe", "priority": -100, "spread": {"load": {}}}
    manifest = {"apiVersion": API_VERSION, "kind": POLICY.name, "metadata": {"name": "load"}}
    summary = "set spread.load in a policy; the one below only reports until its mode is Enforce"
    return Fix(summary, "", {**manifest, "spec": spec})


def tolerate_less(snapshot: Snapshot, workload: Workload) -> Fix:
    """Replaces the tolerations that cover a dead node with ones for the taints that they cover on
    the other nodes now. The API server then adds its default of five minutes."""
    had = workload.template.needs.node_rules.tolerations
    wide = [t for t in had if t.toleration_seconds is None and any(map(t.tolerates, UNREACHABLE))]
    taints = {taint for node in snapshot.nodes for taint in node.taints if not taint.is_temporary}
    narrow = {
        Toleration(taint.key, "Exists", effect=taint.effect)
        for taint in taints
        if any(each.tolerates(taint) for each in wide)
    }
    kept = (*(each for each in had if each not in wide), *sorted(narrow, key=str))
    summary = "tolerate only the taints that the nodes have now, which restarts the pods"
    path, value = (*_TEMPLATE, "tolerations"), [each.to_json() for each in dict.fromkeys(kept)]
    return patch(summary, KINDS[workload.kind], workload, path, value, workload.manager)


def tolerate(snapshot: Snapshot, daemon_set: DaemonSet, taints: Iterable[Taint]) -> Fix:
    wanted = {
        Toleration(t.key, "Equal" if t.value else "Exists", t.value, t.effect) for t in taints
    }

    def listing(present: Iterable[Toleration]) -> list[dict[str, object]]:
        every = dict.fromkeys((*present, *sorted(wanted, key=str)))
        return [toleration.to_json() for toleration in every]

    if daemon_set.pod_labels.get("kubevirt.io") != "virt-handler":
        own, value = (*_TEMPLATE, "tolerations"), listing(daemon_set.tolerations)
        summary = "tolerate the taint"
        return patch(summary, kinds.DAEMON_SET, daemon_set, own, value, daemon_set.manager)

    beside = (each for each in snapshot.installations if each.namespace == daemon_set.namespace)
    found = {each.kind: each for each in beside}
    kubevirt = found.get(kinds.KUBEVIRT.name)
    is_managed = (kubevirt and kubevirt.managed) or daemon_set.manager == "hco-operator"
    kind, usual_name = kinds.KUBEVIRT, "kubevirt"
    if is_managed or kinds.HYPER_CONVERGED.name in found:
        kind, usual_name = kinds.HYPER_CONVERGED, "kubevirt-hyperconverged"
    summary = (
        f"tolerate the taint in the {kind.name} resource, as edits to the DaemonSet are reverted"
    )
    path: Sequence[str] = ("spec", "workloads", "nodePlacement", "tolerations")
    if source := found.get(kind.name):
        if source.is_v1:
            kind = kinds.HYPER_CONVERGED_V1
            path = ("spec", "deployment", "nodePlacements", "workload", "tolerations")
        return patch(summary, kind, source, path, listing(source.tolerations))
    guess = Record(uid="", name=usual_name, namespace=daemon_set.namespace)
    present = (each for each in daemon_set.tolerations if each.key != "CriticalAddonsOnly")
    summary += "; that resource was not read, so check its name in the command"
    return patch(summary, kind, guess, path, listing(present))
