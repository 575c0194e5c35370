"""Whether a replacement has room, while other workloads' moves want room too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from respread.api import PodMove, Unmet
from respread.decisions import Blocker
from respread.rebalance.methods.method import Method
from respread.scheduling import misfit
from respread.scheduling.simulation import Filter, Simulation
from respread.state import Pod, Snapshot, Workload
from respread.workloads import ADAPTERS, replicas_of


@dataclass(frozen=True)
class Reservations:
    snapshot: Snapshot
    workload: Workload
    method: Method

    def misfit(self, victim: Pod) -> Filter:
        return misfit(*self._simulations(victim))

    def contended(self, victim: Pod) -> Blocker[Unmet] | None:
        """The scheduler picks the node and the order, so two moves must not want the same room."""
        expected = [pod for move in self._awaited for pod in self._arrivals(move)]
        if not expected:
            return None
        simulation = next(self._simulations(victim))
        alone, together = misfit(simulation), misfit(replace(simulation, expected=expected))
        for name, move_name in {pod.node: pod.name for pod in expected}.items():
            node = self.snapshot.nodes.named(name)
            if node and together(node) and not alone(node):
                message = f"PodMove {move_name} may need the same room on {name}; waiting for it"
                return Blocker(Unmet.WAITING_FOR_ROOM, message)
        return None

    @cached_property
    def _awaited(self) -> list[PodMove]:
        """The other moves whose replacement has no node yet."""
        unplaced = (m for m in self.snapshot.moves_with_slots() if not m.status.replacement)
        return [move for move in unplaced if move.spec.workload.uid != self.workload.uid]

    def _arrivals(self, move: PodMove) -> Iterator[Pod]:
        workload = self.snapshot.workloads.get(move.spec.workload.uid)
        victim = self.snapshot.pods.get(move.spec.pod.uid)
        if workload and (model := victim or next(iter(replicas_of(self.snapshot, workload)), None)):
            pod = replacement_for(model, workload)
            name = f"{move.namespace}/{move.name}"
            for node in move.spec.destinations:
                yield structs.replace(pod, uid=move.uid, name=name, node=node, finished=False)

    def _simulations(self, victim: Pod) -> Iterator[Simulation]:
        victims = {victim.uid, *(move.spec.pod.uid for move in self._awaited)}
        pod = replacement_for(victim, self.workload)
        plain = Simulation(self.snapshot, pod, is_leaving=lambda p: p.deleting or p.uid in victims)
        yield (simulation := self.method.simulate(plain, victim))
        if not ADAPTERS[self.workload.kind].rolls_out:
            # Its template may have changed since the pod was made.
            template = self.workload.template
            as_written = {part: getattr(template, part) for part in ("labels", "needs", "claims")}
            yield replace(simulation, pod=structs.replace(victim, **as_written))


def replacement_for(pod: Pod, workload: Workload) -> Pod:
    """The pod as it was admitted, with the larger of its own and the template's requests."""
    requests = dict(workload.template.needs.requests)
    for resource, amount in pod.needs.requests:
        requests[resource] = max(amount, requests.get(resource, 0))
    needs = structs.replace(pod.needs, requests=tuple(sorted(requests.items())))
    return structs.replace(pod, needs=needs)
