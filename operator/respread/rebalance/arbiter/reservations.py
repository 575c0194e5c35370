"""Checks whether a replacement pod fits on a node, allowing for the pods that other workloads'
PodMoves are about to put there."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from respread.api import PodMove, Unmet
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.rebalance.methods.method import Method
from respread.scheduling import Placer, misfit
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.state.workloads import Template
from respread.workloads import adapter_for, replicas_of, template_of, workload_of
from respread.workloads.launchers import launchers_beside


@dataclass(frozen=True)
class Reservations:
    candidate: Candidate
    method: Method

    @property
    def snapshot(self) -> Snapshot:
        return self.candidate.snapshot

    def fit(self, victim: Pod, among: NodeSet = -1) -> Placer:
        return Placer(*self._simulations(victim), among=among)

    def contention(self, victim: Pod) -> Callable[[Node], Blocker[Unmet] | None]:
        """Returns a check that says, for a node where the new pod fits now, whether another move
        may need the same room."""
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

    def emptiest_first(self, nodes: NodeSet) -> list[NodeSet]:
        """Splits the nodes into sets with equal pod counts, the emptiest first.

        The pods that other PodMoves may bring count too.
        """
        index, levels = self.snapshot.node_index, defaultdict[int, NodeSet](int)
        coming = Counter(pod.node for pod in self.expected)
        for name, count in coming.items():
            levels[len(self.snapshot.pods_on[name]) + count] |= nodes & index.named(name)
        others = nodes & ~union(levels.values())
        for count, alike in self.snapshot.free_capacity.by_pod_count.items():
            levels[count] |= others & alike
        return [levels[count] for count in sorted(levels) if levels[count]]

    @cached_property
    def expected(self) -> list[Pod]:
        """Stand-ins for the pods that other workloads' PodMoves are about to create.

        A replacement has one stand-in on each node where it may land.
        """
        return [pod for move in self._awaited for pod in self._arrivals(move)]

    @cached_property
    def _awaited(self) -> list[PodMove]:
        """The PodMoves of other workloads whose replacement has no node yet."""
        unplaced = (m for m in self.snapshot.moves_with_slots() if not m.status.replacement)
        own = {part.workload.uid for part in self.candidate.parts}
        return [move for move in unplaced if move.spec.workload.uid not in own]

    def _arrivals(self, move: PodMove) -> Iterator[Pod]:
        snapshot, victim = self.snapshot, move.spec.pod.uid
        if not (workload := workload_of(snapshot, move.spec.workload.uid)):
            return
        replicas = replicas_of(snapshot, workload)
        others = [pod for pod in replicas if pod.uid != victim]
        if nominated := [pod for pod in others if pod.nominated_node and not pod.node]:
            for each in nominated:
                yield structs.replace(each, name=move.path, node=each.nominated_node)
            return
        own = next((pod for pod in replicas if pod.uid == victim), None)
        model = own or snapshot.pods.get(victim) or next(iter(replicas), None)
        if model and sum(bool(pod.node) for pod in others) < workload.wanted:
            pod = replacement_for(model, template_of(snapshot, workload, model))
            taken = {target.node for target in launchers_beside(snapshot, model)}
            for node in (each for each in move.spec.destinations if each not in taken):
                yield structs.replace(pod, uid=move.uid, name=move.path, node=node, finished=False)

    def _simulations(self, victim: Pod) -> Iterator[Simulation]:
        victims = {victim.uid, *(move.spec.pod.uid for move in self._awaited)}
        template = self.candidate.template_for(victim)
        pod = replacement_for(victim, template)
        plain = Simulation(self.snapshot, pod, is_leaving=lambda p: p.deleting or p.uid in victims)
        yield (simulation := self.method.simulate(plain, victim))
        rolls_out = adapter_for(self.candidate.part_with(victim).workload.kind).rolls_out
        if not rolls_out and template != Template.like(victim):
            # Its template may have changed since the pod was made.
            as_written = {part: getattr(template, part) for part in ("labels", "needs", "claims")}
            yield replace(simulation, pod=structs.replace(victim, **as_written))


def replacement_for(pod: Pod, template: Template) -> Pod:
    """Predicts the replacement: a copy of `pod` in which each resource request is the larger of the
    pod's and the template's."""
    requests = dict(template.needs.requests)
    for resource, amount in pod.needs.requests:
        requests[resource] = max(amount, requests.get(resource, 0))
    needs = structs.replace(pod.needs, requests=tuple(sorted(requests.items())))
    return structs.replace(pod, needs=needs)
