"""What the release stored opens whole, and is carried to its end.

The files in stored/ were read from a control plane on which the release, or an operator before it,
ran. A test sets the same scene again, and gives the file that scene's names, UIDs and times.
"""

import copy
import hashlib
import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from respread.api.v1alpha1.policy import Spread
from respread.sandbox.waiting import wait_for
from tests.support.outage_helpers import OUT_OF_SERVICE, Outages
from tests.support.redfish_bmcs import Misbehaving

STORED = Path(__file__).with_name("stored")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def stored(name, replacing=None, later_by=timedelta()):
    text = (STORED / f"{name}.yaml").read_text()
    text = TIME.sub(lambda time: f"{moment(time[0]) + later_by:%Y-%m-%dT%H:%M:%SZ}", text)
    for old, new in (replacing or {}).items():
        text = text.replace(old, new)
    return yaml.safe_load(text)


def moment(text):
    return datetime.fromisoformat(text)


def store(scene, body):
    """The API server drops whatever the CRD no longer has, so it is read back."""
    kind, name = body["kind"], body["metadata"]["name"]
    namespace = body["metadata"].get("namespace", "")
    scene.client.create(body)
    kept = scene.client.patch(kind, name, {"status": body["status"]}, namespace, "status")
    assert (without_defaults(kept["spec"]), kept["status"]) == (
        without_defaults(body["spec"]),
        body["status"],
    )
    return kept


def without_defaults(spec):
    """The API server fills these in, with the meaning that their absence had."""
    spec = copy.deepcopy(spec)
    failover = spec.get("failover", {})
    for section, defaults in (
        (
            spec.get("spread", {}),
            {"repair": [], "avoidNodeConditions": Spread().avoid_node_conditions},
        ),
        (spec.get("spread", {}), {"drain": "WhenRequested", "makeRoom": False}),
        (failover, {"veto": True, "trustCloudShutdown": False}),
        (failover.get("fencing", {}), {"powerOn": "Never", "nodeSelector": {}}),
        (failover.get("fencing", {}), {"maxConcurrent": 10}),
    ):
        for name, value in defaults.items():
            if section.get(name) == value:
                del section[name]
    return spec


def test_policies_keep_their_meaning(stage):
    policies = [stored(path.stem) for path in STORED.glob("placementpolicy-*.yaml")]
    for policy in policies:
        store(stage, policy)
        stage.client.patch(
            "PlacementPolicy", policy["metadata"]["name"], {"status": None}, part="status"
        )
    stage.installation.start()

    for policy in policies:
        name, (ready, *_) = policy["metadata"]["name"], policy["status"]["conditions"]
        found = wait_for("its status", lambda name=name: stage.condition("Ready", name))
        assert (found["status"], found["reason"]) == (ready["status"], ready["reason"])
        assert policy["status"].keys() <= stage.status(name).keys()
        kept = stage.client.get("PlacementPolicy", name)["spec"]
        assert without_defaults(kept) == without_defaults(policy["spec"])
    assert len(policies) == 7


def move_in(scene, phase, age=timedelta()):
    """Returns the record and its pod."""
    scene.nodes(2)
    scene.deploy("web", [2, 0])
    # No move starts before stableFor is over, so a replacement is never as old as its siblings.
    newest = max(moment(each["metadata"]["creationTimestamp"]) for each in scene.pods("web"))
    wait_for("its pods to be stable", lambda: datetime.now(UTC) > newest + timedelta(seconds=1))
    pod, then = scene.pods("web")[0]["metadata"], stored(f"podmove-{phase}")
    names = {
        then["metadata"]["namespace"]: scene.namespace,
        then["spec"]["pod"]["name"]: pod["name"],
        then["spec"]["pod"]["uid"]: pod["uid"],
        then["spec"]["workload"]["uid"]: scene.get("Deployment", "web")["metadata"]["uid"],
    }
    if controller := then["spec"].get("controller"):
        names[controller] = pod["ownerReferences"][0]["uid"]
    scene.spread(method=then["spec"]["method"], stableFor="1h" if age else "1s")
    later_by = datetime.now(UTC) - age - moment(then["metadata"]["creationTimestamp"])
    return store(scene, stored(f"podmove-{phase}", names, later_by)), pod


@contextmanager
def replacement_on_n2(scene):
    """Bound by the test, as the scheduler may not have seen the taint yet."""
    with scene.plane.scheduler_paused():
        yield
        (new,) = wait_for(
            "its successor", lambda: [p for p in scene.pods("web") if "nodeName" not in p["spec"]]
        )
        scene.sandbox.bind(new, "n2")


@pytest.mark.parametrize(
    "phase", ["planned", "planned-and-steered", "surging", "nominated", "replacing"]
)
def test_an_open_move_is_finished(stage, phase):
    move, pod = move_in(stage, phase)
    if move["status"].get("steering", {}).get("nodes"):
        stage.edit_node("n1", taints=[{"key": "respread.io/steer", "effect": "PreferNoSchedule"}])
    if phase == "replacing":
        with replacement_on_n2(stage):
            stage.client.delete("Pod", pod["name"], stage.namespace)
    if phase in ("surging", "nominated"):
        (deployment,) = move["metadata"]["ownerReferences"]
        labels = {"pod-template-hash": None}
        labels["respread.io/surge"] = pod["labels"]["pod-template-hash"]
        detached = {"labels": labels, "ownerReferences": [*pod["ownerReferences"], deployment]}
        with replacement_on_n2(stage):
            stage.edit("Pod", pod["name"], {"metadata": detached})

    stage.installation.start()

    wait_for("its end", lambda: stage.outcomes() == ["Improved"])
    stage.until_no_marks()
    assert pod["uid"] not in stage.uids("web")
    assert (stage.placement("web"), stage.evictions()) == ([1, 1], int(phase != "replacing"))


