"""The shared disk as the judge of "never two writers". It asks neither Kubernetes nor Respread.

The pod in writer.yaml writes its UID and its node to the first sector every second.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Writer(NamedTuple):
    pod: str
    node: str


class Witness:
    def __init__(self) -> None:
        self.turns: list[Writer] = []
        """Whose name the disk has held, in order."""

    @property
    def writer(self) -> Writer | None:
        return self.turns[-1] if self.turns else None

    @property
    def has_seen_two_writers(self) -> bool:
        """A pod that writes again after another has taken over was running beside it."""
        return len(set(self.turns)) < len(self.turns)


@contextmanager
def watching(disk: Path) -> Iterator[Witness]:
    witness, stop = Witness(), threading.Event()
    with disk.open("r+b", buffering=0) as file:
        file.write(bytes(512))

        def watch() -> None:
            while not stop.wait(0.02):
                file.seek(0)
                words = file.read(512).rstrip(b"\0").decode().split()
                if len(words) == 2 and Writer(*words) != witness.writer:
                    witness.turns.append(Writer(*words))

        (thread := threading.Thread(target=watch)).start()
        try:
            yield witness
        finally:
            stop.set()
            thread.join()
