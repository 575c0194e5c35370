"""The snapshot and helpers that all audit checks share."""

from datetime import datetime

from respread.audit.remedies import Remedies
from respread.audit.subjects import audited_workloads
from respread.meta import Selector
from respread.state import Pod, Snapshot
from respread.workloads.census import replicas_by_owner


class Scope:
    def __init__(self, snapshot: Snapshot, now: datetime, is_whole: bool) -> None:
        self.snapshot, self.now, self.is_whole = snapshot, now, is_whole
        self.replicas = replicas_by_owner(snapshot)
        self.workloads = sorted(
            audited_workloads(snapshot, self.replicas),
            key=lambda each: (each.subject.namespace, each.subject.name, each.kind, each.part),
        )
        self.remedies = Remedies(snapshot, self.workloads, now)

    def matching(self, namespace: str, selector: Selector) -> list[Pod]:
        """The namespace's pods that match the selector and are neither terminating nor finished."""
        return [pod for pod in self.snapshot.pods.matching(namespace, selector) if pod.live]
