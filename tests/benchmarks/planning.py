"""`respread plan` on dumps of one shape each. It needs no control plane."""

import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from respread.api.steering_policy import WORKING
from respread.api.v1alpha1.policy_status import EXACT_STEERING
from respread.cli.preview import read_with_policies
from respread.kube.kubeconfig import Access
from respread.meta import HOSTNAME, ZONE
from respread.plan.moves import play_out
from respread.sandbox.samples import container, kept_apart
from tests.benchmarks.probes import megabytes
from tests.benchmarks.shapes import EVERY_PLANNER, RACKS, hard_constraints, own_node_rules
from tests.support.snapshot_builder import NOW, World, ready

RULES = {
    "plain": lambda app, node: {},
    "node affinity": lambda app, node: own_node_rules(app, f"rack-{(node + 1) % RACKS}"),
    "anti-affinity": lambda app, node: {"affinity": kept_apart(app, required=True)},
    "hard spread": lambda app, node: hard_constraints(app),
}
_RUNS = 3


class Cost(NamedTuple):
    seconds: float
    """To read the dump, and to plan."""
    deciding: float
    megabytes: float
    """On top of the interpreter and its imports."""


def piled(nodes, rules):
    """Two Deployments for each node, each of two replicas on one node."""
    world = _cluster(nodes)
    for number in range(2 * nodes):
        app = f"app-{number}"
        world.deploy_on(app, [f"n{number % nodes}"] * 2, **RULES[rules](app, number % nodes))
    return _cost(world, moves=2 * nodes, unmet=0)


def huge(nodes, *, is_stuck):
    """One StatefulSet with two replicas for each node. Stuck, it has no room in the third zone."""
    nodes -= nodes % 3  # Or no placement would meet both of its constraints.
    world = _cluster(nodes, cpu_in_third_zone="1" if is_stuck else "64")
    hosts = [f"n{n}" for n in range(nodes) if not is_stuck or n % 3 != 2]
    spec = hard_constraints("huge") | {"containers": [container(cpu="2")]}
    world.deploy_on("huge", (hosts * 4)[: 2 * nodes], "StatefulSet", **spec)
    return _cost(world, moves=0, unmet=int(is_stuck))


def _cluster(nodes, cpu_in_third_zone="64"):
    world = World()
    for n in range(nodes):
        room = {"cpu": cpu_in_third_zone} if n % 3 == 2 else {}
        world.node(f"n{n}", f"zone-{n % 3}", room, labels={"rack": f"rack-{n % RACKS}"})
    goals = [{"topologyKey": ZONE, "maxSkew": 2}, {"topologyKey": HOSTNAME}]
    world.spread(**EVERY_PLANNER | {"goals": goals, "load": None})
    exact = {"type": EXACT_STEERING, "observedGeneration": 1, **WORKING._asdict()}
    world.bodies["PlacementPolicy", "main"]["status"] = ready(**exact)
    return world


def _cost(world, **expected):
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "dump.json")
        dump.write_text(json.dumps({"kind": "List", "items": world.dump()}))
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            return min(pool.submit(_plan, str(dump), **expected).result() for _ in range(_RUNS))


def _plan(dump, moves, unmet):
    before, started = megabytes(os.getpid(), "VmRSS"), time.process_time()
    snapshot = read_with_policies([dump], Access(), None).snapshot
    read = time.process_time()
    plan = play_out(snapshot, NOW)
    ended = time.process_time()
    assert (len(plan.moves), len(plan.unmet)) == (moves, unmet), plan.unmet[:1]
    assert all(move.spec.steering == "Nominate" for move in plan.moves)
    return Cost(ended - started, ended - read, megabytes(os.getpid(), "VmHWM") - before)
