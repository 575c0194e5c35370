"""Asks for moves that repair a workload's required anti-affinity or its policy's goals."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from respread.api import Cause, MoveSpec, PodMove
from respread.meta import Labels
from respread.rebalance.candidate import Candidate
from respread.rebalance.goals import balance_of
from respread.rebalance.goals.clashes import Clashes
from respread.rebalance.goals.domains import alike_nodes, labels_for, place_of
from respread.rebalance.goals.goal import model_key, models_of
from respread.rebalance.planners.effects import Effects, overlaps
from respread.rebalance.request import MoveRequest, Option, Planner, Rank
from respread.state import Pod, Snapshot
from respread.state.needs import NodeRules
from respread.state.node_index import NodeSet, union


class SpreadPlanner(Planner):
    causes = (Cause.BROKEN_ANTI_AFFINITY, Cause.SKEW)

    def request(self, candidate: Candidate) -> MoveRequest | None:
        if not (balance := candidate.balance).unmet:
            return None
        cause, nodes = balance.unmet[0].cause, candidate.snapshot.node_index.all
        return SpreadRequest(candidate, cause, str(balance), candidate.replicas, nodes)

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        source, landing = snapshot.node_labels(move.source), snapshot.node_labels(pod.node)
        after = balance_of(snapshot, replicas, move.goals)
        if move.cause == Cause.BROKEN_ANTI_AFFINITY and (clashes := after.of(Clashes)):
            return not clashes[0].singles_out(pod)  # The old pod's clashes have gone with it.
        return after.moved(pod, landing, source).if_helped(pod, source, landing) is not None


class SpreadRequest(MoveRequest):
    """Asks to move one replica, whichever improves the workload's goals most, to any node."""

    @property
    def earlier_moves(self) -> list[PodMove]:
        """The workload's earlier moves for skew or anti-affinity.

        Moves for other causes are left out, so that their failures never delay a repair of the
        spread.
        """
        return [move for move in self.candidate.history if move.spec.cause in SpreadPlanner.causes]

    def options(self) -> list[Option]:
        index, balance = self.candidate.snapshot.node_index, self.candidate.balance
        options = []
        for rules, pods in self._interchangeable_pods():
            pod, source = pods[0], self.candidate.snapshot.node_labels(pods[0].node)
            groups = filter(None, (each & index.eligible_for(rules) for each in self._alike_nodes))
            tried = ((balance.if_helped(pod, source, labels_for(index, g, pod)), g) for g in groups)
            better: list[tuple[Rank, NodeSet]] = [(after.rank, n) for after, n in tried if after]
            if better and self.candidate.spread.repair:  # Or the pod would have to move again.
                split = overlaps(better, self._effects.tie_breaks(pod))
                better = [((*rank, tie_break), nodes) for (rank, tie_break), nodes in split]
            if better:
                options.append(Option(pods, sorted(better, key=lambda each: each[0])))
        return sorted(options, key=lambda each: each.best_rank)

    def unhelpful_nodes(self, pod: Pod) -> NodeSet:
        source, balance = self.candidate.snapshot.node_labels(pod.node), self.candidate.balance
        return self._bad_nodes(pod, lambda to: not balance.if_helped(pod, source, to))

    def harmful_nodes(self, pod: Pod) -> NodeSet:
        snapshot, balance = self.candidate.snapshot, self.candidate.balance
        source = snapshot.node_labels(pod.node)
        worse = self._bad_nodes(pod, lambda to: balance.moved(pod, source, to).cost > balance.cost)
        return worse & ~snapshot.node_index.named(pod.node)

    def complete(self, spec: MoveSpec, rank: Rank) -> MoveSpec:
        """Sets the PodMove's cause to that of the highest-priority goal that the move improves.

        A goal of still higher priority may be unmet, if this move does not help it.
        """
        balance = self.candidate.balance
        changes = zip(balance.goals, balance.cost, rank[0], strict=True)
        return spec.replace(cause=next(goal.cause for goal, old, new in changes if new != old))

    def _interchangeable_pods(self) -> list[tuple[NodeRules, list[Pod]]]:
        """Groups the replicas whose move would have the same effect.

        The newest of each group is preferred, since it has warmed up least.
        """
        snapshot, balance = self.candidate.snapshot, self.candidate.balance
        models = models_of(snapshot, self.pods)
        places = {node: place_of(snapshot, balance, node) for node in {p.node for p in self.pods}}
        groups = defaultdict[tuple[NodeRules, Hashable], list[Pod]](list)
        for pod in sorted(self.pods, key=lambda pod: pod.recency, reverse=True):
            effect = tuple(goal.singles_out(pod) for goal in balance.goals)
            rules = models[model_key(snapshot, pod)].needs.node_rules
            has_own_rules = pod.needs.constraints or pod.needs.soft_rules.nodes
            is_ranked = has_own_rules and self.candidate.spread.repair
            own_place = self._effects.likeness(pod) if is_ranked else None
            groups[rules, (places[pod.node], effect, own_place)].append(pod)
        return [(rules, pods) for (rules, _), pods in groups.items()]

    def _bad_nodes(self, pod: Pod, is_bad: Callable[[Labels], bool]) -> NodeSet:
        """The eligible nodes whose labels `is_bad` rejects, or where the pod would crowd its own
        controller's pods."""
        candidate, index = self.candidate, self.candidate.snapshot.node_index
        eligible = index.eligible_for(pod.needs.node_rules)
        groups = filter(None, (group & eligible for group in self._alike_nodes))
        bad = union(group for group in groups if is_bad(labels_for(index, group, pod)))
        rest = index.members(eligible & ~bad) if candidate.balances_of_owners else ()
        return bad | union(index.named(n.name) for n in rest if candidate.crowds_its_owner(pod, n))

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.candidate)

    @cached_property
    def _alike_nodes(self) -> list[NodeSet]:
        return alike_nodes(self.candidate.snapshot, self.pods, self.candidate.balance)
