"""Asks for moves that repair topology spread constraints, or return pods to preferred nodes.

Neither makes any goal or any constraint worse, so neither undoes an earlier planner's moves.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from respread.api import Cause, MoveSpec, Unmet
from respread.decisions import Blocker
from respread.messages import some_of
from respread.meta import LONG_AGO
from respread.rebalance.arbiter.search import not_stable
from respread.rebalance.candidate import Candidate, candidate_with
from respread.rebalance.planners.effects import Effect, weight_at
from respread.rebalance.planners.preferences import against_its_wishes, surroundings
from respread.rebalance.planners.repair.base import RepairRequest
from respread.rebalance.request import MoveRequest, Planner
from respread.scheduling.simulation import Simulation
from respread.state import Pod, Snapshot
from respread.state.node_index import NodeSet, union
from respread.workloads import replicas_of, workload_of
from respread.workloads.launchers import relocate


class _WishRequest(RepairRequest):
    def harmful_nodes(self, pod: Pod) -> NodeSet:
        return union(nodes for effect, nodes in self.effects.of(pod) if self.harms(effect))

    def harms(self, effect: Effect) -> bool:
        return effect.harms_a_spread

    def objection(self) -> Blocker[Unmet] | None:
        """Waits for the moves of other pods that the same constraints count.

        Both moves would go by the same counts, and together might overshoot.
        """
        snapshot, own = self.candidate.snapshot, {p.workload.uid for p in self.candidate.parts}
        models = {pod.needs: pod for pod in self.pods}.values()
        selectors = [skew.selector for pod in models for skew in self.candidate.skews.counting(pod)]
        for move in snapshot.moves_with_slots() if selectors else ():
            is_near = move.is_open and move.namespace == self.candidate.workload.namespace
            other = workload_of(snapshot, move.spec.workload.uid) if is_near else None
            if other and other.uid not in own:
                labels = [
                    other.template.labels,
                    *(pod.labels for pod in replicas_of(snapshot, other)),
                ]
                if any(selector.matches(each) for selector in selectors for each in labels):
                    message = f"PodMove {move.name} moves a pod of the same spread constraint"
                    return Blocker(Unmet.WAITING_FOR_ROOM, f"{message}; waiting for it")
        return None


class _ConstraintsRequest(_WishRequest):
    def helps(self, pod: Pod, effect: Effect) -> bool:
        is_better = any(effect.constraints[each] < 0 for each in self.candidate.skews.own(pod))
        return is_better and not effect.harms_a_spread


class _PreferredNodesRequest(_WishRequest):
    def helps(self, pod: Pod, effect: Effect) -> bool:
        return effect.preference < 0 and not effect.harms_a_spread

    def harms(self, effect: Effect) -> bool:
        return effect.preference > 0 or effect.harms_a_spread

    def likeness(self, pod: Pod) -> Hashable:
        return super().likeness(pod), surroundings(Simulation(self.candidate.snapshot, pod))

    def allowed_nodes(self, pod: Pod) -> NodeSet:
        against = against_its_wishes(Simulation(self.candidate.snapshot, pod))
        return self.destinations & ~union(nodes for _, nodes in against)

    def objection(self) -> Blocker[Unmet] | None:
        """Also waits while all the best nodes have only just returned, to spare a second move."""
        candidate, index = self.candidate, self.candidate.snapshot.node_index
        unstable = index.changed_after(candidate.now - candidate.spread.stable_for)
        for option in self.options()[:1]:
            best = union(n for rank, n in option.destinations if rank[:2] == option.best_rank[:2])
            if not best & ~unstable:
                return not_stable(next(index.oldest_first(best)), candidate.spread)
        return super().objection()


class _WishPlanner(Planner):
    def request(self, candidate: Candidate) -> RepairRequest | None:
        return self._request(candidate) if self.causes[0] in candidate.spread.repair else None

    def _request(self, candidate: Candidate) -> RepairRequest | None:
        raise NotImplementedError

    def accepts_landing(
        self, snapshot: Snapshot, replicas: Sequence[Pod], move: MoveSpec, pod: Pod
    ) -> bool:
        """Puts the new pod where the old one was, and asks whether its node would have helped."""
        before = snapshot.what_if()
        if old := before.pods.get(move.pod.uid):
            before.remove(old)
        relocate(before, pod, move.source)
        found = candidate_with(before, pod, LONG_AGO)
        if not found or not (request := self.request(found[0])):
            return False
        return bool(request.helpful_nodes(found[1]) & before.node_index.named(pod.node))


class ConstraintsPlanner(_WishPlanner):
    causes = (Cause.TOPOLOGY_SPREAD,)

    def _request(self, candidate: Candidate) -> RepairRequest | None:
        skews = candidate.skews
        placed = (pod for pod in candidate.replicas if pod.node and pod.needs.constraints)
        crowded = [(p, skew) for p in placed for skew in skews.own(p) if skew.is_crowded_on(p.node)]
        if not crowded:
            return None
        broken = dict.fromkeys(skew for _, skew in crowded)
        problem = "its own spread constraint is broken: " + ", ".join(str(s.goal) for s in broken)
        pods = [pod for pod in candidate.replicas if not broken.keys().isdisjoint(skews.own(pod))]
        nodes = candidate.snapshot.node_index.all
        return _ConstraintsRequest(candidate, self.causes[0], problem, pods, nodes)


class PreferredNodesPlanner(_WishPlanner):
    causes = (Cause.PREFERRED_NODE_AFFINITY,)

    def _request(self, candidate: Candidate) -> RepairRequest | None:
        """None if every node that a replica prefers to its own would cost a spread."""
        pods = [pod for pod in candidate.replicas if _prefers_another_node(candidate, pod)]
        nodes = candidate.snapshot.node_index.all
        request = _PreferredNodesRequest(candidate, self.causes[0], "", pods, nodes)
        if not pods or not (options := request.options()):
            return None
        names = some_of(pod.name for option in options for pod in option.pods)
        return replace(request, problem=f"a more preferred node is Ready for {names}")

    def instead(self, request: MoveRequest, blocker: Blocker[Unmet]) -> Blocker[Unmet]:
        """A preference that cannot be met now is no fault, and needs nobody."""
        is_full = blocker.reason == Unmet.DOES_NOT_FIT
        return replace(blocker, reason=Unmet.NO_PREFERRED_ROOM) if is_full else blocker


def _prefers_another_node(candidate: Candidate, pod: Pod) -> bool:
    if not pod.node or not pod.needs.soft_rules.nodes:
        return False
    index, own = candidate.snapshot.node_index, weight_at(candidate, pod)
    better = (
        nodes
        for weight, nodes in index.by_weight(pod.needs.soft_rules.nodes).items()
        if weight > own
    )
    return bool(union(better) & index.eligible_for(pod.needs.node_rules))
