"""What the requests of all `spread.repair` rules share."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from respread.api import Cause, PodMove
from respread.rebalance.planners.effects import Effect, Effects
from respread.rebalance.request import MoveRequest, Option
from respread.state import Node, Pod
from respread.state.node_index import NodeSet, union


class RepairRequest(MoveRequest):
    """Asks to move one of some replicas, to the helpful node that does most for all the rest."""

    def helps(self, pod: Pod, effect: Effect) -> bool:
        return True

    def allowed_nodes(self, pod: Pod) -> NodeSet:
        return self.destinations

    @property
    def earlier_moves(self) -> list[PodMove]:
        return [move for move in self.candidate.history if move.spec.cause != Cause.LOAD]

    def options(self) -> list[Option]:
        return self._options

    def helpful_nodes(self, pod: Pod) -> NodeSet:
        found = (nodes for effect, nodes in self.effects.of(pod) if self.helps(pod, effect))
        return union(found) & self.allowed_nodes(pod)

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        eligible = self.candidate.snapshot.node_index.eligible_for(pod.needs.node_rules)
        return eligible & ~self.helpful_nodes(pod)

    def is_drawn_to(self, pod: Pod, nodes: NodeSet, destination: Node) -> bool:
        """Node affinity draws the pod only to nodes that it prefers to the destination."""
        soft, index = pod.needs.soft_rules, self.candidate.snapshot.node_index
        minds_others = soft.company or any(not t.selector.matches(pod.labels) for t in soft.avoided)
        weights, own = index.by_weight(soft.nodes).items(), soft.weight_of(destination)
        return bool(minds_others) or any(weight > own and each & nodes for weight, each in weights)

    def likeness(self, pod: Pod) -> Hashable:
        """Equal for like replicas that may go to the same nodes, and to the same effect."""
        snapshot = self.candidate.snapshot
        node = snapshot.nodes.named(pod.node)
        if not node or snapshot.pods.may_need(pod):
            return pod.node
        return self.effects.likeness(pod), node.features

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.candidate)

    @cached_property
    def _options(self) -> list[Option]:
        groups, options = defaultdict[Hashable, list[Pod]](list), []
        alike: dict[Hashable, Hashable] = {}
        for pod in sorted(self.pods, key=lambda pod: pod.recency, reverse=True):
            if (key := (pod.node, pod.needs, pod.owner)) not in alike:
                alike[key] = self.likeness(pod), pod.needs, pod.owner
            clashes = tuple(goal.singles_out(pod) for goal in self.candidate.balance.goals)
            groups[alike[key], clashes].append(pod)
        for pods in groups.values():
            allowed = self.allowed_nodes(pod := pods[0])
            helpful = ((e.rank, n & allowed) for e, n in self.effects.of(pod) if self.helps(pod, e))
            if ranked := sorted((each for each in helpful if each[1]), key=lambda each: each[0]):
                options.append(Option(pods, ranked))
        return sorted(options, key=lambda each: each.best_rank)
