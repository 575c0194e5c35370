"""The sandbox and the demo, as a user meets them."""

import os
import re
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import psutil
import pytest
import urllib3

from respread.sandbox.waiting import wait_for
from tests.support.released_version import ROOT

RESPREAD = [sys.executable, "-m", "respread"]


def processes_that_mention(directory):
    commands = (each.info["cmdline"] or () for each in psutil.process_iter(["cmdline"]))
    return [command for command in commands if str(directory) in " ".join(command)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_the_sandbox_leaves_no_process_behind_and_the_kubeconfig_alone(tmp_path, ending):
    own_config = tmp_path / "config"
    own_config.write_text("not: [a kubeconfig")
    with subprocess.Popen(
        [*RESPREAD, "sandbox", "--nodes=2", "--no-operator"],
        env=os.environ | {"KUBECONFIG": str(own_config)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as sandbox:
        try:
            export = next(line for line in sandbox.stdout if "export KUBECONFIG" in line)
            home = Path(export.strip().partition("=")[2]).parent
            print("off n9\noff n2", file=sandbox.stdin, flush=True)
            assert any("no node n9" in line for line in sandbox.stdout)
            assert any("n2: off" in line for line in sandbox.stdout)
            assert len(processes_that_mention(home)) == 4
        finally:
            sandbox.send_signal(ending)

    wait_for("its processes to end", lambda: not processes_that_mention(home))
    assert own_config.read_text() == "not: [a kubeconfig"


def test_the_tutorial_ends_in_a_fenced_failover():
    page = (ROOT / "docs/tutorial/sandbox.md").read_text()
    turn_failover_on = re.search(r"```sh\n(kubectl apply.*?)```", page, re.S)[1]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RESPREAD, "sandbox"], **pipes) as sandbox:
        try:
            exports = "".join(islice((line for line in sandbox.stdout if "export" in line), 2))

            def shell(script):
                return subprocess.check_output(["sh", "-ec", exports + script], text=True)

            def vm_node():
                return shell("kubectl get vmi -o jsonpath='{.items[*].status.nodeName}'")

            assert shell("respread fence-check").count(" ok ") == 3
            shell(turn_failover_on)
            node = wait_for("the VM", vm_node)
            print("cut", node, file=sandbox.stdin, flush=True)
            outage = "kubectl get nodefailovers"
            wait_for("the return", lambda: re.search("Recovered +Fenced", shell(outage)), 180)
            assert vm_node() not in ("", node)
        finally:
            sandbox.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache with XDG_CACHE_HOME")
def test_a_failed_download_is_explained(tmp_path):
    nowhere = "http://127.0.0.1:9"
    env = {key: value for key, value in os.environ.items() if key.lower() != "no_proxy"}
    env |= {"XDG_CACHE_HOME": str(tmp_path), "https_proxy": nowhere, "HTTPS_PROXY": nowhere}
    result = subprocess.run([*RESPREAD, "demo"], env=env, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("respread: cannot fetch")
    assert list((tmp_path / "respread").iterdir()) == []


@pytest.mark.chaos
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    demo = subprocess.run(
        [*RESPREAD, "demo"], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
    )

    story = demo.stdout
    assert demo.returncode == 0, story
    assert len(re.findall(r"n1 +n2 +Succeeded +Improved", story)) == 7
    assert re.search(r"n2 +Released +ConfirmedOff", story)
    assert re.search(r"n1 +Released +Watchdog", story)
    assert len(re.findall(r"launcher-vm-.-\S+ +Migrate +None +n1 +n2", story)) == 2


def test_the_sandbox_has_a_vm_and_holds_the_operator_to_its_account():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RESPREAD, "sandbox", "--nodes=2"], **pipes) as sandbox:
        metrics = next(line for line in sandbox.stdout if "Metrics: " in line).split()[-1]
        exports = [next(line for line in sandbox.stdout if "export" in line) for _ in range(2)]
        try:

            def shell(command):
                script = "".join(exports) + f'export KUBECACHEDIR="$KUBECONFIG.cache"\n{command}'
                return subprocess.run(script, shell=True, capture_output=True, text=True)

            assert "sample" in shell("kubectl get vm").stdout
            wait_for("it to run", lambda: "Running" in shell("kubectl get vmi").stdout)
            assert shell("kubectl get lease respread -n respread-system").returncode == 0
            wait_for(
                "its guard",
                lambda: "respread_unguarded 0" in urllib3.request("GET", metrics).data.decode(),
            )
        finally:
            print("quit", file=sandbox.stdin, flush=True)
