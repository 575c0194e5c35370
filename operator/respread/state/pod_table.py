"""The table of pods, indexed by node, namespace, label, PVC and anti-affinity term."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Self

from respread.meta import Selector
from respread.state.free_capacity import FreeCapacity
from respread.state.needs import PodTerm
from respread.state.node_index import NodeIndex, union
from respread.state.overlay import Replacements
from respread.state.pods import Pod
from respread.state.tables import Index, IndexOverlay, Table

_Anchor = tuple[str | None, tuple[str, str] | None]
"""An index key for an affinity term or a spread constraint: a namespace and a label of the pods
that it can match.

None stands for any namespace, or any label.
"""


class PodTable(Table[Pod]):
    def __init__(self) -> None:
        super().__init__()
        self.on = self.by(_occupied_node)
        self.within = self.by(lambda pod: pod.namespace)
        self.claiming = self.index(lambda pod: [(pod.namespace, name) for name in pod.claims])
        self._repelling = self.index(_repels)
        self._attracted = self.index(_is_attracted_to)
        self._counting = self.index(_counts)
        # These two caches are filled on demand, since most entries are never needed.
        self._by_label: dict[str, dict[str, Index[str, Pod]]] = {}
        self._requested: dict[str, Counter[str]] = {}
        self._room: FreeCapacity | None = None
        self._stale_room: set[str] = set()
        """The nodes whose entry in `_room` is out of date."""
        self._base: PodTable | None = None
        """In a copy-on-write view, the original table, whose caches serve for unchanged pods."""
        self._changed: set[str] = set()
        self._changed_nodes: set[str] = set()
        """In a copy-on-write view, the nodes of the pods in `_changed`, which holds the UIDs of the
        pods that differ from the original table."""

    def overlay_with(self, replacements: Replacements, room: FreeCapacity) -> Self:
        twin = self.overlay(replacements)
        twin._base, twin._changed, twin._changed_nodes = self, set(), set()
        twin._by_label, twin._requested = {}, {}
        twin._room, twin._stale_room = FreeCapacity(room.index, before=room), set()
        return twin

    def matching(self, namespace: str, selector: Selector) -> list[Pod]:
        groups = (
            [self._label_index(namespace, each.key)[value] for value in dict.fromkeys(each.values)]
            for each in selector.requirements
            if each.operator == "In" and self.within[namespace]
        )
        fewest = min(groups, key=_size, default=[self.within[namespace]])
        if [each.operator for each in selector.requirements] == ["In"]:  # The index is the answer.
            return [pod for group in fewest for pod in group]
        return [pod for group in fewest for pod in group if selector.matches(pod.labels)]

    def may_repel(self, pod: Pod) -> Iterable[Pod]:
        """The pods whose required anti-affinity may select this pod."""
        return _selecting(self._repelling, pod)

    def may_need(self, pod: Pod) -> Iterable[Pod]:
        """The pods whose required pod affinity may select this pod."""
        return _selecting(self._attracted, pod)

    def may_count(self, pod: Pod) -> Iterable[Pod]:
        """The pods whose topology spread constraints may select this pod."""
        return _selecting(self._counting, pod)

    def labels_counted(self, pod: Pod) -> frozenset[tuple[str, str]]:
        """Those of the pod's labels that `may_count` goes by."""
        return frozenset(each for each in pod.labels.items() if self._counting[pod.namespace, each])

    def repel_by(self, namespace: str, label: tuple[str, str]) -> bool:
        """Whether some pod's required anti-affinity uses this label to select pods of the
        namespace.

        Only the first `In` requirement of each selector is looked at.
        """
        return bool(self._repelling[namespace, label] or self._repelling[None, label])

    def requested_on(self, node: str) -> Mapping[str, int]:
        if self._base is not None and node not in self._changed_nodes:
            return self._base.requested_on(node)
        if node not in self._requested:
            self._requested[node] = requested_by(self.on[node])
        return self._requested[node]

    def free_capacity_on(self, index: NodeIndex) -> FreeCapacity:
        changed = union(map(index.named, self._stale_room))
        if not self._room or self._room.index is not index:
            self._room, changed = FreeCapacity(index), index.all
        for node in index.members(changed):
            self._room.note(node, self.requested_on(node.name))
        self._stale_room.clear()
        return self._room

    def put(self, record: Pod) -> None:
        super().put(record)
        self._note_change(record)
        for index in self._label_indexes_of(record):
            index.add(record)

    def remove(self, uid: str) -> None:
        if not (pod := self.get(uid)):
            return
        super().remove(uid)
        self._note_change(pod)
        for index in self._label_indexes_of(pod):
            index.discard(pod)
        if not self.within[pod.namespace]:
            self._by_label.pop(pod.namespace, None)

    def _note_change(self, pod: Pod) -> None:
        node = _occupied_node(pod) or ""
        self._requested.pop(node, None)
        if self._room:
            self._stale_room.add(node)
        if self._base is not None:
            self._changed.add(pod.uid)
            self._changed_nodes.add(node)

    def _label_index(self, namespace: str, key: str) -> Index[str, Pod]:
        indexes = self._by_label.setdefault(namespace, {})
        if key in indexes:
            return indexes[key]
        added: Iterable[Pod] = self.within[namespace]
        if self._base is None:
            index = indexes[key] = Index(partial(_value_of, key))
        else:
            index = indexes[key] = IndexOverlay(self._base._label_index(namespace, key))
            for old in filter(None, map(self._base.get, self._changed)):
                index.discard(old)
            changed = filter(None, map(self.get, sorted(self._changed)))
            added = (pod for pod in changed if pod.namespace == namespace)
        for pod in added:
            index.add(pod)
        return index

    def _label_indexes_of(self, pod: Pod) -> Iterable[Index[str, Pod]]:
        indexes = self._by_label.get(pod.namespace)
        return [indexes[key] for key in pod.labels if key in indexes] if indexes else ()


def requested_by(pods: Iterable[Pod]) -> Counter[str]:
    total = {"pods": 0}
    for pod in pods:
        total["pods"] += 1
        for resource, amount in pod.needs.requests:
            total[resource] = total.get(resource, 0) + amount
    return Counter(total)


def _occupied_node(pod: Pod) -> str | None:
    """The node on which the pod takes up room. Terminating and nominated pods count."""
    return None if pod.finished else pod.node or pod.nominated_node


def _value_of(key: str, pod: Pod) -> Collection[str]:
    return (pod.labels[key],) if key in pod.labels else ()


def _size(groups: Iterable[Collection[Pod]]) -> int:
    return sum(map(len, groups))


def _repels(pod: Pod) -> list[_Anchor]:
    return [anchor for term in pod.needs.anti_affinity for anchor in _anchors(term)]


def _is_attracted_to(pod: Pod) -> list[_Anchor]:
    return [anchor for term in pod.needs.affinity for anchor in _anchors(term)]


def _counts(pod: Pod) -> list[_Anchor]:
    return [(pod.namespace, a) for each in pod.needs.constraints for a in each.selector.anchors]


def _selecting(index: Index[_Anchor, Pod], pod: Pod) -> Iterable[Pod]:
    anchors = product((pod.namespace, None), (None, *pod.labels.items()))
    return {each.uid: each for each in index.under_any(anchors)}.values()


def _anchors(term: PodTerm) -> Iterator[_Anchor]:
    for namespace in [None] if term.namespace_selector else term.namespaces:
        yield from ((namespace, label) for label in term.selector.anchors)
