"""VMs and StatefulSet pods on nodes that fail."""

from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import PATIENT, Outages


def test_workloads_leave_a_dead_node_and_the_node_is_handed_back(cluster, outage, kubevirt):
    outage.vm()
    outage.stateful_set()
    cluster.lone_pod("bystander", "n1", tolerations=PATIENT)
    outage.policy()
    timed = cluster.metric("respread_failover_duration_seconds_count")

    outage.fail()
    outage.until_marked("db", "vm")
    assert "respread confirm-off n1" in outage.until(waitingFor="NoProof")["message"]
    assert cluster.metric("respread_stranded_workloads", node="n1", waiting_for="NoProof") == 2
    wait_for("the policy's count", lambda: cluster.status()["failover"]["stranded"] == 2)

    declined = cluster.respread("confirm-off", "n1", input="n\n")
    assert declined.returncode == 2
    assert "bystander: not selected for failover, but removed" in declined.stdout
    assert declined.stdout.count("nothing replaces it") == 1
    assert "Suspended or unreachable is not off" in declined.stdout
    assert outage.deletions() == []

    assert cluster.respread("confirm-off", "n1", input="y\n").returncode == 0
    outage.until_fates(**{"vm": "Running", "db-0": "Running"})
    assert outage.vm_runs_on() in ("n2", "n3")
    assert outage.status()["phase"] == "Released"
    outage.until_tainted()
    assert cluster.metric("respread_failover_duration_seconds_count") == timed + 2
    told = wait_for("Events", lambda: len(events := cluster.events("Running")) == 2 and events)
    assert {event["involvedObject"]["kind"] for event in told} == {"VirtualMachine", "StatefulSet"}
    assert cluster.events("Stranded", "default")[0]["involvedObject"]["kind"] == "Node"

    cluster.kubelets.power_on("n1")
    outage.until(phase="Recovered", falseProof=False)
    outage.until_clean()
    assert cluster.kubelets.overlaps == []
    warnings = [each["message"] for each in cluster.events("ProofVoid", "default")]
    assert [each for each in warnings if outage.record()["metadata"]["name"] in each] == []


def test_spread_refills_a_node_that_was_handed_back(cluster):
    cluster.nodes(2)
    outage = Outages(cluster)
    cluster.deploy("db", [1, 1], "StatefulSet")
    outage.policy(policy={"spread": {"workloads": ["StatefulSet"], "stableFor": "1s"}})
    outage.fail()
    outage.until(waitingFor="NoProof")
    outage.confirm()
    cluster.until_placed("db", [0, 2])
    cluster.kubelets.power_on("n1")
    cluster.until_placed("db", [1, 1])


def test_a_guest_that_may_still_run_is_marked_and_never_released(cluster, outage, kubevirt):
    outage.vm()
    outage.policy()
    outage.fail(by="disconnect")
    outage.until_marked("vm")
    outage.until(phase="Stranded", waitingFor="NoProof")

    cluster.kubelets.reconnect("n1")

    outage.until(phase="Recovered", falseProof=False)
    outage.until_clean()
    assert (outage.fates(), outage.deletions()) == ({"vm": "NodeReturned"}, [])


def test_a_node_that_returns_in_time_or_was_drained_leaves_no_trace(cluster, outage):
    outage.stateful_set()
    cluster.edit_node("n2", unschedulable=True)
    outage.policy(after="1h", maxUnhealthyNodes=3)
    outage.fail("n1", "n2")
    cluster.kubelets.power_on("n1")
    outage.until_ready("n1")
    cluster.edit_policy(failover={"after": "1s"})
    wait_for("a new look", cluster.status)
    assert {write["objectRef"]["resource"] for write in cluster.writes()} == {"placementpolicies"}


def test_unknown_then_false_then_unknown_is_one_outage(cluster, outage):
    outage.stateful_set()
    outage.policy(after="1h")
    outage.fail()
    conditions = cluster.client.get("Node", "n1")["status"]["conditions"]
    began = next(each for each in conditions if each["type"] == "Ready")["lastTransitionTime"]
    with cluster.kubelets.changing("n1") as machine:
        machine.healthy = False
    cluster.kubelets.power_on("n1")
    outage.fail()
    cluster.edit_policy(failover={"after": "1s"})
    outage.until(waitingFor="NoProof")
    cluster.kubelets.power_on("n1")
    outage.until(waitingFor="KubeletAlive")

    assert [record["spec"]["since"] for record in outage.records()] == [began]
    assert "reported recently" in cluster.respread("confirm-off", "n1", "--yes").stderr


