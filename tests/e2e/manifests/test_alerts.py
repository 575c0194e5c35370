"""The shipped rules, in a real Prometheus that scrapes the operator."""

import json
import re
import shlex
from contextlib import contextmanager

import pytest
import urllib3
import yaml

from respread.sandbox.binaries import programs
from respread.sandbox.processes import free_port
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, refuse
from tests.support.api_proxy import failure
from tests.support.outage_helpers import Outages
from tests.support.preferred_affinity import ALWAYS_RETURNS
from tests.support.released_version import ROOT
from tests.support.unknown_phase import phase_of_a_later_version

MONITORING = ROOT / "manifests/monitoring"


class Prometheus:
    """Loads the rules as shipped, and beside them a copy without the waits, so that they fire."""

    def __init__(self, scene, home):
        (shipped,) = yaml.safe_load((MONITORING / "rules.yaml").read_text())["spec"]["groups"]
        hurried = [rule | {"for": "0s", "labels": {"copy": "hurried"}} for rule in shipped["rules"]]
        groups = [shipped, {"name": "hurried", "rules": hurried}]
        target = {"targets": [scene.installation.operator.address]}
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "respread", "static_configs": [target]}],
        }
        (home / "rules.json").write_text(json.dumps({"groups": groups}))
        (home / "config.json").write_text(json.dumps(config))
        self._address = f"127.0.0.1:{free_port()}"
        command = [
            programs("prometheus", ["prometheus"]) / "prometheus",
            f"--config.file={home / 'config.json'}",
            f"--storage.tsdb.path={home / 'data'}",
            f"--web.listen-address={self._address}",
        ]
        self.process = scene.plane.group.start(command, home / "log", env={})

    def ask(self, path, **fields):
        try:
            response = urllib3.request(
                "GET", f"http://{self._address}/api/v1/{path}", fields=fields, retries=False
            )
        except urllib3.exceptions.HTTPError:
            return None
        return response.json()["data"] if response.status == 200 else None

    def until_firing(self, *names):
        """Exactly these. Most scenes would not survive a failure, or have one, so two may join."""

        def firing():
            alerts = self.ask("alerts")["alerts"]
            return {
                each["labels"]["alertname"]: each for each in alerts if "copy" in each["labels"]
            }

        tolerated = {"RespreadWouldNotSurvive", "RespreadWorkloadDown"} - set(names)
        try:
            wait_for(f"the alerts {names}", lambda: firing().keys() - tolerated == set(names))
        finally:
            print("firing:", *firing())
        return firing()


@pytest.fixture
def prometheus(cluster, tmp_path):
    with scraping(cluster, tmp_path) as running:
        yield running


@contextmanager
def scraping(scene, home):
    running = Prometheus(scene, home)
    leader = {"query": "respread_leader == 1"}
    try:
        wait_for("a scrape", lambda: (running.ask("query", **leader) or {}).get("result"))
        yield running
    finally:
        running.process.kill()


def test_piled_up_replicas_and_failing_moves_raise_alerts_that_clear(cluster, prometheus):
    cluster.nodes(2)
    cluster.deploy("virt-api", [2, 0])
    cluster.spread(steering="SoftTaint", policy={"mode": "Observe"})
    alert = prometheus.until_firing("RespreadReplicasCrowded")["RespreadReplicasCrowded"]
    assert f"{cluster.namespace}/virt-api" in alert["annotations"]["description"]

    cluster.deploy("stubborn", [2, 0], **ALWAYS_RETURNS)
    cluster.edit_policy(mode="Enforce")
    prometheus.until_firing("RespreadReplicasCrowded", "RespreadMovesFailing")

    cluster.client.delete("Deployment", "stubborn", cluster.namespace)
    prometheus.until_firing()


