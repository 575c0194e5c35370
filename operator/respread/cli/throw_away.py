"""What the commands that start a sandbox share."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from respread.model.errors import RespreadError

if TYPE_CHECKING:
    from respread.sandbox.cluster import Sandbox


@contextmanager
def throw_away_cluster() -> Iterator["Sandbox"]:
    if sys.platform == "win32":
        raise RespreadError("the sandbox cannot run on Windows itself; use WSL")
    if not all(map(find_spec, ("cryptography", "platformdirs", "rattler"))):
        raise RespreadError(
            "the sandbox needs its extra; in a clone, run: pip install '.[sandbox]'"
        )
    from respread.sandbox.cluster import running_sandbox

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with running_sandbox() as sandbox:
        yield sandbox
