"""Switched outlets on loopback, which `fence_simulated` and the IPMI emulator act on."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest

from respread.sandbox.processes import free_port
from tests.support import http_server

PASSWORD = "hush-7f3a"
AGENTS = Path(__file__).with_name("agents")
needs_real_agents = pytest.mark.skipif(
    not all(
        shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
        for program in ("fence_ipmilan", "ipmitool")
    ),
    reason="DID NOT RUN: the real fence agents need: apt-get install fence-agents ipmitool",
)


class Switchboard(http_server.Server):
    def __init__(self):
        super().__init__(_Handler)
        self.is_on = defaultdict(lambda: True)
        self.commands, self.statuses = [], []
        self.stuck = set()
        """Outlets that say that a command worked, and stay as they are."""
        self.answers = {}
        """By outlet and action, what gives the exit code and output instead."""
        self.on_command = lambda plug, action: None
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def outlet(self, plug):
        address = {"ip": "127.0.0.1", "ipport": self.server_port}
        return {"agent": "fence_simulated", **address, "plug": plug, "password": PASSWORD}

    @contextmanager
    def ipmi(self, plug):
        port = free_port()
        script = Path(__file__).with_name("ipmi_emulator.py")
        command = [sys.executable, script, str(port), str(self.server_port), plug, PASSWORD]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout.readline() == b"listening\n"
                login = {"username": "fencer", "password": PASSWORD, "lanplus": 1, "cipher": 3}
                yield {"agent": "fence_ipmilan", "ip": "127.0.0.1", "ipport": port} | login
            finally:
                process.kill()

    def act(self, plug, action):
        (self.statuses if action == "status" else self.commands).append(f"{plug} {action}")
        if answer := self.answers.get((plug, action)):
            return answer()
        if action == "status":
            return (0, "Status: ON") if self.is_on[plug] else (2, "Status: OFF")
        if plug not in self.stuck:
            self.is_on[plug] = action == "on"
        self.on_command(plug, action)
        return 0, f"Success: Powered {action.upper()}"

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()


class _Handler(http_server.Handler):
    def do_GET(self):
        self.answer(200, json.dumps(self.server.act(*self.path.split("/")[1:])))
