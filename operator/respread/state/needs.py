"""A pod's scheduling requirements: resources, affinities, tolerations and spread constraints."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from weakref import WeakValueDictionary

from msgspec import Struct, msgpack, structs

from respread.meta import Labels, Selector
from respread.meta.objects import shared
from respread.meta.quantities import Exact, Quantity, largest, parse_amounts, rounded, total
from respread.meta.selectors import NodeAffinity, parse_selector
from respread.state.nodes import STEER, Node, Taint, Toleration
from respread.state.pod_security import level_met_by
from respread.state.podspec import (
    HARD,
    Constraint,
    Container,
    ContainerStatus,
    NodePreference,
    PodSpec,
    Term,
)


class NodeRules(Struct, frozen=True, cache_hash=True):
    """A pod's nodeSelector, required node affinity and tolerations.

    These rules depend only on the node, and not on the pods that run there.
    """

    selector: Selector
    affinity: NodeAffinity | None
    tolerations: tuple[Toleration, ...]

    def select(self, node: Node) -> bool:
        return self.selector.matches(node.labels) and (
            self.affinity is None or self.affinity.matches(node.name, node.labels)
        )

    def tolerate(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def seconds_under(self, taint: Taint) -> int | None:
        """How long the pod may stay under a NoExecute taint. None if it may stay for good.

        Kubernetes uses the first toleration that matches.
        """
        matching = (each for each in self.tolerations if each.tolerates(taint))
        return next((each.toleration_seconds for each in matching), 0)

    def untolerated(self, node: Node) -> list[Taint]:
        return [taint for taint in node.taints if taint.is_hard and not self.tolerate(taint)]

    def shuns(self, taint: Taint) -> bool:
        """Whether this is a PreferNoSchedule taint that the pod does not tolerate.

        Respread's own steering taint does not count.
        """
        return not (taint.is_hard or taint.is_like(STEER) or self.tolerate(taint))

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
    """One pod affinity or anti-affinity term. Those in Needs are required, and those in SoftRules
    are preferred."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None


class SpreadConstraint(Struct, frozen=True, cache_hash=True):
    """One topology spread constraint. Those in Needs are DoNotSchedule, and those in SoftRules are
    ScheduleAnyway."""

    topology_key: str
    selector: Selector
    max_skew: int
    min_domains: int
    honors_affinity: bool
    honors_taints: bool


class SoftRules(Struct, frozen=True, gc=False):
    """A pod's preferred node affinity, pod affinity and pod anti-affinity.

    Nominating a node bypasses the scheduler's scoring, so Respread has to respect these itself when
    it moves a pod to balance load.
    """

    nodes: tuple[NodePreference, ...]
    company: tuple[PodTerm, ...]
    avoided: tuple[PodTerm, ...]
    spread: tuple[SpreadConstraint, ...]
    apart_on: frozenset[str]
    """The topology keys of the pod's spread constraints, hard or soft, and of its preferred
    anti-affinity."""

    def weight_of(self, node: Node) -> int:
        matching = (each for each in self.nodes if each.preference.matches(node.name, node.labels))
        return sum(each.weight for each in matching)


class Needs(Struct, frozen=True, cache_hash=True, kw_only=True, weakref=True):
    """What Respread needs from a pod's spec to place or move the pod.

    Pods with equal specs share one instance.
    """

    node_rules: NodeRules
    requests: tuple[tuple[str, int], ...]
    limits: tuple[tuple[str, int], ...]
    priority_class: str
    priority: int
    preempts: bool
    host_ports: tuple[HostPort, ...]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    spread: tuple[SpreadConstraint, ...]
    soft_rules: SoftRules
    images: frozenset[str]
    grace_seconds: int
    runs_to_an_end: bool
    """Whether restartPolicy is Never or OnFailure.

    That is true of a Job's pod, but also of a virt-launcher pod, although its VM keeps running.
    """
    writes_host_path: bool
    security_level: str
    """The strictest level of the Pod Security Standards that the pod is not known to break."""
    unjudgeable: str | None
    """What the pod uses that keeps Respread from predicting its scheduling, such as another
    scheduler. None if there is nothing."""

    @property
    def room(self) -> Mapping[str, int]:
        """What the pod takes of a node's allocatable: each request above zero, and `pods: 1`."""
        return _room_for(self.requests)

    @property
    def constraints(self) -> tuple[SpreadConstraint, ...]:
        """The pod's topology spread constraints, hard and soft."""
        return self.spread + self.soft_rules.spread

    @property
    def neighbour_rules(self) -> tuple[PodTerm | SpreadConstraint, ...]:
        return self.affinity + self.anti_affinity + self.spread


