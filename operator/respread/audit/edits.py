"""Builds the edit that the audit suggests for a workload's spread rules or rollout strategy.

A workload gets at most one such edit, which its findings share. Nothing is applied.
"""

from collections.abc import Iterator, Sequence

from msgspec import convert, structs

from respread.api import WorkloadKind
from respread.audit import fixes
from respread.audit.crowds import crowds_of
from respread.audit.finding import Fix
from respread.audit.own_rules import Blockage, idle_constraints
from respread.audit.simulation import FixSimulation
from respread.audit.subjects import Audited
from respread.meta import HOSTNAME, ZONE
from respread.meta.selectors import WireSelector
from respread.scheduling import unjudgeable
from respread.state import Pod, Snapshot, Workload
from respread.state.podspec import HARD, REQUIRED, SOFT, Constraint
from respread.workloads import KINDS, adapter_for

_Rules = list[Constraint]


def spreading_edit(
    snapshot: Snapshot, simulation: FixSimulation, audited: Audited, workload: Workload
) -> Fix | None:
    """Suggests spread constraints for crowded replicas that have no working spread rule.

    They are the strictest with which a simulated rollout finishes and leaves no node or zone
    crowded. Returns None unless at least one of them can be hard.
    """
    kept, repaired = _sound_and_repaired(audited, workload)
    wanted = {each.topology_key: each for each in repaired}
    wanted |= {key: _rule(workload, key) for key in _levels(snapshot, workload)}

    def is_spread(pods: list[Pod]) -> bool:
        return not any(crowds_of(snapshot, pods))

    for rules in _ever_softer(list(wanted.values())):
        is_strict = any(each.when_unsatisfiable == HARD for each in rules)
        if is_strict and simulation.rolls_out(workload, audited.replicas, kept + rules, is_spread):
            return _set_rules(workload, kept + rules, "spread it by constraints")
    return None


def advising_edit(
    snapshot: Snapshot, simulation: FixSimulation, audited: Audited, workload: Workload
) -> Fix:
    """The edit for a workload whose spread constraints select nothing, or that has none."""
    kept, repaired = _sound_and_repaired(audited, workload)
    summary = "correct the constraints' labelSelector" if repaired else "add a spread constraint"
    # Any constraint turns off the scheduler's default ones, which cover zones too.
    soft_rules = [] if kept else [_rule(workload, key, SOFT) for key in _levels(snapshot, workload)]
    options = list(_ever_softer([*{c.topology_key: c for c in (*soft_rules, *repaired)}.values()]))
    if not audited.pods or any(pod.claims or unjudgeable(snapshot, pod) for pod in audited.pods):
        # Placement cannot be simulated, so use hard rules only if no pod is on a node yet.
        return _set_rules(workload, kept + options[-1 if audited.pods else 0], summary)
    for rules in options:
        if simulation.rolls_out(workload, audited.replicas, kept + rules, bool):
            return _set_rules(workload, kept + rules, summary)
    return Fix(f"{summary}; first add capacity, as the new pods of a rollout would not all fit")


def freeing_edit(simulation: FixSimulation, audited: Audited, blocked: Blockage) -> Fix:
    """The fix for a workload whose own anti-affinity or spread constraint keeps a replica Pending.

    Only a Deployment can get a patch, as only it replaces its Pending pods after an edit. Any other
    workload gets advice in words.
    """
    workload, rule = audited.editable, "anti-affinity" if blocked.by_anti_affinity else "constraint"
    by_hand = Fix(f"add a node, or soften the {rule} in {audited} and delete its Pending pods")
    if not workload or workload.kind != WorkloadKind.DEPLOYMENT:
        return by_hand
    if len(audited.pods) >= workload.wanted:
        summary = "set maxUnavailable to 1, as the rollout's extra pod fits on no node"
        return _edit(workload, summary, _sparing(1))
    if blocked.by_anti_affinity:
        return _without_anti_affinity(simulation, audited, workload, blocked) or by_hand
    written = workload.template.constraints
    honouring = [structs.replace(each, node_taints_policy="Honor") for each in written]
    for rules in _ever_softer(honouring):
        if simulation.rolls_out(workload, audited.replicas, rules, bool):
            is_softer = rules != honouring
            what = "make its constraint soft" if is_softer else "set nodeTaintsPolicy: Honor"
            return _set_rules(workload, rules, f"add a node, or {what}")
    return by_hand


