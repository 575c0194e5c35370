"""The lab as a whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.machines import API_SERVER, Machine, make_network
from respread.sandbox.cluster import control_plane
from respread.sandbox.control_plane import ControlPlane
from respread.sandbox.machines import is_ready
from respread.sandbox.timers import Timers
from respread.sandbox.waiting import wait_for


@dataclass(frozen=True)
class Lab:
    plane: ControlPlane
    machines: dict[str, Machine]
    shared_disk: Path
    """Every guest has it as /dev/vdb."""

    def until_nodes_take_pods(self) -> None:
        def healthy() -> set[str]:
            nodes = filter(is_ready, self.plane.client.all("Node"))
            return {node["metadata"]["name"] for node in nodes if not node["spec"].get("taints")}

        wait_for("every node to be Ready", lambda: healthy() == set(self.machines), seconds=600)


@contextmanager
def running_lab(machines: int = 3) -> Iterator[Lab]:
    """With Kubernetes' own timers, and nothing of Respread's installed."""
    make_network()
    with control_plane(timers=Timers(), address=API_SERVER) as plane:
        plane.start_controllers()
        guests = [Machine(number + 1, plane.home) for number in range(machines)]
        lab = Lab(plane, {each.name: each for each in guests}, plane.home / "shared.raw")
        lab.shared_disk.write_bytes(bytes(1 << 20))
        for guest in guests:
            guest.install(plane, lab.shared_disk)
        lab.until_nodes_take_pods()
        yield lab
