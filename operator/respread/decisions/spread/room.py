"""Whether a replacement has room, while other workloads' moves want room too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from respread.decisions.fit.filters import misfit
from respread.decisions.fit.trial import Filter, Trial
from respread.decisions.spread.case import Obstacle
from respread.model.podmove import PodMove
from respread.model.pods import Pod
from respread.model.policy_spec import Method
from respread.model.reasons import Unmet
from respread.model.snapshot import Snapshot
from respread.model.workloads import Workload, WorkloadKind


@dataclass(frozen=True)
class Room:
    snapshot: Snapshot
    workload: Workload
    method: Method

    def misfit(self, victim: Pod) -> Filter:
        return misfit(*self._trials(victim))

    def contended(self, victim: Pod) -> Obstacle | None:
        """The scheduler picks the node and the order, so two moves must not want the same room."""
        expected = [pod for move in self._awaited for pod in self._arrivals(move)]
        if not expected:
            return None
        trial = next(self._trials(victim))
        alone, together = misfit(trial), misfit(replace(trial, expected=expected))
        for name, move_name in {pod.node: pod.name for pod in expected}.items():
            node = self.snapshot.nodes.named(name)
            if node and together(node) and not alone(node):
                message = f"PodMove {move_name} may need the same room on {name}; waiting for it"
                return Obstacle(Unmet.WAITING_FOR_ROOM, message)
        return None

    @cached_property
    def _awaited(self) -> list[PodMove]:
        """The other moves whose replacement has no node yet."""
        return [
            move
            for move in self.snapshot.moves_with_slots()
            if move.spec.workload.uid != self.workload.uid and not move.status.replacement
        ]

    def _arrivals(self, move: PodMove) -> Iterator[Pod]:
        workload = self.snapshot.workloads.get(move.spec.workload.uid)
        victim = self.snapshot.pods.get(move.spec.pod.uid)
        if workload and (model := victim or next(iter(self.snapshot.replicas_of(workload)), None)):
            pod = replacement_for(model, workload)
            name = f"{move.namespace}/{move.name}"
            for node in move.spec.destinations:
                yield structs.replace(pod, uid=move.uid, name=name, node=node, finished=False)

    def _trials(self, victim: Pod) -> Iterator[Trial]:
        victims = {victim.uid, *(move.spec.pod.uid for move in self._awaited)}
        pod = replacement_for(victim, self.workload)
        trial = Trial(self.snapshot, pod, is_leaving=lambda p: p.terminating or p.uid in victims)
        if self.method == Method.SURGE:  # As a pod of its own, it finds the old one still there.
            trial = replace(
                trial, pod=structs.replace(pod, uid=""), relabelled=victim.as_released()
            )
        yield trial
        if self.workload.kind == WorkloadKind.REPLICA_SET:
            # It has no revisions, so its template may have changed since the pod was made.
            template = self.workload.template
            as_written = {
                "labels": template.labels,
                "needs": template.needs,
                "claims": template.claims,
            }
            yield replace(trial, pod=structs.replace(victim, **as_written))


def replacement_for(pod: Pod, workload: Workload) -> Pod:
    """The pod as it was admitted, with the larger of its own and the template's requests."""
    requests = dict(workload.template.needs.requests)
    for resource, amount in pod.needs.requests:
        requests[resource] = max(amount, requests.get(resource, 0))
    needs = structs.replace(pod.needs, requests=tuple(sorted(requests.items())))
    return structs.replace(pod, needs=needs)
