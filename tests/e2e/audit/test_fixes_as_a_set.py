"""All the printed fixes, applied together, leave nothing to find and no rollout stuck."""

import re

from respread.sandbox import samples
from respread.sandbox.samples import container, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.snapshot_builder import hard_spread

TAINTED = {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}


def apply_all_fixes(stage, expected):
    wait_for(
        f"the findings {expected}",
        lambda: {f["id"] for f in stage.audit() if f["severity"] != "info"} == expected,
    )
    report = stage.respread("audit", "--fail-on=info").stdout
    print(report)
    for command in re.findall(
        r"^  (?:kubectl|echo|sleep) .*?(?=^  or in Git|^$)", report, re.M | re.S
    ):
        stage.shell(command)

    def is_rolled_out(deployment):
        status, wanted = deployment["status"], deployment["spec"]["replicas"]
        counts = {status.get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")}
        return (
            counts == {wanted}
            and status["observedGeneration"] == deployment["metadata"]["generation"]
        )

    wait_for(
        "every rollout",
        lambda: all(map(is_rolled_out, stage.client.all("Deployment", stage.namespace))),
    )
    wait_for(
        "the old pods to go",
        lambda: not any("deletionTimestamp" in p["metadata"] for p in stage.all_pods()),
    )
    return [(f["id"], f["name"]) for f in stage.audit()]


def test_crowds_budgets_and_idle_rules(stage):
    stage.zones("aabc")
    stage.deploy_all(
        {
            "plain": ([3, 0, 0, 0], {}),
            "one-zone": ([1, 1, 0, 0], {}),
            "many": ([4, 2, 0, 0], {}),
            "idle": ([0, 0, 2, 0], {"topologySpreadConstraints": hard_spread("typo")}),
            "router": ([0, 0, 0, 3], {"affinity": kept_apart("router", required=True)}),
            "fine": ([1, 0, 1, 1], {}),
        }
    )
    stage.budget("router", minAvailable=3)
    stage.budget("plain", maxUnavailable=1)
    found = {
        "all-on-one-node",
        "all-in-one-zone",
        "crowded-node",
        "broken-anti-affinity",
        "rule-selects-nothing",
        "budget-allows-nothing",
        "budget-on-one-node",
    }
    assert apply_all_fixes(stage, found) == []


def test_replicas_that_their_own_rules_keep_pending(stage):
    stage.nodes({}, {}, TAINTED)
    for name, rule in (
        ("apart", {"affinity": kept_apart("apart", required=True)}),
        ("even", {"topologySpreadConstraints": hard_spread("even")}),
    ):
        stage.client.create(samples.workload("Deployment", name, stage.namespace, 3, **rule))
        stage.until_placed(name, [1, 1, 0])
    assert apply_all_fixes(stage, {"blocked-by-own-rule"}) == []


def test_no_rollout_is_started_that_has_no_room(stage):
    stage.nodes(2)
    stage.deploy("large", [1, 1], containers=[container(cpu="5")])
    stage.deploy("web", [2, 0])
    assert apply_all_fixes(stage, {"all-on-one-node"}) == [("no-spread-rule", "large")]
