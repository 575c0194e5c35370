"""Repairs the same piled workloads with each steering, on the real scheduler and controllers."""

import argparse
import time
from functools import partial

from respread.sandbox.cluster import running_sandbox
from respread.sandbox.waiting import wait_for
from tests.benchmarks.scale import report
from tests.e2e.installation import Installation
from tests.e2e.release import ROOT
from tests.e2e.scene import Scene

NODES = 10


def repair(steering, workloads):
    """Returns the seconds from Enforce until the last move has ended, and the evictions."""
    with running_sandbox() as sandbox:
        installation = Installation(sandbox, ROOT)
        installation.ensure_running()
        with Scene(sandbox, installation, "bench") as scene:
            scene.nodes(NODES)
            piles = ([2 * (node == n % NODES) for node in range(NODES)] for n in range(workloads))
            scene.deploy_all({f"app-{n}": (pile, {}) for n, pile in enumerate(piles)})
            scene.spread(steering=steering, maxConcurrentMoves=50, policy={"mode": "Observe"})
            observing = partial(scene.metric, "respread_unmet_workloads", reason="Observing")
            wait_for("every move to be ready", lambda: observing() == workloads)
            started = time.monotonic()
            scene.edit_policy(mode="Enforce")
            while scene.metric("respread_moves_total") < workloads:
                time.sleep(0.5)
            seconds = time.monotonic() - started
            scene.until_balanced(workloads)
            evictions = scene.evictions()
            installation.new_log_lines()
        installation.stop_all()
    return seconds, evictions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=200)
    workloads, times = parser.parse_args().workloads, []
    for steering in ("SoftTaint", "Nominate"):
        seconds, evictions = repair(steering, workloads)
        times.append(seconds)
        report(
            f"{workloads} piled workloads by {steering}", f"{seconds:.1f} s, {evictions} evictions"
        )
    report("Nominate over SoftTaint", f"{times[1] / times[0]:.2f}")


if __name__ == "__main__":
    main()
