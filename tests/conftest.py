import os
from pathlib import Path

import pytest
from hypothesis import settings

from respread.sandbox.binaries import KUBERNETES

os.environ["PATH"] += f"{os.pathsep}{Path(__file__).parent / 'support/agents'}"
os.environ.pop("COLUMNS", None)  # readline sets it, and the workers of xdist inherit it.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--kubernetes", default=KUBERNETES, help="the control plane's version")
    parser.addoption("--released", action="store_true", help="try the released operator instead")
    parser.addoption("--virt-controller", help="a binary of KubeVirt's, to replace the stand-in")
    parser.addoption("--image", default="respread:0.1.0", help="for `make image-check`")
    parser.addoption("--image-target", default="plain", help="what that image was built as")
    parser.addoption("--soak-minutes", type=float, default=60, help="for `make soak`")
    parser.addoption("--soak-seed", type=int, default=1, help="for `make soak`")


@pytest.fixture
def measured(record_property):
    """Notes a time for the summary. How long something takes on a busy machine is not asserted."""
    return lambda what, seconds: record_property("measured", f"{seconds:.0f} s until {what}")


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for _, figure in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {figure}")
