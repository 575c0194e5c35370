"""Works out, for each policy, whether its pods would survive the loss of any one node or zone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from respread.api import Policy, intent_of
from respread.api.v1alpha1.policy import PolicySpec
from respread.meta import ZONE, Kinds, Record
from respread.state import Pod, Snapshot, kinds
from respread.state.selection import selecting
from respread.survival import Damage, Extent, Failure, single_failures
from respread.survival.capacity import Capacity
from respread.workloads import REQUIRED_WORKLOAD_KINDS
from respread.workloads.owners import kinds_of

READ_FOR_SURVIVAL: Kinds = (
    *kinds.READ_BY_ALL,
    *kinds.READ_FOR_PVCS,
    kinds.PDB,
    kinds.QUOTA,
    *REQUIRED_WORKLOAD_KINDS,
)


@dataclass
class Verdict:
    generation: int
    """The generation of the policy that this verdict is for."""
    tried: dict[Extent, int]
    fatal: Counter[Extent] = field(default_factory=Counter)
    worst: tuple[int, str] = (0, "")
    """For the worst failure, the number of workloads that stay down, and a message about the
    first."""
    doubt: str = ""


Verdicts = dict[str, Verdict]
"""The verdicts, by policy name."""


def extents_for(spec: PolicySpec | None) -> tuple[Extent, ...]:
    """Which failures to simulate for a policy. Empty if it has neither `spread` nor `failover`.

    Zone failures are included only if one of its spread goals has the zone label as topologyKey.
    """
    if not spec or not (spec.spread or spec.failover):
        return ()
    goals = spec.spread.goals if spec.spread else ()
    return tuple(Extent) if any(goal.topology_key == ZONE for goal in goals) else (Extent.NODE,)


def basis_of(policy: Record | None) -> object:
    """All of a policy that a prediction depends on."""
    return (intent_of(policy), policy.unfenceable_nodes) if isinstance(policy, Policy) else None


def judge_policies(snapshot: Snapshot, verdicts: Verdicts, now: datetime) -> Iterator[None]:
    """Simulates each failure, and stores a verdict for each policy in `verdicts`.

    Yields often, so that the operator can do other work. The snapshot may change at each yield.
    """
    asked = [(each, extents) for each in snapshot.policies if (extents := extents_for(each.spec))]
    if not asked:
        return
    for node in list(snapshot.nodes):
        snapshot.pods.requested_on(node.name)  # Or Capacity would add it all up in one go.
        yield
    capacity = Capacity(snapshot)
    failures = {extent: single_failures(snapshot, extent) for _, own in asked for extent in own}
    for policy, extents in asked:
        tried = {extent: len(failures[extent]) for extent in extents}
        verdicts[policy.name] = Verdict(policy.generation, tried, doubt=_doubt(snapshot, tried))
    for failure in (each for extent in failures for each in failures[extent]):
        damage = Damage(capacity, failure.nodes, now, namespace=None)
        yield from damage.steps()
        _judge(snapshot, failure, damage, verdicts)


def _doubt(snapshot: Snapshot, tried: Mapping[Extent, int]) -> str:
    read = {kind.name for kind in (*READ_FOR_SURVIVAL, kinds.VM, kinds.VMI)}
    unreadable = (
        f"{e.kind} {e.path} cannot be read" for e in snapshot.unreadable if e.kind in read
    )
    absent = (f"there is no {extent} that is up" for extent, count in tried.items() if not count)
    return min((*unreadable, *absent), default="")


def _judge(snapshot: Snapshot, failure: Failure, damage: Damage, verdicts: Verdicts) -> None:
    def concerned(pod: Pod) -> Iterator[str]:
        for policy, _ in selecting(snapshot, pod.namespace, [pod.labels]):
            if policy.name in verdicts and failure.extent in verdicts[policy.name].tried:
                yield policy.name

    harms = defaultdict[str, list[str]](list)
    for pod, message, is_certain in damage.harms:
        # No policy can look after a pod that has no workload, such as a Job's.
        for name in concerned(pod) if kinds_of(snapshot, pod) else ():
            if is_certain:
                harms[name].append(message)
            elif not verdicts[name].doubt:
                verdicts[name].doubt = f"{failure.extent} {failure.name} may be fatal: {message}"
    for name, own in harms.items():
        verdict = verdicts[name]
        verdict.fatal[failure.extent] += 1
        if len(own) > verdict.worst[0]:
            verdict.worst = len(own), f"if {failure.extent} {failure.name} failed, {own[0]}"
