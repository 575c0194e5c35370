"""Child processes that cannot outlive this one."""

import random
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Process = subprocess.Popen[bytes]


class ProcessGroup:
    """A process group that is killed when this process ends, even by SIGKILL.

    A watchdog shell reads a pipe from this process, and kills the group when the pipe closes. The
    group is not the terminal's foreground group, so Ctrl-C reaches only this process.
    """

    def __init__(self) -> None:
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP; read _; kill -KILL 0"],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        self.id = self._watchdog.pid
        self._members: list[Process] = []

    def start(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> Process:
        with log.open("ab") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                process_group=self.id,
            )
        self._members.append(process)
        return process

    def close(self) -> None:
        self._watchdog.communicate()
        for process in self._members:
            process.wait()


def free_port() -> int:
    """A free port below the ephemeral range, so that no outgoing connection can take it
    meanwhile."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
