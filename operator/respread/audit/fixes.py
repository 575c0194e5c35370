"""Fixes, as a command to paste and as a manifest for Git. They keep what is already there."""

import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from respread.api import POLICY
from respread.api.schema import API_VERSION
from respread.audit.finding import Fix
from respread.meta import HOSTNAME, Kind, Record
from respread.state import DaemonSet, Pod, Snapshot, Taint, Workload, kinds
from respread.state.nodes import Toleration
from respread.workloads import KINDS, adapter_for

_TEMPLATE = ("spec", "template", "spec")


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
    style: str = "merge",
) -> Fix:
    change: Any = value
    for key in reversed(path):
        change = {key: change}
    if manager:
        summary += f"; it is managed by {manager}, so a direct edit may be reverted"
    target = f"{kind.plural}.{kind.version}.{kind.group}/{subject.name}"
    if kind.group in ("apps", "policy"):
        target = f"{kind.name.lower()}/{subject.name}"
    command = kubectl("patch", target, "-n", subject.namespace, f"--type={style}", "-p", change)
    manifest = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {}} | change
    identity = {"name": subject.name, "namespace": subject.namespace}
    return Fix(summary, command, manifest | {"metadata": identity | manifest["metadata"]})


def add_spread_rule(workload: Workload, keys: Iterable[str], *, hard: bool) -> Fix:
    """Honouring taints leaves dead nodes out, so that a node failure keeps no replica Pending."""
    strictness = "DoNotSchedule" if hard else "ScheduleAnyway"
    rule = {"maxSkew": 1, "whenUnsatisfiable": strictness, "nodeTaintsPolicy": "Honor"}
    rule["labelSelector"] = workload.selector.to_json()
    if (adapter := adapter_for(workload.kind)).match_label_keys:
        rule["matchLabelKeys"] = adapter.match_label_keys
    effect = "which restarts the pods" if adapter.rolls_out else "for new pods"
    return patch(
        f"add a spread constraint, {effect}",
        KINDS[workload.kind],
        workload,
        (*_TEMPLATE, "topologySpreadConstraints"),
        [{"topologyKey": key} | rule for key in keys],
        workload.manager,
        style="strategic",
    )


def evict(pod: Pod, key: str, kind: str | None) -> Fix:
    """With a kind, a policy could do it too."""
    metadata = {"name": pod.name, "namespace": pod.namespace}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    post = kubectl("create", "--raw", f"{kinds.POD.path_of(pod)}/eviction", "-f", "-")
    command = f"echo {shlex.quote(json.dumps(eviction))} | {post}"
    summary = f"evict {pod.name}, so that it is scheduled anew"
    if not kind:
        return Fix(summary, command)
    keys = dict.fromkeys((key, HOSTNAME))
    spec = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": pod.namespace}},
        "spread": {"goals": [{"topologyKey": each} for each in keys], "workloads": [kind]},
    }
    policy = {"apiVersion": API_VERSION, "kind": POLICY.name}
    name = {"name": f"{pod.namespace}-{kind.lower()}s"}
    return Fix(
        f"{summary}; a policy does so whenever needed",
        command,
        {**policy, "metadata": name, "spec": spec},
    )


def balance_load(policy: str) -> Fix:
    if policy:
        return Fix(f"see why policy {policy} does not even it out", "respread plan")
    spec = {"namespaceSelector": {}, "mode": "Observe", "priority": -100, "spread": {"load": {}}}
    manifest = {"apiVersion": API_VERSION, "kind": POLICY.name, "metadata": {"name": "load"}}
    summary = "give a policy spread.load; this one only reports until its mode is Enforce"
    return Fix(summary, "", {**manifest, "spec": spec})


def tolerate(snapshot: Snapshot, daemon_set: DaemonSet, taints: Iterable[Taint]) -> Fix:
    wanted = {
        Toleration(t.key, "Equal" if t.value else "Exists", t.value, t.effect) for t in taints
    }

    def listing(present: Iterable[Toleration]) -> list[dict[str, object]]:
        every = dict.fromkeys((*present, *sorted(wanted, key=str)))
        return [toleration.to_json() for toleration in every]

    if daemon_set.pod_labels.get("kubevirt.io") != "virt-handler":
        path, value = (*_TEMPLATE, "tolerations"), listing(daemon_set.tolerations)
        return patch(
            "tolerate the taint", kinds.DAEMON_SET, daemon_set, path, value, daemon_set.manager
        )

    found = {
        each.kind: each for each in snapshot.installations if each.namespace == daemon_set.namespace
    }
    kubevirt = found.get(kinds.KUBEVIRT.name)
    is_managed = (kubevirt and kubevirt.managed) or daemon_set.manager == "hco-operator"
    kind, usual_name = (
        (kinds.HYPER_CONVERGED, "kubevirt-hyperconverged")
        if is_managed or kinds.HYPER_CONVERGED.name in found
        else (kinds.KUBEVIRT, "kubevirt")
    )
    summary = (
        f"tolerate the taint in the {kind.name} resource, as edits to the DaemonSet are reverted"
    )
    path = ("spec", "workloads", "nodePlacement", "tolerations")
    if source := found.get(kind.name):
        return patch(summary, kind, source, path, listing(source.tolerations))
    guess = Record(uid="", name=usual_name, namespace=daemon_set.namespace)
    present = (each for each in daemon_set.tolerations if each.key != "CriticalAddonsOnly")
    return patch(
        f"{summary}; it was not read, so check its name", kind, guess, path, listing(present)
    )
