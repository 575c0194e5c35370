"""Each way to install, on a control plane of its own."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from respread.messages import RespreadError
from respread.sandbox.cluster import running_sandbox
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from respread.sandbox.watchdogs import Watchdogs
from respread.watchdog.lease import NAMESPACE as AGENTS
from tests.support.cluster_helpers import Scene
from tests.support.helm import CHART, helm, play_job
from tests.support.installation import Installation, metric
from tests.support.outage_helpers import Outages
from tests.support.released_version import ROOT
from tests.support.watchdog_helpers import until_armed

pytestmark = pytest.mark.chaos
SHOP = {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}
SPREAD = {"namespaceSelector": SHOP, "spread": {"stableFor": "1s"}}


@pytest.fixture
def own():
    with running_sandbox() as running:
        running.plane.kubectl("delete", "-k", ROOT / "crds")
        yield running


def works_within_its_job(scene):
    """A move by exact steering, and an outage up to the proof."""
    scene.nodes(3)
    scene.deploy("web", [2, 0, 0])
    scene.installation.ensure_running()
    scene.until_balanced()
    assert [move["spec"]["steering"] for move in scene.moves()] == ["Nominate"]
    wait_for("its guard", lambda: metric(scene.installation.operator, "respread_unguarded") == 0)
    outage = Outages(scene)
    outage.stateful_set()
    scene.edit("Pod", "db-0", {"metadata": {"finalizers": ["example.com/hold"]}})
    scene.edit_policy(failover={"after": "1s", "workloads": ["StatefulSet"]})
    outage.fail()
    outage.until_marked("db")
    outage.confirm()
    outage.until(waitingFor="Finalizer")
    outage.until_tainted()
    return outage


def test_helm_installs_upgrades_and_uninstalls(own, tmp_path):
    plane, client = own.plane, own.client
    old = shutil.copytree(CHART, tmp_path / "old")
    crds = old / "files/crds.yaml"
    crds.write_text(crds.read_text().replace("maxMovesPerHour:", "anOlderField:"))

    def run(*arguments, **spread):
        spec = SPREAD | {"spread": SPREAD["spread"] | spread}
        values = ["--set-json", f"policies={json.dumps({'main': spec})}", "--set", "replicas=0"]
        helm(*arguments, "-n", "ops", *values, env=plane.environment())
        return client.get("PlacementPolicy", "main")

    first = run("install", "ha", old, "--create-namespace")
    plane.kubectl("annotate", "placementpolicy/main", "example.com/note=kept")
    run("upgrade", "ha", CHART)
    policy = run("upgrade", "ha", CHART, maxMovesPerHour=9)
    assert (policy["metadata"]["uid"], policy["spec"]["spread"]["maxMovesPerHour"]) == (
        first["metadata"]["uid"],
        9,
    )

    installation = Installation(own, None, "ops", "respread-ha")
    with Scene(own, installation, "shop") as scene:
        outage = works_within_its_job(scene)
        scene.edit_policy(mode="Observe")
        scene.deploy("api", [0, 2, 0])
        with plane.scheduler_paused():
            scene.edit_policy(mode="Enforce", spread={"method": "Surge"})
            wait_for("the extra pod", lambda: len(scene.pods("api")) == 3)
            installation.operator.kill()
        assert "respread.io/surge" in scene.marks()
        gated = {"schedulingGates": [{"name": "respread.io/steer"}]}
        scene.create("Pod", "waiting", spec=gated | {"containers": [container()]})
        plane.kubectl("create", "secret", "generic", "fence-n1", "-n", "ops")

        with ThreadPoolExecutor() as pool:
            ending = pool.submit(helm, "uninstall", "ha", "-n", "ops", env=plane.environment())
            play_job(plane, "ops")
            ending.result()

        assert (scene.marks(), outage.taint()) == ([], None)
        assert client.get("PlacementPolicy", "main")["metadata"]["annotations"]["example.com/note"]
        assert (len(outage.records()), bool(client.find("Secret", "fence-n1", "ops"))) == (1, True)
        kinds = "clusterrole,clusterrolebinding,validatingadmissionpolicy,mutatingadmissionpolicy"
        assert "respread" not in plane.kubectl("get", kinds, "-o", "name")
        again = run("install", "other", CHART, "--take-ownership")
        assert again["metadata"]["uid"] == first["metadata"]["uid"]


def test_an_overlay_with_a_namespace_and_a_prefix(own, tmp_path):
    for folder in ("manifests", "crds"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    bases = ["../manifests", f"../manifests/steering/{own.plane.steering_version}"]
    overlay = {"resources": bases, "namespace": "ops", "namePrefix": "acme-"}
    overlay["replicas"] = [{"name": "respread", "count": 0}]
    (tmp_path / "overlay").mkdir()
    (tmp_path / "overlay/kustomization.yaml").write_text(json.dumps(overlay))
    own.plane.kubectl("apply", "-k", tmp_path / "overlay")
    with Scene(own, Installation(own, None, "ops", "acme-respread"), "shop") as scene:
        scene.policy(**SPREAD)
        works_within_its_job(scene)


def test_the_released_manifests_upgrade_in_place(own, release):
    installation = Installation(own, release)
    with Scene(own, installation, "shop") as scene:
        scene.policy(**SPREAD)
        old = installation.start(PYTHONPATH=str(release / "operator"))
        wait_for("its status", scene.status)

        scene.installation = Installation(own, ROOT)

        scene.installation.started.append(old)
        old.stop()
        scene.forget_writes()  # The installation has tried a forbidden one.
        works_within_its_job(scene)


def test_an_uninstall_disarms_the_watchdogs_before_it_takes_their_account(own):
    plane, client = own.plane, own.client
    values = "--set=replicas=0,watchdog.enabled=true,cleanup.enabled=false"
    helm("install", "ha", CHART, "-n", "ops", "--create-namespace", values, env=plane.environment())
    with Scene(own, Installation(own, None, "ops", "respread-ha"), "shop") as scene:
        scene.nodes(*[{"labels": {"kubernetes.io/os": "linux"}}] * 3)
        scene.installation.ensure_running()
        watchdogs, outage = Watchdogs(own), Outages(scene)
        watchdogs.start()
        outage.stateful_set()
        outage.policy(fencing={"watchdog": {}})
        until_armed(client, "n1")
        for target in (f"namespace/{AGENTS}", "serviceaccount/agent", "rolebinding/agent"):
            with pytest.raises(RespreadError, match="first run: respread cleanup --watchdog-only"):
                plane.kubectl("delete", target, "-n", AGENTS, "--wait=false")

        with ThreadPoolExecutor() as pool:
            with own.kubelets.stalled(AGENTS):  # The pods stay until their agents have exited.
                ending = pool.submit(helm, "uninstall", "ha", "-n", "ops", env=plane.environment())
                job = pool.submit(play_job, plane, "ops")
                wait_for("the DaemonSet to go", lambda: not client.all("DaemonSet", AGENTS))
                for boot in watchdogs.boots.values():
                    boot.agent.is_told_to_stop = True
                wait_for(
                    "the agents", lambda: all(b.udp.fileno() < 0 for b in watchdogs.boots.values())
                )
                assert not job.done()
                scene.installation.stop_all()
            job.result()
            ending.result()

        assert ([each.resets_at for each in watchdogs.boots.values()], watchdogs.resets) == (
            [None] * 3,
            [],
        )
        wait_for("their namespace to go", lambda: not client.find("Namespace", AGENTS))
