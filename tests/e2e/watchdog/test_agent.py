"""`respread watchdog` as a process, under its own account, on a machine that has no such device."""

import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from respread.sandbox.client import Client, RequestError
from respread.sandbox.waiting import wait_for
from respread.sandbox.watchdogs import Watchdogs
from respread.watchdog.lease import NAMESPACE, ORDERS, REPORT
from tests.support.watchdog_helpers import ACCOUNT, agent_leases, removing_the_agents_account

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the agent runs only on Linux")


def test_it_is_small_keeps_to_its_own_lease_and_names_a_missing_device(cluster, outage, tmp_path):
    plane = cluster.plane
    with cluster.kubelets.changing("n1") as machine:
        machine.boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    outage.policy(fencing={"watchdog": {}})
    outage.until_checked("no agent has a Lease")
    plane.kubectl("label", "node", "n3", "node-role.kubernetes.io/control-plane=")
    assert [cluster.respread("fence-check", name).returncode for name in ("n1", "n3")] == [1, 0]
    plane.kubectl("apply", "-f", ACCOUNT)
    (tmp_path / "token").write_text(token := Watchdogs(cluster.sandbox).token("n1"))
    shutil.copy(plane.certificate, tmp_path / "ca.crt")
    flags = f"--node=n1 --listen=127.0.0.1:0 --server=127.0.0.1:{plane.port}".split()
    flags += [f"--account={tmp_path}", f"--state={tmp_path}", f"--device={tmp_path}/watchdog"]
    command = [sys.executable, "-m", "respread", "watchdog", *flags]

    with removing_the_agents_account(cluster), subprocess.Popen(command) as agent:
        try:
            outage.until_checked(f"on n1, watchdog: there is no device {tmp_path}/watchdog")
            assert psutil.Process(agent.pid).memory_info().rss < 50e6
        finally:
            agent.terminate()
        assert agent.wait() == 0

        account = Client(plane.server, plane.certificate, token)
        others = {"kind": "Lease", "metadata": {"name": "n2", "namespace": NAMESPACE}}
        with pytest.raises(RequestError, match="only the Lease of its own node"):
            account.create(others)
        for writer, key in ((account, ORDERS), (cluster.client, REPORT)):
            with pytest.raises(RequestError, match="only the watchdog agent may write its report"):
                writer.patch("Lease", "n1", {"metadata": {"annotations": {key: "{ }"}}}, NAMESPACE)

        cluster.kubelets.remove("n1")
        wait_for("the deleted node's Lease to go", lambda: not agent_leases(cluster.client))