def _without_anti_affinity(
    simulation: FixSimulation, audited: Audited, workload: Workload, blocked: Blockage
) -> Fix | None:
    """The edit that replaces a required anti-affinity with spread constraints, if that would work.

    The old pods' anti-affinity still keeps the new pods off their nodes, so the rollout has to take
    a running pod down first.
    """
    template = workload.template
    is_all_its_own = all(t.selector.matches(template.labels) for t in template.needs.anti_affinity)
    if not is_all_its_own or len(audited.pods) < 2 or template.constraints:
        return None
    keys = dict.fromkeys(term.topology_key for term in template.needs.anti_affinity)
    # Soft ones would let all new pods pile up where the first old one went.
    rules = [structs.replace(_rule(workload, key), match_label_keys=()) for key in keys]
    one_down = structs.replace(workload, spares=1)
    if not simulation.rolls_out(one_down, audited.replicas, rules, bool, repels=False):
        return None
    pod_spec = {
        "affinity": {"podAntiAffinity": {REQUIRED: None}},
        "topologySpreadConstraints": [each.to_json() for each in rules],
    }
    spares = blocked.pending + 1
    summary = (
        "add a node; or, if replicas may share a node, make the anti-affinity a spread constraint, "
        f"with a maxUnavailable of {spares} for this rollout"
    )
    strategy = {} if workload.spares >= spares else _sparing(spares)
    edit = _edit(workload, summary, strategy | {"template": {"spec": pod_spec}})
    return fixes.with_pending_pods_renewed(edit, workload)


def _levels(snapshot: Snapshot, workload: Workload) -> list[str]:
    zones = snapshot.eligible_domains(ZONE, workload.template.needs.node_rules)
    return [ZONE, HOSTNAME] if len(zones) > 1 else [HOSTNAME]


def _sound_and_repaired(audited: Audited, workload: Workload) -> tuple[_Rules, _Rules]:
    idle = idle_constraints(audited)
    sound = [each for each in workload.template.constraints if each not in idle]
    taken = {each.topology_key for each in sound}
    repaired = {
        each.topology_key: structs.replace(
            _rule(workload, each.topology_key, each.when_unsatisfiable), max_skew=each.max_skew
        )
        for each in idle
        if each.topology_key not in taken
    }
    return sound, list(repaired.values())


def _rule(workload: Workload, key: str, strictness: str = HARD) -> Constraint:
    """A spread constraint on this key that selects the workload's pods.

    It has `nodeTaintsPolicy: Honor`, so that a dead node does not count as an empty domain and keep
    a replica Pending.
    """
    return Constraint(
        topology_key=key,
        when_unsatisfiable=strictness,
        label_selector=convert(workload.selector.to_json(), WireSelector),
        match_label_keys=adapter_for(workload.kind).match_label_keys,
        node_taints_policy="Honor",
    )


def _ever_softer(rules: _Rules) -> Iterator[_Rules]:
    """Yields four versions of the constraints, to be tried in order: unchanged, with only the
    hostname one made soft (ScheduleAnyway), with only the others made soft, and with all soft."""
    keys = {each.topology_key for each in rules}
    for soft in (set(), {HOSTNAME}, keys - {HOSTNAME}, keys):
        softened = (each.softened() if each.topology_key in soft else each for each in rules)
        # The API server takes one constraint for each key and strictness.
        yield list({(c.topology_key, c.when_unsatisfiable): c for c in softened}.values())


def _sparing(pods: int) -> dict[str, object]:
    return {"strategy": {"rollingUpdate": {"maxUnavailable": pods}}}


def _set_rules(workload: Workload, rules: Sequence[Constraint], summary: str) -> Fix:
    effect = "which restarts the pods" if adapter_for(workload.kind).rolls_out else "for new pods"
    effect = "which stops all pods at once (strategy Recreate)" if workload.recreates else effect
    pod_spec = {"topologySpreadConstraints": [each.to_json() for each in rules]}
    return _edit(workload, f"{summary}, {effect}", {"template": {"spec": pod_spec}})


def _edit(workload: Workload, summary: str, spec: dict[str, object]) -> Fix:
    return fixes.patch(summary, KINDS[workload.kind], workload, ["spec"], spec, workload.manager)
