"""What `plan --fail-each` says of a node is what happens when that node loses its power."""

import json
import random

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.machines import is_ready
from respread.sandbox.samples import container, kept_apart
from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import Outages
from tests.support.snapshot_builder import hard_spread

NODES = ("n1", "n2", "n3", "n4")


def seeded_workloads(dice):
    """The large pods are of one size and have no rule, so no count depends on who comes first."""

    def on(nodes):
        return [nodes.count(name) for name in NODES]

    def small(name, nodes, **spec):
        return name, (on(nodes), spec)

    large = {"containers": [container(cpu="3")]}
    slots = dice.sample(NODES * 2, dice.choice([6, 7, 8]))
    taints = dice.choice(["Honor", "Ignore"])
    return dict(
        [
            ("large-a", (on(slots[:2]), large)),
            ("large-b", (on(slots[2:]), large)),
            small("piled", [dice.choice(NODES)] * 2),
            small("single", [dice.choice(NODES)]),
            small("pinned", [home := dice.choice(NODES)], nodeSelector={HOSTNAME: home}),
            small(
                "apart",
                dice.sample(NODES, dice.choice([3, 4])),
                affinity=kept_apart("apart", required=True),
            ),
            small(
                "even",
                NODES,
                topologySpreadConstraints=hard_spread(
                    "even", dice.choice([HOSTNAME, ZONE]), nodeTaintsPolicy=taints
                ),
            ),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_prediction_comes_true(stage, seed):
    dice = random.Random(seed)
    stage.zones("aabb")
    stage.deploy_all(workloads := seeded_workloads(dice))
    result = stage.respread("plan", "--fail-each", "node", "-o", "json")
    predicted = json.loads(result.stdout)["failures"][seed % 2]
    assert result.returncode == 1
    before = {pod["metadata"]["uid"] for pod in stage.all_pods()}
    lost = sum(placement[NODES.index(predicted["node"])] for placement, _ in workloads.values())

    Outages(stage).fail(predicted["node"])

    def verdicts():
        new = [pod for pod in stage.all_pods() if pod["metadata"]["uid"] not in before]
        refused = [pod for pod in new if "Unschedulable" in str(pod["status"].get("conditions"))]
        is_over = len(refused) + sum(map(is_ready, new)) == lost
        return is_over and [sorted(pod["metadata"]["labels"]["app"] for pod in refused)]

    def kinds_of(names):
        return sorted(name.partition("-")[0] for name in names)

    pending = kinds_of(each["name"] for each in predicted["unplaceable"])
    wait_for(f"{pending} to stay Pending", lambda: [*map(kinds_of, verdicts() or ())] == [pending])
    survivors = (p for p in stage.all_pods() if p["metadata"]["uid"] in before and is_ready(p))
    down = workloads.keys() - {pod["metadata"]["labels"]["app"] for pod in survivors}
    print(predicted["node"], down, pending)
    assert {each["name"] for each in predicted["loseEveryReplica"]} == down
    serving = (
        p for p in stage.all_pods() if is_ready(p) and p["spec"]["nodeName"] != predicted["node"]
    )
    stay_down = workloads.keys() - {pod["metadata"]["labels"]["app"] for pod in serving}
    assert kinds_of(each["name"] for each in predicted["staysDown"]) == kinds_of(stay_down)
    assert predicted["survived"] == (not stay_down)


def test_a_deployment_that_recreates_comes_back_by_itself(stage):
    stage.nodes(2)
    stage.deploy("operator", [1, 0], spec={"strategy": {"type": "Recreate"}})
    assert stage.respread("plan", "--fail-each", "node").returncode == 0
    Outages(stage).fail("n1")
    stage.until_placed("operator", [0, 1])


def test_the_condition_follows_the_cluster(cluster):
    cluster.nodes(2)
    for name, placement in (("web", [1, 0]), ("api", [0, 1])):
        cluster.deploy(name, placement, containers=[container(cpu="5")])
    cluster.spread()
    cluster.until_condition("Survivable", "WouldNotSurvive", "not enough cpu")
    assert cluster.metric("respread_fatal_failures", policy="main", of="node") == 2

    cluster.nodes(1)
    cluster.until_condition("Survivable", "Survives")
    assert cluster.metric("respread_fatal_failures", policy="main", of="node") == 0


def test_a_node_whose_fence_does_not_work_is_not_survived(cluster, outage, board):
    outage.stateful_set()
    outage.policy(fencing={"agents": {}})
    wait_for("the warning", lambda: "no fence level" in cluster.condition("Survivable")["message"])
    assert cluster.respread("plan", "--fail-each", "node").returncode == 1

    cluster.fence_secret("n1", [board.outlet("bmc")])
    cluster.edit_policy(failover={"fencing": {"timeout": "20s"}})

    wait_for("a fence", lambda: cluster.condition("Survivable")["status"] == "True", 90)
    assert cluster.respread("plan", "--fail-each", "node").returncode == 0
