"""The operator as a process: what it reports, what it leaves alone, and how it fails to start."""

import re

from respread.api import crds
from respread.sandbox.cluster import control_plane
from respread.sandbox.processes import free_port
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.installation import samples_of


def test_a_move_shows_in_its_record_in_events_and_in_metrics(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    improved = cluster.metric("respread_moves_total", outcome="Improved")
    timed = cluster.metric("respread_rebalance_duration_seconds_count")
    cluster.spread(policy={"mode": "Observe"})
    cluster.until_held("web", "Observing")
    series = {"workload_namespace": cluster.namespace, "workload": "web"}
    assert cluster.metric("respread_workload_skew", **series) == 2

    cluster.edit_policy(mode="Enforce")
    cluster.until_balanced()

    (move,) = cluster.moves()
    assert move["spec"]["pod"]["name"] == cluster.eviction_attempts()[0]["objectRef"]["name"]
    assert (move["spec"]["source"], move["spec"]["destinations"]) == ("n1", ["n2"])
    assert (move["status"]["phase"], move["status"]["replacement"]["node"]) == ("Succeeded", "n2")
    (event,) = wait_for("the Event", lambda: cluster.events("MoveSucceeded"))
    assert (event["involvedObject"]["kind"], event["involvedObject"]["name"]) == (
        "Deployment",
        "web",
    )
    assert cluster.metric("respread_moves_total", outcome="Improved") == improved + 1
    assert cluster.metric("respread_rebalance_duration_seconds_count") == timed + 1
    assert cluster.metric("respread_workload_skew", **series) is None
    labels = {
        name for sample in samples_of(cluster.installation.operator) for name in sample.labels
    }
    assert not labels & {"namespace", "pod"}


def test_at_rest_it_writes_nothing_and_watching_changes_nothing(cluster):
    def versions():
        objects = cluster.client.all("Node") + cluster.client.all("Pod", cluster.namespace)
        return [each["metadata"]["resourceVersion"] for each in objects]

    cluster.nodes(2)
    cluster.deploy("even", [1, 1])
    cluster.deploy("stuck", [2, 0], annotations={"respread.io/do-not-move": "true"})
    cluster.deploy("pinned", [1, 0], nodeSelector={"kubernetes.io/hostname": "n1"})
    before = versions()
    cluster.spread()
    cluster.until_held("stuck", "Unmovable")
    wait_for("its Event", lambda: cluster.events("Unmovable"))
    wait_for("its verdict", lambda: cluster.condition("Survivable")["reason"] == "WouldNotSurvive")
    settled = len(cluster.writes())

    cluster.installation.kill_and_restart()
    cluster.policy("witness", spread={"workloads": ["StatefulSet"]})
    wait_for("a new look at everything", lambda: cluster.status("witness"))

    done = [w for w in cluster.writes()[settled:] if w["responseStatus"]["code"] < 300]
    assert {write["objectRef"]["name"] for write in done} == {"witness"}
    assert len(cluster.events("Unmovable")) == 1
    assert versions() == before


def test_odd_objects_do_not_stop_work_on_the_others(cluster):
    cluster.nodes(2)
    cluster.create_global("Node", "blank")
    owner = cluster.create("ConfigMap", "owner")["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    spec = {"containers": [container(memory="1e99")]}
    cluster.create("Pod", "vast", spec=spec)
    spec = {"nodeName": "n1", "containers": [container(cpu="1n", memory="1500m")]}
    cluster.create(
        "Pod", "tiny", {"ownerReferences": [reference | {"controller": True}]}, spec=spec
    )
    cluster.deploy("web", [2, 0])
    cluster.spread()
    cluster.until_balanced()
    assert cluster.placement("web") == [1, 1]


def refusal(result):
    assert result.returncode == 2
    assert re.fullmatch(r"respread: [^\n]+\n", result.stderr)
    return result.stderr


def test_a_cluster_that_is_not_there(cluster, tmp_path):
    assert "does not exist" in refusal(cluster.respread("run", "--kubeconfig", tmp_path / "none"))
    gone = cluster.plane.write_kubeconfig(
        "gone", {"token": "x"}, server=f"https://127.0.0.1:{free_port()}"
    )
    assert "cannot reach the cluster" in refusal(cluster.respread("run", "--kubeconfig", gone))
    assert "elsewhere" in refusal(cluster.respread("run", "--context", "elsewhere"))


def test_wrong_credentials_or_missing_permissions(cluster):
    wrong = cluster.plane.write_kubeconfig("wrong", {"token": "wrong"})
    assert "credentials" in refusal(cluster.respread("run", "--kubeconfig", wrong))
    token = cluster.plane.kubectl("create", "token", "default", "-n", cluster.namespace).strip()
    powerless = cluster.plane.write_kubeconfig("powerless", {"token": token})
    assert "missing permission to list nodes" in refusal(
        cluster.respread("run", "--kubeconfig", powerless)
    )


def test_a_port_that_is_taken(cluster):
    taken = cluster.installation.operator.address
    assert "cannot listen" in refusal(cluster.respread("run", "--listen", taken))


def test_a_cluster_without_the_crds(cluster):
    with control_plane() as bare:
        message = refusal(cluster.respread("run", "--kubeconfig", bare.kubeconfig))
    assert all(each["spec"]["names"]["kind"] in message for each in crds.definitions())
