"""Whatever breaks: no extra eviction, no wrong release, and nothing left behind."""

import asyncio
import base64
import itertools
import json
import signal
import socket
import time
from collections import Counter

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from respread.controllers import build_controllers
from respread.kube.api import connect
from respread.kube.events import Recorder
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError
from respread.runtime.process import operate
from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for
from tests.support.api_proxy import failure
from tests.support.crash_injection import is_step, killed_after_every_write
from tests.support.installation import NAMESPACE, metric
from tests.support.outage_helpers import Outages


def crowded(scene):
    scene.nodes(2)
    scene.deploy("web", [2, 0])


def assert_one_clean_move(scene):
    wait_for("the move", lambda: scene.outcomes() == ["Improved"], seconds=120)
    scene.until_balanced()
    assert (scene.placement("web"), scene.evictions()) == ([1, 1], 1)
    scene.until_no_marks()


def leads(operator):
    return metric(operator, "respread_leader") == 1


def pair(stage, **leaders_env):
    leader = stage.installation.start(**leaders_env)
    wait_for("a leader", lambda: leads(leader))
    standby = stage.installation.start()
    assert not leads(standby)
    return leader, standby


@pytest.mark.chaos
def test_kill_9_at_each_step_of_a_move(stage, proxy):
    crowded(stage)
    stage.spread()
    with killed_after_every_write(stage.installation, proxy) as writes:
        assert_one_clean_move(stage)
    assert len(writes) >= 4


@pytest.mark.chaos
def test_kill_9_at_each_step_of_a_failover(stage, proxy):
    stage.nodes(3)
    outage = Outages(stage)
    outage.stateful_set()
    with killed_after_every_write(stage.installation, proxy) as writes:
        outage.policy()
        outage.fail()
        outage.until_marked("db")
        assert outage.deletions() == []
        outage.confirm()
        outage.until_fates(**{"db-0": "Running"})
        outage.until_tainted()
        stage.kubelets.power_on("n1")
        outage.until(phase="Recovered")
        outage.until_clean()
    assert len(writes) >= 8
    assert (len(outage.records()), stage.kubelets.overlaps) == (1, [])


def test_sigterm_hands_the_lease_over(stage):
    leader, standby = pair(stage)
    holder = stage.client.get("Lease", "respread", NAMESPACE)["spec"]["holderIdentity"]
    assert leader.stop() == 0
    assert stage.client.get("Lease", "respread", NAMESPACE)["spec"].get("holderIdentity") != holder
    wait_for("the standby to lead", lambda: leads(standby))


def test_a_replica_whose_node_is_not_ready_resigns(stage):
    stage.nodes(1)
    leader, standby = pair(stage, NODE_NAME="n1")
    with stage.kubelets.changing("n1") as machine:
        machine.healthy = False
    wait_for("the standby to lead", lambda: leads(standby))
    assert not leads(leader)


def test_a_starved_leader_stands_back_for_the_standby(stage):
    leader, standby = pair(stage)
    leader.process.send_signal(signal.SIGSTOP)
    time.sleep(11)  # The fault itself: too long to go on leading, too short to lose the Lease.
    leader.process.send_signal(signal.SIGCONT)
    wait_for("the standby to lead", lambda: leads(standby))
    assert leader.log.read_text().count('"event": "leading"') == 1


@pytest.mark.chaos
def test_the_standby_takes_over_from_a_killed_leader(stage):
    crowded(stage)
    leader, _ = pair(stage)
    leader.kill()
    killed = time.monotonic()
    stage.spread()
    wait_for("an eviction", stage.evictions)
    print(f"measured: the standby evicted {time.monotonic() - killed:.1f} s after the kill")
    assert_one_clean_move(stage)


@pytest.mark.chaos
def test_a_frozen_leader_does_nothing_when_it_thaws(stage, proxy):
    crowded(stage)
    leader, standby = pair(stage, kubeconfig=proxy.kubeconfig)

    def freeze(request):
        if request.path.endswith("/podmoves") and is_step(request):
            leader.process.send_signal(signal.SIGSTOP)

    proxy.after = freeze
    # Or the watch could show it the move first, and its next write be on its way as it freezes.
    proxy.swallows = lambda request: request.path.endswith("/podmoves")
    stage.spread()
    try:
        assert_one_clean_move(stage)
        proxy.swallows = lambda request: False
        steps = []
        proxy.before = lambda request: steps.append(request.path) if is_step(request) else None
    finally:
        leader.process.send_signal(signal.SIGCONT)

    wait_for("it to step down", lambda: "no longer leading" in leader.log.read_text())
    leader.until_ready()
    assert (steps, leads(leader), leads(standby)) == ([], False, True)