_in_use = WeakValueDictionary[bytes, Needs]()


def needs_of(
    spec: PodSpec, namespace: str, labels: Labels, statuses: Sequence[ContainerStatus] = ()
) -> Needs:
    key = _fingerprint(spec, namespace, labels, statuses)
    return _in_use.get(key) or _in_use.setdefault(key, _needs(spec, namespace, labels, statuses))


def _fingerprint(
    spec: PodSpec, namespace: str, labels: Labels, statuses: Sequence[ContainerStatus]
) -> bytes:
    """A hash of a pod's spec, so that pods with the same hash can share one Needs object.

    It leaves out the node, the volumes and their mounts, which differ between replicas, but covers
    what Needs reads from them.
    """
    containers = [
        [structs.replace(each, volume_mounts=()) for each in group]
        for group in (spec.containers, spec.init_containers)
    ]
    rest = structs.replace(spec, node_name="", volumes=(), containers=(), init_containers=())
    own = [labels.get(key) for c in spec.topology_spread_constraints for key in c.match_label_keys]
    of_volumes = _writes_host_path(spec), _unjudgeable(spec), any(v.host_path for v in spec.volumes)
    granted = [(each.name, each.resources, each.allocated_resources) for each in statuses]
    text = msgpack.encode((rest, containers, of_volumes, namespace, own, granted))
    return blake2b(text, digest_size=16).digest()


def _needs(
    spec: PodSpec, namespace: str, labels: Labels, statuses: Sequence[ContainerStatus]
) -> Needs:
    affinity = spec.affinity
    node_rules = NodeRules(
        Selector.equal_to(spec.node_selector),
        affinity.node_affinity.required,
        tuple(map(shared, spec.tolerations)),
    )
    return Needs(
        node_rules=shared(node_rules),
        requests=_peak(spec, spec.resources.requests, lambda each: _held_by(each, statuses)),
        limits=_peak(
            spec, spec.resources.limits, lambda each: parse_amounts(each.resources.limits)
        ),
        priority_class=shared(spec.priority_class_name),
        priority=spec.priority,
        preempts=spec.preemption_policy != "Never",
        host_ports=_host_ports(spec),
        affinity=tuple(_term(each, namespace) for each in affinity.pod_affinity.required),
        anti_affinity=tuple(_term(each, namespace) for each in affinity.pod_anti_affinity.required),
        spread=hard_spread(spec.topology_spread_constraints, labels),
        soft_rules=shared(_soft_rules(spec, namespace, labels)),
        images=shared(frozenset(container.image for container in spec.containers)),
        grace_seconds=spec.termination_grace_period_seconds,
        runs_to_an_end=spec.restart_policy != "Always",
        writes_host_path=_writes_host_path(spec),
        security_level=level_met_by(spec),
        unjudgeable=_unjudgeable(spec),
    )


@lru_cache(maxsize=4096)
def _room_for(requests: tuple[tuple[str, int], ...]) -> Mapping[str, int]:
    return {resource: amount for resource, amount in requests if amount > 0} | {"pods": 1}


def hard_spread(constraints: Sequence[Constraint], labels: Labels) -> tuple[SpreadConstraint, ...]:
    return tuple(_constraint(e, labels) for e in constraints if e.when_unsatisfiable == HARD)


