"""Simulates the audit's suggested rollouts and evictions in turn, on one copy of the cluster, so
that no two count on the same free capacity."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from msgspec import structs

from respread.meta import ZONE
from respread.scheduling import Placer
from respread.scheduling.neighbours import pod_anti_affinity, topology_spread
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot, Workload
from respread.state.needs import hard_spread
from respread.state.node_index import NodeSet, union
from respread.state.pods import newest_of
from respread.state.podspec import Constraint
from respread.workloads import adapter_for


class FixSimulation:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot.what_if()

    def rolls_out(
        self,
        workload: Workload,
        replicas: Sequence[Pod],
        constraints: Sequence[Constraint],
        is_good: Callable[[list[Pod]], bool],
        *,
        repels: bool = True,
    ) -> bool:
        """Whether a simulated rollout with these constraints places every new pod, in a way that
        `is_good` accepts.

        If so, the simulation keeps that placement. With `repels=False`, the new pods have no
        required anti-affinity.
        """
        model = newest_of(replicas)
        labels = {**model.labels, **dict.fromkeys(adapter_for(workload.kind).match_label_keys, "")}
        needs = structs.replace(model.needs, spread=hard_spread(constraints, labels))
        needs = needs if repels else structs.replace(needs, anti_affinity=())
        old = sorted((pod for pod in replicas if pod.node), key=lambda pod: pod.recency)
        new, gone = list[Pod](), list[Pod]()
        for number in range(len(replicas)):
            while old and len(gone) < number + workload.spares:
                gone.append(self._remove(old.pop()))
            pod = structs.replace(model, uid=f"{model.uid}+{number}", labels=labels, needs=needs)
            if not (node := self._best_node(pod, new)):
                break
            new.append(self._place(pod, node))
        gone += map(self._remove, old)
        if len(new) == len(replicas) and is_good(new):
            return True
        for pod in new:
            self._snapshot.remove(pod)
        for pod in gone:
            self._snapshot.put(pod)
        return False

    def moved(self, pod: Pod, siblings: Sequence[Pod], key: str) -> Pod | None:
        """Simulates moving the pod to a node outside its domain of `key`, and returns the new pod.

        Returns None if it fits on no such node. The real scheduler may choose another node.
        """
        index, labels = self._snapshot.node_index, self._snapshot.node_labels(pod.node)
        own = index.within(key, [labels.get(key)]) | ~index.labelled(key)
        if not (node := self._best_node(pod, siblings, avoiding=own)):
            return None
        self._remove(pod)
        return self._place(structs.replace(pod, uid=f"{pod.uid}+"), node)

    def broken_by(self, pod: Pod) -> str | None:
        """The topology key of a required anti-affinity or a hard spread constraint that the pod
        breaks where it is now, or None."""
        own = self._snapshot.node_index.named(pod.node)
        keys = [each.topology_key for each in pod.needs.anti_affinity]
        keys += [each.topology_key for each in pod.needs.spread]
        simulation = Simulation(self._snapshot, pod)
        refusals = chain(pod_anti_affinity(simulation), topology_spread(simulation)) if keys else ()
        broken = [why for why, nodes in refusals if own & nodes]
        return next((key for key in keys if any(f" on {key} " in why for why in broken)), None)

    def _best_node(self, pod: Pod, siblings: Sequence[Pod], avoiding: NodeSet = 0) -> Node | None:
        """A Ready node that the pod fits on, outside `avoiding`, or None.

        It prefers the zone with the fewest other replicas, and in it the node with the fewest.
        """
        index = self._snapshot.node_index
        on_node = Counter(each.node for each in siblings)
        in_zone = Counter(self._snapshot.node_labels(each.node).get(ZONE) for each in siblings)
        zones = sorted(index.by_label(ZONE), key=lambda zone: (in_zone[zone], zone))
        shared = [index.named(name) for name in sorted(on_node, key=lambda n: (on_node[n], n))]
        preferred = (
            zone & nodes
            for zone in (*(index.by_label(ZONE)[name] for name in zones), ~index.labelled(ZONE))
            for nodes in (~union(shared), *shared)
        )
        placer = Placer(Simulation(self._snapshot, pod), among=index.ready & ~avoiding)
        return next(placer.nodes(preferred), None)

    def _place(self, pod: Pod, node: Node) -> Pod:
        self._snapshot.put(placed := structs.replace(pod, node=node.name))
        return placed

    def _remove(self, pod: Pod) -> Pod:
        self._snapshot.remove(pod)
        return pod
