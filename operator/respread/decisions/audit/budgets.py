"""Checks on PodDisruptionBudgets."""

from collections import defaultdict
from collections.abc import Iterator

from respread.decisions.audit import fixes
from respread.decisions.audit.crowds import crowded_domain, relief
from respread.decisions.audit.finding import Finding, Fix, Risk
from respread.decisions.audit.survey import Survey
from respread.decisions.spread.balance import balance_of
from respread.decisions.wording import count_of, some_of
from respread.model.budgets import Budget
from respread.model.kinds import BUDGET
from respread.model.nodes import HOSTNAME
from respread.model.pods import Pod
from respread.model.policy_spec import Goal

_BY_NODE = [Goal(topology_key=HOSTNAME)]


def budgets(survey: Survey) -> Iterator[Finding]:
    earlier: dict[str, list[str]] = defaultdict(list)
    for budget in sorted(survey.snapshot.budgets, key=lambda each: each.name):
        if any(each.key == "kubevirt.io/created-by" for each in budget.selector.requirements):
            continue  # KubeVirt's own, one per VM, which is meant to allow nothing.
        pods = survey.matching(budget.namespace, budget.selector)
        rivals = {name for pod in pods for name in earlier[pod.uid]}
        for pod in pods:
            earlier[pod.uid].append(budget.name)
        found = (
            _overlap(budget, rivals),
            _allows_nothing(budget, pods),
            _on_one_node(survey, budget, pods),
        )
        yield from filter(None, found)


def _overlap(budget: Budget, rivals: set[str]) -> Finding | None:
    if not rivals:
        return None
    evidence = f"it shares pods with {some_of(rivals)}, which bars every eviction of them"
    command = fixes.kubectl("delete", f"poddisruptionbudget/{budget.name}", "-n", budget.namespace)
    managed = (
        f"; it is managed by {budget.manager}, which may bring it back" if budget.manager else ""
    )
    fix = Fix(f"narrow a selector, or delete the budget that is not needed{managed}", command)
    return Finding(Risk.BUDGETS_OVERLAP, BUDGET.name, budget, evidence, fix)


def _allows_nothing(budget: Budget, pods: list[Pod]) -> Finding | None:
    if not pods or not budget.current or budget.allowed > 0:
        return None
    evidence = f"it allows no disruption of its {count_of(len(pods), 'pod')}, so a drain will hang"
    if unready := [pod.name for pod in pods if not pod.ready_since]:
        command = fixes.kubectl("describe", f"pod/{min(unready)}", "-n", budget.namespace)
        fix = Fix(f"repair what is not Ready: {some_of(unready)}", command)
    else:
        limits = {"minAvailable": None, "maxUnavailable": 1}
        fix = fixes.patch(
            "allow one disruption, or add a replica",
            BUDGET,
            budget,
            ["spec"],
            limits,
            budget.manager,
        )
    return Finding(Risk.BUDGET_ALLOWS_NOTHING, BUDGET.name, budget, evidence, fix)


def _on_one_node(survey: Survey, budget: Budget, pods: list[Pod]) -> Finding | None:
    placed = [pod for pod in pods if pod.node]
    standings = balance_of(survey.snapshot, placed, _BY_NODE).standings
    crowd = crowded_domain(standings[0]) if standings else None
    if not crowd or crowd[1] <= max(budget.allowed, 1):
        return None
    node, count = crowd
    evidence = f"{count} of its {len(pods)} pods are on {node}, whose failure it cannot stop"
    fix = relief(survey.snapshot, placed, HOSTNAME, node)
    return Finding(Risk.BUDGET_ON_ONE_NODE, BUDGET.name, budget, evidence, fix)
