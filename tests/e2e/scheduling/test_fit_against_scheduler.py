"""Placer has to give the real kube-scheduler's verdict, for each pod on each node."""

import random
from collections import Counter

import pytest

from respread.meta import ZONE
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from respread.scheduling import ROOM, RULES, misfit
from respread.scheduling.simulation import Simulation
from respread.state import Snapshot, kinds
from tests.support.random_clusters import NODES, Dice

CLUSTERS = 20
PODS_PER_CLUSTER = 8


@pytest.mark.chaos
def test_fit_agrees_with_the_scheduler(cluster):
    cluster.create_global(
        "RuntimeClass", "heavy", handler="heavy", overhead={"podFixed": {"cpu": "1500m"}}
    )
    volumes = make_volumes(cluster)
    verdicts, refusals, disagreements = Counter(), Counter(), []
    with cluster.kubelets.stalled(cluster.namespace):
        for seed in range(CLUSTERS):
            dice = Dice(random.Random(seed))
            snapshot = build_cluster(cluster, dice, volumes)
            for _ in range(PODS_PER_CLUSTER):
                labels, spec = dice.labels(), dice.newcomer(volumes)
                for name in NODES:
                    admitted, scheduled = ask_scheduler(cluster, labels, spec, name)
                    simulation, node = (
                        Simulation(snapshot, kinds.POD.parse(admitted)),
                        snapshot.nodes.named(name),
                    )
                    verdicts[scheduled] += 1
                    refusals.update(refusing(simulation, node))
                    if scheduled != (misfit(simulation)(node) is None):
                        disagreements.append((seed, name, misfit(simulation)(node), spec))
            clear_cluster(cluster)

    print(verdicts, refusals)
    assert disagreements == []
    assert min(verdicts[True], verdicts[False]) >= verdicts.total() / 4
    assert all(refusals[each.__name__] >= 5 for each in (*RULES, *ROOM))


def refusing(simulation, node):
    own = simulation.nodes.named(node.name)
    yield from (r.__name__ for r in RULES if any(own & nodes for _, nodes in r(simulation)))
    yield from (each.__name__ for each in ROOM if each(simulation)(node))


def make_volumes(cluster):
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
    return [
        cluster.volume("plain", "ReadWriteMany"),
        cluster.volume("exclusive", "ReadWriteOncePod"),
        cluster.volume("pinned", nodeAffinity={"required": {"nodeSelectorTerms": [in_zone]}}),
        cluster.volume("labelled", metadata={"labels": {ZONE: "b__c"}}),
    ]


def build_cluster(cluster, dice, volumes):
    cluster.nodes(*map(dice.node, NODES))
    for name in NODES:
        driver = {
            "name": "disk.example.com",
            "nodeID": name,
            "allocatable": {"count": dice.pick([1, 1, 2])},
        }
        cluster.create_global("CSINode", name, spec={"drivers": [driver]})
    for number in range(6):
        name = f"resident-{number}"
        cluster.create("Pod", name, {"labels": dice.labels()}, spec=dice.resident(volumes))
        if dice.chance(0.12):
            cluster.client.delete("Pod", name, cluster.namespace)  # It stays Terminating.
        elif dice.chance(0.12):
            cluster.edit("Pod", name, {"status": {"phase": "Succeeded"}}, "status")
    let_scheduler_catch_up(cluster)
    snapshot = Snapshot()
    for kind in (kinds.NODE, kinds.NAMESPACE, kinds.POD, kinds.PVC, kinds.PV, kinds.CSI_NODE):
        for body in cluster.client.all(kind.name):
            snapshot.put(kind.parse(body))
    return snapshot


def clear_cluster(cluster):
    cluster.client.delete("Pod", namespace=cluster.namespace, gracePeriodSeconds=0)
    cluster.client.delete("CSINode")
    for name in NODES:
        cluster.kubelets.remove(name)


def ask_scheduler(cluster, labels, spec, node):
    pin = container("pin") | {"resources": {"limits": {f"example.com/{node}": "1"}}}
    admitted, scheduled = submit(cluster, labels, spec | {"containers": [*spec["containers"], pin]})
    if scheduled:
        let_scheduler_catch_up(cluster)
    return admitted, scheduled


def let_scheduler_catch_up(cluster):
    submit(cluster, {}, {"containers": [container()], "nodeSelector": {"no": "such-node"}})


def submit(cluster, labels, spec):
    admitted = cluster.create("Pod", "", {"generateName": "probe-", "labels": labels}, spec=spec)
    name = admitted["metadata"]["name"]
    (verdict,) = wait_for("a verdict", lambda: cluster.get("Pod", name)["status"].get("conditions"))
    cluster.client.delete("Pod", name, cluster.namespace, gracePeriodSeconds=0)
    assert verdict.get("reason") in (None, "Unschedulable")
    return admitted, verdict["status"] == "True"
