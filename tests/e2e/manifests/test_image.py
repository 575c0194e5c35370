"""The image, as its own user and with a pod's credentials."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from respread.sandbox.processes import free_port
from tests.support.installation import NAMESPACE
from tests.support.outage_helpers import Outages


@pytest.fixture
def in_image(stage, tmp_path, pytestconfig):
    """The command that runs its arguments there."""
    (tmp_path / "token").write_text(stage.installation.token)
    (tmp_path / "namespace").write_text(NAMESPACE)
    (tmp_path / "ca.crt").write_bytes(stage.plane.certificate.read_bytes())
    tmp_path.chmod(0o755)
    image = pytestconfig.getoption("image")
    container = subprocess.check_output(["buildah", "from", image], text=True).strip()
    described = json.loads(subprocess.check_output(["buildah", "inspect", container]))
    command = [
        *("buildah", "run", "--network=host"),
        f"--volume={tmp_path}:/run/secrets/kubernetes.io/serviceaccount:ro",
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        f"--env=KUBERNETES_SERVICE_PORT={stage.plane.port}",
        *(container, "--", "sh", "-c", '! touch /opt/respread/written && exec "$@"', "sh"),
    ]
    yield [*command, *described["OCIv1"]["config"]["Entrypoint"]]
    subprocess.run(["buildah", "rm", container], check=True)


@contextmanager
def operating(in_image):
    command = [*in_image, "run", f"--listen=127.0.0.1:{free_port()}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as running:
        try:
            yield
        finally:
            os.killpg(running.pid, signal.SIGTERM)


@pytest.mark.image
def test_the_image_spreads_a_workload(stage, in_image):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.spread()
    with operating(in_image):
        stage.until_balanced()
    assert (stage.placement("web"), stage.evictions()) == ([1, 1], 1)


@pytest.mark.image
def test_it_heals_a_node_by_ipmi_or_says_that_the_agent_is_missing(
    stage, in_image, board, pytestconfig
):
    stage.nodes(3)
    outage = Outages(stage)
    outage.stateful_set()
    with board.ipmi("bmc") as device, operating(in_image):
        stage.fence_secret("n1", [device])
        outage.policy(fencing={"agents": {}, "powerOn": "AfterRelease"})
        stage.kubelets.disconnect("n1")
        if pytestconfig.getoption("image_target") == "agents":
            outage.until_power_on("Returned")
            assert board.commands == ["bmc off", "bmc on"]
        else:
            outage.until_obstacle("fence_ipmilan is not installed; use the image with fence agents")