def test_nothing_is_released_in_a_storm_or_as_it_clears(cluster, outage):
    cluster.nodes(1)
    for node in ("n1", "n2", "n3"):
        outage.stateful_set(f"db-{node}", node)
    outage.policy(release="AfterTimeout", after="5s")
    outage.fail("n1", "n2", "n3", by="disconnect")
    for node in ("n1", "n2", "n3"):
        assert "points to the network" in outage.until(node, waitingFor="Storm")["message"]

    for node in ("n3", "n2"):
        cluster.kubelets.reconnect(node)
        outage.until(node, phase="Recovered")
    outage.until(waitingFor="Settling")
    cluster.kubelets.reconnect("n1")

    outage.until_clean()
    assert outage.deletions() == []


def test_a_confirmation_is_void_once_the_node_has_reported_in(cluster, outage):
    outage.stateful_set()
    outage.policy()
    outage.fail()
    outage.until(waitingFor="NoProof")
    cluster.installation.stop_all()
    outage.confirm()
    cluster.kubelets.power_on("n1")
    outage.fail(by="disconnect")

    cluster.installation.start()

    wait_for("the retraction", lambda: not outage.record()["spec"]["confirmedOff"])
    assert "proof" not in outage.until(waitingFor="NoProof")
    assert (outage.deletions(), outage.taint()) == ([], None)
    cluster.kubelets.power_off("n1")
    assert cluster.respread("confirm-off", "n1", "--yes").returncode == 0
    outage.until(phase="Released")


def test_a_machine_that_was_only_suspended_keeps_the_taint(cluster, outage):
    outage.stateful_set()
    outage.policy()
    outage.fail(by="disconnect")
    outage.until(waitingFor="NoProof")
    outage.confirm()
    outage.until(phase="Released")
    outage.until_tainted()

    cluster.kubelets.reconnect("n1")

    assert "never off" in outage.until(phase="Recovered", falseProof=True)["message"]
    wait_for("the metric", lambda: cluster.metric("respread_false_proof", node="n1") == 1)
    assert outage.taint() == "respread"
    cluster.client.delete("NodeFailover")
    outage.until_clean()


def test_vms_that_will_not_restart_are_named_in_advance(cluster, outage, kubevirt):
    for strategy in ("Manual", "Once"):
        outage.vm(strategy.lower(), strategy=strategy)
    spec = {"nodeSelector": {"kubernetes.io/hostname": "n1"}, "tolerations": PATIENT}
    cluster.create("VirtualMachineInstance", "bare", {"labels": {"app": "bare"}}, spec=spec)
    wait_for("it to run", lambda: outage.vm_runs_on("bare"))
    outage.policy()
    outage.fail()
    for caught in outage.until(waitingFor="NoProof")["workloads"]:
        assert "will not restart by itself" in caught["message"]

    outage.confirm()

    outage.until_fates(manual="WillNotRestart", once="WillNotRestart", bare="WillNotRestart")


def test_a_release_without_a_replacement_is_stalled(cluster, outage):
    outage.stateful_set()
    outage.policy(release="AfterTimeout")
    for node in ("n2", "n3"):
        cluster.edit_node(node, unschedulable=True)
    outage.fail()
    outage.until_fates(**{"db-0": "Stalled"})
    assert "is Pending" in outage.status()["workloads"][0]["message"]
    assert (cluster.metric("respread_stalled_workloads", node="n1"), outage.taint()) == (1, None)

    cluster.edit_node("n2", unschedulable=False)
    outage.until_fates(**{"db-0": "Running"})


def test_observe_touches_nothing_even_with_proof(cluster, outage):
    outage.stateful_set()
    outage.policy(policy={"mode": "Observe"})
    outage.fail()
    outage.until(waitingFor="Observing")
    outage.confirm()
    wait_for("the proof to be noted", lambda: outage.status().get("proof"))
    assert not {write["objectRef"]["resource"] for write in cluster.writes()} & {"pods", "nodes"}


def test_confirm_off_refuses_a_node_that_it_has_no_business_with(cluster, outage):
    outage.stateful_set(node="n3")
    outage.policy(after="1h")
    outage.fail("n2", "n3")
    for node, why in (
        ("n1", "is Ready"),
        ("n2", "no open outage: no policy"),
        ("n3", "no open outage: its failover.after ends at"),
        ("n9", "no node n9"),
    ):
        result = cluster.respread("confirm-off", node, "--yes")
        assert (result.returncode, why in result.stderr) == (2, True)
