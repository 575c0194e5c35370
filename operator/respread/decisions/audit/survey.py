"""Finds pods by selector without walking a namespace for each question."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from respread.model.pods import Pod
from respread.model.selectors import Selector
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload


class Survey:
    """A snapshot with the indexes that only an audit can afford."""

    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.snapshot, self.now = snapshot, now
        self._labelled: dict[tuple[str, str, str], list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            for key, value in pod.labels.items():
                self._labelled[pod.namespace, key, value].append(pod)

    @cached_property
    def workloads(self) -> list[tuple[Workload, list[Pod]]]:
        """Each with its replicas that have a node."""
        whole = (w for w in self.snapshot.workloads if not w.deployment and not w.deleting)
        return [(w, [pod for pod in self.snapshot.replicas_of(w) if pod.node]) for w in whole]

    def matching(self, namespace: str, selector: Selector) -> list[Pod]:
        """The live pods."""
        options: list[Iterable[Pod]] = [self.snapshot.pods_in[namespace]]
        if equalities := [r for r in selector.requirements if r.operator == "In"]:
            groups = (
                [self._labelled[namespace, r.key, v] for v in set(r.values)] for r in equalities
            )
            options = list(min(groups, key=lambda group: sum(map(len, group))))
        pods = (pod for option in options for pod in option)
        return [pod for pod in pods if pod.live and selector.matches(pod.labels)]
