"""`respread` as a process of its own, forked from one that has done the imports.

The tests start it some hundred times, and its imports cost more than most of them.
"""

import multiprocessing.connection
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

_context = multiprocessing.get_context("forkserver")
_COMMANDS = (
    "main",
    "audit",
    "plan",
    "status",
    "explain",
    "confirm_off",
    "cleanup",
    "fence_check",
    "drain",
    "history",
)
_context.set_forkserver_preload(
    [
        __name__,
        "pytest",
        "respread.controllers",
        "respread.runtime.process",
        *(f"respread.cli.{name}" for name in _COMMANDS),
    ]
)


class Fork:
    """What the tests use of subprocess.Popen."""

    def __init__(self, arguments, env, streams, process_group=None):
        self._process = _context.Process(target=_be, args=(arguments, env, streams, process_group))
        self._process.start()
        self._lock = threading.Lock()  # The exit code can be read only once.
        self.pid = self._process.pid

    def poll(self):
        with self._lock:
            return self._process.exitcode

    def wait(self):
        multiprocessing.connection.wait([self._process.sentinel])
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(arguments, env, typed=""):
    with tempfile.TemporaryDirectory() as folder:
        stdin, *outputs = streams = [Path(folder, name) for name in ("in", "out", "err")]
        stdin.write_text(typed)
        code = Fork(arguments, env, streams).wait()
        return subprocess.CompletedProcess(arguments, code, *map(Path.read_text, outputs))


def _be(arguments, env, streams, process_group):
    from respread.cli.main import main

    if process_group:
        os.setpgid(0, process_group)
    for number, (path, mode) in enumerate(zip(streams, ("rb", "ab", "ab"), strict=True)):
        with Path(path).open(mode) as stream:
            os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.stdin = ["respread", *arguments], os.fdopen(0)
    main()
