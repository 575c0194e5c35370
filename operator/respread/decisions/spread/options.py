"""Lists the moves that would help, whether or not they can be made.

Nodes that are alike change the balance alike, so one is costed for thousands.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from respread.decisions.spread.balance import Balance
from respread.decisions.spread.case import Case
from respread.model.needs import NodeRules
from respread.model.nodes import Node
from respread.model.objects import Labels
from respread.model.pods import Pod
from respread.model.snapshot import Snapshot

Rank = tuple[tuple[int, ...], tuple[int, ...]]
"""Lower is better: the cost after a move, then how crowded it leaves goals that are met."""


@dataclass(frozen=True)
class Alike:
    nodes: Sequence[Node]
    leaving_out: Container[str] = ()

    def __iter__(self) -> Iterator[Node]:
        return (node for node in self.nodes if node.name not in self.leaving_out)

    @property
    def labels(self) -> Labels:
        return next(iter(self)).labels


@dataclass(frozen=True)
class Option:
    """Replicas whose leaving has the same effect, and the nodes where one would be better off."""

    victims: list[Pod]
    destinations: list[tuple[Rank, Alike]]
    """Best first."""

    @property
    def best_rank(self) -> Rank:
        return self.destinations[0][0]

    def ranked_nodes(self) -> Iterator[tuple[Rank, Node]]:
        return ((rank, node) for rank, nodes in self.destinations for node in nodes)


def helpful_options(case: Case) -> list[Option]:
    """Best first. The replica that is newest, and so has the least to lose, leads its group."""
    replicas = sorted(case.replicas, key=lambda pod: pod.recency, reverse=True)
    sources: dict[Hashable, list[Pod]] = defaultdict(list)
    for pod in replicas:
        sources[_likeness(case, case.snapshot.node_labels(pod.node))].append(pod)
    targets = eligible_groups(case, replicas[0].needs.node_rules)
    options = (
        Option(victims, _better(case.balance, case.snapshot.node_labels(victims[0].node), targets))
        for victims in sources.values()
    )
    return sorted((each for each in options if each.destinations), key=lambda each: each.best_rank)


def eligible_groups(case: Case, rules: NodeRules) -> list[Alike]:
    """Nodes without a replica are grouped once for all workloads that ask the same."""
    snapshot, keys = case.snapshot, tuple(tally.key for tally in case.balance.tallies)
    hosts = {pod.node for pod in case.replicas}
    occupied: dict[Hashable, list[Node]] = defaultdict(list)
    for node in filter(None, map(snapshot.nodes.named, sorted(hosts))):
        if node.takes_pods and rules.admit(node):
            occupied[_likeness(case, node.labels)].append(node)
    vacant = (Alike(nodes, hosts) for nodes in snapshot.about_nodes(_grouped, rules, keys))
    return [*(group for group in vacant if any(group)), *map(Alike, occupied.values())]


def helps(balance: Balance, source: Labels, destination: Labels) -> bool:
    # A node without a goal's label is in no domain; hiding a replica there spreads nothing.
    leaves_sight = any(t.key in source and t.key not in destination for t in balance.tallies)
    return not leaves_sight and balance.moved(source, destination).improves_on(balance)


def _better(balance: Balance, source: Labels, groups: Iterable[Alike]) -> list[tuple[Rank, Alike]]:
    better = []
    for group in groups:
        if helps(balance, source, group.labels):
            after = balance.moved(source, group.labels)
            better.append(((after.cost, after.crowding), group))
    return sorted(better, key=lambda each: each[0])


def _likeness(case: Case, labels: Labels) -> Hashable:
    balance = case.balance
    places = (
        _shared_domain(case.snapshot, labels, t.key) or t.counts[labels[t.key]]
        for t in balance.tallies
    )
    return (*places, *(labels.get(s.tally.key) in s.eligible for s in balance.standings))


def _grouped(snapshot: Snapshot, rules: NodeRules, keys: tuple[str, ...]) -> list[list[Node]]:
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for node in sorted(snapshot.eligible_nodes(rules), key=lambda node: node.name):
        groups[tuple(_shared_domain(snapshot, node.labels, key) for key in keys)].append(node)
    return list(groups.values())


def _shared_domain(snapshot: Snapshot, labels: Labels, key: str) -> tuple[str | None] | None:
    """None for a node that is a domain by itself, of which only the count matters."""
    domain = labels.get(key)
    is_alone = domain is not None and snapshot.about_nodes(_domain_sizes, key)[domain] == 1
    return None if is_alone else (domain,)


def _domain_sizes(snapshot: Snapshot, key: str) -> Counter[str | None]:
    return Counter(node.labels.get(key) for node in snapshot.nodes)
