"""Resolves a command's `KIND/NAME` argument, such as deploy/web, to an object and its pods."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from respread.messages import RespreadError, is_typo_of, some_of
from respread.meta import Owner
from respread.rebalance.candidate import GROUP_KIND
from respread.rebalance.membership import GroupKey, keys_around
from respread.state import Pod, Snapshot
from respread.state.kinds import VM, VMI

SHORT_NAMES = {
    "cj": "cronjob",
    "deploy": "deployment",
    "ds": "daemonset",
    "po": "pod",
    "rc": "replicationcontroller",
    "rs": "replicaset",
    "sts": "statefulset",
    "vm": "virtualmachine",
    "vms": "virtualmachine",
    "vmi": "virtualmachineinstance",
    "vmis": "virtualmachineinstance",
}
_DEEPEST = 4
"""How many owners above a pod are followed. In a cluster dump, the owners may form a cycle."""


class Subject(NamedTuple):
    kind: str
    namespace: str
    name: str
    uid: str
    pods: list[Pod]
    keys: list[str]
    """The keys of the workloads that the subject may be or belong to.

    The keys of `groupBy` groups come first, and then the UIDs of controllers.
    """


def find_subject(
    snapshot: Snapshot, reference: str, namespace: str | None, aliases: Mapping[str, str]
) -> Subject:
    """Finds the object that `KIND/NAME` refers to, with its pods.

    `aliases` maps the plurals and short names that the cluster knows to their kinds.
    """
    typed, _, name = reference.partition("/")
    if not typed or not name:
        raise RespreadError(f"expected KIND/NAME, such as deploy/web, and got {reference}")
    kind, _, group = typed.lower().partition(".")
    spellings = {kind, kind.removesuffix("s"), SHORT_NAMES.get(kind), aliases.get(kind)}
    found: dict[tuple[str, str], Subject] = {}
    of_vms = (each.namespace for each in (*snapshot.vms, *snapshot.vmis))
    for place in [namespace] if namespace else {*snapshot.pods_in, *snapshot.workloads_in, *of_vms}:
        for owner, pod in _owners_in(snapshot, place):
            own_group, _, version = owner.api_version.rpartition("/")
            in_group = f"{own_group}.".startswith(group) or group == f"{version}.{own_group}"
            is_meant = in_group and owner.kind.lower() in spellings
            if is_meant and owner.name == name:
                title = f"{owner.kind}.{own_group}".rstrip(".") + f" in {place}"
                new = Subject(owner.kind, place, name, owner.uid, [], [owner.uid])
                subject = found.setdefault((title, owner.uid), new)
                if pod:
                    subject.pods.append(pod)
                    subject.keys.extend(set(keys_around(snapshot, pod)) - set(subject.keys))
    if not found:
        where = f" in the namespace {namespace}" if namespace else ""
        known = {*SHORT_NAMES.values(), *aliases.values()}
        typos = (each for each in sorted(known) if each not in spellings and is_typo_of(kind, each))
        hint = next((f"; is the kind {typed} meant to be {each}?" for each in typos), "")
        raise RespreadError(f"found no {reference}{where}, and no pod of it{hint}")
    if len(titles := {title for title, _ in found}) > 1:
        raise RespreadError(f"{reference} may be {some_of(titles)}; give -n, or Kind.group")
    subject = max(found.values(), key=lambda each: sum(pod.live for pod in each.pods))
    subject.keys.sort(key=lambda key: not GroupKey.parse(key))
    return subject


def owner_versions(snapshot: Snapshot, namespace: str) -> set[str]:
    return {owner.api_version for owner, _ in _owners_in(snapshot, namespace)} - {""}


def _owners_in(snapshot: Snapshot, namespace: str) -> Iterator[tuple[Owner, Pod | None]]:
    """Yields (owner, pod) for each pod of the namespace and each owner in the chain above it.

    The pod itself and its `groupBy` groups count as owners. Every workload and VM is also yielded
    once with None, so that one with no pod can be found.
    """
    for pod in snapshot.pods_in[namespace]:
        yield _as_owner("v1", "Pod", pod.name, pod.uid), pod
        owner = pod.owner
        for _ in range(_DEEPEST):
            if not owner:
                break
            yield owner, pod
            known = snapshot.workloads.get(owner.uid) or snapshot.vmis.get(owner.uid)
            part = known or snapshot.vms.get(owner.uid)
            owner = part.controller if part else None
        for group in filter(None, map(GroupKey.parse, keys_around(snapshot, pod))):
            yield _as_owner("", GROUP_KIND, group.name, group.uid), pod
    for workload in snapshot.workloads_in[namespace]:
        yield _as_owner("apps/v1", workload.kind, workload.name, workload.uid), None
    for kind, table in ((VM, snapshot.vms), (VMI, snapshot.vmis)):
        for each in (each for each in table if each.namespace == namespace):
            yield _as_owner(kind.api_version, kind.name, each.name, each.uid), None


def _as_owner(api_version: str, kind: str, name: str, uid: str) -> Owner:
    return Owner(api_version=api_version, kind=kind, name=name, uid=uid)
