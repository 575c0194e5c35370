"""Deployments, ReplicaSets, StatefulSets and DaemonSets, and their pod templates."""

from datetime import datetime, timedelta
from typing import Self

from msgspec import convert, structs

from respread.meta import Json, Labels, Owner, Record, Selector, Wire, WireObject
from respread.meta.objects import Condition, Int32, shared_labels
from respread.meta.selectors import WireSelector, parse_selector
from respread.state.needs import Needs, NodeRules, needs_of
from respread.state.nodes import Toleration
from respread.state.pods import Pod, says_do_not_move
from respread.state.podspec import Affinity, Constraint, PodTemplate


class Template(Wire, frozen=True):
    labels: Labels
    needs: Needs
    claims: tuple[str, ...]
    keeps_apart: bool
    """Whether it has any anti-affinity or spread constraint, hard or soft."""
    leans: bool
    """Whether the template has a preference that could outweigh Respread's steering taint.

    That is a preferred node affinity or pod affinity, or a preferred anti-affinity to pods other
    than its own replicas.
    """
    gated: bool
    constraints: tuple[Constraint, ...] = ()
    """Its topology spread constraints as written, both hard and soft."""

    @classmethod
    def like(cls, pod: Pod) -> Self:
        """A template inferred from a pod, for a controller whose object Respread does not read.

        The real template is unknown, so `leans` is set to True to be safe.
        """
        return cls(pod.labels, pod.needs, pod.claims, keeps_apart=False, leans=True, gated=False)


