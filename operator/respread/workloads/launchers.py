"""Represents a VM by its virt-launcher pod, with the scheduling rules that a migration would have.

A launcher that a migration created keeps that migration's node selector. So placement rules are
read from the VMI, and only the rules that KubeVirt adds are read from the launcher.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from msgspec import structs

from respread.meta import HOSTNAME, Labels, Selector
from respread.meta.selectors import Requirement
from respread.state import Pod, Snapshot
from respread.state.kubevirt import VirtualMachineInstance
from respread.state.needs import NodeRules, PodTerm
from respread.state.pods import LAUNCHER

_VENDOR = "cpu-vendor.node.kubevirt.io/"
_HOST_MODEL = "host-model-cpu.node.kubevirt.io/"
_HOST_FEATURE = "host-model-required-features.node.kubevirt.io/"
_TAKES_MODEL = "cpu-model-migration.node.kubevirt.io/"
_HAS_FEATURE = "cpu-feature.node.kubevirt.io/"


def vmi_of(snapshot: Snapshot, pod: Pod) -> VirtualMachineInstance | None:
    return snapshot.vmis.get(pod.owner.uid) if pod.owner and pod.is_launcher else None


def launchers_beside(snapshot: Snapshot, pod: Pod) -> list[Pod]:
    """The VM's other unfinished launcher pods: a migration's source or target, or a leftover."""
    siblings = snapshot.pods_owned_by[pod.owner.uid] if pod.owner and pod.is_launcher else ()
    return [each for each in siblings if each.uid != pod.uid and not each.finished]


def runs_its_vm(snapshot: Snapshot, launcher: Pod) -> bool:
    """Whether this launcher pod counts as the one that runs the VM.

    Of the VM's live launchers, that is the one on the VMI's node, or else the oldest.
    """
    if not (others := launchers_beside(snapshot, launcher)):
        return launcher.live
    vmi, live = vmi_of(snapshot, launcher), (each for each in (launcher, *others) if each.live)
    ranked = sorted(live, key=lambda each: (not vmi or each.node != vmi.node, each.recency))
    return ranked[:1] == [launcher]


def as_replica(snapshot: Snapshot, launcher: Pod) -> Pod:
    if not (vmi := vmi_of(snapshot, launcher)):
        return launcher
    needs = structs.replace(
        launcher.needs,
        node_rules=_node_rules(snapshot, vmi, launcher),
        affinity=vmi.needs.affinity,
        anti_affinity=vmi.needs.anti_affinity,
        spread=vmi.needs.spread,
        soft_rules=vmi.needs.soft_rules,
    )
    own = {key: value for key, value in launcher.labels.items() if _is_kubevirts(key)}
    is_there = vmi.running and vmi.node == launcher.node and not vmi.deleting
    return structs.replace(
        launcher,
        needs=needs,
        labels={**own, **vmi.labels, **LAUNCHER},  # A VMI may have that key too.
        claims=vmi.claims,
        kept_by=vmi.kept_by or launcher.kept_by,
        ready_since=launcher.ready_since if is_there else None,
    )


def relocate(what_if: Snapshot, pod: Pod, node: str) -> None:
    """Puts the pod on another node in a simulation, and with a launcher its VM."""
    what_if.put(structs.replace(pod, node=node))
    if vmi := vmi_of(what_if, pod):
        what_if.put(structs.replace(vmi, node=node))


def with_newer_rules(snapshot: Snapshot, against: Callable[[PodTerm], bool]) -> Iterator[Pod]:
    """The launcher pods whose VMI has an anti-affinity term that the pod itself lacks.

    Only terms for which `against` returns True count. Each pod is returned with its VMI's rules.
    """
    repelling = snapshot.vmis.index(_anti_affinity)
    for term in filter(against, repelling):
        for pod in (pod for vmi in repelling[term] for pod in snapshot.pods_owned_by[vmi.uid]):
            if term not in pod.needs.anti_affinity and runs_its_vm(snapshot, pod):
                yield as_replica(snapshot, pod)


def as_restarted(snapshot: Snapshot, pod: Pod) -> Pod:
    """The pod as it would be after a restart of the VM, which is then no longer bound to its old
    node's CPU model."""
    if not (vmi := vmi_of(snapshot, pod)):
        return pod
    replica = as_replica(snapshot, pod)
    rules, own = replica.needs.node_rules, vmi.needs.node_rules.selector.requirements
    of_the_host = (_VENDOR, _HOST_MODEL, _TAKES_MODEL, _HAS_FEATURE)
    kept = (r for r in rules.selector.requirements if r in own or not r.key.startswith(of_the_host))
    rules = structs.replace(rules, selector=Selector(tuple(kept)))
    return structs.replace(replica, needs=structs.replace(replica.needs, node_rules=rules))