def test_a_broken_rule_and_a_flapping_node_raise_alerts(cluster, prometheus):
    cluster.nodes(2)
    cluster.deploy("radio", [1, 0], nodeSelector={"dongle": "yes"})
    cluster.spread(repair=["NodeAffinity"])
    prometheus.until_firing("RespreadReplicasMisplaced")
    cluster.plane.kubectl("label", "node", "n1", "dongle=yes")
    for _ in range(3):
        cluster.flap("n2")
    alert = prometheus.until_firing("RespreadNodeFlapping")["RespreadNodeFlapping"]
    assert "n2 has had 3 unplanned outages" in alert["annotations"]["description"]


def test_a_pending_pod_a_stuck_drain_and_a_death_in_it_raise_alerts(cluster, prometheus):
    cluster.nodes(2)
    cluster.deploy("web", [1, 0], annotations={"respread.io/do-not-move": "true"})
    cluster.pending_pod("huge", containers=[container(cpu="99")])
    cluster.spread()
    cluster.ask_to_drain("n1")
    prometheus.until_firing("RespreadDrainStuck", "RespreadPodsPending")
    cluster.kubelets.power_off("n1")
    prometheus.until_firing("RespreadNodeDownInDrain", "RespreadPodsPending")


def test_load_that_is_uneven_or_unknown_raises_an_alert(cluster, prometheus):
    cluster.nodes(2)
    cluster.lone_pod("large", "n1", containers=[container(cpu="4")])
    cluster.spread(load={})
    prometheus.until_firing("RespreadLoadUneven")
    cluster.edit_policy(spread={"load": {"tolerance": "30%"}})
    prometheus.until_firing()
    cluster.edit_policy(spread={"load": {"source": "Usage"}})
    prometheus.until_firing("RespreadLoadUneven")


def test_the_stranded_alert_carries_a_command_that_clears_it(cluster, prometheus, kubevirt):
    cluster.nodes(3)
    outage = Outages(cluster)
    outage.vm()
    outage.policy(after="3s", maxUnhealthyNodes=0)
    outage.fail()
    prometheus.until_firing("RespreadWorkloadsStranded", "RespreadFailoverStorm")
    cluster.edit_policy(failover={"maxUnhealthyNodes": 1})
    alert = prometheus.until_firing("RespreadWorkloadsStranded")["RespreadWorkloadsStranded"]

    command = alert["annotations"]["description"].partition("run: kubectl")[2]
    cluster.plane.kubectl(*shlex.split(command))

    outage.until_fates(vm="Running")
    prometheus.until_firing("RespreadMachineNotBack")
    cluster.kubelets.power_on("n1")
    prometheus.until_firing()


@pytest.mark.chaos
def test_a_release_and_a_move_that_outlast_their_deadlines(cluster, prometheus):
    cluster.nodes(3)
    outage, shop = Outages(cluster), cluster.neighbour()
    outage.stateful_set()
    shop.deploy("web", [0, 2, 0])
    outage.policy(release="AfterTimeout")
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    outage.fail()
    with cluster.kubelets.stalled(shop.namespace):
        shop.spread("shop", moveTimeout="5s")
        wait_for("both deadlines", lambda: cluster.metric("respread_overdue_moves"), 120)
        held = "RespreadFailoverStalled"
        prometheus.until_firing("RespreadFailoverOverdue", "RespreadMovesOverdue", held)
        assert "web is still short of a replica" in cluster.respread("status").stdout
    cluster.edit("Pod", "db-0", {"metadata": {"finalizers": None}})
    for name in ("respread_overdue_moves", "respread_overdue_outage"):
        wait_for(f"the end of {name}", lambda name=name: not cluster.metric(name))


def test_a_dead_node_that_no_policy_looks_after_raises_an_alert(cluster, prometheus):
    cluster.nodes(3)
    outage = Outages(cluster)
    outage.stateful_set()
    cluster.plane.kubectl("label", "node", "n1", "respread.io/exclude=true")
    outage.policy()
    outage.fail()
    firing = prometheus.until_firing("RespreadUnhandledNodeDown", "RespreadWorkloadDown")
    command = firing["RespreadWorkloadDown"]["annotations"]["description"].partition("respread ")[2]
    assert "/db is down for" in cluster.respread(*command.split()).stdout
    cluster.kubelets.power_on("n1")
    prometheus.until_firing()
    wait_for("the downtime to end", lambda: not cluster.metric("respread_workload_down_seconds"))