class Workload(Record, frozen=True, kw_only=True):
    kind: str
    """The kind, as a policy's `workloads` would list it."""
    api_version: str = "apps/v1"
    """Empty if the workload is not an API object, such as a group that `spread.groupBy` forms."""
    is_counted: bool = False
    """True if the desired replica count cannot be read.

    `wanted` is then the number of replicas seen, or the number that a PodMove in progress recorded.
    """
    parent: str | None
    """For a ReplicaSet that a Deployment controls, the UID of that Deployment."""
    controller: Owner | None
    wanted: int
    generation: int
    revision: str
    settled: bool
    """Whether the controller has observed the current spec, and no rollout is known to be running.

    A StatefulSet's rollout is not detected here; `Adapter.is_current` checks each pod's revision.
    """
    surges: bool
    """For a Deployment, whether its strategy is RollingUpdate with a maxSurge above 0."""
    recreates: bool
    """Whether its strategy is Recreate."""
    spares: int = 1
    """How many pods a rollout may take down before a new one is Ready."""
    min_ready: timedelta
    changed_at: datetime
    selector: Selector
    template: Template
    manager: str | None
    do_not_move: bool = False
    creation_failure: Condition | None = None
    """The condition ReplicaFailure, while the API server refuses the workload's new pods."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    def following(self, earlier: Self, now: datetime, gap: bool) -> Self:
        """Returns this record with `changed_at` set to now if the generation has changed, and
        otherwise carried over from `earlier`.

        A workload that is seen for the first time has the time of its last write instead.
        """
        unchanged = self.generation == earlier.generation
        return structs.replace(self, changed_at=earlier.changed_at if unchanged else now)


class _RollingUpdate(Wire, frozen=True):
    max_surge: int | str = "25%"
    max_unavailable: int | str = "25%"


class _Strategy(Wire, frozen=True):
    type: str = ""
    rolling_update: _RollingUpdate = _RollingUpdate()


class _Spec(Wire, frozen=True):
    strategy: _Strategy = _Strategy()
    replicas: Int32 = 1
    min_ready_seconds: Int32 = 0
    selector: WireSelector | None = None
    template: PodTemplate = PodTemplate()


class _Status(Wire, frozen=True):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    update_revision: str = ""
    conditions: tuple[Condition, ...] = ()


class WireWorkload(WireObject, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def parse_workload(kind: str, body: Json, *, counts_updates: bool = False) -> Workload:
    """Parses a Deployment, ReplicaSet or StatefulSet.

    With `counts_updates`, `settled` also requires status.updatedReplicas to equal status.replicas.
    """
    wire = convert(body, WireWorkload)
    metadata, spec, status = wire.metadata, wire.spec, wire.status
    updated = not counts_updates or status.updated_replicas == status.replicas
    return Workload(
        **metadata.identity(),
        kind=kind,
        parent=_deployment(metadata.controller()),
        controller=metadata.controller(),
        wanted=spec.replicas,
        generation=metadata.generation,
        revision=status.update_revision
        or metadata.annotations.get("deployment.kubernetes.io/revision", ""),
        settled=updated and status.observed_generation >= metadata.generation,
        surges=spec.strategy.type != "Recreate"
        and spec.strategy.rolling_update.max_surge not in (0, "0%"),
        recreates=spec.strategy.type == "Recreate",
        spares=_spares(spec) if kind == "Deployment" else 1,
        min_ready=timedelta(seconds=spec.min_ready_seconds),
        changed_at=metadata.last_write(),
        manager=metadata.manager(),
        do_not_move=says_do_not_move(metadata),
        creation_failure=next((c for c in status.conditions if c.type == "ReplicaFailure"), None),
        selector=parse_selector(spec.selector),
        template=_template(spec.template, metadata.namespace),
    )


def _spares(spec: _Spec) -> int:
    rolling = spec.strategy.rolling_update
    if spec.strategy.type == "Recreate":
        return spec.replicas
    most = rolling.max_unavailable
    pods = most if isinstance(most, int) else int(most.removesuffix("%")) * spec.replicas // 100
    return max(pods, rolling.max_surge in (0, "0%"))


def _deployment(owner: Owner | None) -> str | None:
    is_deployment = owner and (owner.api_version, owner.kind) == ("apps/v1", "Deployment")
    return owner.uid if owner and is_deployment else None


def _template(template: PodTemplate, namespace: str) -> Template:
    labels = shared_labels(template.metadata.labels)
    needs = needs_of(template.spec, namespace, labels)
    if template.spec.node_name:
        needs = structs.replace(needs, unjudgeable="nodeName, which bypasses the scheduler")
    uses = filter(None, (volume.persistent_volume_claim for volume in template.spec.volumes))
    repels = template.spec.affinity.pod_anti_affinity
    rules = repels.required or repels.preferred or template.spec.topology_spread_constraints
    claims, leans = tuple(use.claim_name for use in uses), _leans(template.spec.affinity, labels)
    constraints = template.spec.topology_spread_constraints
    return Template(labels, needs, claims, bool(rules), leans, template.spec.gated, constraints)


def _leans(affinity: Affinity, labels: Labels) -> bool:
    shunned = (each.pod_affinity_term for each in affinity.pod_anti_affinity.preferred)
    shuns_others = any(not parse_selector(t.label_selector).matches(labels) for t in shunned)
    return shuns_others or bool(affinity.node_affinity.preferred or affinity.pod_affinity.preferred)


def _tolerating(effect: str, *states: str) -> tuple[Toleration, ...]:
    return tuple(Toleration(f"node.kubernetes.io/{s}", "Exists", effect=effect) for s in states)


# The DaemonSet controller adds these to each pod.
_ALWAYS = _tolerating("NoExecute", "not-ready", "unreachable") + _tolerating(
    "NoSchedule", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"
)
_ON_HOST_NETWORK = _tolerating("NoSchedule", "network-unavailable")


class DaemonSet(Record, frozen=True, kw_only=True):
    selector: Selector
    pod_labels: Labels
    node_rules: NodeRules
    """The node rules that its pods get, with the tolerations that Kubernetes adds."""
    tolerations: tuple[Toleration, ...]
    """The tolerations in its template."""
    created: datetime
    manager: str | None


def parse_daemon_set(body: Json) -> DaemonSet:
    wire = convert(body, WireWorkload)
    metadata, pod = wire.metadata, wire.spec.template
    rules = needs_of(pod.spec, metadata.namespace, pod.metadata.labels).node_rules
    added = _ALWAYS + (_ON_HOST_NETWORK if pod.spec.host_network else ())
    return DaemonSet(
        **metadata.identity(),
        selector=parse_selector(wire.spec.selector),
        pod_labels=pod.metadata.labels,
        node_rules=structs.replace(rules, tolerations=rules.tolerations + added),
        tolerations=rules.tolerations,
        created=metadata.created,
        manager=metadata.manager(),
    )
