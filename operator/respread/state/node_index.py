"""Sets of nodes as bit masks, so that a scheduling rule is evaluated once for all the nodes with
the same labels or taints, and not once for each node."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, reduce, wraps
from itertools import accumulate, islice
from operator import and_, or_
from typing import Any, TypeVar, cast

from respread.messages import MOST_NAMED, some_of
from respread.meta import Labels
from respread.meta.selectors import NodeAffinity, NodeTerm, Requirement
from respread.state.needs import NodeRules
from respread.state.nodes import Node, Taint
from respread.state.podspec import NodePreference

NodeSet = int
"""A set of nodes as a bit mask. It is valid only with the NodeIndex that produced it."""

K = TypeVar("K", bound=Hashable)
Method = TypeVar("Method", bound=Callable[..., Any])

_REMEMBERED_ANSWERS = 32_768


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def _remembered(method: Method) -> Method:
    """Caches a method's results on its instance. lru_cache would keep outdated indexes alive."""

    @wraps(method)
    def ask(index: "NodeIndex", *question: Hashable) -> Any:
        if (answer := index.answers.get(key := (method, *question))) is None:
            if len(index.answers) >= _REMEMBERED_ANSWERS:
                index.answers.clear()
            answer = index.answers[key] = method(index, *question)
        return answer

    return cast(Method, ask)


