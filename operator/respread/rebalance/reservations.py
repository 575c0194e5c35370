"""Whether a replacement has room, while other workloads' moves want room too."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from respread.api import PodMove, Unmet
from respread.decisions import Blocker
from respread.rebalance.methods.method import Method
from respread.scheduling import misfit
from respread.scheduling.simulation import Filter, Simulation
from respread.state import Node, Pod, Snapshot, Workload
from respread.workloads import ADAPTERS, replicas_of


@dataclass(frozen=True)
class Reservations:
    snapshot: Snapshot
    workload: Workload
    method: Method

    def misfit(self, victim: Pod) -> Filter:
        return misfit(*self._simulations(victim))

    def contention(self, victim: Pod) -> Callable[[Node], Blocker[Unmet] | None]:
        """For a node that the replacement fits on now, whether another move may need that room."""
        if not self.expected:
            return lambda node: None
        simulation = next(self._simulations(victim))
        alone, together = misfit(simulation), misfit(replace(simulation, expected=self.expected))

        def check(node: Node) -> Blocker[Unmet] | None:
            if not together(node) or alone(node):
                return None
            rival = next((pod for pod in self.expected if pod.node == node.name), self.expected[0])
            message = f"PodMove {rival.name} may need the same room on {node.name}; waiting for it"
            return Blocker(Unmet.WAITING_FOR_ROOM, message)

        return check

    def emptiest_first(self, nodes: Iterable[Node]) -> list[Node]:
        coming, pods_on = Counter(pod.node for pod in self.expected), self.snapshot.pods_on
        return sorted(nodes, key=lambda node: len(pods_on[node.name]) + coming[node.name])

    @cached_property
    def expected(self) -> list[Pod]:
        """The other moves' replacements, on each node where they may land."""
        return [pod for move in self._awaited for pod in self._arrivals(move)]

    @cached_property
    def _awaited(self) -> list[PodMove]:
        """The other moves whose replacement has no node yet."""
        unplaced = (m for m in self.snapshot.moves_with_slots() if not m.status.replacement)
        return [move for move in unplaced if move.spec.workload.uid != self.workload.uid]

    def _arrivals(self, move: PodMove) -> Iterator[Pod]:
        if not (workload := self.snapshot.workloads.get(move.spec.workload.uid)):
            return
        replicas, victim = replicas_of(self.snapshot, workload), move.spec.pod.uid
        others = [pod for pod in replicas if pod.uid != victim]
        if nominated := [pod for pod in others if pod.nominated_node and not pod.node]:
            yield from (
                structs.replace(p, name=move.path, node=p.nominated_node) for p in nominated
            )
        elif sum(bool(pod.node) for pod in others) < workload.wanted and (
            model := self.snapshot.pods.get(victim) or next(iter(replicas), None)
        ):
            pod = replacement_for(model, workload)
            for node in move.spec.destinations:
                yield structs.replace(pod, uid=move.uid, name=move.path, node=node, finished=False)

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