def test_every_query_of_the_rules_and_the_dashboard_runs(cluster, prometheus):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    rules = (rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"])
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    queries += [rule["query"] for rule in rules]
    assert all(prometheus.ask("query", query=query) for query in queries)
    declared = set(re.findall(r"# TYPE (\w+)", cluster.installation.operator.page("/metrics")))
    named = set(re.findall(r"respread_\w+", " ".join(queries)))
    assert {name.removesuffix("_bucket") for name in named} <= declared


def test_a_lack_of_spare_room_raises_an_alert_until_a_node_is_added(cluster, prometheus):
    cluster.nodes(2)
    for name, placement in (("big", [1, 0]), ("large", [0, 1])):
        cluster.deploy(name, placement, containers=[container(cpu="5")])
    cluster.spread()
    (alert,) = prometheus.until_firing("RespreadWouldNotSurvive").values()
    assert alert["annotations"]["description"].endswith("respread plan --fail-each node")
    wait_for("the status", lambda: "not enough cpu" in cluster.condition("Survivable")["message"])
    assert cluster.condition("Survivable")["status"] == "False"

    cluster.nodes(1)

    wait_for("the status", lambda: cluster.condition("Survivable")["status"] == "True")
    wait_for("the alert to go", lambda: not prometheus.ask("alerts")["alerts"])


def test_a_coverage_gap_raises_an_alert(cluster, prometheus):
    cluster.nodes({"taints": [{"key": "gpu", "effect": "NoSchedule"}]})
    cluster.daemon_set("agent")
    cluster.policy(coverage={})
    prometheus.until_firing("RespreadCoverageGap")
    cluster.edit_node("n1", taints=None)
    prometheus.until_firing()


def test_a_failed_fence_raises_an_alert(cluster, prometheus):
    cluster.nodes(3)
    outage = Outages(cluster)
    outage.stateful_set()
    outage.policy(fencing={"redfish": {}})
    prometheus.until_firing(broken := "RespreadNodeUnfenceable")
    outage.fail()
    prometheus.until_firing("RespreadWorkloadsStranded", "RespreadFencingFailed", broken)
    outage.confirm()
    prometheus.until_firing("RespreadNodeUnfenceable", "RespreadMachineNotBack")


def test_a_broken_level_and_a_machine_that_does_not_boot_raise_alerts(cluster, prometheus, board):
    cluster.nodes(3)
    outage = Outages(cluster)
    outage.stateful_set()
    cluster.fence_secret("n1", [board.outlet("n1")])
    cluster.fence_secret("n2", [board.outlet("n2")])
    cluster.fence_secret("n3", [board.outlet("n3")], [{"agent": "fence_absent"}])
    board.on_command = lambda plug, action: cluster.kubelets.power_off("n1")
    outage.policy(fencing={"agents": {}, "powerOn": "AfterRelease"})
    prometheus.until_firing("RespreadFenceInDoubt")
    outage.fail()
    outage.until_power_on("PoweredOn")
    prometheus.until_firing("RespreadFenceInDoubt", "RespreadMachineNotBack")
    cluster.kubelets.power_on("n1")
    prometheus.until_firing("RespreadFenceInDoubt")


def test_a_faulty_policy_a_closed_budget_and_an_unreadable_record(cluster, prometheus):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    cluster.budget("web", minAvailable=2)
    cluster.spread()
    prometheus.until_firing("RespreadReplicasCrowded", "RespreadMovesBlocked")
    cluster.client.delete("PodDisruptionBudget", "web", cluster.namespace)
    wait_for("the move", lambda: cluster.outcomes() == ["Improved"])
    with phase_of_a_later_version(cluster, "PodMove", cluster.moves()[0]):
        prometheus.until_firing("RespreadUnreadableObjects")
    annotations = {"respread.io/paused-until": "tomorrow"}
    cluster.client.patch("PlacementPolicy", "main", {"metadata": {"annotations": annotations}})
    prometheus.until_firing("RespreadPolicyNotReady")
    cluster.edit_policy(podSelector={"matchLabels": {"app": "misspelt"}})
    prometheus.until_firing("RespreadPolicyNotReady", "RespreadPolicySelectsNothing")


def test_a_failover_in_which_everything_goes_wrong(cluster, prometheus):
    cluster.nodes(3)
    outage = Outages(cluster)
    outage.stateful_set(tolerations=[{"operator": "Exists", "effect": "NoExecute"}])
    outage.stateful_set("precious")
    outage.policy()
    precious = {"podSelector": {"matchLabels": {"app": "precious"}}, "priority": 1}
    cluster.policy(
        "careful", failover={"workloads": ["StatefulSet"], "release": "Never"}, **precious
    )
    prometheus.until_firing("RespreadFailoverVetoed")
    cluster.client.delete("PlacementPolicy", "careful")
    for node in ("n1", "n2", "n3"):
        cluster.edit_node(node, unschedulable=True)

    with Webhook(cluster, "nodefailovers", ["CREATE"], refuse):
        outage.fail(by="disconnect")
        prometheus.until_firing("RespreadReleaseStuck")
    prometheus.until_firing("RespreadWorkloadsStranded")
    with Webhook(cluster, "pods", ["DELETE"], refuse):
        cluster.client.delete("StatefulSet", "precious", cluster.namespace)
        outage.confirm()
        prometheus.until_firing("RespreadReleaseStuck", "RespreadFailoverObstructed")
    prometheus.until_firing("RespreadFailoverStalled", "RespreadMachineNotBack")
    cluster.client.delete("StatefulSet", "db", cluster.namespace)
    cluster.kubelets.reconnect("n1")
    prometheus.until_firing("RespreadFalseProof", "RespreadPolicySelectsNothing")


def test_a_replica_that_cannot_see_raises_alerts_about_itself(stage, proxy, tmp_path):
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    with scraping(stage, tmp_path) as prometheus:
        proxy.before = lambda request: failure(503) if "watch" in request.query else None
        proxy.cut_connections()
        prometheus.until_firing("RespreadViewStale", "RespreadNoLeader", "RespreadPodsGated")
        proxy.before = lambda request: None
        prometheus.until_firing()


def test_a_gate_that_stays_and_the_death_of_every_replica_raise_an_alert(cluster, prometheus):
    cluster.nodes(1)
    gated = {"containers": [container()], "schedulingGates": [{"name": "respread.io/steer"}]}
    with Webhook(cluster, "pods", ["UPDATE"], refuse):
        cluster.create("Pod", "bare", spec=gated)
        prometheus.until_firing("RespreadPodsGated")
    prometheus.until_firing()
    cluster.installation.operator.kill()
    prometheus.until_firing("RespreadPodsGated", "RespreadNoLeader")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("delete validatingadmissionpolicybinding respread-node-edits", "node-edits is missing"),
        (
            "create clusterrolebinding too-much --clusterrole=cluster-admin "
            "--serviceaccount=respread-system:respread",
            "do not apply to this account",
        ),
    ],
    ids=["unbound", "all verbs"],
)
def test_a_guard_that_is_not_in_force_is_told_of(stage, tmp_path, change, words):
    stage.nodes(1)
    stage.deploy("web", [1])
    stage.spread()
    stage.plane.kubectl(*change.split())
    try:
        stage.installation.start()
        with scraping(stage, tmp_path) as prometheus:
            prometheus.until_firing("RespreadUnguarded")
        wait_for("the condition", lambda: words in stage.condition("Guarded")["message"])
    finally:
        stage.plane.kubectl("delete", "clusterrolebinding", "too-much", "--ignore-not-found")
        stage.plane.kubectl("apply", "-f", ROOT / "manifests/admission.yaml")
    wait_for("it to notice the repair", lambda: not stage.condition("Guarded"))
