"""Lists the moves that would help, whether or not they can be made."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from respread.decisions.spread.balance import Balance
from respread.decisions.spread.case import Case
from respread.model.nodes import Node
from respread.model.objects import Labels
from respread.model.pods import Pod

Rank = tuple[tuple[int, ...], tuple[int, ...]]
"""Lower is better: the cost after a move, then how crowded it leaves goals that are met."""


@dataclass(frozen=True)
class Option:
    """Replicas whose leaving has the same effect, and the nodes where one would be better off."""

    victims: list[Pod]
    destinations: list[tuple[Rank, list[Node]]]
    """Best first."""

    @property
    def best_rank(self) -> Rank:
        return self.destinations[0][0]

    def ranked_nodes(self) -> Iterator[tuple[Rank, Node]]:
        return ((rank, node) for rank, nodes in self.destinations for node in nodes)


def helpful_options(case: Case) -> list[Option]:
    """Best first. The replica that is newest, and so has the least to lose, leads its group."""
    snapshot = case.snapshot
    replicas = sorted(case.replicas, key=lambda pod: (pod.created, pod.name), reverse=True)
    eligible = sorted(snapshot.eligible_nodes(replicas[0].needs.node_rules), key=lambda n: n.name)
    hosts = {pod.node: snapshot.node_labels(pod.node) for pod in replicas}
    likeness = _likeness(case.balance, hosts | {node.name: node.labels for node in eligible})

    sources: dict[Hashable, list[Pod]] = defaultdict(list)
    for pod in replicas:
        sources[likeness[pod.node]].append(pod)
    targets: dict[Hashable, list[Node]] = defaultdict(list)
    for node in eligible:
        targets[likeness[node.name]].append(node)

    options = (
        Option(victims, _better_places(case.balance, hosts[victims[0].node], targets.values()))
        for victims in sources.values()
    )
    return sorted((each for each in options if each.destinations), key=lambda each: each.best_rank)


def _likeness(balance: Balance, nodes: dict[str, Labels]) -> dict[str, Hashable]:
    """Nodes that are alike change the balance alike, so one can be costed for thousands."""
    sizes = {
        t.key: Counter(labels.get(t.key) for labels in nodes.values()) for t in balance.tallies
    }

    def of(labels: Labels) -> Iterator[Hashable]:
        for tally in balance.tallies:
            domain = labels.get(tally.key)
            alone = domain is not None and sizes[tally.key][domain] == 1
            yield tally.counts[domain or ""] if alone else domain
        for standing in balance.standings:
            yield labels.get(standing.tally.key) in standing.eligible

    return {name: tuple(of(labels)) for name, labels in nodes.items()}


def _better_places(
    balance: Balance, source: Labels, groups: Iterable[list[Node]]
) -> list[tuple[Rank, list[Node]]]:
    better = []
    for nodes in groups:
        if helps(balance, source, nodes[0].labels):
            after = balance.moved(source, nodes[0].labels)
            better.append(((after.cost, after.crowding), nodes))
    return sorted(better, key=lambda each: each[0])


def helps(balance: Balance, source: Labels, destination: Labels) -> bool:
    # A node without a goal's label is in no domain; hiding a replica there spreads nothing.
    leaves_sight = any(t.key in source and t.key not in destination for t in balance.tallies)
    return not leaves_sight and balance.moved(source, destination).improves_on(balance)
