"""Simulates how the scheduler would reschedule the pods of failed nodes, one by one."""

from bisect import insort
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from respread.messages import count_of, some_of
from respread.scheduling import Placer, unjudgeable
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.state.pod_table import requested_by
from respread.state.pods import is_never_evicted
from respread.survival.capacity import Capacity, vacancy_of
from respread.survival.stranding import waiting_member
from respread.workloads.launchers import as_restarted
from respread.workloads.owners import is_node_agent

_NEW = "+"
"""The prefix that makes a new pod's UID from the old pod's, since both exist at once."""


class Unplaced(NamedTuple):
    pod: Pod
    why: str
    short: tuple[str, ...] = ()
    """The resources that are lacking on the nodes which pass every other filter."""
    is_certain: bool = True


class Rescheduler:
    def __init__(self, capacity: Capacity, nodes: Collection[Node], hit: Sequence[Pod]) -> None:
        self._capacity, self._snapshot, index = capacity, capacity.snapshot, capacity.index
        self._hit = [pod for pod in hit if not is_node_agent(pod)]
        self._down = union(index.named(node.name) for node in nodes)
        self._evicted = [pod for pod in hit if not is_never_evicted(pod)]
        self._what_if = self._snapshot.what_if(capacity.room)
        self._survivors = capacity.usable & ~self._down
        self._vacancies = list(capacity.vacancies)
        self._queue = deque[Pod]()
        self._originals: dict[str, Pod] = {}
        self._unplaced: dict[str, Unplaced] = {}
        self._landed = 0
        self.landings: dict[str, str] = {}

    @property
    def unplaced(self) -> list[Unplaced]:
        return sorted(self._unplaced.values(), key=lambda each: (each.pod.namespace, each.pod.name))

    def steps(self) -> Iterator[None]:
        """Reschedules the pods in the simulation, yielding after each.

        VMs and stateful pods whose replacement waits for the old pod come last, as if failover had
        force-deleted them.
        """
        stranded = {p.uid: p for p in self._hit if waiting_member(self._snapshot, p)}
        for pod in self._evicted:
            self._what_if.put(structs.replace(pod, deleting=True))
            yield
        evicted = (p for p in self._hit if not is_never_evicted(p) and p.uid not in stranded)
        yield from self._place_all(list(evicted))
        for pod in stranded.values():
            self._what_if.remove(pod)
        yield from self._place_all(list(stranded.values()))

    def _place_all(self, pods: list[Pod]) -> Iterator[None]:
        """Places the pods in rounds, highest priority first.

        An unplaced pod with a required pod affinity is tried again after each round that placed a
        pod, unless it lacked resources.
        """
        while pods:
            self._queue.extend(sorted(pods, key=lambda pod: -pod.needs.priority))
            landed = self._landed
            while self._queue:
                self._place(self._queue.popleft())
                yield
            waiting = (each.pod for each in self._unplaced.values() if not each.short)
            has_news = self._landed > landed
            pods = [pod for pod in waiting if has_news and pod.needs.affinity]
            pods = [pod for pod in pods if pod.uid not in self.landings]

    def _place(self, old: Pod) -> None:
        if not old.owner:
            self._unplaced[old.uid] = Unplaced(old, "it has no controller to replace it")
            return
        uid = f"{old.uid}{_NEW}{len(self._originals)}"
        pod = structs.replace(as_restarted(self._snapshot, old), uid=uid, nominated_node="")
        self._originals[uid] = old
        simulation = Simulation(self._what_if, pod, unreachable=self._down)
        found = self._find_node(simulation, old)
        if isinstance(found, Unplaced):
            self._unplaced[old.uid] = found
        else:
            self._unplaced.pop(old.uid, None)
            self._land(structs.replace(pod, node=found.name), found)
            self.landings[old.uid] = found.name
        if doubt := _doubt_about(self._snapshot, old, found if isinstance(found, Node) else None):
            why = f"whether it fits elsewhere is unknown, because {doubt}"
            self._unplaced[old.uid] = Unplaced(old, why, is_certain=False)

    def _find_node(self, simulation: Simulation, old: Pod) -> Node | Unplaced:
        placer = Placer(simulation, among=self._survivors)
        allowed = placer.allowed
        if node := next(placer.nodes(each.own for each in self._vacancies), None):
            return node
        needs, room = simulation.pod.needs.room.items(), self._what_if.free_capacity
        short = {resource: allowed & room.short_of(resource, amount) for resource, amount in needs}
        counts = ((why, nodes.bit_count()) for why, nodes in placer.refused.items())
        why = some_of(f"{why} ({count_of(count, 'node')})" for why, count in counts)
        cleared = self._preempt(simulation, union(short.values()))
        return cleared or Unplaced(old, why or "no node is left", tuple(filter(short.get, short)))

    def _preempt(self, simulation: Simulation, full: NodeSet) -> Node | None:
        """Makes room on one of the `full` nodes by preempting pods of a lower priority.

        Returns that node, or None. The preempted pods are queued for rescheduling. Only a lack of
        resources is solved this way.
        """
        needs = simulation.pod.needs
        if not full or not needs.preempts or needs.priority <= self._capacity.lowest_priority:
            return None
        most = self._capacity.room_for(needs.priority)
        hopeless = union(most.short_of(*each) for each in needs.room.items())
        for node in self._emptiest_first(full & ~hopeless):
            for victim in (victims := _victims(simulation, node)):
                self._what_if.remove(victim)
            if not victims or Placer(simulation).refusal(node):
                for victim in victims:
                    self._what_if.put(victim)
                continue
            for victim in victims:
                self._queue.append(original := self._originals.get(victim.uid, victim))
                self.landings.pop(original.uid, None)
            return node
        return None

    def _emptiest_first(self, nodes: NodeSet) -> Iterator[Node]:
        return (each.node for each in self._vacancies if each.own & nodes) if nodes else iter(())

    def _land(self, pod: Pod, node: Node) -> None:
        self._what_if.put(pod)
        self._landed += 1
        requested = self._what_if.pods.requested_on(node.name)
        del self._vacancies[next(n for n, v in enumerate(self._vacancies) if v.node is node)]
        insort(self._vacancies, vacancy_of(self._capacity.index, node, requested))


def _victims(simulation: Simulation, node: Node) -> list[Pod]:
    """The lowest-priority pods to preempt, so that the simulated pod fits on the node.

    The list is empty if preempting every pod of a lower priority would not be enough.
    """
    needs, victims = simulation.pod.needs, list[Pod]()
    others = sorted(simulation.others_on(node), key=lambda pod: -pod.needs.priority)
    used = requested_by([simulation.pod])
    for other in others:
        more = used + requested_by([other])
        if all(more[resource] <= node.allocatable.get(resource, 0) for resource in needs.room):
            used = more
        elif other.needs.priority < needs.priority:
            victims.append(other)
        else:
            return []
    return victims


def _doubt_about(snapshot: Snapshot, pod: Pod, landing: Node | None) -> str | None:
    maker = snapshot.owner_of(pod)
    if what := unjudgeable(snapshot, pod) or (maker and maker.template.needs.unjudgeable):
        return f"it uses {what}"
    if landing and (own := snapshot.nodes.named(pod.node)) and own.features - landing.features:
        return f"{landing.name} does not declare all the features that {own.name} does"
    for name in pod.claims:  # A mounted PVC exists, so a missing one was just not read.
        claim = snapshot.pvcs.named(name, pod.namespace)
        if not claim or not snapshot.pvs.named(claim.volume):
            return f"its PVC {name}, or the volume behind it, was not read"
    return None
