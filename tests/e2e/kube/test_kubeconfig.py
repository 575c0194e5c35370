"""A kubeconfig means what it means to kubectl, which is asked too."""

import asyncio
import json
import os
import select
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

from respread.kube.api import connect
from respread.kube.kubeconfig import Access
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook
from tests.support.api_proxy import failure
from tests.support.installation import NAMESPACE

V1 = "client.authentication.k8s.io/v1"


class Config:
    def __init__(self, scene, home):
        self.scene, self.home = scene, home
        self.body = json.loads(scene.plane.kubeconfig.read_text())
        self.cluster = self.body["clusters"][0]["cluster"]
        self.user = self.body["users"][0]["user"]

    def save(self, name="config", body=None):
        (path := self.home / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(self.body if body is None else body))
        return path

    def audit(self, *files):
        """Returns its errors, once kubectl has agreed on whether there are any."""
        paths = os.pathsep.join(map(str, files or [self.save()]))
        env = self.scene.plane.environment() | {"KUBECONFIG": paths}
        result = self.scene.respread("audit", env=env)
        kubectl = subprocess.run(
            ["kubectl", "get", "nodes"], env=env, input=b"", capture_output=True
        )
        assert (result.returncode == 0) == (kubectl.returncode == 0), result.stderr
        return result.stderr

    def plugin(self, code, **options):
        """Found by a path that is relative to the kubeconfig."""
        (script := self.home / "plugin").write_text(
            f"#!{sys.executable}\nimport json, os, sys\n{code}"
        )
        script.chmod(0o755)
        self.user.clear()
        self.user["exec"] = {
            "apiVersion": V1,
            "command": "./plugin",
            "interactiveMode": "Never",
        } | options


def answering(**status):
    answer = {"apiVersion": V1, "kind": "ExecCredential", "status": status}
    return f"print(json.dumps({answer!r}))"


@pytest.fixture
def config(stage, tmp_path):
    stage.nodes(1)
    return Config(stage, tmp_path)


def test_impersonation_gives_up_the_rights_of_the_credentials(config):
    config.user["as"] = "nobody"
    assert "no permission to list nodes" in config.audit()
    config.user["as-groups"] = ["viewers", "system:masters"]
    assert config.audit() == ""


def test_every_part_of_an_impersonation_reaches_the_server(stage, config):
    account = f"system:serviceaccount:{NAMESPACE}:respread"
    config.user |= {"as": account, "as-uid": "7", "as-user-extra": {"example.com/why": ["a", "b"]}}
    with Webhook(stage, "leases", ["CREATE"], lambda hook, request: None) as hook:
        config.body["contexts"][0]["context"]["namespace"] = NAMESPACE
        stage.installation.start(kubeconfig=config.save())
        user = wait_for("a request of that account", lambda: hook.requests, 20)[0]["userInfo"]
    assert (user["uid"], user["extra"]["example.com/why"]) == ("7", ["a", "b"])


def test_an_exec_plugin_gets_its_arguments_and_the_cluster(config):
    checks = (
        "info = json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']\n"
        f"assert info['cluster']['server'] == {config.cluster['server']!r}\n"
        "assert info['cluster']['certificate-authority-data'] and not info['interactive']\n"
        "assert (sys.argv[1:], os.environ['TEAM']) == (['a b'], 'shop')\n"
    )
    options = {"args": ["a b"], "env": [{"name": "TEAM", "value": "shop"}]}
    config.plugin(checks + answering(**config.user), provideClusterInfo=True, **options)
    assert config.audit() == ""


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("sys.exit('please run: sso login')", {}, "exit code 1: please run: sso login"),
        ("print('hello')", {}, "printed no ExecCredential"),
        (answering(), {}, "printed no credentials"),
        ("", {"command": "no-such-plugin", "installHint": "brew install it"}, "brew install it"),
        ("", {"interactiveMode": "Always"}, "there is no terminal"),
    ],
    ids=["fails", "rubbish", "empty", "missing", "needs a terminal"],
)
def test_an_exec_plugin_that_fails_is_quoted(config, code, options, words):
    config.plugin(code, **options)
    errors = config.audit()
    assert (words in errors, errors.count("\n")) == (True, 1)


