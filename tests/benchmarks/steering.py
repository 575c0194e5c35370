"""Repairs the same piled workloads with each steering, on the real scheduler and controllers."""

import argparse
import time
from functools import partial

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.timers import short_timers
from respread.sandbox.waiting import wait_for
from tests.benchmarks.probes import report
from tests.benchmarks.scale import PATIENCE
from tests.support.cluster_helpers import own_scene
from tests.support.installation import NAMESPACE

PER_NAMESPACE = 25


def on_one_node(number, nodes):
    """The soft taint goes on that node alone."""
    return [2 * (node == number % nodes) for node in range(nodes)]


def in_one_zone(number, nodes):
    """On two of its nodes. The soft taint goes on all of them."""
    first = number % (nodes - 3)
    return [int(node in (first, first + 3)) for node in range(nodes)]


def repair(steering, nodes, workloads, pile):
    """Returns the seconds from Enforce until the last move has ended, and the evictions."""
    # Under this load, played kubelets would miss the sandbox's short grace period.
    with own_scene(timers=short_timers(node_grace="10m")) as scene:
        scene.installation.ensure_running()
        scene.zones(("abc" * nodes)[:nodes])
        for first in range(0, workloads, PER_NAMESPACE):
            numbers = range(first, min(first + PER_NAMESPACE, workloads))
            scene.neighbour().deploy_all({f"app-{n}": (pile(n, nodes), {}) for n in numbers})
        goals = [{"topologyKey": ZONE if pile is in_one_zone else HOSTNAME}]
        benchmark = {
            "key": "kubernetes.io/metadata.name",
            "operator": "NotIn",
            "values": [NAMESPACE],
        }
        policy = {"mode": "Observe", "namespaceSelector": {"matchExpressions": [benchmark]}}
        scene.spread(goals=goals, steering=steering, maxConcurrentMoves=50, policy=policy)
        observing = partial(scene.metric, "respread_unmet_workloads", reason="Observing")
        wait_for("every move to be ready", lambda: observing() == workloads)
        started = time.monotonic()
        scene.edit_policy(mode="Enforce")
        ended = partial(scene.metric, "respread_moves_total")
        wait_for("the moves to end", lambda: ended() >= workloads, 2 * PATIENCE)
        seconds = time.monotonic() - started
        scene.until_balanced(workloads)
        evictions = scene.evictions()
        scene.installation.new_log_lines()
    return seconds, evictions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=200)
    parser.add_argument("--nodes", type=int, default=150, help="in three zones")
    options = parser.parse_args()
    nodes, workloads = options.nodes, options.workloads
    for pile in (in_one_zone, on_one_node):
        label, times = f"{workloads} workloads {pile.__name__.replace('_', ' ')}", []
        for steering in ("SoftTaint", "Nominate"):
            seconds, evictions = repair(steering, nodes, workloads, pile)
            times.append(seconds)
            report(f"{label}, by {steering}", f"{seconds:.1f} s, {evictions} evictions")
        report(f"{label}, Nominate over SoftTaint", f"{times[1] / times[0]:.2f}")


if __name__ == "__main__":
    main()
