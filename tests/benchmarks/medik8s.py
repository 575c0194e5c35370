"""NodeHealthCheck with Fence Agents Remediation, as a peer for failover."""

import json
import shutil
import time
from contextlib import contextmanager

from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for
from tests.support.redfish_bmcs import self_signed

_NAMESPACE = "default"
_TEMPLATE = {
    "apiVersion": "fence-agents-remediation.medik8s.io/v1alpha1",
    "kind": "FenceAgentsRemediationTemplate",
}


@contextmanager
def running_medik8s(plane, folder, devices, after):
    """`folder` has the binaries `nhc` and `far`, and their CRDs. `devices` are by node."""
    plane.kubectl("apply", "--server-side", "-f", folder)
    plane.kubectl("wait", "--for=condition=Established", "-f", folder)
    certificates = plane.home / "k8s-webhook-server/serving-certs"
    certificates.mkdir(parents=True)
    shutil.copy(self_signed(certificates / "tls.crt"), certificates / "tls.key")
    env = plane.environment() | {"TMPDIR": str(plane.home), "DEPLOYMENT_NAMESPACE": _NAMESPACE}
    env["PATH"] += ":/usr/sbin"
    processes = []
    for name in ("far", "nhc"):
        flags = ["--leader-elect=false", f"--health-probe-bind-address=127.0.0.1:{free_port()}"]
        command = [folder / name, *flags, "--metrics-bind-address=0"]
        processes.append(plane.group.start(command, plane.home / f"{name}.log", env))
    for body in (_template(devices), _health_check(after)):
        (path := plane.home / "medik8s.json").write_text(json.dumps(body))
        plane.kubectl("apply", "-f", path)
    phase = ("get", "nodehealthcheck", "bench", "-o=jsonpath={.status.phase}")
    try:
        wait_for("NodeHealthCheck to be enabled", lambda: plane.kubectl(*phase) == "Enabled")
        time.sleep(5)  # Nothing shows when the remediator's caches have filled.
        assert [each.poll() for each in processes] == [None, None]
        yield
    except BaseException:
        print(*(plane.home.joinpath(f"{n}.log").read_text()[-3000:] for n in ("far", "nhc")))
        raise
    finally:
        for each in processes:
            each.kill()


def _template(devices):
    """The action is off, as it is for Respread. Its default, a reboot, takes longer."""
    device = next(iter(devices.values()))
    shared = {f"--{name}": str(device[name]) for name in ("ip", "username", "password", "cipher")}
    spec = {
        "agent": device["agent"],
        "sharedparameters": shared | {"--lanplus": "", "--action": "off"},
        "nodeparameters": {"--ipport": {n: str(each["ipport"]) for n, each in devices.items()}},
        "remediationStrategy": "ResourceDeletion",
    }
    metadata = {"name": "bench", "namespace": _NAMESPACE}
    return _TEMPLATE | {"metadata": metadata, "spec": {"template": {"spec": spec}}}


def _health_check(after):
    return {
        "apiVersion": "remediation.medik8s.io/v1alpha1",
        "kind": "NodeHealthCheck",
        "metadata": {"name": "bench"},
        "spec": {
            "minHealthy": "51%",
            "selector": {},
            "remediationTemplate": _TEMPLATE | {"name": "bench", "namespace": _NAMESPACE},
            "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "duration": after}],
        },
    }