def lacks_host_model(vmi: VirtualMachineInstance, replica: Pod) -> bool:
    """Whether the VM's CPU model is host-model or host-passthrough, and no node label names the
    host's model. The nodes that it can migrate to are then unknown."""
    keys = (each.key for each in replica.needs.node_rules.selector.requirements)
    is_the_hosts = vmi.cpu_model in ("host-model", "host-passthrough")
    return is_the_hosts and not any(key.startswith((_TAKES_MODEL, _HOST_MODEL)) for key in keys)


def _node_rules(snapshot: Snapshot, vmi: VirtualMachineInstance, launcher: Pod) -> NodeRules:
    had = launcher.needs.node_rules
    labels = _cpu_labels(vmi, snapshot.node_labels(launcher.node), had.selector.requirements)
    for installation in snapshot.installations:
        labels |= installation.node_selector
    resources = tuple(name for name, _ in launcher.needs.requests)
    return _combined(vmi.needs.node_rules, had, tuple(labels.items()), resources)


@lru_cache(maxsize=4096)
def _combined(
    asked: NodeRules,
    had: NodeRules,
    labels: tuple[tuple[str, str], ...],
    resources: tuple[str, ...],
) -> NodeRules:
    derived = [each for each in had.selector.requirements if _is_kubevirts(each.key)]
    terms = had.affinity.node_selector_terms[:1] if had.affinity else ()
    shunned = (
        each
        for term in terms
        for each in term.match_expressions
        if each.operator == "DoesNotExist" and _is_kubevirts(each.key)
    )
    own = {each.key for each in asked.selector.requirements}
    added = (*derived, *shunned, *Selector.equal_to(dict(labels)).requirements)
    requirements = {*asked.selector.requirements, *(r for r in added if r.key not in own)}
    requirements.add(Requirement(HOSTNAME, "Exists"))  # It is how a migration names its node.
    # An admission plugin tolerates the taints that are named after a device which it requests.
    tolerations = asked.tolerations + tuple(t for t in had.tolerations if t.key in resources)
    return NodeRules(Selector(tuple(sorted(requirements, key=str))), asked.affinity, tolerations)


def _cpu_labels(
    vmi: VirtualMachineInstance, host: Labels, had: Iterable[Requirement]
) -> dict[str, str]:
    """The CPU labels that a node must have for this VM to migrate to it from `host`.

    A host-model VM keeps the CPU model of the node that it started on. If the launcher's node
    selector, `had`, already names that model, the model of `host` is not added.
    """

    def suffixes(prefix: str) -> Iterator[str]:
        return (key.removeprefix(prefix) for key in host if key.startswith(prefix))

    keys = [_VENDOR + vendor for vendor in suffixes(_VENDOR)]
    has_its_model = any(each.key.startswith(_TAKES_MODEL) for each in had)
    if vmi.cpu_model == "host-passthrough":
        keys += [_HOST_MODEL + model for model in suffixes(_HOST_MODEL)]
    elif vmi.cpu_model in ("", "host-model") and not has_its_model:
        keys += [_TAKES_MODEL + model for model in suffixes(_HOST_MODEL)]
        keys += [_HAS_FEATURE + feature for feature in suffixes(_HOST_FEATURE)]
    return dict.fromkeys(keys, "true")


def _anti_affinity(vmi: VirtualMachineInstance) -> Iterable[PodTerm]:
    return vmi.needs.anti_affinity


def _is_kubevirts(key: str) -> bool:
    domain = key.partition("/")[0]
    return domain.endswith("kubevirt.io") or key in ("kubernetes.io/arch", "cpumanager")