def _soft_rules(spec: PodSpec, namespace: str, labels: Labels) -> SoftRules:
    affinity, constraints = spec.affinity, spec.topology_spread_constraints
    company = (_term(each.pod_affinity_term, namespace) for each in affinity.pod_affinity.preferred)
    avoided = [_term(e.pod_affinity_term, namespace) for e in affinity.pod_anti_affinity.preferred]
    keys = frozenset(e.topology_key for e in avoided) | {e.topology_key for e in constraints}
    spread = tuple(_constraint(e, labels) for e in constraints if e.when_unsatisfiable != HARD)
    nodes = affinity.node_affinity.preferred
    return SoftRules(nodes, tuple(company), tuple(avoided), spread, shared(keys))


def _peak(
    spec: PodSpec, pod_level: Mapping[str, Quantity], amounts_of: Callable[[Container], Exact]
) -> tuple[tuple[str, int], ...]:
    """The pod's effective requests or limits, whichever `amounts_of` reads from a container.

    For each resource, that is the most that its containers hold at once, init containers included,
    or the pod-level amount if there is one. The pod's overhead is added.
    """
    sidecars: list[Exact] = []
    peaks: list[Exact] = []
    for container in spec.init_containers:
        held = amounts_of(container)
        peaks.append(total([*sidecars, held]))
        if container.is_sidecar:
            sidecars.append(held)
    peaks.append(total([*sidecars, *map(amounts_of, spec.containers)]))
    peak = total([largest(peaks) | parse_amounts(pod_level), parse_amounts(spec.overhead)])
    return shared(tuple(sorted(rounded(peak).items())))


def _held_by(container: Container, statuses: Sequence[ContainerStatus]) -> Exact:
    # A request defaults to its limit, which in a template has not happened yet.
    amounts = [container.resources.limits | container.resources.requests]
    for status in statuses:
        if status.name == container.name:  # Until a resize is done, the old size is still held.
            amounts += [status.resources.requests, status.allocated_resources]
    return largest(map(parse_amounts, amounts))


def _host_ports(spec: PodSpec) -> tuple[HostPort, ...]:
    sidecars = (container for container in spec.init_containers if container.is_sidecar)
    return tuple(
        HostPort(port.host_ip or "0.0.0.0", port.protocol, port.host_port)
        for container in (*sidecars, *spec.containers)
        for port in container.ports
        if port.host_port
    )


def _term(term: Term, own_namespace: str) -> PodTerm:
    by_labels = parse_selector(term.namespace_selector) if term.namespace_selector else None
    by_name = term.namespaces if term.namespaces or by_labels else shared((own_namespace,))
    selector = parse_selector(term.label_selector)
    return shared(PodTerm(shared(term.topology_key), selector, by_name, by_labels))


def _constraint(constraint: Constraint, labels: Labels) -> SpreadConstraint:
    own = {key: labels[key] for key in constraint.match_label_keys if key in labels}
    return SpreadConstraint(
        topology_key=shared(constraint.topology_key),
        selector=shared(parse_selector(constraint.label_selector) & Selector.equal_to(own)),
        max_skew=constraint.max_skew,
        min_domains=constraint.min_domains,
        honors_affinity=constraint.node_affinity_policy == "Honor",
        honors_taints=constraint.node_taints_policy == "Honor",
    )


def _writes_host_path(spec: PodSpec) -> bool:
    host_paths = {
        volume.name for volume in spec.volumes if (path := volume.host_path) and path.can_hold_data
    }
    return bool(host_paths) and any(
        mount.name in host_paths and not mount.read_only
        for container in (*spec.init_containers, *spec.containers)
        for mount in container.volume_mounts
    )


def _unjudgeable(spec: PodSpec) -> str | None:
    if spec.scheduler_name not in ("", "default-scheduler"):
        return f"the scheduler {spec.scheduler_name}"
    if spec.resource_claims:
        return "resource claims"
    if spec.scheduling_gates:
        return "scheduling gates"
    if spec.scheduling_group or spec.workload_ref:
        return "a scheduling group"
    for volume in spec.volumes:
        if volume.ephemeral:
            return f"the ephemeral volume {volume.name}, which would be provisioned anew"
        if volume.inline_disk:
            return f"the inline disk {volume.name}"
    return None
