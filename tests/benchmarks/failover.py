"""The time from a node's failure to the release of its pods, with real agents and IPMI
emulators."""

import argparse
import os
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from respread.failover.release import DELETES_IN_FLIGHT
from respread.sandbox import binaries
from respread.sandbox.cluster import running_sandbox
from respread.sandbox.timers import short_timers
from respread.sandbox.waiting import wait_for
from tests.benchmarks.medik8s import running_medik8s
from tests.benchmarks.probes import report
from tests.support.cluster_helpers import Scene
from tests.support.installation import Installation
from tests.support.outage_helpers import Outages
from tests.support.power_outlets import Switchboard
from tests.support.released_version import ROOT

AFTER = "2s"
NODES, MANY, FULL = 13, 6, 110


@contextmanager
def cluster(nodes):
    with running_sandbox(timers=short_timers(node_grace="10s")) as sandbox:
        installation = Installation(sandbox, ROOT)
        scene = Scene(sandbox, installation, "bench")
        sandbox.add_namespace(scene.namespace)
        scene.nodes(nodes)
        yield scene, Outages(scene)
        installation.stop_all()


@contextmanager
def watching_deletions(scene):
    """Yields the time at which each pod was force-deleted, by its name, as a watch sees it."""
    times, seen, stop = {}, set(), threading.Event()

    def note(pod):
        seen.add(name := pod["metadata"]["name"])
        if pod["metadata"].get("deletionGracePeriodSeconds") == 0:
            times.setdefault(name, time.time())

    threading.Thread(target=scene.client.follow, args=("Pod", note, stop), daemon=True).start()
    wait_for("the watch", lambda: seen >= {pod["metadata"]["name"] for pod in scene.all_pods()})
    try:
        yield times
    finally:
        stop.set()


@contextmanager
def running_respread(scene, devices):
    scene.installation.ensure_running()
    for node, device in devices.items():
        scene.fence_secret(node, [device])
    fencing = {"agents": {}, "nodeSelector": _only(devices)}
    Outages(scene).policy(after=AFTER, fencing=fencing, maxUnhealthyNodes=MANY)
    wait_for("the checks", lambda: scene.condition("Fenceable")["status"] == "True")
    yield


def _only(nodes):
    named = {"key": "kubernetes.io/hostname", "operator": "In", "values": list(nodes)}
    return {"matchExpressions": [named]}


def fence(machines, start):
    """For each machine, the seconds from its node's Ready turning Unknown to its pod's deletion."""
    nodes = [f"n{number + 1}" for number in range(machines)]
    with cluster(NODES) as (scene, outage), Switchboard() as board, ExitStack() as stack:
        devices = {node: stack.enter_context(board.ipmi(node)) for node in nodes}
        for node in nodes:
            outage.stateful_set(node, node)
        stack.enter_context(start(scene, devices))
        deleted = stack.enter_context(watching_deletions(scene))
        outage.fail(*nodes, by="disconnect")
        since = {node: _unknown_since(scene.client.get("Node", node)) for node in nodes}
        wait_for("every release", lambda: len(deleted) == machines, 120)
        assert sorted(board.commands) == [f"{node} off" for node in nodes]
        return sorted(deleted[f"{node}-0"] - since[node] for node in nodes)


def _unknown_since(node):
    ready = next(each for each in node["status"]["conditions"] if each["type"] == "Ready")
    return datetime.fromisoformat(ready["lastTransitionTime"]).timestamp()


def empty_a_full_node(by_respread):
    """The seconds from the proof, or from the first plain delete, until the last pod is gone."""
    with cluster(3) as (scene, outage):
        outage.stateful_set(replicas=FULL)
        if by_respread:
            scene.installation.ensure_running()
            outage.policy(after=AFTER)
        outage.fail()
        wait_for("the marks", lambda: not by_respread or len(outage.marked()) == FULL)
        time.sleep(5)  # Kubernetes goes on writing the pods of a dead node for a moment.
        names = outage.pods_left()
        delete = partial(scene.client.delete, "Pod", namespace="bench", gracePeriodSeconds=0)
        with watching_deletions(scene) as deleted, ThreadPoolExecutor(DELETES_IN_FLIGHT) as pool:
            started = time.time()
            outage.confirm() if by_respread else list(pool.map(delete, names))
            wait_for("every release", lambda: len(deleted) == FULL, 120)
            return max(deleted.values()) - started


def compare(runs, peers):
    starts = {"Respread": running_respread}
    if peers:
        starts["medik8s"] = lambda scene, devices: running_medik8s(
            scene.plane, peers, devices, AFTER
        )
    for machines, label in ((1, "one machine"), (MANY, "six machines, the last")):
        # The two take turns, so that a slow spell of the host hits both.
        rounds = [{name: fence(machines, each) for name, each in starts.items()} for _ in runs]
        last = {name: statistics.median(each[name][-1] for each in rounds) for name in starts}
        for name, seconds in last.items():
            report(f"{label}, {name}", f"{seconds:.1f} s")
        if peers:
            report(f"{label}, over medik8s", f"{last['Respread'] / last['medik8s']:.2f}")
    spread = statistics.median(each["Respread"][-1] / each["Respread"][0] for each in rounds)
    report("six machines, the last released over the first", f"{spread:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--medik8s", type=Path, help="a folder with nhc, far and their CRDs")
    parser.add_argument("--runs", type=int, default=3, help="the median is reported")
    parser.add_argument("--only", choices=["fencing", "releasing"])
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.medik8s and not options.isolated:  # Their webhooks listen on every interface.
        binaries.control_plane_programs(binaries.KUBERNETES)
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", *sys.orig_argv, "--isolated"])
    if options.isolated:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    runs = range(options.runs)
    if options.only != "releasing":
        compare(runs, options.medik8s and options.medik8s.resolve())
    if options.only != "fencing":
        pairs = [(empty_a_full_node(True), empty_a_full_node(False)) for _ in runs]
        ours, plain = map(statistics.median, zip(*pairs, strict=True))
        report(f"{FULL} pods, from proof to the last released", f"{ours:.2f} s")
        report(f"{FULL} plain deletes, four at a time", f"{plain:.2f} s")
        report(f"{FULL} pods, over the plain deletes", f"{ours / plain:.2f}")


if __name__ == "__main__":
    main()
