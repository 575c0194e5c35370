"""The CPU time to plan drains and room on a large cluster. It needs no control plane."""

import argparse
import time

from respread.plan.drain import preview_drain
from tests.support.drain_snapshot_builder import SizedWorld

_PODS_PER_NODE = 30


def cluster(nodes, spare_cpus):
    """Each pod takes one CPU, and each Deployment has three of them on three nodes."""
    world = SizedWorld(*[_PODS_PER_NODE + spare_cpus] * nodes, makeRoom=True)
    names = world.node_names()
    for number in range(nodes * _PODS_PER_NODE // 3):
        world.app(f"app{number}", " ".join(names[(3 * number + n) % nodes] for n in range(3)))
    return world


def timed(what, work, *arguments):
    started = time.process_time()
    found = work(*arguments)
    print(f"| {what} | {time.process_time() - started:.2f} s |", flush=True)
    return found


def main(nodes):
    print(f"| On {nodes:,} nodes | CPU |\n|---|---|")
    world = cluster(nodes, spare_cpus=4)
    for what, count in (("one node", 1), ("a tenth of the nodes", nodes // 10)):
        names = world.node_names()[:count]
        found = timed(f"Draining {what}", preview_drain, world.snapshot, names, world.now)
        assert not found.left
    for spare_cpus, reason, what in (
        (4, "MakingRoom", "100 Pending pods, of three moves each"),
        (0, "NoWayToMakeRoom", "100 Pending pods in a full cluster"),
    ):
        world = cluster(nodes, spare_cpus)
        for number in range(100):
            world.pending(f"large{number}", f"{spare_cpus * 1000 + 3000 - number}m")
        # Only the first 20 get a search.
        assert {each.reason for each in timed(what, world.outlooks)[:20]} == {reason}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--nodes", type=int, default=1000)
    main(parser.parse_args().nodes)
