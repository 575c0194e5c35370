"""Lists the workloads to audit, including those of custom controllers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from respread.api import WorkloadKind
from respread.audit.finding import Finding, Fix, Risk
from respread.meta import Owner, Record
from respread.state import Pod, Snapshot, Workload
from respread.state.pods import newest_of
from respread.workloads import replicas_of


class Audited(NamedTuple):
    """A workload to audit. Findings name the object that a person would edit: the workload, or the
    object that controls it, such as an operator's custom resource."""

    kind: str
    subject: Record
    replicas: list[Pod]
    source: Workload | None
    """The object with the pod template, if it is of a kind that Respread reads."""
    editable: Workload | None = None
    """The same as `source`, or None if another object controls it and would revert an edit."""
    part: str = ""
    """A prefix for the evidence, such as `StatefulSet db: `, if findings name the workload's
    controller. That controller may own several workloads."""

    @property
    def pods(self) -> list[Pod]:
        """The replicas that are bound to a node."""
        return [pod for pod in self.replicas if pod.node]

    @property
    def key(self) -> tuple[str, str]:
        return self.subject.uid, self.part

    def __str__(self) -> str:
        return f"{self.kind} {self.subject.name}"

    def finding(self, risk: Risk, evidence: str, fix: Fix) -> Finding:
        return Finding(risk, self.kind, self.subject, f"{self.part}{evidence}", fix)


def audited_workloads(snapshot: Snapshot, by_owner: Mapping[Owner, list[Pod]]) -> Iterator[Audited]:
    for each in snapshot.workloads:
        is_part = each.kind == WorkloadKind.REPLICA_SET and each.controller
        if not is_part and not each.deleting:
            yield _known(each, replicas_of(snapshot, each))
    for owner, pods in by_owner.items():
        if not snapshot.workloads.get(owner.uid):
            subject = Record(uid=owner.uid, name=owner.name, namespace=pods[0].namespace)
            parent = newest_of(pods).owner
            template = snapshot.workloads.get(parent.uid) if parent else None
            yield Audited(owner.kind, subject, pods, template)


def _known(workload: Workload, pods: list[Pod]) -> Audited:
    if not (owner := workload.controller):
        return Audited(workload.kind, workload, pods, workload, workload)
    subject = Record(
        uid=owner.uid,
        name=owner.name,
        namespace=workload.namespace,
        audit_ignore=workload.audit_ignore,
    )
    return Audited(owner.kind, subject, pods, workload, part=f"{workload.kind} {workload.name}: ")