def test_an_exec_plugin_is_run_again_when_its_token_expires(stage, config):
    runs = config.home / "runs"
    expired = answering(token=stage.installation.token, expirationTimestamp="2000-01-01T00:00:00Z")
    config.plugin(f"open({str(runs)!r}, 'a').write('x')\n{expired}")
    config.body["contexts"][0]["context"]["namespace"] = NAMESPACE
    stage.installation.start(kubeconfig=config.save())
    wait_for("more runs", lambda: len(runs.read_text()) > 2, seconds=20)


class Tunnel(socketserver.BaseRequestHandler):
    """An HTTP proxy that leads to the sandbox's API server, whatever name is asked for."""

    def handle(self):
        self.server.asked.append(self.request.recv(4096).split()[1].decode())
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {self.request: far, far: self.request}
            while data := (end := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[end].sendall(data)


def test_proxy_url_and_tls_server_name_hold_for_requests_and_watches(stage, config):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as tunnel:
        tunnel.socket.listen(256)  # The operator checks all its permissions at once.
        tunnel.daemon_threads, tunnel.asked, tunnel.target = True, [], stage.plane.port
        tunnel.handle_error = lambda *_: None
        threading.Thread(target=tunnel.serve_forever, daemon=True).start()
        config.cluster["server"] = "https://api.invalid"
        config.cluster["proxy-url"] = f"http://127.0.0.1:{tunnel.server_address[1]}"
        assert "certificate" in config.audit()
        config.cluster["tls-server-name"] = "kubernetes"
        assert config.audit() == ""
        stage.installation.start(kubeconfig=config.save()).stop()
        tunnel.shutdown()
    assert set(tunnel.asked) == {"api.invalid:443"}


def test_of_several_files_the_first_wins_and_paths_start_at_their_own(config):
    (config.home / "b").mkdir()
    (config.home / "b/token").write_text(f"{config.user['token']}\n")
    wrong_user = [{"name": "admin", "user": {"token": "wrong"}}]
    right_user = [{"name": "admin", "user": {"token": "stale", "tokenFile": "token"}}]
    (empty := config.home / "empty").touch()
    files = (
        empty,
        config.home / "missing",
        config.save("a/config", {"current-context": "sandbox"}),
        config.save("b/config", {"users": right_user, "current-context": "other"}),
        config.save("c/config", config.body | {"users": wrong_user}),
    )
    assert config.audit(*files) == ""
    assert "does not accept" in config.audit(*reversed(files))


@pytest.mark.parametrize(
    ("part", "fields", "words"),
    [
        ("cluster", {"proxy-url": "socks5://127.0.0.1:1"}, "proxy-url"),
        ("user", {"auth-provider": {"name": "gcp"}}, "auth-provider gcp"),
        ("user", {"as-groups": ["system:masters"]}, "as-groups"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(config, part, fields, words):
    getattr(config, part).update(fields)
    assert words in config.audit()


def test_connections_that_are_refused_are_not_used_for_ever(stage, proxy):
    """As happens to those that began with a client certificate which has since expired."""
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    connections = set()
    proxy.before = lambda request: connections.add(request.transport)
    stage.installation.start(kubeconfig=proxy.kubeconfig)
    proxy.before = lambda request: failure(401) if request.transport in connections else None
    stage.spread()
    wait_for("the move", lambda: stage.outcomes() == ["Improved"], seconds=120)


def test_in_a_pod_it_uses_the_service_account(stage, tmp_path, monkeypatch):
    async def list_nodes():
        async with connect(Access()) as api:
            return api.namespace, [each async for each in api.list("/api/v1/nodes", {})]

    stage.nodes(1)
    (tmp_path / "token").write_text(stage.installation.token)
    (tmp_path / "namespace").write_text(NAMESPACE)
    (tmp_path / "ca.crt").write_bytes(stage.plane.certificate.read_bytes())
    monkeypatch.setattr("respread.kube.kubeconfig._ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(stage.plane.port))
    namespace, nodes = asyncio.run(list_nodes())
    assert (namespace, len(nodes)) == (NAMESPACE, 1)
