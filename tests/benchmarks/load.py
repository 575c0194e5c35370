"""Refills of several shapes on the real scheduler, and the planning of a very large one."""

import argparse
import itertools
import random
import time
from collections import Counter
from functools import partial
from typing import NamedTuple

from respread.meta import HOSTNAME, ZONE
from respread.plan.moves import play_out
from respread.sandbox.cluster import control_plane
from respread.sandbox.machines import is_ready
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.benchmarks.peer import LOAD, run_descheduler
from tests.benchmarks.probes import report
from tests.benchmarks.scale import PATIENCE, Bench
from tests.support.cluster_helpers import own_scene
from tests.support.load_snapshot_builder import LoadWorld

TOLERANCE = 0.1
MOST_PASSES = 5


class Shape(NamedTuple):
    """Each size is a Deployment with one replica on each of the first nodes."""

    name: str
    cpus: list
    busy: int
    millicores: list
    is_cached: bool = False


SHAPES = [
    Shape("one of six empty", [8] * 6, 5, [350] * 16),
    Shape("the same, image not cached", [8] * 6, 5, [350] * 16, is_cached=True),
    Shape("three of eight, mixed pods", [8] * 8, 5, [100, 150, 250, 400, 600] * 3),
    Shape("two large nodes empty", [8] * 4 + [16] * 2, 4, [200, 300, 500] * 5),
]


def fewest_moves(shape):
    """A lower bound. Each node above the band has to lose, and each below it to gain, at least so
    many pods; and between them those below have to gain at least so many of the largest."""

    def largest_first(sizes, needed):
        totals = itertools.accumulate(sorted(sizes, reverse=True), initial=0)
        return next(count for count, total in enumerate(totals) if total >= needed)

    own, every = shape.millicores, shape.millicores * shape.busy
    mean = sum(every) / sum(shape.cpus) / 1000
    over = [sum(own) - (mean + TOLERANCE) * cpus * 1000 for cpus in shape.cpus[: shape.busy]]
    under = [(mean - TOLERANCE) * cpus * 1000 for cpus in shape.cpus[shape.busy :]]
    # A node can take one replica of each Deployment, or a spread would be lost.
    return max(
        sum(largest_first(own, each) for each in over),
        sum(largest_first(own, each) for each in under),
        largest_first(every, sum(under)),
    )


def refill(shape, even_out):
    """A disruption is futile unless it leaves a node with fewer pods of that size in the end."""
    with own_scene() as scene:
        scene.nodes(*({"allocatable": {"cpu": str(cpus)}} for cpus in shape.cpus))
        for name in list(scene.kubelets.machines)[: shape.busy * shape.is_cached]:
            with scene.kubelets.changing(name) as machine:
                machine.images = [{"names": [container()["image"]], "sizeBytes": 1500 << 20}]
        placement = [int(node < shape.busy) for node in range(len(shape.cpus))]
        specs = ({"containers": [container(cpu=f"{size}m")]} for size in shape.millicores)
        scene.deploy_all({f"app-{n}": (placement, spec) for n, spec in enumerate(specs)})
        before = pods_of(scene)
        disruptions = even_out(scene)
        after = pods_of(scene)
        scene.installation.new_log_lines()
    useful = (Counter(before.values()) - Counter(after.values())).total()
    shares = [
        sum(size for node, size in after.values() if node == f"n{number}") / cpus / 1000
        for number, cpus in enumerate(shape.cpus, 1)
    ]
    return (
        disruptions,
        f"{disruptions}, {disruptions - useful} futile; {min(shares):.0%} to {max(shares):.0%}",
    )


def pods_of(scene):
    """By UID, the node and the millicores, once all Deployments are whole."""

    def whole():
        pods = scene.all_pods()
        wanted = sum(
            each["spec"]["replicas"] for each in scene.client.all("Deployment", scene.namespace)
        )
        settled = all(is_ready(pod) and "deletionTimestamp" not in pod["metadata"] for pod in pods)
        return settled and len(pods) == wanted and pods

    def size(pod):
        return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"].removesuffix("m"))

    pods = wait_for("the Deployments to be whole", whole)
    return {pod["metadata"]["uid"]: (pod["spec"]["nodeName"], size(pod)) for pod in pods}


def by_respread(scene):
    scene.installation.ensure_running()
    scene.spread(load={})
    scene.until_load("WithinBand")
    return scene.evictions()


def by_descheduler(binary, profile, scene):
    disruptions = 0
    for _ in range(MOST_PASSES):
        before = pods_of(scene)
        run_descheduler(scene.plane, binary, profile)
        disruptions += len(before.keys() - pods_of(scene).keys())
    return disruptions


def large_world(nodes):
    """Seven nodes in ten have 30 pods each, of Deployments with two replicas in each zone."""
    world = LoadWorld(goals=[{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}])
    dice, busy = random.Random(0), nodes * 7 // 10
    for number in range(nodes):
        world.host(f"n{number:05}", zone="abc"[number % 3])
    for app in range(busy * 5):
        hosts = {node for zone in range(3) for node in dice.sample(range(zone, busy, 3), 2)}
        sizes = dice.choice([1, 1.5, 2, 2.5, 3]), dice.choice([1, 2, 3])
        world.app(f"app-{app}", [int(node in hosts) for node in range(nodes)], *sizes)
    return world


def plan_large(nodes):
    world = large_world(nodes)
    label = f"{nodes - nodes * 7 // 10} empty nodes of {nodes:,}"
    started = time.perf_counter()
    plan = play_out(world.snapshot, world.now)
    report(f"{label}: plan", f"{time.perf_counter() - started:.1f} s, {len(plan.moves):,} moves")
    report(f"{label}: left outside the band", str(len(plan.pools[0][1].outside)))


def hold_the_loop(nodes):
    """Unsteered, every workload is tried and refused, which is the operator's longest round."""
    with control_plane() as plane:
        busy = nodes * 7 // 10
        bench = Bench(plane, busy, seconds=0)
        bench.filling.put(bench.filling.node(number) for number in range(busy, nodes))
        bench.start()
        bench.until_idle()
        spread = {"load": {"tolerance": "1%"}, "steering": "None"}
        bench.lateness.worst["/healthz"], started = 0, time.monotonic()
        plane.client.patch("PlacementPolicy", "all", {"spec": {"spread": spread}})

        def has_ended():
            return any("CouldLandWorse" in each["message"] for each in bench.status()["conditions"])

        wait_for("the round to end", has_ended, PATIENCE)
        bench.lateness.stop()
        seconds, slowest = time.monotonic() - started, bench.lateness.worst["/healthz"]
        figures = f"{seconds:.1f} s; /healthz within {slowest:.2f} s"
        report("the operator's longest round on as many nodes", figures)
        bench.operator.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--descheduler", help="the path of a binary to run on the same shapes")
    parser.add_argument("--shapes", type=int, default=len(SHAPES), help="how many of them")
    parser.add_argument("--nodes", type=int, default=1000, help="for the large plan")
    options = parser.parse_args()
    for shape in SHAPES[: options.shapes]:
        (moves, figures), fewest = refill(shape, by_respread), fewest_moves(shape)
        report(f"{shape.name}: Respread", figures)
        report(f"{shape.name}: over the lower bound of {fewest}", f"{moves / fewest:.2f}")
        if options.descheduler:
            _, figures = refill(shape, partial(by_descheduler, options.descheduler, LOAD))
            report(f"{shape.name}: descheduler", figures)
    plan_large(options.nodes)
    hold_the_loop(options.nodes)


if __name__ == "__main__":
    main()
