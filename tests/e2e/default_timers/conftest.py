"""No timer is shortened here, neither Respread's nor Kubernetes'. Each test has its own cluster."""

import pytest

from respread.sandbox.cluster import running_sandbox
from respread.sandbox.timers import Timers
from tests.support.installation import Installation


@pytest.fixture
def sandbox(pytestconfig):
    with running_sandbox(pytestconfig.getoption("kubernetes"), Timers()) as running:
        yield running


@pytest.fixture
def installation(sandbox, version_under_test):
    return Installation(sandbox, version_under_test)
