"""Real Helm, and the part of a kubelet in a Job of the chart's."""

import subprocess
import sys

from respread.sandbox.binaries import programs
from respread.sandbox.waiting import wait_for
from tests.support.released_version import ROOT

CHART = ROOT / "charts/respread"


def helm(*arguments, env=None):
    program = programs("helm", ["kubernetes-helm 4.*"]) / "helm"
    result = subprocess.run([program, *arguments], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def play_job(plane, namespace):
    """Runs its pod's arguments under its pod's account."""

    def running():
        pods = plane.client.all("Pod", namespace, labelSelector="job-name")
        return next((pod for pod in pods if pod["status"]["phase"] == "Running"), None)

    pod = wait_for("the Job's pod", running)
    token = plane.kubectl("create", "token", pod["spec"]["serviceAccountName"], "-n", namespace)
    kubeconfig = plane.write_kubeconfig("job", {"token": token.strip()}, namespace)
    command = [sys.executable, "-m", "respread", *pod["spec"]["containers"][0]["args"]]
    result = subprocess.run(
        [*command, f"--kubeconfig={kubeconfig}"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    ended = {"status": {"phase": "Succeeded"}}
    plane.client.patch("Pod", pod["metadata"]["name"], ended, namespace, "status")