@pytest.mark.chaos
def test_the_api_server_is_down_for_two_minutes(stage):
    crowded(stage)
    outage = Outages(stage)
    outage.stateful_set()
    operator = stage.installation.start()
    outage.policy(release="AfterTimeout", after="20s")
    with stage.plane.api_server_down():
        wait_for("it to own up", lambda: not operator.page("/readyz"))
        assert metric(operator, "respread_view_current") == 0
        wait_for("it to step down", lambda: not leads(operator))
        time.sleep(120)  # The fault itself, not a wait for something.
        assert operator.page("/healthz")
    operator.until_ready()

    stage.edit_policy(spread={"stableFor": "1s"})

    assert_one_clean_move(stage)
    assert outage.deletions() == []


@pytest.mark.chaos
def test_what_was_deleted_before_a_410_leaves_the_snapshot(stage, proxy):
    crowded(stage)
    stage.budget("web", minAvailable=2)
    stage.deploy("doomed", [2, 0], annotations={"respread.io/do-not-move": "true"})
    operator = stage.installation.start(kubeconfig=proxy.kubeconfig)
    stage.spread()
    stage.until_held("web", "BlockedByBudget")

    proxy.before = lambda request: failure(503)
    proxy.cut_connections()
    wait_for("it to own up", lambda: not operator.page("/readyz"))
    stage.client.delete("PodDisruptionBudget", "web", stage.namespace)
    stage.client.delete("Deployment", "doomed", stage.namespace)
    with stage.plane.api_server_down():
        pass  # A new API server has no history, and answers old watches with 410 Gone.
    requests = Counter()
    proxy.before = lambda request: requests.update([(request.path, "watch" in request.query)])

    assert_one_clean_move(stage)
    assert requests["/apis/policy/v1/poddisruptionbudgets", False] > 0


@pytest.mark.chaos
def test_a_watch_that_goes_silent_is_not_trusted(stage, proxy):
    stage.nodes(2)
    stage.deploy("web", [3, 0])
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    stage.spread(policy={"mode": "Observe"})
    stage.until_held("web", "Observing")
    with stage.kubelets.stalled(stage.namespace):
        proxy.swallows = lambda request: request.path == "/api/v1/pods" or "/apps/" in request.path
        sibling = min(pod["metadata"]["name"] for pod in stage.pods("web"))
        stage.edit(
            "Pod",
            sibling,
            {"status": {"conditions": [{"type": "Ready", "status": "False"}]}},
            "status",
        )

        stage.edit_policy(mode="Enforce")

        wait_for("a move on the stale view", stage.moves)
        proxy.swallows = lambda request: False
        stage.until_held("web", "Degraded")
        assert stage.eviction_attempts() == []


def test_bursts_of_429_and_500(stage, proxy):
    crowded(stage)
    stage.installation.start("--no-leader-elect", kubeconfig=proxy.kubeconfig)
    turns, throttled, waits = {}, {}, []

    def burst(request):
        key = request.method, request.path
        if request.path.endswith("/podmoves") and is_step(request) and key in throttled:
            waits.append(time.monotonic() - throttled.pop(key))
        turn = next(turns.setdefault(key, itertools.count()))
        if turn == 0:
            throttled[key] = time.monotonic()
            return failure(429, **{"Retry-After": "1"})
        return failure(500) if turn == 1 else None

    proxy.before = burst
    proxy.cut_connections()
    stage.spread()

    assert_one_clean_move(stage)
    assert min(waits) >= 1


def expiring(installation, seconds):
    """A token signed by the sandbox's own key, since the API issues none for under ten minutes."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    header, payload, _ = installation.token.split(".")
    claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    leeway = 60
    claims["exp"] = int(time.time()) + seconds - leeway
    signed = f"{header}.{encode(json.dumps(claims).encode())}"
    key = serialization.load_pem_private_key(
        (installation.plane.home / "accounts.key").read_bytes(), None
    )
    r, s = utils.decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
    return f"{signed}.{encode(r.to_bytes(32) + s.to_bytes(32))}"


@pytest.mark.chaos
def test_an_expired_token_is_replaced_without_a_restart(stage, tmp_path):
    crowded(stage)
    token = tmp_path / "token"
    token.write_text(expiring(stage.installation, seconds=20))
    kubeconfig = stage.plane.write_kubeconfig("rotated", {"tokenFile": str(token)}, NAMESPACE)
    operator = stage.installation.start(kubeconfig=kubeconfig)
    wait_for("the token to expire", lambda: not operator.page("/readyz"), seconds=120)

    token.write_text(stage.installation.token)
    stage.spread()

    assert_one_clean_move(stage)
    assert stage.installation.operator is operator


def test_a_dead_task_takes_healthz_down(stage, monkeypatch):
    async def die(_):
        raise RuntimeError("injected")

    async def run():
        async with connect(Access(str(stage.installation.kubeconfig))) as api:
            await operate(api, build_controllers, "127.0.0.1", port, elect=False)

    port = free_port()
    monkeypatch.setattr(Recorder, "run", die)
    with pytest.raises(RespreadError, match="an internal task died"):
        asyncio.run(run())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
