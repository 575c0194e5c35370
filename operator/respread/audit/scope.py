"""The snapshot and helpers that all audit checks share."""

from datetime import datetime

from respread.audit.remedies import Remedies
from respread.audit.subjects import audited_workloads
from respread.meta import Selector
from respread.state import Pod, Snapshot
from respread.workloads.census import replicas_by_owner
from respread.workloads.quorums import quorums_in


class Scope:
    def __init__(self, snapshot: Snapshot, now: datetime, namespace: str | None) -> None:
        self.snapshot, self.now, self.namespace = snapshot, now, namespace
        self.replicas = replicas_by_owner(snapshot)
        self.workloads = sorted(
            audited_workloads(snapshot, self.replicas),
            key=lambda each: (each.subject.namespace, each.subject.name, each.kind, each.part),
        )
        self.workload_of = {pod.uid: each for each in self.workloads for pod in each.replicas}
        self.remedies = Remedies(snapshot, self.workload_of, now)
        self.quorums = [q for name in snapshot.pdbs_in for q in quorums_in(snapshot, name)]

    def covers(self, pod: Pod) -> bool:
        """False for a pod outside the namespace given with -n, which is read only for its room."""
        return self.namespace in (None, pod.namespace)

    def matching(self, namespace: str, selector: Selector) -> list[Pod]:
        """The namespace's pods that match the selector and are neither terminating nor finished."""
        return [pod for pod in self.snapshot.pods.matching(namespace, selector) if pod.live]
