"""The pods that Kubernetes would not replace after a failure, and what each would wait for."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from respread.api.v1alpha1.policy import Release
from respread.failover.members import FailoverPolicy, members_on, policies_over_pod
from respread.failover.storms import is_storm
from respread.failover.vetoes import veto_over
from respread.failover.witnesses import FEWEST, Witnesses
from respread.messages import some_of
from respread.state import Node, Pod, Snapshot
from respread.state.nodes import UNREACHABLE
from respread.workloads import adapter_for
from respread.workloads.census import stranded_member
from respread.workloads.owners import is_tied

_ON_RELEASE = {
    Release.WHEN_FENCED: "released once there is proof that the machine is off",
    Release.AFTER_TIMEOUT: "released after a timeout, unless it writes to a shared volume",
    Release.NEVER: "labelled as stranded, and never released",
}


def is_never_evicted(pod: Pod) -> bool:
    """Whether the pod tolerates the unreachable:NoExecute taint with no tolerationSeconds.

    Kubernetes uses the first toleration that matches.
    """
    matching = (t for t in pod.needs.node_rules.tolerations if t.tolerates(UNREACHABLE[-1]))
    first = next(matching, None)
    return first is not None and first.toleration_seconds is None


def stranded(
    snapshot: Snapshot, hit: Iterable[Pod], failing: Collection[Node], now: datetime
) -> Iterator[tuple[Pod, str]]:
    nodes, outlooks = {node.name: node for node in failing}, dict[tuple[str, str], str]()
    for pod in hit:
        if member := stranded_member(snapshot, pod):
            node = nodes[pod.node]
            policy = next(policies_over_pod(snapshot, pod, node), None)
            if not policy or not policy.record.enforces(now):
                yield pod, "waits for the node, as no enforcing policy fails it over"
                continue
            if (key := (policy.name, node.name)) not in outlooks:
                outlooks[key] = _outlook(snapshot, policy, node, failing, now)
            is_known = not pod.is_launcher or snapshot.vms.named(member.name, pod.namespace)
            _, advice = adapter_for(member.kind).restart(snapshot, pod.namespace, member.name)
            yield pod, outlooks[key] + (f"; {advice}" if advice and is_known else "")
        elif pod.owner and not is_tied(pod) and is_never_evicted(pod):
            yield pod, "waits for the node, as it tolerates an unreachable node for ever"


def _outlook(
    snapshot: Snapshot, policy: FailoverPolicy, node: Node, failing: Collection[Node], now: datetime
) -> str:
    if policy.failover.release != Release.NEVER and is_storm(snapshot, policy.failover, failing):
        return "released only when a person confirms, as more than maxUnhealthyNodes would be down"
    spec = policy.fencing_of(node)
    if spec and (veto := veto_over(policy, node, members_on(snapshot, node), now)):
        return f"not fenced: {veto.message}"
    fenced = "released once its machine is fenced" + ", which is then powered on" * bool(
        spec and spec.powers_on
    )
    has_devices = spec and spec.drivers
    unfenced = _ON_RELEASE[policy.failover.release]
    if policy.failover.allow_shared_volumes:
        unfenced = "released after a timeout, even if it still writes to a shared volume"
    if not policy.watchdog_of(node):
        return fenced if has_devices else unfenced
    if why := _against_the_watchdog(snapshot, node, failing):
        return f"{fenced if has_devices else unfenced}; {why}"
    if has_devices:
        return f"{fenced}, or else once its watchdog has reset it"
    return "released once its watchdog has reset the machine, or the machine has no power"


def _against_the_watchdog(snapshot: Snapshot, node: Node, failing: Collection[Node]) -> str | None:
    """Why the node's watchdog could not prove that the machine is down. None if it could.

    This assumes that every Ready node has a working watchdog agent.
    """
    if node.cordoned:
        return "its watchdog is disarmed, as the node is cordoned"
    witnesses = {each.name for each in Witnesses(snapshot.nodes_by_readiness[True]).of(node)}
    if not witnesses:
        return f"its watchdog is disarmed, as it needs {FEWEST} other nodes as witnesses"
    lost = witnesses & {each.name for each in failing}
    if 2 * len(lost) >= len(witnesses):
        return f"its watchdog gives no proof, as its witnesses {some_of(lost)} fail too"
    return None
