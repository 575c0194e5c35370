"""Child processes that cannot outlive this one."""

import random
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Process = subprocess.Popen[bytes]

_PORTS, _MOST_TWINS = range(15000, 23500), 50
_twins: list[socket.socket] = []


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
    """A free port below the ephemeral range, so that no outgoing connection can take it meanwhile.

    Its program binds it only seconds later. So that no other sandbox picks it by then, this process
    holds a twin of each of its latest ports.
    """
    while True:
        port, twin = random.SystemRandom().choice(_PORTS), socket.socket()
        with socket.socket() as probe:
            try:
                twin.bind(("127.0.0.1", port + len(_PORTS)))
                probe.bind(("127.0.0.1", port))
            except OSError:
                twin.close()
                continue
        _twins.append(twin)
        if len(_twins) > _MOST_TWINS:
            _twins.pop(0).close()
        return port
