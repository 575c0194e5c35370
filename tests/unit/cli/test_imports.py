"""Importing the API client takes longer than judging a small dump."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["audit", "failures", "plan", "plan_drain"])
def test_a_command_that_can_read_files_imports_no_api_client(command):
    script = f"import sys, respread.cli.{command}; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
