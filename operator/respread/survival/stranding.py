"""The pods that Kubernetes would not replace after a failure, and what each would wait for."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from respread.api import WorkloadKind
from respread.api.v1alpha1.policy import Release
from respread.failover.members import (
    FailoverPolicy,
    StatefulMember,
    is_spared_as_control_plane,
    members_on,
    policies_over_pod,
    was_cordoned_before,
)
from respread.failover.proofs import TAINT_ONLY_WHEN_OFF
from respread.failover.storms import is_storm
from respread.failover.vetoes import veto_over
from respread.failover.witnesses import FEWEST, Witnesses
from respread.failover.writers import shared_storage
from respread.messages import some_of
from respread.state import Node, Pod, Snapshot
from respread.state.node_index import NodeIndex
from respread.state.pods import is_never_evicted
from respread.workloads import Member, adapter_for
from respread.workloads.adapter import holds_a_volume
from respread.workloads.census import stranded_member
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import is_node_agent

_BY_A_PERSON = "released once a person confirms that the machine is off"


class Stranded(NamedTuple):
    pod: Pod
    message: str
    needs_a_person: bool


class _Outlook(NamedTuple):
    """How the pods of a failed node get released."""

    message: str
    needs_a_person: bool = False


def waiting_member(snapshot: Snapshot, pod: Pod) -> Member | None:
    """The VM or stateful pod whose replacement could not run until this pod is force-deleted.

    The strategy Recreate holds up only a rollout: a ReplicaSet replaces an evicted pod at once.
    """
    member = stranded_member(snapshot, pod)
    is_replaced = member and member.kind == WorkloadKind.DEPLOYMENT
    return None if is_replaced and not holds_a_volume(snapshot, pod) else member


def stranded(
    snapshot: Snapshot, hit: Iterable[Pod], failing: Collection[Node], now: datetime
) -> Iterator[Stranded]:
    nodes, outlooks = {node.name: node for node in failing}, dict[tuple[str, str], _Outlook]()
    for pod in hit:
        is_held = waiting_member(snapshot, pod)
        if is_node_agent(pod) or not (is_held or (pod.owner and is_never_evicted(pod))):
            continue
        node, member = nodes[pod.node], stranded_member(snapshot, pod)
        if not member or not (policy := next(policies_over_pod(snapshot, pod, node), None)):
            why = (
                "no policy fails it over"
                if is_held
                else "it tolerates an unreachable node for ever"
            )
            yield Stranded(pod, f"waits for the node, as {why}", needs_a_person=True)
            continue
        if (key := (policy.name, node.name)) not in outlooks:
            outlooks[key] = _by_proof(snapshot, policy, node, failing, now)
        outlook = _outlook(snapshot, StatefulMember(member, [pod], policy), outlooks[key], failing)
        if any(pod.uid in r.status.pods_being_released for r in snapshot.failovers_of(node.name)):
            outlook = _Outlook("being released, on proof that its machine is off")
        message, needs_a_person = outlook
        is_known = not pod.is_launcher or _is_vm_known(snapshot, pod)
        _, advice = adapter_for(member.kind).restart(snapshot, pod.namespace, member.name)
        if advice and is_known:
            message, needs_a_person = f"{message}; {advice}", True
        if not policy.record.enforces(now):
            mode = policy.record.effective_mode(now)
            message = f"waits, as policy {policy.name} is {mode}; under Enforce: {message}"
            needs_a_person = True
        yield Stranded(pod, message, needs_a_person)


def _is_vm_known(snapshot: Snapshot, launcher: Pod) -> bool:
    """Whether the objects that say how this VM restarts were read."""
    vmi = vmi_of(snapshot, launcher)
    return vmi is not None and (not vmi.controller or bool(snapshot.vms.get(vmi.controller.uid)))


def _outlook(
    snapshot: Snapshot, member: StatefulMember, by_proof: _Outlook, failing: Collection[Node]
) -> _Outlook:
    failover = member.policy.failover
    if failover.release == Release.NEVER:
        return _Outlook("labelled as stranded, and never released", needs_a_person=True)
    if is_storm(snapshot, failover, failing):
        message = f"{_BY_A_PERSON}, as more than maxUnhealthyNodes would be down"
        return _Outlook(message, needs_a_person=True)
    if not by_proof.needs_a_person or failover.release != Release.AFTER_TIMEOUT:
        return by_proof
    if not (risk := shared_storage(snapshot, member)):
        return _Outlook("released after a timeout")
    if failover.allow_shared_volumes:
        return _Outlook(f"released after a timeout, although {risk}")
    return _Outlook(f"{_BY_A_PERSON}, as {risk}", needs_a_person=True)


def _by_proof(
    snapshot: Snapshot, policy: FailoverPolicy, node: Node, failing: Collection[Node], now: datetime
) -> _Outlook:
    """Where proof that this node's machine is off would come from."""
    spec, no_fence = policy.fencing_of(node), _against_fencing(snapshot, policy, node, now)
    if spec and not no_fence:
        fenced = "released once its machine is fenced" + ", and then powered on" * spec.powers_on
        no_fence = _against_the_watchdog(snapshot, node, failing) if spec.watchdog else None
        if spec.drivers:
            or_else = ", or else once its watchdog has reset it" if spec.watchdog else ""
            return _Outlook(f"{fenced}; {no_fence}" if no_fence else fenced + or_else)
        if not no_fence:
            return _Outlook("released once its watchdog has reset the machine, or it has no power")
    if node.provider in TAINT_ONLY_WHEN_OFF or policy.failover.trust_cloud_shutdown:
        return _Outlook("released once its cloud says that the machine is shut down")
    return _Outlook(f"{_BY_A_PERSON}, as {no_fence}", needs_a_person=True)


def _against_fencing(
    snapshot: Snapshot, policy: FailoverPolicy, node: Node, now: datetime
) -> str | None:
    if not (spec := policy.fencing_of(node)):
        return f"policy {policy.name} has no fencing for {node.name}"
    if is_spared_as_control_plane(node, spec):
        return "a control-plane node is fenced only under allowControlPlane"
    if node.cordoned if node.ready else was_cordoned_before(node, node.since):
        return "a cordoned node is not fenced"
    if node.name in policy.record.unfenceable_nodes:
        return f"no fence level works for {node.name}"
    if veto := veto_over(policy, node, members_on(snapshot, node), now):
        return f"it is not fenced: {veto.message}"
    return None


@lru_cache(maxsize=1)
def _ring(index: NodeIndex) -> Witnesses:
    return Witnesses(index.members(index.ready))


def _against_the_watchdog(snapshot: Snapshot, node: Node, failing: Collection[Node]) -> str | None:
    """Why the node's watchdog could not prove that the machine is down. None if it could."""
    witnesses = {each.name for each in _ring(snapshot.node_index).of(node)}
    if not witnesses:
        return f"its watchdog needs {FEWEST} other nodes as witnesses"
    lost = witnesses & {each.name for each in failing}
    if 2 * len(lost) >= len(witnesses):
        return f"its watchdog's witnesses {some_of(lost)} fail too"
    return None