class NodeIndex:
    """Looks up sets of nodes by label, taint and readiness, as the nodes were at one moment.

    The index is not rebuilt when only PreferNoSchedule taints or heartbeats change, so those may be
    out of date in its Node records.
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        # When a name is reused, the new node can arrive before the old one's deletion.
        ordered = sorted(nodes, key=lambda node: (node.name, node.version))
        self._nodes = list({node.name: node for node in ordered}.values())
        self._places = {node.name: place for place, node in enumerate(self._nodes)}
        self.labels = {node.name: node.labels for node in self._nodes}
        self.all: NodeSet = (1 << len(self._nodes)) - 1
        self._by_label: dict[str, dict[str, NodeSet]] = {}
        self._labelled: dict[str, NodeSet] = {}
        self.answers: dict[Hashable, Any] = {}

    def named(self, name: str) -> NodeSet:
        place = self._places.get(name)
        return 0 if place is None else 1 << place

    def members(self, nodes: NodeSet) -> Iterator[Node]:
        """The nodes of the set, sorted by name."""
        while nodes:
            lowest = nodes & -nodes
            yield self._nodes[lowest.bit_length() - 1]
            nodes ^= lowest

    def first(self, nodes: NodeSet) -> Node:
        return next(self.members(nodes))

    def some_of(self, nodes: NodeSet) -> str:
        names = (node.name for node in islice(self.members(nodes), MOST_NAMED))
        return some_of(names, of=nodes.bit_count())

    def grouped(self, key_of: Callable[[Node], K]) -> dict[K, NodeSet]:
        groups = defaultdict[K, NodeSet](int)
        for place, node in enumerate(self._nodes):
            groups[key_of(node)] |= 1 << place
        return dict(groups)

    def where(self, holds: Callable[[Node], bool]) -> NodeSet:
        return self.grouped(holds).get(True, 0)

    @cached_property
    def ready(self) -> NodeSet:
        return self.where(lambda node: node.ready)

    @cached_property
    def never_ready(self) -> NodeSet:
        return self.where(lambda node: node.never_ready)

    @cached_property
    def cordoned(self) -> NodeSet:
        return self.where(lambda node: node.cordoned)

    @cached_property
    def taking_pods(self) -> NodeSet:
        return self.where(lambda node: node.takes_pods)

    def changed_after(self, moment: datetime) -> NodeSet:
        """The nodes whose readiness has changed since that moment."""
        nodes, later = self._by_age
        return later[bisect_right(nodes, moment, key=lambda node: node.since)]

    def oldest_first(self, nodes: NodeSet) -> Iterator[Node]:
        return (node for node in self._by_age[0] if nodes and nodes & self.named(node.name))

    @cached_property
    def _by_age(self) -> tuple[list[Node], list[NodeSet]]:
        """The nodes sorted by when their readiness last changed, and a list of sets.

        Set i holds node i and all later nodes. The list ends with an empty set.
        """
        nodes = sorted(self._nodes, key=lambda node: node.since)
        later = accumulate((self.named(node.name) for node in reversed(nodes)), or_, initial=0)
        return nodes, list(later)[::-1]

    def by_label(self, key: str) -> Mapping[str, NodeSet]:
        if key not in self._by_label:
            groups = self.grouped(lambda node: node.labels.get(key))
            self._by_label[key] = {v: nodes for v, nodes in groups.items() if v is not None}
            self._labelled[key] = self.all & ~groups.get(None, 0)
        return self._by_label[key]

    def labelled(self, key: str) -> NodeSet:
        self.by_label(key)
        return self._labelled[key]

    def within(self, key: str, domains: Iterable[str | None]) -> NodeSet:
        groups = self.by_label(key)
        return union(groups.get(domain, 0) for domain in domains if domain is not None)

    @_remembered
    def eligible_for(self, rules: NodeRules) -> NodeSet:
        return self.taking_pods & self.selected_by(rules) & self.tolerated_by(rules)

    def shared_domain(self, labels: Labels, key: str) -> tuple[str | None] | None:
        """The topology domain of a node with these labels, unless that node is alone in it.

        Returns `(value,)` for the label `key`, or `(None,)` if the label is missing. Returns plain
        None if exactly one node has that value.
        """
        domain = labels.get(key)
        is_alone = domain is not None and self.by_label(key).get(domain, 0).bit_count() == 1
        return None if is_alone else (domain,)

    @_remembered
    def alike_in(self, *keys: str) -> Collection[NodeSet]:
        return self.grouped(lambda n: tuple(self.shared_domain(n.labels, k) for k in keys)).values()

    @_remembered
    def by_weight(self, preferences: tuple[NodePreference, ...]) -> Mapping[int, NodeSet]:
        """All nodes, grouped by the summed weight of the preferred node affinities they match."""
        groups = {0: self.all}
        for each in preferences:
            matching, split = self._of_term(each.preference), defaultdict[int, NodeSet](int)
            for weight, nodes in groups.items():
                split[weight + each.weight] |= nodes & matching
                split[weight] |= nodes & ~matching
            groups = {weight: nodes for weight, nodes in split.items() if nodes}
        return groups

    @_remembered
    def lacking(self, features: frozenset[str]) -> NodeSet:
        """The nodes that do not declare all of these features."""
        return self.where(lambda node: not features <= node.features)

    @cached_property
    def resources(self) -> frozenset[str]:
        """The resources that any node lists as allocatable."""
        return frozenset(name for node in self._nodes for name in node.allocatable)

    def tolerated_by(self, rules: NodeRules) -> NodeSet:
        return self.all & ~union(self.untolerated(rules).values())

    def matching(self, affinity: NodeAffinity | None) -> NodeSet:
        return union(map(self._of_term, affinity.node_selector_terms)) if affinity else self.all

    def meeting(self, requirements: Iterable[Requirement]) -> NodeSet:
        return reduce(and_, map(self._of_requirement, requirements), self.all)

    @_remembered
    def selected_by(self, rules: NodeRules) -> NodeSet:
        return self.meeting(rules.selector.requirements) & self.matching(rules.affinity)

    @_remembered
    def untolerated(self, rules: NodeRules) -> Mapping[Taint, NodeSet]:
        """The nodes with a NoSchedule or NoExecute taint that `rules` do not tolerate, grouped by
        each node's first such taint."""
        found = defaultdict[Taint, NodeSet](int)
        for taints, nodes in self._by_hard_taints.items():
            barring = (t for t in taints if not rules.tolerate(t))
            if taint := next(barring, None):
                found[taint] |= nodes
        return found

    @cached_property
    def _by_hard_taints(self) -> dict[tuple[Taint, ...], NodeSet]:
        return self.grouped(
            lambda node: tuple(Taint(t.key, t.effect, t.value) for t in node.taints if t.is_hard)
        )

    def _of_term(self, term: NodeTerm) -> NodeSet:
        if not (term.match_expressions or term.match_fields):
            return 0
        by_labels = self.meeting(term.match_expressions)
        return reduce(and_, map(self._of_field, term.match_fields), by_labels)

    def _of_field(self, requirement: Requirement) -> NodeSet:
        if (requirement.key, requirement.operator) == ("metadata.name", "In"):
            return union(map(self.named, requirement.values))
        return self.where(lambda node: requirement.matches({"metadata.name": node.name}))

    def _of_requirement(self, requirement: Requirement) -> NodeSet:
        key = requirement.key
        match requirement.operator:
            case "In":
                return self.within(key, requirement.values)
            case "NotIn":
                return self.all & ~self.within(key, requirement.values)
            case "Exists":
                return self.labelled(key)
            case "DoesNotExist":
                return self.all & ~self.labelled(key)
        return self.within(key, (v for v in self.by_label(key) if requirement.matches({key: v})))


@dataclass(frozen=True)
class Domains(Collection[str]):
    """The distinct values of the label `key` on the given `nodes`: their topology domains."""

    index: NodeIndex
    key: str
    nodes: NodeSet

    def __contains__(self, domain: object) -> bool:
        groups = self.index.by_label(self.key)
        return isinstance(domain, str) and bool(groups.get(domain, 0) & self.nodes)

    def __iter__(self) -> Iterator[str]:
        groups = self.index.by_label(self.key)
        return (domain for domain, members in groups.items() if members & self.nodes)

    def __len__(self) -> int:
        return self.members.bit_count() if self._is_one_node_each else sum(1 for _ in self)

    @property
    def members(self) -> NodeSet:
        """All nodes of these domains, even those that are not among `nodes`."""
        if self._is_one_node_each:
            return self.index.labelled(self.key) & self.nodes
        return self.index.within(self.key, self)

    @property
    def _is_one_node_each(self) -> bool:
        return self.index.labelled(self.key).bit_count() == len(self.index.by_label(self.key))
