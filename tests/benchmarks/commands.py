"""How long the read-only commands take, from the start of the process to its end."""

import json
import subprocess
import sys
import time

from respread.sandbox import samples
from tests.benchmarks.filling import namespace_of, node_name
from tests.benchmarks.moulds import LONG_AGO, OWNER_UID
from tests.benchmarks.probes import report
from tests.benchmarks.shapes import EVERY_PLANNER
from tests.support.snapshot_builder import World

DUMPED = "no,ns,po,deploy,rs,sts,ds,pdb,pvc,pv,virtualmachineinstances"
LIBRARIES = "click, msgspec, pydantic, rich, yaml"
PENDING = 100


def timed(plane, *arguments, runs=1):
    """The seconds of the fastest run, and the output."""
    times = []
    for _ in range(runs):
        started = time.monotonic()
        command = [sys.executable, *arguments]
        result = subprocess.run(command, env=plane.environment(), capture_output=True)
        times.append(time.monotonic() - started)
        assert result.returncode in (0, 1)
        assert not result.stderr
    return min(times), result.stdout


def run_commands(plane, runs):
    dump, policy = plane.home / "dump.json", plane.home / "policy.json"
    dump.write_text(plane.kubectl("get", DUMPED, "-A", "-o", "json"))
    _write_policy(policy, "SurgeOrEvict")
    audit, _ = timed(plane, "-m", "respread", "audit", runs=runs)
    report("`audit` of the cluster", f"{audit:.1f} s")

    def beside_audit(label, *arguments):
        seconds, output = timed(plane, "-m", "respread", *arguments, runs=runs)
        report(label, f"{seconds:.1f} s, {seconds / audit:.2f} of that `audit`")
        return output

    beside_audit(f"`audit` of its dump of {dump.stat().st_size >> 20} MB", "audit", "-f", dump)
    beside_audit("`plan --fail-each node`", "plan", "--fail-each", "node")
    beside_audit("`plan --fail-each zone`", "plan", "--fail-each", "zone")
    beside_audit("`plan --drain` of one node", "plan", "--drain", node_name(1), "--policy", policy)
    names = [_add_pending(plane.client, number) for number in range(PENDING)]
    # A soft taint cannot steer an eviction among so many nodes, so with Evict no pod may move.
    for method in ("SurgeOrEvict", "Evict"):
        _write_policy(policy, method)
        label = f"`plan` with `makeRoom` by {method}, for {PENDING} Pending pods"
        pods = json.loads(beside_audit(label, "plan", "--policy", policy, "-o", "json"))["pending"]
        assert len(pods) == PENDING
        report("of those, room is made for", sum(pod["reason"] == "MakingRoom" for pod in pods))
    for name in names:
        plane.client.delete("Pod", name, namespace_of(0), gracePeriodSeconds=0)
    _small_audit(plane)


def _write_policy(path, method):
    spec = {"namespaceSelector": {}, "spread": EVERY_PLANNER | {"load": None, "method": method}}
    head = {"apiVersion": "respread.io/v1alpha1", "kind": "PlacementPolicy"}
    path.write_text(json.dumps(head | {"metadata": {"name": "all"}, "spec": spec}))


def _add_pending(client, number):
    """A pod that needs most of a node. No two are of one size, so no search serves twice."""
    name, namespace = f"large-{number}", namespace_of(0)
    owner = {"apiVersion": "db.example.com/v1", "kind": "Cluster", "name": "large"}
    owners = [owner | {"uid": OWNER_UID, "controller": True}]
    metadata = {"name": name, "namespace": namespace, "ownerReferences": owners}
    spec = {"containers": [samples.container(cpu=f"{57_000 - number}m")]}
    client.create({"kind": "Pod", "metadata": metadata, "spec": spec})
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    status = {"conditions": [refusal | {"lastTransitionTime": LONG_AGO}]}
    client.patch("Pod", name, {"status": status}, namespace, "status")
    return name


def _small_audit(plane):
    world, dump = World(nodes=3), plane.home / "small.json"
    world.deploy("web", [2, 0, 0])
    dump.write_text(json.dumps(world.dump()))
    imports, _ = timed(plane, "-c", f"import {LIBRARIES}", runs=9)
    audit, _ = timed(plane, "-m", "respread", "audit", "-f", dump, runs=9)
    report("`audit` of a small dump", f"{audit:.2f} s, {audit / imports:.1f} of the imports")
