"""The tests share one lab. Respread has its chart's default values, and no timer is shortened."""

import itertools

import pytest

from lab.cluster import running_lab
from lab.witness import watching
from tests.support.lab_helpers import Site

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def lab():
    with running_lab() as running:
        yield running


@pytest.fixture
def bare(lab):
    """With whatever the test before it has left installed."""
    with Site(lab, f"shop-{next(_numbers)}") as site:
        yield site


@pytest.fixture
def site(bare):
    bare.install()
    return bare


@pytest.fixture
def witness(bare):
    with watching(bare.lab.shared_disk) as running:
        yield running


def pytest_runtest_logreport(report):
    """A run takes most of an hour, so a failure is shown at once."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
