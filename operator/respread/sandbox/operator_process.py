"""The real operator, as a process of its own."""

import itertools
import sys
from http import HTTPStatus
from pathlib import Path

import urllib3

from respread.messages import RespreadError
from respread.sandbox.control_plane import ControlPlane
from respread.sandbox.processes import Process, ProcessGroup, free_port
from respread.sandbox.waiting import wait_for

_numbers = itertools.count(1)


class OperatorProcess:
    def __init__(self, plane: ControlPlane, kubeconfig: Path, *flags: str, **env: str) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.log = plane.home / f"operator-{next(_numbers)}.log"
        env = plane.environment() | env | {"KUBECONFIG": str(kubeconfig)}
        self.process = self._start(plane.group, ["run", f"--listen={self.address}", *flags], env)

    def _start(self, group: ProcessGroup, arguments: list[str], env: dict[str, str]) -> Process:
        return group.start([sys.executable, "-m", "respread", *arguments], self.log, env)

    def page(self, path: str) -> str | None:
        """Fetches one of the operator's HTTP routes. None unless the answer is 200.

        Raises if the operator's process has exited.
        """
        if self.process.poll() is not None:
            last_line = self.log.read_text().strip().rpartition("\n")[2]
            raise RespreadError(f"the operator stopped: {last_line[-1000:]}")
        try:
            response = urllib3.request("GET", f"http://{self.address}{path}", retries=False)
        except urllib3.exceptions.HTTPError:
            return None
        return response.data.decode() if response.status == HTTPStatus.OK else None

    def until_ready(self, seconds: float = 60) -> "OperatorProcess":
        wait_for("the operator to be ready", lambda: self.page("/readyz"), seconds)
        return self

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
