"""Tests share one control plane and one operator; each has its own namespace and nodes."""

import itertools
import os

import pytest

from respread.sandbox.cluster import running_sandbox
from respread.sandbox.kubevirt import KubeVirt
from tests.support.api_proxy import Proxy
from tests.support.cluster_helpers import Scene
from tests.support.installation import Installation
from tests.support.outage_helpers import Outages
from tests.support.power_outlets import Switchboard
from tests.support.real_kubevirt import RealKubeVirt
from tests.support.redfish_bmcs import Misbehaving, set_power
from tests.support.released_version import ROOT, check_out
from tests.support.sample_operator import Ledgers
from tests.support.vm_helpers import VirtualMachines

_numbers = itertools.count(1)
os.environ.setdefault("GOGC", "400")  # The control planes are small, and CPU is what tests lack.


def pytest_collection_modifyitems(items):
    """Each `stage` ends the shared operator, so within a file they come together."""
    places = {}
    for item in items:
        places.setdefault(item.path, len(places))
    items.sort(key=lambda item: (places[item.path], "stage" in item.fixturenames))


@pytest.fixture(scope="session")
def sandbox(pytestconfig):
    with running_sandbox(pytestconfig.getoption("kubernetes")) as running:
        yield running


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def version_under_test(pytestconfig, request):
    if not pytestconfig.getoption("released"):
        return ROOT
    release = request.getfixturevalue("release")
    os.environ["PYTHONPATH"] = str(release / "operator")
    return release


@pytest.fixture(scope="session")
def installation(sandbox, version_under_test):
    return Installation(sandbox, version_under_test)


@pytest.fixture
def stage(sandbox, installation):
    """A scene in which the test starts and stops operators itself."""
    installation.stop_all()
    with Scene(sandbox, installation, f"test-{next(_numbers)}") as scene:
        yield scene
    installation.stop_all()


@pytest.fixture
def cluster(sandbox, installation):
    """A scene with the operator running."""
    installation.ensure_running()
    with Scene(sandbox, installation, f"test-{next(_numbers)}") as scene:
        yield scene


@pytest.fixture
def kubevirt(sandbox, pytestconfig):
    """Installed and removed around each test, while the operator runs."""
    binary = pytestconfig.getoption("virt_controller")
    installed = RealKubeVirt(sandbox, binary) if binary else KubeVirt(sandbox)
    installed.install()
    yield installed
    installed.uninstall()


@pytest.fixture
def vms(cluster, kubevirt):
    return VirtualMachines(cluster, kubevirt)


@pytest.fixture
def ledgers(cluster):
    with Ledgers(cluster) as running:
        yield running


@pytest.fixture
def outage(cluster):
    cluster.nodes(3)
    return Outages(cluster)


@pytest.fixture
def bmc(cluster, outage):
    with Misbehaving(cluster.kubelets.machines["n1"].system_uuid) as server:
        cluster.bmc_secret("n1", **server.secret)
        yield server


@pytest.fixture
def board(sandbox):
    """n1 has power from `bmc`, which is fed by the supplies `a` and `b`."""

    def follow(plug, action):
        is_on = running.is_on
        set_power(sandbox.kubelets, is_on["bmc"] and (is_on["a"] or is_on["b"]))

    with Switchboard() as running:
        running.on_command = follow
        yield running


@pytest.fixture
def proxy(stage):
    with Proxy(stage.installation) as running:
        yield running
        stage.installation.stop_all()
