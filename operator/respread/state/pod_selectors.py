"""Objects with a pod selector: PodDisruptionBudgets, Services, Jobs and ReplicationControllers."""

from msgspec import convert

from respread.meta import Json, Owner, Record, Selector, Wire, WireObject
from respread.meta.objects import Condition
from respread.meta.selectors import NOTHING, WireSelector, parse_selector


class PodDisruptionBudget(Record, frozen=True, kw_only=True):
    selector: Selector
    allowed: int
    spare: int
    """How many disruptions it would allow if all of its pods were healthy. May be negative."""
    short: bool
    """Whether currentHealthy is below desiredHealthy. Also True while the status is out of date."""
    current: bool
    """Whether the status is up to date: observedGeneration has reached the current generation."""
    needs_scale: bool
    """Whether it has maxUnavailable or a percentage, which Kubernetes can work out only from the
    replica counts of all its pods' controllers."""
    sync_failure: str
    """Kubernetes' message, while it cannot work out the status and so allows no disruption."""
    owner: Owner | None
    manager: str | None

    @property
    def guards_a_vm(self) -> bool:
        """Whether this is the PodDisruptionBudget that KubeVirt makes for a VM, which allows no
        disruption by design."""
        return any(each.key == "kubevirt.io/created-by" for each in self.selector.requirements)

    @property
    def counts_failure_domains(self) -> bool:
        """Whether this is Rook's PodDisruptionBudget for OSDs. It allows one disruption, which Rook
        widens to all the OSDs of that node or zone."""
        return ("app", "rook-ceph-osd") in self.selector.anchors


class _PdbSpec(Wire, frozen=True):
    selector: WireSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class _PdbStatus(Wire, frozen=True):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0
    conditions: tuple[Condition, ...] | None = None


class _Pdb(WireObject, frozen=True):
    spec: _PdbSpec = _PdbSpec()
    status: _PdbStatus = _PdbStatus()


def parse_pdb(body: Json) -> PodDisruptionBudget:
    wire = convert(body, _Pdb)
    spec, status = wire.spec, wire.status
    failures = (c.message or c.reason for c in status.conditions or () if c.reason == "SyncFailed")
    current = status.observed_generation >= wire.metadata.generation
    spare = max(status.expected_pods, status.current_healthy) - status.desired_healthy
    return PodDisruptionBudget(
        **wire.metadata.identity(),
        selector=parse_selector(spec.selector),
        needs_scale=spec.max_unavailable is not None or isinstance(spec.min_available, str),
        sync_failure=next(failures, ""),
        allowed=status.disruptions_allowed if current else 0,
        spare=max(spare, status.disruptions_allowed) if status.disruptions_allowed else spare,
        short=not current or status.current_healthy < status.desired_healthy,
        current=current and status.observed_generation > 0,
        owner=next(iter(wire.metadata.owner_references), None),
        manager=wire.metadata.manager(),
    )


class Service(Record, frozen=True, kw_only=True):
    selector: Selector


class _ServiceSpec(Wire, frozen=True):
    selector: dict[str, str] = {}


class _Service(WireObject, frozen=True):
    spec: _ServiceSpec = _ServiceSpec()


def parse_service(body: Json) -> Service:
    wire = convert(body, _Service)
    selector = Selector.equal_to(wire.spec.selector) if wire.spec.selector else NOTHING
    return Service(**wire.metadata.identity(), selector=selector)


class Adopter(Record, frozen=True, kw_only=True):
    """A Job or ReplicationController, which adopts pods that have no controller."""

    kind: str
    selector: Selector


class _JobSpec(Wire, frozen=True):
    manual_selector: bool = False
    selector: WireSelector | None = None


class _Job(WireObject, frozen=True):
    spec: _JobSpec = _JobSpec()


def parse_job(body: Json) -> Adopter:
    """Parses a Job. Unless it has manualSelector, it gets a selector that matches no pod.

    A generated selector holds the Job's own UID, so such a Job cannot adopt other pods.
    """
    wire = convert(body, _Job)
    selector = parse_selector(wire.spec.selector) if wire.spec.manual_selector else NOTHING
    return Adopter(**wire.metadata.identity(), kind="Job", selector=selector)


def parse_replication_controller(body: Json) -> Adopter:
    """Parses a ReplicationController, whose selector is a plain map of labels like a Service's."""
    identity = convert(body, WireObject).metadata.identity()
    return Adopter(**identity, kind="ReplicationController", selector=parse_service(body).selector)
