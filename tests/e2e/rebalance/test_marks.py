"""Only our own marks are ours, and a surge leaves things as it found them."""

import pytest

from respread.sandbox import samples
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, refuse
from tests.support.preferred_affinity import ALWAYS_RETURNS

COST = "controller.kubernetes.io/pod-deletion-cost"


def pod_writes(scene):
    return [each for each in scene.writes() if each["objectRef"]["resource"] == "pods"]


def test_look_alikes_in_templates_are_left_alone(cluster):
    cluster.nodes(2)
    surge, stranded = "respread.io/surge", "respread.io/stranded"
    looks = [{surge: "false"}, {surge: "extra"}, {stranded: "true"}, {stranded: "false"}]
    apps = []
    for kind in ("Deployment", "StatefulSet", "ReplicaSet"):
        for labels in looks:
            apps.append(f"app-{len(apps)}")
            cluster.deploy(apps[-1], [1, 1], kind, {COST: "-2147483647"}, labels=labels)
    before = [cluster.pods(app) for app in apps]

    cluster.spread(workloads=["Deployment", "StatefulSet", "ReplicaSet"])
    cluster.until_balanced(workloads=12)

    assert cluster.respread("cleanup").returncode == 0
    assert (pod_writes(cluster), [cluster.pods(app) for app in apps]) == ([], before)


def test_a_look_alike_stays_on_a_pod_that_is_seen_before_its_owner(stage, proxy):
    stage.nodes(1)
    stage.deploy("db", [1], "StatefulSet")
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    stage.policy(failover={})
    wait_for("the policy's status", lambda: stage.condition("Ready"))
    stranded = {"respread.io/stranded": "true"}

    proxy.swallows = lambda request: "/apps/" in request.path
    stage.deploy("theirs", [1], "StatefulSet", labels=stranded)
    stage.edit("Pod", "db-0", {"metadata": {"labels": stranded}})

    wait_for("our label to go", lambda: pod_writes(stage))
    stage.installation.operator.stop()
    assert [each["objectRef"]["name"] for each in pod_writes(stage)] == ["db-0"]


def test_pods_with_look_alikes_are_failed_over_all_the_same(cluster, outage):
    outage.stateful_set(labels={"respread.io/surge": "false", "respread.io/stranded": "no"})
    outage.policy(release="AfterTimeout")
    outage.fail()
    outage.until_fates(**{"db-0": "Running"})
    assert [each["verb"] for each in pod_writes(cluster)] == ["delete"]


def rival(scene, kind):
    """It wants no pod of its own, and has the Deployment's selector."""
    spec = samples.workload(kind, "web", scene.namespace, 0, nodeSelector={"no": "where"})["spec"]
    if kind == "ReplicationController":
        spec["selector"] = spec["selector"]["matchLabels"]
    if kind in ("DaemonSet", "Job"):
        del spec["replicas"]
    if kind == "Job":
        spec |= {"manualSelector": True, "parallelism": 0}
        spec["template"]["spec"]["restartPolicy"] = "Never"
    scene.create(kind, "rival", {"labels": {"app": "rival"}}, spec=spec)


@pytest.mark.parametrize("kind", ["DaemonSet", "ReplicaSet", "ReplicationController", "Job"])
def test_no_surge_where_another_controller_would_adopt_the_pod(cluster, kind):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.budget("web", minAvailable=2)
    rival(cluster, kind)
    cluster.spread(method="Surge")
    wait_for("a verdict", lambda: cluster.moves() or "CannotSurge" in str(cluster.unmet()))
    assert pod_writes(cluster) == []
    assert f"{kind} rival would adopt" in cluster.until_held("web", "CannotSurge")

    cluster.client.delete(kind, "rival", cluster.namespace, propagationPolicy="Background")

    cluster.until_balanced()


def test_the_other_refusals_of_a_surge(cluster):
    cluster.nodes(2)
    cluster.deploy("set", [2, 0], "StatefulSet")
    cluster.deploy("recreated", [2, 0], spec={"strategy": {"type": "Recreate"}})
    cluster.deploy("tight", [2, 0], spec={"strategy": {"rollingUpdate": {"maxSurge": 0}}})
    cluster.deploy("labelled", [2, 0], labels={"respread.io/surge": "false"})
    for app in ("served", "budgeted"):
        cluster.deploy(app, [2, 0])
    served, budgeted = (
        cluster.pods(app)[0]["metadata"]["labels"] for app in ("served", "budgeted")
    )
    cluster.create("Service", "served", spec={"selector": served, "ports": [{"port": 80}]})
    cluster.create("PodDisruptionBudget", "one", spec={"selector": {"matchLabels": budgeted}})
    claim = [cluster.volume("data")]
    cluster.deploy("writer", [2, 0], volumes=claim)

    cluster.spread(method="Surge", workloads=["Deployment", "StatefulSet"])

    for app, words in {
        "set": "only a Deployment",
        "recreated": "Recreate",
        "tight": "maxSurge 0",
        "labelled": "respread.io/surge already",
        "served": "Service served selects",
        "budgeted": "PodDisruptionBudget one selects",
    }.items():
        assert words in cluster.until_held(app, "CannotSurge")
    assert "ReadWriteOnce PVC data" in cluster.until_held("writer", "Unmovable")
    assert pod_writes(cluster) == []


