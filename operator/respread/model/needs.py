"""What a pod asks of its node and its neighbours. Replicas share one copy."""

from msgspec import Struct

from respread.model.nodes import Node, Taint, Toleration
from respread.model.selectors import NodeAffinity, Selector


class NodeRules(Struct, frozen=True, cache_hash=True):
    """The rules that look at nothing but the node itself."""

    selector: Selector
    affinity: NodeAffinity | None
    tolerations: tuple[Toleration, ...]

    def select(self, node: Node) -> bool:
        return self.selector.matches(node.labels) and (
            self.affinity is None or self.affinity.matches(node.name, node.labels)
        )

    def tolerate(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def untolerated(self, node: Node) -> list[Taint]:
        return [taint for taint in node.taints if taint.is_hard and not self.tolerate(taint)]

    def admit(self, node: Node) -> bool:
        return self.select(node) and not self.untolerated(node)


class HostPort(Struct, frozen=True):
    address: str
    protocol: str
    port: int

    def collides_with(self, other: "HostPort") -> bool:
        return (self.protocol, self.port) == (other.protocol, other.port) and (
            self.address == other.address or "0.0.0.0" in (self.address, other.address)
        )


class PodTerm(Struct, frozen=True):
    """One required pod affinity or anti-affinity term."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None


class SpreadConstraint(Struct, frozen=True):
    """One DoNotSchedule topology spread constraint."""

    topology_key: str
    selector: Selector
    max_skew: int
    min_domains: int
    honors_affinity: bool
    honors_taints: bool


class Needs(Struct, frozen=True, cache_hash=True, kw_only=True):
    node_rules: NodeRules
    requests: tuple[tuple[str, int], ...]
    limits: tuple[tuple[str, int], ...]
    priority_class: str
    host_ports: tuple[HostPort, ...]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    spread: tuple[SpreadConstraint, ...]
    images: frozenset[str]
    grace_seconds: int
    writes_host_path: bool
    unjudgeable: str | None
    """What it uses that makes its scheduling impossible to predict."""

    @property
    def minds_neighbours(self) -> bool:
        return bool(self.affinity or self.anti_affinity or self.spread)
