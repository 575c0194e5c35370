"""Ready nodes that get no pods, and pods that their tenants keep in place."""

import pytest

from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from respread.state.nodes import OUTAGES


def outages(cluster, node):
    return cluster.client.get("Node", node)["metadata"].get("annotations", {}).get(OUTAGES, "")


@pytest.mark.parametrize("steering", ["Nominate", "SoftTaint"])
def test_the_emptiest_node_is_passed_over_for_its_read_only_disk(cluster, steering):
    """The pods mount a CSI socket, which does not pin them."""
    cluster.nodes(3)
    with cluster.kubelets.changing("n2") as machine:
        machine.problems = ["ReadonlyFilesystem"]
    cluster.lone_pod("index", "n3", containers=[container(cpu="2")])
    mounted = container() | {"volumeMounts": [{"name": "socket", "mountPath": "/csi"}]}
    socket = {"name": "socket", "hostPath": {"path": "/var/lib/kubelet/plugins/example"}}
    cluster.deploy("web", [2, 0, 0], containers=[mounted], volumes=[socket])

    cluster.spread(steering=steering)

    cluster.until_balanced()
    assert (cluster.placement("web"), cluster.outcomes()) == ([1, 0, 1], ["Improved"])
    assert cluster.metric("respread_node_avoided", node="n2", cause="Condition") == 1


def test_probation_survives_a_restart_and_a_planned_reboot_is_no_outage(stage):
    stage.nodes(2)
    stage.installation.start()
    stage.spread()
    stage.until_steering("AdmissionPolicyWorks")
    for count in range(1, 5):
        stage.flap("n2")
        wait_for("its record", lambda count=count: outages(stage, "n2").count("Z") == count)
    stage.edit_node("n2", unschedulable=True)
    stage.flap("n2")
    stage.edit_node("n2", unschedulable=None)
    stage.installation.stop_all()
    stage.deploy("web", [2, 0])

    stage.installation.start()

    assert "after 4 unplanned outages" in stage.until_held("web", "OnProbation")
    assert "Node n2: node n2 is on probation" in stage.respread("status").stdout
    assert "removed the annotation" in stage.respread("cleanup").stdout
    stage.until_placed("web", [1, 1])


def test_a_tenant_opts_out_on_a_deployment_or_a_namespace(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    targets = ("deployment/web", f"namespace/{cluster.namespace}")
    cluster.plane.kubectl(
        "annotate", *targets, "respread.io/do-not-move=true", "-n", cluster.namespace
    )
    cluster.spread()

    for target in targets:
        kind, name = target.split("/")
        wait_for(target, lambda kind=kind: kind in cluster.until_held("web", "Unmovable").lower())
        shown = cluster.respread("explain", "deploy/web", "-n", cluster.namespace).stdout
        assert ("Opted out" in shown, name in shown, cluster.moves()) == (True, True, [])
        cluster.plane.kubectl(
            "annotate", target, "respread.io/do-not-move-", "-n", cluster.namespace
        )

    cluster.until_placed("web", [1, 1])