def test_a_surge_that_is_withdrawn_again_and_again_backs_off(cluster):
    """Someone puts the pod back each time."""
    cluster.nodes(3)
    cluster.deploy("web", [2, 0, 0])

    def interfere():
        for pod in cluster.client.all("Pod", cluster.namespace, labelSelector="respread.io/surge"):
            if "pod-template-hash" not in (labels := pod["metadata"]["labels"]):
                put_back = {"pod-template-hash": labels["respread.io/surge"]}
                cluster.edit("Pod", pod["metadata"]["name"], {"metadata": {"labels": put_back}})
        return len(cluster.moves()) > 2 or "BackingOff" in str(cluster.unmet())

    with cluster.plane.scheduler_paused():
        cluster.spread(method="Surge")
        wait_for("a back-off or a third try", interfere)

    assert cluster.outcomes() == ["Interrupted"] * 2
    assert "was cancelled" in cluster.until_held("web", "BackingOff")


def test_the_timeout_allows_for_min_ready_seconds(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], spec={"minReadySeconds": 8})
    cluster.spread(moveTimeout="5s")
    assert wait_for("an outcome", lambda: any(cluster.outcomes()) and cluster.outcomes()) == [
        "Improved"
    ]


def test_an_undo_gives_the_deletion_cost_back(cluster):
    """The extra pod outlives the undo here, as someone deletes the old one meanwhile."""
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], annotations={COST: "7"}, **ALWAYS_RETURNS)

    def refuse_to_rejoin(hook, request):
        before, after = (request[key]["metadata"]["labels"] for key in ("oldObject", "object"))
        return (
            refuse(hook, request) if "pod-template-hash" in after.keys() - before.keys() else None
        )

    def costs():
        return sorted(
            pod["metadata"].get("annotations", {}).get(COST, "") for pod in cluster.pods("web")
        )

    with Webhook(cluster, "pods", ["UPDATE"], refuse_to_rejoin):
        cluster.spread(steering="SoftTaint", method="Surge")
        wait_for("the extra pod's mark", lambda: "-2147483647" in costs())
        (old,) = (
            p["metadata"]
            for p in cluster.pods("web")
            if "pod-template-hash" not in p["metadata"]["labels"]
        )
        cluster.client.delete("Pod", old["name"], cluster.namespace)

    wait_for(
        "the marks to go",
        lambda: "respread.io" not in str([p["metadata"]["labels"] for p in cluster.pods("web")]),
    )
    assert [pod["metadata"].get("annotations") for pod in cluster.pods("web")] == [{COST: "7"}] * 2


def test_a_victim_that_someone_else_deletes_is_not_our_eviction(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    with cluster.plane.scheduler_paused():
        cluster.spread(method="Surge")
        wait_for(
            "the surge", lambda: [m["status"]["phase"] for m in cluster.moves()] == ["Surging"]
        )
        cluster.client.delete("Pod", cluster.moves()[0]["spec"]["pod"]["name"], cluster.namespace)
        wait_for("it to notice", lambda: cluster.moves()[0]["status"]["phase"] != "Surging")
    status = cluster.moves()[0]["status"]
    assert (status.get("outcome"), "evictedAt" in status) == ("Interrupted", False)
    assert cluster.events("MoveStarted") == []


def test_a_surge_is_judged_with_the_old_pod_relabelled(cluster):
    """Under matchLabelKeys the old pod no longer counts, which leaves room in the zone."""
    cluster.zones("aa")
    constraint = {
        "topologyKey": "topology.kubernetes.io/zone",
        "maxSkew": 2,
        "minDomains": 2,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    }
    by_revision = constraint | {"matchLabelKeys": ["pod-template-hash"]}
    cluster.deploy("web", [2, 0], topologySpreadConstraints=[by_revision])
    by_app = constraint | {"labelSelector": {"matchLabels": {"app": "api"}}}
    cluster.deploy("api", [2, 0], topologySpreadConstraints=[by_app])

    cluster.spread(method="Surge")

    assert "topology spread" in cluster.until_held("api", "DoesNotFit")
    wait_for("the move", lambda: cluster.outcomes() == ["Improved"], seconds=30)


def test_a_quota_on_a_resource_that_ends_in_cpu_is_not_in_millicores(cluster):
    vcpu = "example.com/vcpu"
    cluster.nodes(*[{"allocatable": {vcpu: "9"}}] * 2)
    container = samples.container() | {"resources": {"limits": {vcpu: "2"}}}
    cluster.deploy("web", [2, 0], containers=[container])
    cluster.create("ResourceQuota", "tight", spec={"hard": {f"requests.{vcpu}": "5"}})
    wait_for("its status", lambda: cluster.get("ResourceQuota", "tight")["status"].get("used"))
    cluster.spread(method="Surge")
    wait_for("a verdict", lambda: cluster.moves() or "CannotSurge" in str(cluster.unmet()))
    assert cluster.moves() == []
