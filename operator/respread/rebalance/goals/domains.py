"""Proposes moves between topology domains.

Nodes that are alike change the balance alike, so one is costed for thousands.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass

from respread.meta import Labels
from respread.rebalance.goals.goal import Balance, Proposal, model_key, models_of
from respread.state import Node, Pod, Snapshot
from respread.state.needs import NodeRules


@dataclass(frozen=True)
class Alike:
    nodes: Sequence[Node]
    leaving_out: Container[str] = ()

    def __iter__(self) -> Iterator[Node]:
        return (node for node in self.nodes if node.name not in self.leaving_out)

    def labels_for(self, victim: Pod) -> Labels:
        """Those of one that stands for all. Not the victim's own, if there is another."""
        others = (node for node in self if node.name != victim.node)
        return (next(others, None) or next(iter(self))).labels


def moves_between_domains(
    snapshot: Snapshot, replicas: Sequence[Pod], balance: Balance
) -> list[Proposal]:
    """Best first. The replica that is newest, and so has the least to lose, leads its group."""
    models = models_of(snapshot, replicas)
    sources: dict[tuple[NodeRules, Hashable], list[Pod]] = defaultdict(list)
    for pod in sorted(replicas, key=lambda pod: pod.recency, reverse=True):
        place = _likeness(snapshot, balance, snapshot.node_labels(pod.node))
        is_single = any(goal.singles_out(pod) for goal in balance.goals)
        rules = models[model_key(snapshot, pod)].needs.node_rules
        sources[rules, pod.uid if is_single else place].append(pod)
    groups = {r: eligible_groups(snapshot, replicas, balance, r) for r in {r for r, _ in sources}}
    proposals = []
    for (rules, _), victims in sources.items():
        pod, source = victims[0], snapshot.node_labels(victims[0].node)
        tried = ((balance.if_helped(pod, source, g.labels_for(pod)), g) for g in groups[rules])
        if better := [(after.rank, group) for after, group in tried if after]:
            proposals.append(Proposal(victims, sorted(better, key=lambda each: each[0])))
    return sorted(proposals, key=lambda each: each.best_rank)


def eligible_groups(
    snapshot: Snapshot, replicas: Sequence[Pod], balance: Balance, rules: NodeRules
) -> list[Alike]:
    """Nodes without a replica are grouped once for all workloads that ask the same."""
    keys, hosts = tuple(tally.key for tally in balance.tallies), {pod.node for pod in replicas}
    occupied: dict[Hashable, list[Node]] = defaultdict(list)
    for node in filter(None, map(snapshot.nodes.named, sorted(hosts))):
        if node.takes_pods and rules.admit(node):
            occupied[_likeness(snapshot, balance, node.labels)].append(node)
    vacant = (Alike(nodes, hosts) for nodes in snapshot.about_nodes(_grouped, rules, keys))
    return [*(group for group in vacant if any(group)), *map(Alike, occupied.values())]


def _likeness(snapshot: Snapshot, balance: Balance, labels: Labels) -> Hashable:
    return tuple(
        (
            _shared_domain(snapshot, labels, tally.key) or tally.counts[labels[tally.key]],
            labels.get(tally.key) in tally.eligible,
        )
        for tally in balance.tallies
    )


def _grouped(snapshot: Snapshot, rules: NodeRules, keys: tuple[str, ...]) -> list[list[Node]]:
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for node in sorted(snapshot.eligible_nodes(rules), key=lambda node: node.name):
        groups[tuple(_shared_domain(snapshot, node.labels, key) for key in keys)].append(node)
    return list(groups.values())


def _shared_domain(snapshot: Snapshot, labels: Labels, key: str) -> tuple[str | None] | None:
    """None for a node that is a domain by itself, of which only the count matters."""
    return None if is_a_domain_by_itself(snapshot, labels, key) else (labels.get(key),)


def is_a_domain_by_itself(snapshot: Snapshot, labels: Labels, key: str) -> bool:
    return key in labels and snapshot.about_nodes(_domain_sizes, key)[labels[key]] == 1


def _domain_sizes(snapshot: Snapshot, key: str) -> Counter[str | None]:
    return Counter(node.labels.get(key) for node in snapshot.nodes)
