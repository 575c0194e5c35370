"""One drifted cluster on the real scheduler, repaired by Respread and by the descheduler."""

import argparse
from collections import Counter
from functools import partial

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container
from respread.sandbox.timers import Timers
from respread.sandbox.waiting import wait_for
from tests.benchmarks.load import by_descheduler, pods_of
from tests.benchmarks.peer import OWN_RULES
from tests.benchmarks.probes import report
from tests.support.cluster_helpers import own_scene
from tests.support.own_rules import EVERY_RULE, RESERVED, only_on, prefers, spread_over

ZONES = {f"n{number}": zone for number, zone in enumerate("aaabbbcc", 1)}
TAINTED, FULL = "n3", "n8"
# By name: its nodes, the millicores of each pod, and its rule. A node has 8 CPUs.
APPS = {
    "label-moved": (["n1", "n2"], 200, ("only", ["n4", "n5"])),
    "label-half-moved": (["n1", "n4"], 200, ("only", ["n4", "n5", "n6"])),
    "on-the-tainted-node": (["n3", "n5"], 200, None),
    "also-tainted": (["n3", "n3", "n1"], 200, None),
    "zones-hard": (["n1", "n2", "n1", "n2", "n4", "n5"], 200, ("zones", "DoNotSchedule")),
    "zones-soft": (["n1", "n2", "n4"], 200, ("zones", "ScheduleAnyway")),
    "prefers-b": (["n1", "n2"], 200, ("prefers", ["n4", "n5", "n6"])),
    "prefers-a-busy-node": (["n1", "n7"], 200, ("prefers", ["n6", "n7"])),
    "in-the-way": (["n8", "n6"], 5000, None),
    "needs-that-room": (["n2", "n8"], 2500, ("only", [FULL])),
    "fits-nowhere": (["n1", "n2"], 200, ("only", ["gone"])),
}
BEYOND_REPAIR = 2


def pod_spec(name, millicores, rule):
    spec = {"containers": [container(cpu=f"{millicores}m")]}
    match rule:
        case ("only", nodes):
            spec["affinity"] = only_on(*nodes)
        case ("prefers", nodes):
            spec["affinity"] = prefers(**dict.fromkeys(nodes, 50))
        case ("zones", when):
            spec["topologySpreadConstraints"] = spread_over(ZONE, when, app=name)
    return spec


def broken(scene):
    """By app, how many of its pods would have to move for its rule and the taint to be obeyed."""
    found = Counter()
    for name, (_, _, rule) in APPS.items():
        nodes = [pod["spec"]["nodeName"] for pod in scene.pods(name)]
        good = rule[1] if rule and rule[0] != "zones" else ZONES
        found[name] = sum(node == TAINTED or node not in good for node in nodes)
        if rule and rule[0] == "zones":
            counts = Counter(ZONES[node] for node in nodes)
            found[name] += sum(max(len(nodes) // 3 - counts[zone], 0) for zone in "abc")
    return +found


def measure(label, repair):
    with own_scene(timers=Timers(kubelet_seconds=0.5)) as scene:
        scene.zones(ZONES.values())
        scene.deploy_all(
            {
                name: ([nodes.count(each) for each in ZONES], pod_spec(name, *rest))
                for name, (nodes, *rest) in APPS.items()
            }
        )
        scene.edit_node(TAINTED, taints=[RESERVED])
        before, disruptions = broken(scene), repair(scene)
        pods_of(scene)
        after = broken(scene)
        scene.installation.new_log_lines()
    # Moving the pod that is in the way is of use only if the other pod has then taken its room.
    useful = (before - after).total() + ("needs-that-room" not in after)
    report(f"{label}: disruptions", f"{disruptions}, {disruptions - useful} futile")
    left = ", ".join(f"{name} {count}" for name, count in after.items())
    report(f"{label}: misplaced pods left, of {before.total()}", f"{after.total()} ({left})")
    return disruptions - useful, after.total()


def by_respread(scene):
    scene.installation.ensure_running()
    # The goal is loose, so that only the pods' own rules are at work, as for the peer.
    scene.spread(repair=EVERY_RULE, goals=[{"topologyKey": HOSTNAME, "maxSkew": 100}])

    def is_done():
        status = scene.status().get("spread", {})
        is_whole = status.get("workloads") == len(APPS)
        return (
            is_whole
            and {each["reason"] for each in status["worst"]} <= {"DoesNotFit"}
            and not scene.plan().moves
        )

    wait_for("the repairs", is_done, 180)
    return scene.evictions()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--descheduler", help="the path of a binary to run on the same cluster")
    options = parser.parse_args()
    assert measure("Respread", by_respread) == (0, BEYOND_REPAIR)
    if options.descheduler:
        measure("descheduler", partial(by_descheduler, options.descheduler, OWN_RULES))


if __name__ == "__main__":
    main()
