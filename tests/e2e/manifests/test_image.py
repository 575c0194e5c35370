"""The image, as its own user and with a pod's credentials."""

import os
import signal
import subprocess

import pytest

from respread.sandbox.processes import free_port
from tests.e2e.installation import NAMESPACE


@pytest.mark.image
def test_the_image_spreads_a_workload(stage, tmp_path, pytestconfig):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.spread()
    (tmp_path / "token").write_text(stage.installation.token)
    (tmp_path / "namespace").write_text(NAMESPACE)
    (tmp_path / "ca.crt").write_bytes(stage.plane.certificate.read_bytes())
    tmp_path.chmod(0o755)
    container = subprocess.check_output(
        ["buildah", "from", pytestconfig.getoption("image")], text=True
    ).strip()
    command = [
        *("buildah", "run", "--network=host"),
        f"--volume={tmp_path}:/run/secrets/kubernetes.io/serviceaccount:ro",
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        f"--env=KUBERNETES_SERVICE_PORT={stage.plane.port}",
        *(container, "--", "sh", "-c"),
        f"! touch /opt/respread/written && exec respread run --listen=127.0.0.1:{free_port()}",
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as running:
        try:
            stage.until_balanced()
        finally:
            os.killpg(running.pid, signal.SIGTERM)
    subprocess.run(["buildah", "rm", container], check=True)
    assert (stage.placement("web"), stage.evictions()) == ([1, 1], 1)