@pytest.mark.parametrize("phase", ["succeeded", "failed", "cancelled"])
def test_a_finished_move_is_removed_when_its_time_is_up(stage, phase):
    move, pod = move_in(stage, phase, age=timedelta(days=8))
    if "evictedAt" in move["status"]:
        stage.client.delete("Pod", pod["name"], stage.namespace)
    stage.installation.start()
    wait_for("it to go", lambda: not stage.moves())
    assert stage.eviction_attempts() == []


def store_outage(stage, name, replacing=None):
    """Of n1, which has just failed with db-0 on it."""
    node, pod, then = stage.client.get("Node", "n1"), stage.get("Pod", "db-0"), stored(name)
    ready = next(each for each in node["status"]["conditions"] if each["type"] == "Ready")
    (caught,) = then["status"]["workloads"]
    names = {
        then["spec"]["node"]["uid"]: node["metadata"]["uid"],
        then["status"]["lastSignOfLife"]["bootID"]: node["status"]["nodeInfo"]["bootID"],
        caught["namespace"]: stage.namespace,
        caught["owner"]["uid"]: pod["metadata"]["ownerReferences"][0]["uid"],
        caught["pods"][0]["uid"]: pod["metadata"]["uid"],
    }
    names |= replacing or {}
    body = stored(name, names, moment(ready["lastTransitionTime"]) - moment(then["spec"]["since"]))
    renewed = stage.client.get("Lease", "n1", "kube-node-lease")["metadata"]["managedFields"]
    life = {"heartbeat": ready["lastHeartbeatTime"], "at": max(each["time"] for each in renewed)}
    body["status"]["lastSignOfLife"] |= life
    # The outage has only just begun, and no operator finds a record that was written in its future.
    written = max(map(moment, TIME.findall(json.dumps(body))))
    wait_for("the outage to be as old as its record", lambda: datetime.now(UTC) >= written)
    return store(stage, body)


@pytest.mark.parametrize("phase", ["stranded", "fencing", "releasing", "released", "recovered"])
def test_an_outage_is_followed_until_its_node_is_back(stage, phase):
    stage.nodes(3)
    outage, name = Outages(stage), f"nodefailover-{phase}"
    outage.stateful_set()
    stage.policy(failover={"after": "2s", "workloads": ["StatefulSet"], "fencing": {"redfish": {}}})
    outage.fail()
    record = store_outage(stage, name)
    if phase in ("released", "recovered"):
        outage.add_taint(f"{OUT_OF_SERVICE}=respread:NoExecute")
        stage.client.delete("Pod", "db-0", stage.namespace, gracePeriodSeconds=0)
    if phase == "recovered":
        stage.kubelets.power_on("n1")

    with Misbehaving(stage.kubelets.machines["n1"].system_uuid) as bmc:
        bmc.system["PowerState"] = "On" if phase == "stranded" else "Off"
        bmc.on_reset = lambda reset_type: bmc.system.update(PowerState="Off") or (204, "")
        stage.bmc_secret("n1", **bmc.secret)
        stage.installation.start()
        outage.until_fates(**{"db-0": "Running"})
    stage.kubelets.power_on("n1")

    status = outage.until(phase="Recovered", falseProof=False, holdsTaint=False)
    outage.until_clean()
    assert (status["proof"]["kind"], status["fence"]["attempts"] <= 1) == ("Fenced", True)
    assert status["proof"] == record["status"].get("proof", status["proof"])
    assert [each["metadata"]["uid"] for each in outage.records()] == [record["metadata"]["uid"]]
    assert stage.kubelets.overlaps == []


@pytest.mark.parametrize("step", ["asking", "commanded", "off", "powering-on"])
def test_a_fence_goes_on_from_each_step(stage, board, step):
    stage.nodes(3)
    outage, name = Outages(stage), f"fence-{step}"
    stage.fence_secret("n1", [board.outlet("bmc")])
    outage.stateful_set()
    fencing = {"agents": {}, "powerOn": "AfterRelease", "timeout": "20s"}
    stage.policy(failover={"after": "2s", "workloads": ["StatefulSet"], "fencing": fencing})
    outage.fail(by="disconnect")
    # The release knew a level by this digest of its devices, whose port differs in each test.
    devices = [repr(("127.0.0.1", ["bmc"], {"ipport": str(board.server_port)}))]
    digest = hashlib.sha256(repr(devices).encode()).hexdigest()[:16]
    fence = stored(name)["status"]["fence"]
    store_outage(stage, name, {each["devices"]: digest for each in fence.get("levels", ())})
    if step in ("off", "powering-on"):
        board.act("bmc", "off")
    if step == "powering-on":
        outage.add_taint(f"{OUT_OF_SERVICE}=respread:NoExecute")
        stage.client.delete("Pod", "db-0", stage.namespace, gracePeriodSeconds=0)

    stage.installation.start()

    outage.until_fates(**{"db-0": "Running"})
    outage.until_power_on("Returned")
    status = outage.until(phase="Recovered", falseProof=False, holdsTaint=False)
    assert "phase" not in fence
    assert (status["proof"]["kind"], status["fence"]["phase"]) == ("Fenced", "Undone")
    assert (len(outage.records()), stage.kubelets.overlaps) == (1, [])
